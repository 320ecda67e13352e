"""Runs the history steps as Spark SQL. Each table is kept on the disks of two executors."""

import pickle
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, Self

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from dumps_assets.errors import Fault
from dumps_assets.history.catalog import ERROR_DATASETS, HISTORY_DATASETS, NAMESPACE_MAPPING
from dumps_assets.history.columns import FLAG, INPUTS, INT, LIST, LONG, TEXT
from dumps_assets.history.counts import gather_counts
from dumps_assets.history.pieces import Delivery, HistoryRequest
from dumps_assets.history.source import NAMESPACE_COLUMNS, sites, wikis_relation
from dumps_assets.history.steps import BATCH_ROWS, STEPS, Function, Script, Write
from dumps_assets.history.translate import SqlStatement, Translator
from dumps_assets.lake.manifest import DataFile
from dumps_assets.lake.parquet import arrow_schema, write_parquet
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.transit import Transit
from dumps_assets.spark.failures import explained
from dumps_assets.spark.rows import read_rows, write_rows

Step = SqlStatement | Function | Write

_TYPES = {INT: pa.int32(), LONG: pa.int64(), TEXT: pa.string(), FLAG: pa.bool_(), LIST: pa.list_(pa.string())}
_OUTPUTS = {each.short_name: each.columns for each in (*HISTORY_DATASETS, *ERROR_DATASETS)}


@cache
def _translation() -> tuple[Translator, list[Step]]:
    translator = Translator()
    steps: list[Step] = []
    for step in STEPS:
        steps += translator.script(step) if isinstance(step, Script) else [step]
    return translator, steps


def spark_steps() -> list[Step]:
    return _translation()[1]


class SparkRun:
    """One wiki's history, in a session of its own, as a context manager."""

    def __init__(self, session: SparkSession, transit: Transit, request: HistoryRequest) -> None:
        self._session, self._transit, self._request = session, transit, request
        self._source = request.source(with_files=False)
        self._translate = _translation()[0].query
        self._kept: dict[str, DataFrame] = {}
        self._files: dict[str, list[DataFile]] = {}
        session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", BATCH_ROWS)
        # Spark cannot foresee the size of rows from Python, so it may broadcast only what it has measured.
        session.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)
        session.conf.set("spark.sql.adaptive.autoBroadcastJoinThreshold", "10MB")
        session.createDataFrame(wikis_relation([self._source])).hint("broadcast").createTempView("wikis")
        for table, columns in INPUTS.items():
            self._input(table, f"tables/{table}", columns)
        self._input("namespace_mapping", NAMESPACE_MAPPING, NAMESPACE_COLUMNS)
        self._sites = sites([self._source], self._rows_of("in_namespace_mapping"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Fault), explained("freeing tables"):
            for name in list(self._kept):
                self._drop(name)

    def take(self, step: Step) -> None:
        match step:
            case SqlStatement("VIEW", name, query):
                self._session.sql(query).createTempView(name)
            case SqlStatement("TABLE", name, query):
                self._keep(name, self._session.sql(query))
            case SqlStatement("DROP", name):
                self._drop(name)
            case Function():
                self._apply(step)
            case Write():
                self._write(step)

    def delivery(self) -> Delivery:
        [counts] = gather_counts([self._source.counts], self._rows_of)
        return Delivery(self._source.folder, self._files, counts)

    def _rows_of(self, relation: str) -> Iterator[dict[str, Any]]:
        self._describe(relation)
        return (row.asDict() for row in self._session.table(relation).collect())

    def _describe(self, name: str) -> None:
        self._session.sparkContext.setJobDescription(f"history: {name}")

    def _input(self, table: str, dataset: str, columns: Mapping[str, str]) -> None:
        folder, files = (
            Partition(self._request.wiki_month, dataset).folder,
            self._request.inputs[dataset].files,
        )
        schema = pa.schema([(name, _TYPES[kind]) for name, kind in columns.items()])
        read: Any = partial(read_rows, self._transit, folder, files, schema)
        numbers = self._session.range(len(files), numPartitions=max(1, len(files)))
        rows = numbers.mapInArrow(read, from_arrow_schema(schema))
        self._keep(f"in_{table}", rows.selectExpr("0 AS wiki", "*"))

    def _keep(self, name: str, rows: DataFrame) -> None:
        self._describe(name)
        self._kept[name] = rows.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY_2)
        self._kept[name].createTempView(name)

    def _drop(self, name: str) -> None:
        self._session.catalog.dropTempView(name)
        if (rows := self._kept.pop(name, None)) is not None:  # or its blocks would wait for a full collection
            rows._jdf.queryExecution().analyzed().rdd().unpersist(False)

    def _apply(self, step: Function) -> None:
        order = ", ".join(("wiki", *step.order_by))
        sort = self._translate(f"SELECT 1 ORDER BY {order}").partition("ORDER BY")[2]
        split = ", ".join(("wiki", *step.split_by))
        parts = self._session.sql(f"SELECT * FROM {step.source} DISTRIBUTE BY {split} SORT BY {sort}")
        function: Any = partial(step.apply, sites=self._sites)
        schema = from_arrow_schema(step.schema)
        self._keep(step.target, parts.select(*step.reads).mapInArrow(function, schema))

    def _write(self, step: Write) -> None:
        """An output with no rows gets an empty file."""
        name, transit = step.output.name, self._transit
        present = {part: self._session.table(part).columns for part in step.output.parts}
        self._keep(f"out_{name}", self._session.sql(self._translate(step.query(present))))
        write: Any = partial(write_rows, transit, schema := arrow_schema(_OUTPUTS[name]))
        written, key = self._kept[f"out_{name}"].mapInArrow(write, "file binary").collect(), transit.key()

        def receive(number: int) -> DataFile:
            parcel, entry = pickle.loads(key.unseal(bytes(written[number].file)))
            transit.receive(parcel, path := self._source.path(name, number))
            transit.discard(parcel)
            named: DataFile = replace(entry, name=path.name)
            return named

        self._files[name] = transit.store.each(receive, range(len(written))) or [
            write_parquet(self._source.path(name, 0), schema.empty_table())
        ]
