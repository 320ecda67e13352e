"""`sql`."""

import csv
import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain
from typing import Any

import duckdb
import orjson

from dumps_assets.errors import Fault, UsageError
from dumps_assets.operations.sql_views import lake_connection
from dumps_assets.project import load_settings

_TABLE_ROWS = 200


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    form = arguments.format or ("table" if sys.stdout.isatty() else "csv")
    try:
        with lake_connection(settings.lake, arguments.query) as connection:
            if form == "table":
                if (relation := connection.sql(arguments.query)) is not None:
                    relation.show(max_rows=_TABLE_ROWS)
                return 0
            columns = [each[0] for each in connection.execute(arguments.query).description or ()]
            if form == "csv":
                csv.writer(sys.stdout, lineterminator="\n").writerows(chain([columns], _rows(connection)))
            else:
                for row in _rows(connection):
                    print(orjson.dumps(dict(zip(columns, row, strict=True)), default=str).decode())
    except duckdb.Error as error:
        message = str(error).partition("\nLINE ")[0]
        if "/wiki_db=" in message:
            raise Fault(f"{message}; `dumps-assets verify` names damaged files") from None
        raise (UsageError if isinstance(error, duckdb.ProgrammingError) else Fault)(message) from None
    return 0


def _rows(result: duckdb.DuckDBPyConnection) -> Iterator[list[Any]]:
    while rows := result.fetchmany(10_000):
        yield from ([value.hex() if isinstance(value, bytes) else value for value in row] for row in rows)
