"""Writes `docs/tables.md` from the declarations."""

from collections.abc import Iterator

from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.declaration import Table

_INTRODUCTION = """\
# Tables

<!-- Made by `make docs` from dumps_assets/tables/catalog. -->

Names, types and column order are those of Wikimedia's lake, with further columns at the end. Every column is
nullable. [The lake](lake.md) describes values and files, and [privacy](privacy.md) the limits of redaction.
"""


def _section(table: Table) -> Iterator[str]:
    limits = table.thresholds
    counted = ", counted up to the baseline's highest id" if limits.cumulative else ""
    yield f"## {table.name}\n"
    yield f"{table.description}{' Private snapshots only.' if table.private_only else ''}\n"
    yield f"- Key: {', '.join(f'`{name}`' for name in table.key)}."
    fall = f"over {limits.max_fall:.0%} and {limits.min_fall_rows:,} rows or more"
    yield f"- Held after a fall of {fall}{counted}."
    yield from (f"- {rule}" for rule in table.rules)
    yield "\n| Column | Type | Meaning |\n|---|---|---|"
    for name, column in table.columns.items():
        yield f"| `{name}` | {column.type} | {column.meaning} |"
    yield ""


def reference() -> str:
    return "\n".join([_INTRODUCTION, *(line for name in sorted(TABLES) for line in _section(TABLES[name]))])


if __name__ == "__main__":
    print(reference(), end="")
