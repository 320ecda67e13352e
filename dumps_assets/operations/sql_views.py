"""DuckDB views over the lake, made only for the names that a query uses."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from glob import escape, glob
from pathlib import Path
from typing import Any

import duckdb

from dumps_assets.history.catalog import ERROR_DATASETS
from dumps_assets.lake.dataset import Dataset
from dumps_assets.lake.layout import Lake
from dumps_assets.operations.link_views import completed
from dumps_assets.operations.wikimedia_names import wikimedia_database, wikimedia_table
from dumps_assets.project import PATH_COLUMNS, month_datasets
from dumps_assets.reconciliation.catalog import RECONCILIATION_DATASETS
from dumps_assets.tables.catalog import TABLES

_TYPES = {"array<string>": "VARCHAR[]", "map<string,string>": "MAP(VARCHAR, VARCHAR)"}
_CATALOG_WORDS = {"show", "information_schema", "duckdb_views", "duckdb_columns", "sqlite_master"}


@contextmanager
def lake_connection(lake: Lake, query: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """`main` has the redacted data of all wikis, `public` that of public ones, and `private` the rest."""
    words = set(re.findall(r"\w+", query.lower()))
    everything = not words.isdisjoint(_CATALOG_WORDS)
    lake.prepare()
    options: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "temp_directory": str(lake.temp / f"sql-{os.getpid()}"),
        "memory_limit": "1500MB",
    }
    with duckdb.connect(config=options) as connection:
        for schema, roots, datasets in (
            ("main", [lake.public, lake.root("internal")], month_datasets()),
            ("main", [lake.private], [*ERROR_DATASETS, *RECONCILIATION_DATASETS]),
            ("public", [lake.public], month_datasets()),
            ("private", [lake.private], month_datasets(private=True)),
        ):
            if schema != "main" and schema not in words:
                continue
            connection.execute(f'CREATE SCHEMA IF NOT EXISTS "{schema}"')
            for dataset in datasets:
                if everything or dataset.short_name in words:
                    view = _view(dataset, roots, datasets)
                    connection.execute(f'CREATE VIEW "{schema}"."{dataset.short_name}" AS {view}')
        _wikimedia_names(connection, lake, words)
        yield connection


def _wikimedia_names(connection: duckdb.DuckDBPyConnection, lake: Lake, words: set[str]) -> None:
    for dataset in month_datasets():
        database, alias = wikimedia_database(dataset), wikimedia_table(dataset)
        schemas = [database] if alias == dataset.short_name else ["main", database]
        for schema in schemas if alias in words else ():
            view = _view(dataset, [lake.public, lake.root("internal")], month_datasets())
            connection.execute(
                f"CREATE SCHEMA IF NOT EXISTS {schema}; CREATE VIEW {schema}.{alias} AS {view}"
            )


def _view(dataset: Dataset, roots: Sequence[Path], datasets: Sequence[Dataset]) -> str:
    if dataset.short_name not in TABLES:
        return _scan(dataset, roots)
    by_name = {each.short_name: each for each in datasets}
    return completed(dataset.short_name, lambda table: _scan(by_name[table], roots))


def _scan(dataset: Dataset, roots: Sequence[Path]) -> str:
    pattern = f"{dataset.name}/snapshot=*/wiki_db=*"
    stored = [set(glob(pattern, root_dir=root)) for root in roots]
    globs = []
    for place, (root, folders) in enumerate(zip(roots, stored, strict=True)):
        # A month that was taken before and after a change of visibility counts once.
        own = folders.difference(*stored[:place])
        parts = [pattern] if own and own == folders else map(escape, sorted(own))
        globs += [f"{escape(str(root))}/{part}/*.parquet" for part in parts]
    if not globs:
        types = {**dataset.columns, **PATH_COLUMNS}
        nulls = ", ".join(f'NULL::{_TYPES.get(kind, kind)} AS "{name}"' for name, kind in types.items())
        return f"SELECT {nulls} WHERE false"
    files = ", ".join("'" + each.replace("'", "''") + "'" for each in globs)
    keys = "{'snapshot': VARCHAR, 'wiki_db': VARCHAR}"
    return f"SELECT * FROM read_parquet([{files}], hive_partitioning = true, hive_types = {keys})"
