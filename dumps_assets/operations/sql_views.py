"""DuckDB views over the lake, made only for the names that a query uses."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from dumps_assets.datasets.registry import PATH_COLUMNS, Dataset, Registry
from dumps_assets.errors import UsageError
from dumps_assets.lake.globs import parquet_globs
from dumps_assets.lake.layout import Lake
from dumps_assets.lake.parquet import lacks_columns
from dumps_assets.operations.link_views import completed
from dumps_assets.operations.wikimedia_names import wikimedia_database, wikimedia_table
from dumps_assets.operations.wikitext_views import WIKITEXT_VIEWS, wikitext_view
from dumps_assets.tables.catalog import TABLES

_TYPES = {"array<string>": "VARCHAR[]", "map<string,string>": "MAP(VARCHAR, VARCHAR)"}
_CATALOG_WORDS = {"show", "information_schema", "duckdb_views", "duckdb_columns", "sqlite_master"}


@contextmanager
def lake_connection(lake: Lake, registry: Registry, query: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """`main` has the redacted data of all wikis, `public` that of public ones, and `private` the rest."""
    if not duckdb.extract_statements(query):
        raise UsageError("the query is empty")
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
            ("main", [lake.public, lake.root("internal")], registry.tabular()),
            ("main", [lake.private], [each for each in registry.datasets() if each.layout == "private"]),
            ("public", [lake.public], registry.tabular()),
            ("private", [lake.private], registry.tabular(private=True)),
        ):
            if schema != "main" and schema not in words:
                continue
            connection.execute(f'CREATE SCHEMA IF NOT EXISTS "{schema}"')
            for dataset in datasets:
                if everything or dataset.short_name in words:
                    view = _view(dataset, roots, datasets)
                    connection.execute(f'CREATE VIEW "{schema}"."{dataset.short_name}" AS {view}')
        _wikimedia_names(connection, lake, registry, words)
        redacted = {each.short_name: each for each in registry.tabular()}
        for name in (name for name in WIKITEXT_VIEWS if everything or name in words):
            view = wikitext_view(
                lake, name, lambda table: _scan(redacted[table], [lake.public, lake.root("internal")])
            )
            connection.execute(f"CREATE VIEW {name} AS {view}; CREATE SCHEMA IF NOT EXISTS wmf")
            connection.execute(f"CREATE VIEW wmf.{name} AS FROM main.{name}")
        yield connection


def _wikimedia_names(
    connection: duckdb.DuckDBPyConnection, lake: Lake, registry: Registry, words: set[str]
) -> None:
    for dataset in registry.tabular():
        database, alias = wikimedia_database(dataset), wikimedia_table(dataset)
        schemas = [database] if alias == dataset.short_name else ["main", database]
        for schema in schemas if alias in words else ():
            view = _view(dataset, [lake.public, lake.root("internal")], registry.tabular())
            connection.execute(
                f"CREATE SCHEMA IF NOT EXISTS {schema}; CREATE VIEW {schema}.{alias} AS {view}"
            )


def _view(dataset: Dataset, roots: Sequence[Path], datasets: Sequence[Dataset]) -> str:
    if dataset.short_name not in TABLES:
        return _scan(dataset, roots)
    by_name = {each.short_name: each for each in datasets}
    return completed(dataset.short_name, lambda table: _scan(by_name[table], roots))


def _scan(dataset: Dataset, roots: Sequence[Path]) -> str:
    types = {**dataset.columns, **PATH_COLUMNS}
    nulls = ", ".join(f'NULL::{_TYPES.get(kind, kind)} AS "{name}"' for name, kind in types.items())
    empty = f"SELECT {nulls} WHERE false"
    globs, samples = parquet_globs(roots, dataset.name)
    if not globs:
        return empty
    files = ", ".join("'" + each.replace("'", "''") + "'" for each in globs)
    options = "hive_partitioning = true, hive_types = {'snapshot': VARCHAR, 'wiki_db': VARCHAR}"
    # A month from before a column was added has NULL there. Matching by name opens every file, so it is a
    # last resort.
    if any(lacks_columns(path, dataset.columns) for path in samples):
        return (
            f"{empty} UNION ALL BY NAME SELECT * FROM read_parquet([{files}], {options}, union_by_name "
            "= true)"
        )
    return f"SELECT * FROM read_parquet([{files}], {options})"
