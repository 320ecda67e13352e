"""A table's query on one wiki, and its text for any range of keys."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dumps_assets.sources.session import in_lists, literal
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.declaration import Table

Key = int | bytes

# Up to this many rows, PyMySQL decodes a result sooner than the compiled decoder loads.
LARGE_ROWS = 20_000
# Pieces are planned as if no value were longer. One that meets longer values ends early.
_USUAL_BYTES = 1024
_KEYS_PER_QUERY = 900


@dataclass(frozen=True)
class Range:
    """Keys from `low` up to, but not including, `high`. None leaves that end open."""

    low: Key | None = None
    high: Key | None = None


@dataclass(frozen=True)
class Expression:
    sql: str
    bare: str  # without casts, so that an index can serve it
    type: str
    width: int | None
    sqlite: bool = False

    @property
    def unbounded(self) -> bool:
        return self.width is None or self.width >= _USUAL_BYTES


@dataclass(frozen=True)
class Query:
    table: str
    base: str  # the source table whose keys are cut into ranges
    base_sql: str
    joins: str
    conditions: tuple[str, ...]
    expressions: dict[str, Expression]  # by lake column; a name that starts with '_' only serves a rule
    key_nullable: bool
    drift: tuple[str, ...]
    # Whether to use the compiled decoder. The rows are the same, so it is no part of a piece's fingerprint.
    large: bool = field(default=False, repr=False)
    # A worker knows only the built-in tables by name.
    own: Table | None = field(default=None, repr=False)

    @property
    def declared(self) -> Table:
        return self.own or TABLES[self.table]

    @property
    def key(self) -> Expression:
        return self.expressions[self.declared.split]

    @property
    def row_bytes(self) -> int:
        """The size of a row, for planning."""
        return sum(_USUAL_BYTES if each.unbounded else each.width or 0 for each in self.expressions.values())

    def literal(self, key: Key) -> str:
        return literal(key, self.key.sqlite)

    def within(self, keys: Range) -> list[str]:
        key = self.key.bare
        conditions = [] if keys.low is None else [f"{key} >= {self.literal(keys.low)}"]
        if keys.high is not None:
            below = f"{key} < {self.literal(keys.high)}"
            conditions.append(
                f"({below} OR {key} IS NULL)" if self.key_nullable and keys.low is None else below
            )
        return conditions

    def among(self, keys: Sequence[Key]) -> Iterator[str]:
        """Conditions, one for each query, that together match these keys."""
        column = self.key
        return in_lists(column.bare, (literal(key, column.sqlite) for key in keys), _KEYS_PER_QUERY)

    def select(self, conditions: list[str], limit: int | None = None) -> str:
        """With a `limit`, the first rows in key order."""
        columns = ", ".join(each.sql for each in self.expressions.values())
        order = f" ORDER BY {self.key.bare} LIMIT {limit}" if limit else ""
        where = _where([*self.conditions, *conditions])
        return f"SELECT {columns} FROM {self.base_sql}{self.joins}{where}{order}"

    def totals(self, columns: str, conditions: list[str]) -> str:
        return f"SELECT {columns} FROM {self.base_sql}{_where([*self.conditions, *conditions])}"

    def count(self, conditions: list[str], at_most: int | None = None) -> str:
        if at_most is None:
            return self.totals("COUNT(*)", conditions)
        return f"SELECT COUNT(*) FROM ({self.totals('1', conditions)} LIMIT {at_most}) AS first_rows"

    def nth_key(self, conditions: list[str], offset: int) -> str:
        where = _where([*conditions, f"{self.key.bare} IS NOT NULL"] if self.key_nullable else conditions)
        order = f"ORDER BY {self.key.bare} LIMIT 1 OFFSET {offset}"
        return f"SELECT {self.key.sql} FROM {self.base_sql}{where} {order}"


def _where(conditions: list[str]) -> str:
    return f" WHERE {' AND '.join(conditions)}" if conditions else ""
