"""`sql`."""

import csv
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import duckdb
import orjson

from dumps_assets.errors import Fault, UsageError
from dumps_assets.project import load_settings
from dumps_assets.query.views import lake_connection

_TABLE_ROWS = 200


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    form = arguments.format or ("table" if sys.stdout.isatty() else "csv")
    try:
        with lake_connection(settings.lake, arguments.query) as connection:
            result = connection.sql(arguments.query)
            if result is None:
                return 0
            if form == "table":
                result.show(max_rows=_TABLE_ROWS)
            elif form == "csv":
                writer = csv.writer(sys.stdout, lineterminator="\n")
                writer.writerow(result.columns)
                writer.writerows(_rows(result))
            else:
                for row in _rows(result):
                    print(orjson.dumps(dict(zip(result.columns, row, strict=True)), default=str).decode())
    except duckdb.Error as error:
        kind = UsageError if isinstance(error, duckdb.ProgrammingError) else Fault
        raise kind(str(error).partition("\nLINE ")[0]) from None
    return 0


def _rows(result: duckdb.DuckDBPyRelation) -> Iterator[list[Any]]:
    while rows := result.fetchmany(10_000):
        yield from ([value.hex() if isinstance(value, bytes) else value for value in row] for row in rows)
