"""A dataset that is one SQL query over other datasets, for each wiki and month."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from dumps_assets.datasets.build import Build, Builder, Built
from dumps_assets.datasets.registry import PATH_COLUMNS, Dataset, Job, Registry
from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault, UsageError, suggestion
from dumps_assets.lake.files import remove
from dumps_assets.lake.manifest import Finding, Manifest, part_name
from dumps_assets.lake.parquet import ParquetFile, arrow_schema
from dumps_assets.lake.partition import Partition
from dumps_assets.work.pieces import Needs, Piece
from dumps_assets.work.runner import Flow, values_of

_WORD = "[a-z][a-z0-9_]*"
# Dagster's graph has these, although no job of the registry does.
_RESERVED_GROUPS = ("private", "summary", "snapshot_complete")
_BATCH_ROWS = 100_000


@dataclass(frozen=True)
class Check:
    """It holds the dataset if its query, which can read the new rows as `this`, gives any row."""

    description: str
    violations: str


def derived_dataset(
    name: str,
    description: str,
    *,
    columns: Mapping[str, tuple[str, str]],
    inputs: tuple[str, ...],
    query: str,
    checks: Mapping[str, Check],
    first_month: str = "",
) -> Job:
    """`name` is `group/name`, and each column has a Hive type and a meaning.

    The query, in DuckDB's SQL, reads each input by its short name.
    """
    dataset = Dataset(
        name,
        description,
        {column: kind for column, (kind, _) in columns.items()},
        {column: meaning for column, (_, meaning) in columns.items()},
        {check: each.description for check, each in checks.items()},
        inputs,
        first_month=first_month,
    )
    return Job(
        name.replace("/", "_"),
        name.partition("/")[0],
        dataset.short_name.replace("_", " ").capitalize(),
        (dataset,),
        partial(_QueryBuilder, dataset, query, checks),
        validate=partial(_validate, dataset),
    )


def _validate(dataset: Dataset, registry: Registry) -> None:
    if fault := next(_faults(dataset, registry), None):
        raise UsageError(f"dataset_files: {dataset.name}: {fault}")


def _faults(dataset: Dataset, registry: Registry) -> Iterator[str]:
    if not re.fullmatch(f"{_WORD}/{_WORD}", dataset.name):
        yield "this is no name for a dataset; write group/name, in lower case, digits and underscores"
    built_in = [job for job in registry.jobs.values() if not job.validate]
    folders = (each.name.partition("/")[0] for job in built_in for each in job.datasets)
    taken = {*_RESERVED_GROUPS, *folders, *(name for job in built_in for name in job.groups)}
    if (group := dataset.name.partition("/")[0]) in taken:
        yield f"the group {group} is taken; choose another, such as reports"
    for other in (*registry.datasets(), *registry.datasets(private=True)):
        if other.is_parquet and other is not dataset and other.short_name == dataset.short_name:
            yield f"its view in `sql` would be {dataset.short_name}, and {other.name} has that view"
    for word in (*dataset.columns, *dataset.checks):
        if not re.fullmatch(_WORD, word):
            yield f"{word!r} is no name for a column or check; write lower case, digits and underscores"
    for column, kind in dataset.columns.items():
        if column in PATH_COLUMNS:
            yield f"the column {column} comes from the folder's name; leave it out"
        try:
            arrow_schema({column: kind})
        except KeyError:
            nearest = suggestion(kind, ("bigint", "int", "string", "boolean"))
            yield f"{column}: there is no type {kind!r}{nearest}"
    if not (dataset.columns and dataset.inputs):
        yield "it needs an input and a column"
    for name in set(dataset.inputs).difference(each.name for each in registry.tabular()):
        yield f"its input {name} is not one of the lake's redacted Parquet datasets"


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
class _RunQuery(Piece[Manifest]):
    dataset: Dataset
    query: str
    checks: Mapping[str, Check]
    inputs: Sequence[tuple[Dataset, Manifest]]
    partition: Partition

    @property
    def family(self) -> str:
        return f"{self.partition.wiki_month.wiki}:{self.dataset.short_name}"

    def needs(self) -> Needs:
        return Needs()

    def run(self) -> Manifest:
        # Only workers pay for loading DuckDB.
        from dumps_assets.lake.scratch_database import read_files, scratch_database

        schema, folder, findings = arrow_schema(self.dataset.columns), self.partition.work, []
        with scratch_database(folder.with_suffix(".spill"), threads=1, large=True) as database:
            for source, manifest in self.inputs:
                # The empty table supplies the columns that an older month lacks.
                database.register(
                    empty := f"_{source.short_name}", arrow_schema(source.columns).empty_table()
                )
                files = source.of(self.partition.wiki_month).sound_files(manifest)
                rows = f" UNION ALL BY NAME {read_files(files)}" if files else ""
                database.execute(f'CREATE TEMP VIEW "{source.short_name}" AS SELECT * FROM {empty}{rows}')
            database.from_arrow(schema.empty_table()).create("this")
            with _explained("the query"):
                database.sql(self.query).select(*(f'"{name}"' for name in schema.names)).insert_into("this")
            for name, check in self.checks.items():
                with _explained(f"the check {name}"):
                    [(count,)] = database.sql(check.violations).count("*").fetchall()
                message = f"{count:,} {'row breaks' if count == 1 else 'rows break'} the check {name}"
                findings.append(Finding(name, "error" if count else "ok", message, acceptable=True))
            with ParquetFile(folder / part_name(0), schema) as file:
                for batch in database.table("this").to_arrow_reader(_BATCH_ROWS):
                    file.write(pa.table(batch).cast(schema))
        return Manifest(max(manifest.read_at for _, manifest in self.inputs), [file.entry()], findings)


class _QueryBuilder(Builder):
    def __init__(self, dataset: Dataset, query: str, checks: Mapping[str, Check], task: Task) -> None:
        super().__init__(task)
        self._dataset, self._piece = dataset, partial(_RunQuery, dataset, query, checks)

    def build(self, build: Build) -> Flow[None]:
        if inputs := build.inputs(self._dataset.inputs):
            registry, partition = self.task.scope.registry, build.partition(self._dataset.name)
            piece = self._piece([(registry[name], each) for name, each in inputs.items()], partition)
            [manifest] = yield from values_of([piece])
            build.publish([Built(self._dataset.name, partition.work, manifest)])

    def tidy(self, build: Build) -> None:
        remove(build.partition(self._dataset.name).work)
