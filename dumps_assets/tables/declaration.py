"""What a table's declaration consists of. Its query, schema, checks, views and docs all derive from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from dumps_assets.privacy.rules import Rule, Under
from dumps_assets.settings.tables import ColumnType

if TYPE_CHECKING:
    from dumps_assets.tables.selection import Selection

_ABSENCE = {
    "expected": "",
    "versioned": ". Only some MediaWiki versions have it",
    "null": ". Left NULL",
    "private": ". NULL, except in private snapshots",
}


@dataclass(frozen=True)
class Column:
    type: ColumnType
    # expected: a wiki without it has drifted. versioned: only some MediaWiki versions have it.
    # null: never read, and there so that old queries run. private: read for private snapshots only.
    presence: Literal["expected", "versioned", "null", "private"] = "expected"
    bytes_of: str | None = None  # this repeats another column without decoding it
    description: str = ""

    def __call__(self, description: str) -> "Column":
        """A column of this type with its description, as in `L("Id of the page")`."""
        return replace(self, description=description)

    @property
    def meaning(self) -> str:
        """The description, and where the column has no values."""
        return self.description + _ABSENCE[self.presence]

    @property
    def is_text(self) -> bool:
        return self.type in ("string", "binary")


L, I, S, B, D, F = (  # noqa: E741
    Column("bigint"),
    Column("int"),
    Column("string"),
    Column("boolean"),
    Column("double"),
    Column("float"),
)


def versioned(column: Column) -> Column:
    return replace(column, presence="versioned")


def null(column: Column) -> Column:
    return replace(column, presence="null")


def private(column: Column) -> Column:
    return replace(column, presence="private")


def bytes_of(name: str) -> Column:
    return Column("binary", bytes_of=name, description=f"The exact bytes of `{name}`")


@dataclass(frozen=True)
class Thresholds:
    max_fall: float  # of the baseline's rows
    min_fall_rows: int  # a smaller fall is no alarm
    cumulative: bool = False  # the database only adds rows, so count up to the baseline's highest key
    max_rise: float | None = None  # a month; by default, the wiki's own trend decides
    max_bytes_fall: float = 0.5
    never_empty: bool = False  # unless the whole wiki is
    min_rows: int = 0
    min_bytes: int = 0


CUMULATIVE = Thresholds(max_fall=0.01, min_fall_rows=10, cumulative=True)
STEADY = Thresholds(max_fall=0.2, min_fall_rows=100)
VOLATILE = Thresholds(max_fall=0.5, min_fall_rows=500, max_bytes_fall=0.75)
EXPIRING = Thresholds(max_fall=0.9, min_fall_rows=1000, max_bytes_fall=0.95)


def never_empty(thresholds: Thresholds) -> Thresholds:
    return replace(thresholds, never_empty=True)


@dataclass(frozen=True)
class LinkTarget:
    """The columns by which a link names its target. Views fill in the last two from `linktarget`."""

    id: str
    title: str
    namespace: str | None = None


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: dict[str, Column]
    key: tuple[str, ...]  # unique, among those of its columns that a wiki has
    thresholds: Thresholds
    rules: tuple[Rule | Under, ...] = ()
    split: str = ""  # the indexed column whose ranges are read; by default, the first of the key
    moves_to: str | None = None  # rows move between this table and that one, so both are read as one
    after: tuple[str, ...] = ()  # tables that refer to this one, and so are read before it
    adapt: "Callable[[Selection], None] | None" = None  # what one MediaWiki version or another needs
    # For a table that not every wiki has: whether this wiki's other columns show that it must.
    implied: "Callable[[Selection], bool] | None" = None
    link_target: LinkTarget | None = None
    timestamp: str | None = None  # the column that `--until` cuts
    unread: tuple[str, ...] = ()  # columns that we know of, and leave in the database
    private_only: bool = False
    keep_days: int | None = None  # after the end of its month
    is_own: bool = False  # the settings declare it, and may leave out any of its columns
    layout: Literal["hive", "internal"] = "hive"

    def __post_init__(self) -> None:
        object.__setattr__(self, "split", self.split or self.key[0])

    @property
    def dataset(self) -> str:
        return f"tables/{self.name}"

    @property
    def types(self) -> dict[str, str]:
        return {name: column.type for name, column in self.columns.items()}

    @property
    def meanings(self) -> dict[str, str]:
        return {name: column.meaning for name, column in self.columns.items()}

    @property
    def indexed(self) -> list[str]:
        """The columns whose extremes the files record, so that readers can skip to a range."""
        return [name for name in (self.split, self.timestamp) if name]
