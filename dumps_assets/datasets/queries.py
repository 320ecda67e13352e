"""Builds datasets that are each one SQL query over other datasets, for each wiki and month."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from dumps_assets.datasets.build import Build, Builder, Built
from dumps_assets.datasets.registry import Dataset
from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault
from dumps_assets.lake.files import remove
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Finding, Manifest, part_name
from dumps_assets.lake.parquet import ParquetFile, arrow_schema
from dumps_assets.work.pieces import Piece
from dumps_assets.work.runner import Flow, values_of

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_BATCH_ROWS = 100_000
_LARGE_ROWS = 1_000_000  # for fewer, a scratch file costs more than it saves


@dataclass(frozen=True)
class Check:
    """It holds the dataset if its query, which can read the new rows as `this`, gives any row."""

    description: str
    violations: str


@dataclass(frozen=True)
class Query:
    dataset: Dataset
    text: str  # DuckDB's SQL; each input has its short name, and `getvariable('snapshot')` is the month
    checks: Mapping[str, Check]


def query_of(
    name: str,
    description: str,
    columns: Mapping[str, tuple[str, str]],
    inputs: tuple[str, ...],
    text: str,
    checks: Mapping[str, Check],
    first_month: str = "",
) -> Query:
    """Each column has a Hive type and a meaning."""
    dataset = Dataset(
        name,
        description,
        {column: kind for column, (kind, _) in columns.items()},
        {column: meaning for column, (_, meaning) in columns.items()},
        {check: each.description for check, each in checks.items()},
        inputs,
        first_month=first_month,
    )
    return Query(dataset, text, checks)


@contextmanager
def _explained(what: str) -> Iterator[None]:
    """An error that rows cause may quote them, so only its kind is told: a takedown reaches no log."""
    import duckdb

    try:
        yield
    except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException) as error:
        raise Fault(f"{what}: {str(error).splitlines()[0]}") from None
    except (duckdb.IOException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        kind = str(error).partition(":")[0]
        raise Fault(f"{what}: {kind}; to see the value, try it with `dumps-assets sql`") from None


@dataclass(frozen=True)
class _RunQueries(Piece[list[Built]]):
    job: str
    queries: Sequence[Query]
    inputs: Sequence[tuple[Dataset, Manifest]]
    wiki_month: WikiMonth

    @property
    def family(self) -> str:
        return f"{self.wiki_month.wiki}:{self.job}"

    def run(self) -> list[Built]:
        # Only workers pay for loading DuckDB.
        from dumps_assets.lake.scratch_database import literal, read_files, scratch_database

        spill = self.queries[0].dataset.of(self.wiki_month).work.with_suffix(".spill")
        large = sum(manifest.rows for _, manifest in self.inputs) >= _LARGE_ROWS
        with scratch_database(spill, threads=1, large=large) as database:
            database.execute(f"SET VARIABLE snapshot = {literal(self.wiki_month.snapshot)}")
            for source, manifest in self.inputs:
                files = source.of(self.wiki_month).sound_files(manifest)
                parts = [read_files(files)] if files else []
                if not files or manifest.schema != source.columns:
                    # The empty table supplies the columns that an older month lacks.
                    empty = f"_{source.short_name}"
                    database.register(empty, arrow_schema(source.columns).empty_table())
                    parts.insert(0, f"SELECT * FROM {empty}")
                rows = " UNION ALL BY NAME ".join(parts)
                database.execute(f'CREATE TEMP VIEW "{source.short_name}" AS {rows}')
            return [self._build(database, query) for query in self.queries]

    def _build(self, database: "DuckDBPyConnection", query: Query) -> Built:
        schema, folder = arrow_schema(query.dataset.columns), query.dataset.of(self.wiki_month).work
        database.from_arrow(schema.empty_table()).create("this")
        with _explained("the query"):
            database.sql(query.text).select(*(f'"{name}"' for name in schema.names)).insert_into("this")
        findings = []
        for name, check in query.checks.items():
            with _explained(f"the check {name}"):
                [(count,)] = database.sql(check.violations).count("*").fetchall()
            message = f"{count:,} {'row breaks' if count == 1 else 'rows break'} the check {name}"
            findings.append(Finding(name, "error" if count else "ok", message, acceptable=True))
        with ParquetFile(folder / part_name(0), schema) as file:
            for batch in database.table("this").to_arrow_reader(_BATCH_ROWS):
                file.write(pa.table(batch).cast(schema))
        database.execute("DROP TABLE this")
        read_at = max(manifest.read_at for _, manifest in self.inputs)
        return Built(query.dataset.name, folder, Manifest(read_at, [file.entry()], findings))


class QueryBuilder(Builder):
    """A wiki's queries share one piece."""

    def __init__(self, queries: Sequence[Query], task: Task) -> None:
        super().__init__(task)
        self._queries = queries

    def build(self, build: Build) -> Flow[None]:
        due = [each for each in self._queries if each.dataset.name in build.due]
        if found := build.inputs(dict.fromkeys(name for each in due for name in each.dataset.inputs)):
            inputs = [(self.task.scope.registry[name], each) for name, each in found.items()]
            [built] = yield from values_of([_RunQueries(build.job.name, due, inputs, build.wiki_month)])
            build.publish(built)

    def tidy(self, build: Build) -> None:
        for name in build.datasets:
            remove(build.partition(name).work)
