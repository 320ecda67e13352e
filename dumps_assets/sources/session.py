"""What a connection to a wiki's database offers, on either engine."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from dumps_assets.errors import Fault
from dumps_assets.settings.database import Source

Row = tuple[Any, ...]


class Denied(Fault):
    """The account may not read a table or column, or may not learn whether it exists."""


@dataclass(frozen=True)
class SourceColumn:
    type: str
    width: int | None  # the most bytes that a value can take, if the engine enforces it
    nullable: bool


@dataclass(frozen=True)
class SourceTable:
    columns: dict[str, SourceColumn]
    is_view: bool


def quote(identifier: str) -> str:
    return "`" + identifier.replace("`", "``") + "`"


def literal(value: int | str | bytes, sqlite: bool) -> str:
    if isinstance(value, int):
        return str(value)
    digits = f"x'{(value.encode() if isinstance(value, str) else value).hex()}'"
    # On SQLite, MediaWiki stores text as TEXT, which equals no BLOB.
    return f"CAST({digits} AS TEXT)" if sqlite else digits


def in_lists(column: str, literals: Iterable[str], size: int) -> Iterator[str]:
    """Conditions of up to `size` values each, that together match them all."""
    rest = iter(literals)
    while listed := ", ".join(islice(rest, size)):
        yield f"{column} IN ({listed})"


class Session(ABC):
    """One read-only transaction: all its queries see the same state. Text arrives as bytes."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @abstractmethod
    def qualify(self, database: str, name: str) -> str:
        """A table's name, ready for SQL."""

    @abstractmethod
    def stream(self, sql: str) -> Generator[Row, None, None]:
        """The rows of a query, one at a time. Finish with them before the next query."""

    @abstractmethod
    def describe(self, tables: Collection[str]) -> dict[str, SourceTable]:
        """Those of these MediaWiki tables, and of their columns, that the account can see."""

    def is_denied(self, table: str, column: str | None = None) -> bool:
        """Whether something that `describe` lacks might exist all the same."""
        return False

    def index_hint(self, table: str, column: str) -> str:
        """What to write after a table's name so that ranges of this column use its index."""
        return ""

    def holding(self, table: str) -> "Session":
        """The session on this table's server: this one, unless the table is in a virtual domain."""
        return self

    def table(self, name: str) -> str:
        """A MediaWiki table, with its prefix and shared database, ready for SQL."""
        if (server := self.source.server_of(name)) != self.source.address.server:
            raise Fault(f"{name} is on {server}, but is read with tables on {self.source.address.server}")
        return self.qualify(*self.source.locate(name))

    def literal(self, value: int | str | bytes) -> str:
        """A value, ready for SQL."""
        return literal(value, self.source.address.engine == "sqlite")

    def rows(self, sql: str) -> list[Row]:
        return list(self.stream(sql))

    def value(self, sql: str) -> Any:
        """The first value of the first row, or None."""
        rows = self.rows(sql)
        return rows[0][0] if rows else None
