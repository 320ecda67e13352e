"""A dataset that is one SQL query over other datasets, for each wiki and month."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dumps_assets.datasets.build import Build, Builder, Built
from dumps_assets.datasets.registry import Dataset, Job
from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault
from dumps_assets.lake.manifest import Finding, Manifest, part_name
from dumps_assets.lake.parquet import ParquetFile, arrow_schema
from dumps_assets.lake.partition import Partition
from dumps_assets.work.pieces import Piece
from dumps_assets.work.runner import Flow, values_of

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
    """`columns` have a Hive type and a meaning.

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
    group, builder = name.partition("/")[0], partial(_QueryBuilder, dataset, query, checks)
    return Job(name.replace("/", "_"), group, group.replace("_", " ").capitalize(), (dataset,), builder)


@dataclass(frozen=True)
class _RunQuery(Piece[Manifest]):
    dataset: Dataset
    query: str
    checks: Mapping[str, Check]
    inputs: Mapping[Partition, Manifest]
    folder: Path

    @property
    def family(self) -> str:
        return f"{next(iter(self.inputs)).wiki_month.wiki}:{self.dataset.short_name}"

    def run(self) -> Manifest:
        import duckdb  # only workers pay for loading it

        from dumps_assets.lake.scratch_database import read_files, scratch_database

        schema, path = arrow_schema(self.dataset.columns), self.folder / part_name(0)
        try:
            with scratch_database(self.folder.with_suffix(".spill"), threads=1) as database:
                for partition, manifest in self.inputs.items():
                    rows = read_files(partition.sound_files(manifest))
                    database.execute(f'CREATE VIEW "{partition.dataset.rpartition("/")[2]}" AS {rows}')
                with ParquetFile(path, schema) as file:
                    for batch in database.sql(self.query).select(*schema.names).to_arrow_reader(_BATCH_ROWS):
                        file.write(batch.cast(schema))
                database.execute(f"CREATE VIEW this AS {read_files([path])}")
                counts = {
                    name: database.sql(check.violations).count("*").fetchall()[0][0]
                    for name, check in self.checks.items()
                }
        except duckdb.Error as error:
            raise Fault(str(error).partition("\n")[0]) from None
        findings = [
            Finding(
                name, "error" if count else "ok", f"{count:,} rows break the check {name}", acceptable=True
            )
            for name, count in counts.items()
        ]
        return Manifest(max(each.read_at for each in self.inputs.values()), [file.entry()], findings)


class _QueryBuilder(Builder):
    def __init__(self, dataset: Dataset, query: str, checks: Mapping[str, Check], task: Task) -> None:
        super().__init__(task)
        self._dataset, self._piece = dataset, partial(_RunQuery, dataset, query, checks)

    def build(self, build: Build) -> Flow[None]:
        if inputs := build.inputs(self._dataset.inputs):
            folder = build.partition(self._dataset.name).work
            piece = self._piece({build.partition(name): each for name, each in inputs.items()}, folder)
            [manifest] = yield from values_of([piece])
            build.publish([Built(self._dataset.name, folder, manifest)])
