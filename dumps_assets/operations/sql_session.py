"""A query in either dialect, with its connection and with DuckDB's errors as ours."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import duckdb

from dumps_assets.datasets.registry import Registry
from dumps_assets.errors import Fault, UsageError
from dumps_assets.operations.sql_variables import filled_in
from dumps_assets.operations.sql_views import lake_connection
from dumps_assets.settings.model import Settings


@contextmanager
def session(
    settings: Settings, registry: Registry, query: str, dialect: str, variables: Mapping[str, str]
) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """Gives the connection, and the text to execute on it."""
    if dialect == "spark":
        from dumps_assets.operations.spark_dialect import as_duckdb  # sqlglot is slow to load

        query = as_duckdb(filled_in(query, variables))
    elif dialect != "duckdb":
        raise UsageError(f"there is no dialect {dialect!r}; choose duckdb or spark")
    elif variables:
        raise UsageError("variables are for the dialect spark")
    try:
        with lake_connection(settings, registry, query) as connection:
            yield connection, query
    except duckdb.Error as error:
        message = str(error).partition("\nLINE ")[0]
        if "/wiki_db=" in message:
            raise Fault(f"{message}; `dumps-assets verify` names damaged files") from None
        raise (UsageError if isinstance(error, duckdb.ProgrammingError) else Fault)(message) from None
