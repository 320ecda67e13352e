"""Runs the history steps as Spark SQL. Each table is kept on the disks of two executors."""

import math
import pickle
from collections.abc import Iterator, Mapping, Sequence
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
_ROWS_IN_A_TASK = 250_000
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
    """These wikis' history, in a session of its own, as a context manager."""

    def __init__(self, session: SparkSession, transit: Transit, requests: Sequence[HistoryRequest]) -> None:
        self._session, self._transit, self._requests = session, transit, requests
        self._sources = [request.source(with_files=False) for request in requests]
        self._translate = _translation()[0].query
        self._kept: dict[str, DataFrame] = {}
        self._files: list[dict[str, list[DataFile]]] = [{} for _ in requests]
        session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", BATCH_ROWS)
        # Spark cannot foresee the size of rows from Python, so it may broadcast only what it has measured.
        session.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)
        session.conf.set("spark.sql.adaptive.autoBroadcastJoinThreshold", "10MB")
        session.createDataFrame(wikis_relation(self._sources)).hint("broadcast").createTempView("wikis")
        for table, columns in INPUTS.items():
            self._input(table, f"tables/{table}", columns)
        self._input("namespace_mapping", NAMESPACE_MAPPING, NAMESPACE_COLUMNS)
        self._sites = sites(self._sources, self._rows_of("in_namespace_mapping"))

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

    def deliveries(self) -> list[Delivery]:
        counts = gather_counts((source.counts for source in self._sources), self._rows_of)
        return list(map(Delivery, (source.folder for source in self._sources), self._files, counts))

    def _rows_of(self, relation: str) -> Iterator[dict[str, Any]]:
        self._describe(relation)
        return (row.asDict() for row in self._session.table(relation).collect())

    def _describe(self, name: str) -> None:
        self._session.sparkContext.setJobDescription(f"history: {name}")

    def _input(self, table: str, dataset: str, columns: Mapping[str, str]) -> None:
        files = [
            (wiki, Partition(request.wiki_month, dataset).folder, file)
            for wiki, request in enumerate(self._requests)
            for file in request.inputs[dataset].files
        ]
        schema = pa.schema([(name, _TYPES[kind]) for name, kind in {"wiki": INT, **columns}.items()])
        tasks = math.ceil(sum(file.rows for _, _, file in files) / _ROWS_IN_A_TASK)
        numbers = self._session.range(len(files), numPartitions=max(1, min(tasks, len(files))))
        read: Any = partial(read_rows, self._transit, files, schema)
        self._keep(f"in_{table}", numbers.mapInArrow(read, from_arrow_schema(schema)))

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
        rows, key, schema = self._kept[f"out_{name}"], transit.key(), arrow_schema(_OUTPUTS[name])
        if len(self._sources) > 1:  # or every task would leave a small file for every wiki
            rows = rows.hint("rebalance", "wiki").sortWithinPartitions("wiki")
        write: Any = partial(write_rows, transit, schema)
        written: list[list[bytes]] = [[] for _ in self._sources]
        for wiki, sealed in rows.mapInArrow(write, "wiki int, file binary").collect():
            written[wiki].append(bytes(sealed))

        def receive(wiki: int, number: int) -> DataFile:
            parcel, entry = pickle.loads(key.unseal(written[wiki][number]))
            transit.receive(parcel, path := self._sources[wiki].path(name, number))
            transit.discard(parcel)
            named: DataFile = replace(entry, name=path.name)
            return named

        for wiki, source in enumerate(self._sources):
            self._files[wiki][name] = transit.store.each(
                partial(receive, wiki), range(len(written[wiki]))
            ) or [write_parquet(source.path(name, 0), schema.empty_table())]
