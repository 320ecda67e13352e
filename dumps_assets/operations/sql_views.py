"""DuckDB views over the lake, made only for the names that a query uses."""

import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

import duckdb

from dumps_assets.datasets.registry import PATH_COLUMNS, Dataset, Registry
from dumps_assets.errors import UsageError
from dumps_assets.lake.globs import lack_columns, parquet_globs
from dumps_assets.lake.store import Store
from dumps_assets.namespaces.mapping import NAMESPACE_MAPPING
from dumps_assets.operations.link_views import completed
from dumps_assets.operations.wikimedia_names import wikimedia_database, wikimedia_table
from dumps_assets.operations.wikimedia_views import wikimedia_views
from dumps_assets.operations.wikitext_views import WIKITEXT_VIEWS, wikitext_view
from dumps_assets.settings.model import Settings
from dumps_assets.tables.catalog import TABLES

_TYPES = {"array<string>": "VARCHAR[]", "map<string,string>": "MAP(VARCHAR, VARCHAR)"}
_SPARK_FUNCTIONS = resources.files("dumps_assets.operations") / "sql" / "spark_functions.sql"
_CATALOG_WORDS = {"show", "information_schema", "duckdb_views", "duckdb_columns", "sqlite_master"}


@contextmanager
def lake_connection(
    settings: Settings, registry: Registry, query: str
) -> Iterator[duckdb.DuckDBPyConnection]:
    """With the views that this query names."""
    if not duckdb.extract_statements(query):
        raise UsageError("the query is empty")
    with connect(settings, registry, query) as connection:
        yield connection


def connect(settings: Settings, registry: Registry, query: str | None = None) -> duckdb.DuckDBPyConnection:
    """Without a query, it has every view."""
    lake = settings.lake
    lake.prepare_scratch()
    options: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "temp_directory": str(lake.temp / f"sql-{uuid.uuid4().hex}"),
        "memory_limit": "1500MB",
    }
    with ExitStack() as stack:
        connection = stack.enter_context(duckdb.connect(config=options))
        for system in lake.store.file_systems():
            connection.register_filesystem(system)
        connection.execute("SET TimeZone = 'UTC'")  # as the lake's times are
        connection.execute(_SPARK_FUNCTIONS.read_text("utf-8"))
        views, words = _views(settings, registry), _words(query or "")
        if not words.isdisjoint(_CATALOG_WORDS):  # of `main`, a listing has each dataset under one name
            words.update(WIKITEXT_VIEWS, (each.short_name for each in registry.datasets()))
            words |= {name for schema, name in views if schema != "main" and schema in words}
        # A view may rest on others, which are then made first.
        made: set[tuple[str, str]] = set()

        def make(schema: str, name: str) -> None:
            if (schema, name) in views and (schema, name) not in made:
                made.add((schema, name))
                text = views[schema, name]()
                for source in re.findall(r"(?:FROM|JOIN) (\w+)\.(\w+)", text):
                    make(*source)
                connection.execute(f'CREATE VIEW "{schema}"."{name}" AS {text}')

        for schema in {schema for schema, _ in views}:
            connection.execute(f'CREATE SCHEMA IF NOT EXISTS "{schema}"')
        for schema, name in views:
            if query is None or (name in words and (schema == "main" or schema in words)):
                make(schema, name)
        stack.pop_all()
    return connection


def _words(query: str) -> set[str]:
    return set(re.findall(r"\w+", query.lower()))


def _views(settings: Settings, registry: Registry) -> dict[tuple[str, str], Callable[[], str]]:
    """What gives each view's query, by its schema and name.

    `main` has the redacted data of all wikis, `public` that of public ones, and `private` the rest.
    """
    lake = settings.lake
    redacted, views = [lake.public, lake.root("internal")], dict[tuple[str, str], Callable[[], str]]()
    unpublished = [each for each in registry.datasets() if each.layout == "internal"]
    for schema, roots, datasets in (
        ("main", redacted, registry.tabular()),
        ("main", [lake.root("internal")], unpublished),
        ("main", [lake.private], [each for each in registry.datasets() if each.layout == "private"]),
        ("public", [lake.public], registry.tabular()),
        ("private", [lake.private], registry.tabular(private=True)),
    ):
        views |= {
            (schema, each.short_name): partial(_view, lake.store, each, roots, datasets) for each in datasets
        }
    for dataset in (*registry.tabular(), *unpublished):
        alias = wikimedia_table(dataset)
        for schema in (wikimedia_database(dataset), "main"):
            views.setdefault((schema, alias), partial(str, f"FROM main.{dataset.short_name}"))
    # Wikimedia keeps some tables under this name that are redacted here, and in every month.
    for dataset in registry.tabular(private=True):
        source = f"FROM {'private' if dataset.private_only else 'main'}.{dataset.short_name}"
        views[wikimedia_database(dataset, True), wikimedia_table(dataset, True)] = partial(str, source)
    by_name = {each.short_name: each for each in registry.tabular()}
    for name in WIKITEXT_VIEWS:
        views["main", name] = partial(
            wikitext_view, settings, name, lambda each: _scan(lake.store, by_name[each], redacted)
        )
        views["wmf", name] = partial(str, f"FROM main.{name}")
    for full_name, text in wikimedia_views(f"public.{NAMESPACE_MAPPING.name}").items():
        schema, name = full_name.split(".")
        views[schema, name] = partial(_translated, text)
        views.setdefault(("main", name), partial(str, f"FROM {full_name}"))
    return views


def _translated(text: str) -> str:
    from dumps_assets.operations.spark_dialect import as_duckdb  # sqlglot is slow to load

    return as_duckdb(text)


def _view(store: Store, dataset: Dataset, roots: Sequence[Path], datasets: Sequence[Dataset]) -> str:
    if dataset.short_name not in TABLES:
        return _scan(store, dataset, roots)
    by_name = {each.short_name: each for each in datasets}
    return completed(dataset.short_name, lambda table: _scan(store, by_name[table], roots))


def _scan(store: Store, dataset: Dataset, roots: Sequence[Path]) -> str:
    types = {**dataset.columns, **PATH_COLUMNS}
    nulls = ", ".join(f'NULL::{_TYPES.get(kind, kind)} AS "{name}"' for name, kind in types.items())
    empty = f"SELECT {nulls} WHERE false"
    globs, samples = parquet_globs(store, roots, dataset.name)
    if not globs:
        return empty
    files = ", ".join("'" + each.replace("'", "''") + "'" for each in globs)
    options = "hive_partitioning = true, hive_types = {'snapshot': VARCHAR, 'wiki_db': VARCHAR}"
    # A month from before a column was added has NULL there. Matching by name opens every file, so it is a
    # last resort.
    if lack_columns(store, samples, dataset.columns):
        return (
            f"{empty} UNION ALL BY NAME SELECT * FROM read_parquet([{files}], {options}, union_by_name "
            "= true)"
        )
    return f"SELECT * FROM read_parquet([{files}], {options})"
