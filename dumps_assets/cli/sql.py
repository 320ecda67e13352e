"""`sql`."""

import sys
from argparse import Namespace

from dumps_assets.errors import UsageError
from dumps_assets.operations.sql_output import write_csv, write_json, write_parquet
from dumps_assets.operations.sql_session import session
from dumps_assets.project import load_settings, registry_of

_TABLE_ROWS = 200


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    form = arguments.format or ("table" if sys.stdout.isatty() else "csv")
    if form == "parquet" and sys.stdout.isatty():
        raise UsageError("Parquet is binary; send it to a file, as in `> result.parquet`")
    variables = dict(map(_variable, arguments.define))
    with session(settings, registry_of(settings), arguments.query, arguments.dialect, variables) as (
        connection,
        query,
    ):
        if form == "table":
            if (relation := connection.sql(query)) is not None:
                relation.show(max_rows=_TABLE_ROWS)
            return 0
        if form == "parquet":
            if (relation := connection.sql(query)) is None:
                raise UsageError("the statement gives no rows to write as Parquet")
            write_parquet(relation, sys.stdout.buffer)
            return 0
        result, out = connection.execute(query), sys.stdout.buffer
        if form == "json":
            write_json(result, out)
        elif guarded := write_csv(result, out, guard_formulas=form == "csv"):
            print(
                f"warning: text cells that a spreadsheet would run as a formula now start with ': "
                f"{guarded:,}. For exact values, use --format csv-exact, json or parquet",
                file=sys.stderr,
            )
    return 0


def _variable(definition: str) -> tuple[str, str]:
    name, equals, value = definition.partition("=")
    if not (name and equals):
        raise UsageError(f"--define {definition!r}: write NAME=VALUE")
    return name, value
