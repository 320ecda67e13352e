"""Redaction rules, as data. `redact.py` applies them, to a fresh read and to a stored month alike.

Each rule words itself for the docs. `column` is the one that it looks at.
"""

from dataclasses import dataclass
from typing import Literal

from dumps_assets.privacy.hiding import IdKind, Kind, NameKind
from dumps_assets.privacy.policies import STOCK_LOG_TYPES, WIKIMEDIA_LOG_TYPES, Policy

TEXT, COMMENT, USER, SUPPRESSED = 1, 2, 4, 8
ALL_BITS = TEXT | COMMENT | USER | SUPPRESSED
ANY = -1

_WORDS: dict[Kind, str] = {
    "users": "a hidden user",
    "blocks": "a hidden block",
    "targets": "the target of hidden blocks only",
    "tags": "a tag whose name starts with `mw-private-`",
    "file_ids": "a file that was deleted since",
    "suppressed_pages": "a page that was suppressed since",
    "suppressed_revisions": "a revision of a page that was suppressed since",
    "deleted_pages": "a deleted page",
    "deleted_revisions": "a revision that was deleted since",
    "pages_with_hidden_text": "a page whose text of that month was hidden since",
    "link_targets": "the title of a page or file that was suppressed since",
    "purged_titles": "the title of a page or file that was suppressed since",
    "categories": "a category that only hidden pages were in",
    "suppressed_files": "a file that was hidden since",
    "deleted_files": "a file that was deleted since",
    "file_summaries": "a file whose summary was hidden since",
    "file_uploaders": "a file whose uploader was hidden since",
}


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


@dataclass(frozen=True)
class ForeignKey:
    """The ids in a column of a table, after that table's own redaction."""

    table: str
    column: str
    text_hidden: tuple[str, bool] | None = None  # only rows whose TEXT bit in this column is (not) set
    unless_shared: bool = False  # void where several wikis share `table`

    @property
    def name(self) -> str:
        return self.column + (
            {True: ".hidden", False: ".shown"}[self.text_hidden[1]] if self.text_hidden else ""
        )

    def __str__(self) -> str:
        return f"`{self.table}.{self.column}`"


@dataclass(frozen=True)
class KnownBits:
    column: str

    def __str__(self) -> str:
        return f"An unknown bit in `{self.column}` holds the wiki."


@dataclass(frozen=True)
class AddBits:
    column: str
    bits: str
    kind: IdKind

    def __str__(self) -> str:
        return f"`{self.bits}` also gets the bits that the wiki has set since."


@dataclass(frozen=True)
class Mask:
    column: str
    bits: int
    blanked: tuple[str, ...]
    value: Literal[0] | None = None

    def __str__(self) -> str:
        cause = (
            f"`{self.column}` is set" if self.bits == ANY else f"bit {self.bits} of `{self.column}` is set"
        )
        return (
            f"Where {cause}, {'NULL' if self.value is None else self.value} replaces {_listed(self.blanked)}."
        )


@dataclass(frozen=True)
class Blank:
    column: str

    def __str__(self) -> str:
        return f"`{self.column}` is NULL."


@dataclass(frozen=True)
class DropFlagged:
    column: str

    def __str__(self) -> str:
        return f"Rows with `{self.column}` set are left out."


@dataclass(frozen=True)
class HideById:
    """Leaves out the rows that the wiki hides, or blanks some of their columns."""

    column: str
    kind: IdKind
    blanked: tuple[str, ...] = ()

    def __str__(self) -> str:
        effect = f"NULL replaces {_listed(self.blanked)}" if self.blanked else "the row is left out"
        return f"Where `{self.column}` is {_WORDS[self.kind]}, {effect}."


@dataclass(frozen=True)
class HideByName:
    """The same, by a name.

    A title has its namespace before it, and a file may have its upload time after it.
    """

    column: str
    kind: NameKind
    blanked: tuple[str, ...] = ()
    namespace: str | int | None = None  # a column, or a number
    time: str | None = None

    __str__ = HideById.__str__


@dataclass(frozen=True)
class Rename:
    column: str
    account: str | None = None  # the column of the user id. Without one, `column` is a log entry's title
    also: tuple[str, ...] = ()
    kind: NameKind = "renames"

    def __str__(self) -> str:
        return (
            "Where the log entry of a rename was hidden since, today's name replaces the old in "
            f"`{self.column}`."
        )


@dataclass(frozen=True)
class Retitle:
    column: str
    kind: NameKind = "moves"

    def __str__(self) -> str:
        return "Where a page was moved since and its old title is hidden, today's title replaces that."


@dataclass(frozen=True)
class KeepLogTypes:
    column: str

    def __str__(self) -> str:
        stock, more = (
            ", ".join(sorted(each)) for each in (STOCK_LOG_TYPES, WIKIMEDIA_LOG_TYPES - STOCK_LOG_TYPES)
        )
        return f"Only public log types are kept: {stock}. All but `stock` also keep: {more}."


@dataclass(frozen=True)
class KeepValues:
    column: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"Only rows whose `{self.column}` is {_listed(self.values)} are kept."


@dataclass(frozen=True)
class KeepReferenced:
    column: str
    references: tuple[ForeignKey, ...]
    or_accounts: bool = False  # also keep the rows of existing accounts, unless users are shared
    if_shared: str | None = None  # applies only where several wikis share this table

    def __str__(self) -> str:
        where = f"Where wikis share `{self.if_shared}`, a" if self.if_shared else "A"
        also = ", or it belongs to an account of this wiki alone" if self.or_accounts else ""
        sources = ", ".join(dict.fromkeys(map(str, self.references)))
        return f"{where} row is kept only if its `{self.column}` is a published value of {sources}{also}."


@dataclass(frozen=True)
class KeepEither:
    """For a row that is about one thing, another, or both."""

    column: str
    other: str
    sources: tuple[ForeignKey, ...]
    other_sources: tuple[ForeignKey, ...]

    @property
    def references(self) -> tuple[ForeignKey, ...]:
        return self.sources + self.other_sources

    def __str__(self) -> str:
        return (
            f"`{self.column}` and `{self.other}` are NULL unless they name a published row, "
            "and a row without either is left out."
        )


@dataclass(frozen=True)
class MaskHiddenText:
    """Blank a column unless the row's revision is known to show its text."""

    column: str
    blanked: str
    shown: tuple[ForeignKey, ...]
    hidden: tuple[ForeignKey, ...]

    @property
    def references(self) -> tuple[ForeignKey, ...]:
        return self.shown + self.hidden

    def __str__(self) -> str:
        return f"`{self.blanked}` is NULL unless revision or archive holds `{self.column}` with bit 1 clear."


@dataclass(frozen=True)
class DropAll:
    """For a table that is excluded, but whose rows a check must still count."""

    column: str


# These look rows up in what the wiki hides.
Lookup = AddBits | HideById | HideByName | Rename | Retitle
Rule = (
    Lookup | KnownBits | Mask | Blank | DropFlagged | KeepLogTypes | KeepValues | KeepReferenced | KeepEither
    | MaskHiddenText | DropAll
)  # fmt: skip


@dataclass(frozen=True)
class Under:
    """A rule that holds under some policies only."""

    policies: tuple[Policy, ...]
    rule: Rule

    def __str__(self) -> str:
        where = "Under `stock`" if self.policies == ("stock",) else "On a public wiki"
        return f"{where}: {str(self.rule)[0].lower()}{str(self.rule)[1:]}"


def stock(rule: Rule) -> Under:
    return Under(("stock",), rule)


def public(rule: Rule) -> Under:
    return Under(("stock", "wikimedia"), rule)


def of_page(column: str) -> tuple[Rule | Under, ...]:
    """For rows that belong to a page, and go with it."""
    return HideById(column, "suppressed_pages"), stock(HideById(column, "deleted_pages"))


def from_text(column: str) -> tuple[Rule | Under, ...]:
    """For rows that MediaWiki derives from a page's text."""
    return *of_page(column), HideById(column, "pages_with_hidden_text")


def to_title(
    title: str | None, namespace: str | int | None, target_id: str | None = None
) -> tuple[Rule, ...]:
    """For rows that name a page, by its title or by a link target's id."""
    by_title = (HideByName(title, "purged_titles", namespace=namespace),) if title else ()
    return *by_title, *([HideById(target_id, "link_targets")] if target_id else [])


def references(rules: tuple[Rule, ...]) -> list[ForeignKey]:
    with_references = KeepReferenced | KeepEither | MaskHiddenText
    return [each for rule in rules if isinstance(rule, with_references) for each in rule.references]


def kinds(rules: tuple[Rule, ...]) -> set[Kind]:
    """The kinds of hiding that these rules look at."""
    return {rule.kind for rule in rules if isinstance(rule, Lookup)}
