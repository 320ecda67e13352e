"""Runs the history steps as Spark SQL. Each table is kept as files, so a lost executor loses none."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from dumps_assets.history.columns import FLAG, INPUTS, INT, LIST, LONG, TEXT
from dumps_assets.history.counts import Counts, gather_counts
from dumps_assets.history.source import NAMESPACE_COLUMNS, WikiInputs, sites, wikis_relation
from dumps_assets.history.steps import BATCH_ROWS, STEPS, Function, Script, Write
from dumps_assets.history.translate import SqlStatement, Translator
from dumps_assets.lake.exchange import discard, link_by_wiki, wiki_part

Step = SqlStatement | Function | Write

_STORED_TYPES = {INT: "BIGINT", LONG: "BIGINT", TEXT: "STRING", FLAG: "BOOLEAN", LIST: "ARRAY<STRING>"}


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
    """These wikis' history, in a session of its own. Each output is left in `folder`, by wiki."""

    def __init__(self, session: SparkSession, sources: Sequence[WikiInputs], folder: Path) -> None:
        self._session, self._sources, self._folder = session, sources, folder
        self._translate = _translation()[0].query
        session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", BATCH_ROWS)
        session.createDataFrame(wikis_relation(sources)).hint("broadcast").createTempView("wikis")
        for table, columns in INPUTS.items():
            self._input(table, [source.tables[table] for source in sources], columns)
        self._input("namespace_mapping", [source.namespace_mapping for source in sources], NAMESPACE_COLUMNS)
        self._sites = sites(sources, self._rows_of("in_namespace_mapping"))

    def take(self, step: Step) -> None:
        match step:
            case SqlStatement("VIEW", name, query):
                self._session.sql(query).createTempView(name)
            case SqlStatement("TABLE", name, query):
                self._keep(name, self._session.sql(query))
            case SqlStatement("DROP", name):
                self._session.catalog.dropTempView(name)
                discard(self._folder / name)
            case Function():
                self._apply(step)
            case Write():
                self._write(step)

    def counts(self) -> list[Counts]:
        return gather_counts((source.counts for source in self._sources), self._rows_of)

    def written(self, output: str, wiki: int) -> Path:
        return wiki_part(self._folder / f"out_{output}", wiki)

    def _rows_of(self, relation: str) -> Iterator[dict[str, Any]]:
        self._describe(relation)
        return (row.asDict() for row in self._session.table(relation).collect())

    def _describe(self, name: str) -> None:
        self._session.sparkContext.setJobDescription(f"history: {name}")

    def _input(self, table: str, files: Sequence[Sequence[Path]], columns: Mapping[str, str]) -> None:
        name = f"in_{table}"
        link_by_wiki(self._folder / name, files)
        # Spark widens a stored integer as it reads, but never narrows one.
        stored = ", ".join(f"{column} {_STORED_TYPES[type]}" for column, type in columns.items())
        self._read(name, f"{stored}, wiki INT").createTempView(f"stored_{name}")
        typed = ", ".join(f"CAST({column} AS {type}) AS {column}" for column, type in columns.items())
        query = f"SELECT wiki, {typed} FROM stored_{name}"
        self._session.sql(self._translate(query)).createTempView(name)

    def _read(self, name: str, schema: StructType | str) -> DataFrame:
        literal = re.sub(r"[][{}*?\\]", r"\\\g<0>", _uri(self._folder / name))  # Spark reads a pattern
        return self._session.read.schema(schema).parquet(literal)

    def _keep(self, name: str, rows: DataFrame) -> None:
        self._describe(name)
        rows.write.parquet(_uri(self._folder / name))
        self._read(name, rows.schema).createTempView(name)

    def _apply(self, step: Function) -> None:
        order = ", ".join(("wiki", *step.order_by))
        sort = self._translate(f"SELECT 1 ORDER BY {order}").partition("ORDER BY")[2]
        split = ", ".join(("wiki", *step.split_by))
        parts = self._session.sql(f"SELECT * FROM {step.source} DISTRIBUTE BY {split} SORT BY {sort}")
        function: Any = partial(step.apply, sites=self._sites)
        schema = from_arrow_schema(step.schema)
        self._keep(step.target, parts.select(*step.reads).mapInArrow(function, schema))

    def _write(self, step: Write) -> None:
        output, name = step.output, f"out_{step.output.name}"
        present = {part: self._session.table(part).columns for part in output.parts}
        rows = self._session.sql(self._translate(step.query(present)))
        self._describe(output.name)
        if len(self._sources) > 1:
            # Without this, every task would leave a small file in every wiki's folder.
            rows.hint("rebalance", "wiki").write.partitionBy("wiki").parquet(_uri(self._folder / name))
        else:
            rows.drop("wiki").write.parquet(_uri(self.written(output.name, 0)))
        self._read(name, rows.schema).createTempView(name)


def _uri(path: Path) -> str:
    """Hadoop takes a path unescaped, and without a scheme would look for it on HDFS."""
    return f"file://{path}"
