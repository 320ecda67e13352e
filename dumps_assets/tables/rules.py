"""Redaction rules, as data. `redact.py` applies them, and each words itself for the docs."""

from dataclasses import dataclass
from typing import Literal

TEXT, COMMENT, USER, SUPPRESSED = 1, 2, 4, 8
ALL_BITS = TEXT | COMMENT | USER | SUPPRESSED
ANY = -1

PUBLIC_LOG_TYPES = frozenset(
    """
    abusefilter articlefeedbackv5 block campus close contentmodel course create delete eparticle gather
    gblblock gblrename gblrights globalauth growthexperiments gwtoolset import institution instructor
    interwiki liquidthreads lock managetags massmessage merge moodbar move mwoauthconsumer newsletter
    newusers notifytranslators online pagelang pagetranslation pagetriage-copyvio pagetriage-curation
    pagetriage-deletion patrol protect renameuser review rights spamblacklist stable student tag thanks
    timedmediahandler translationreview upload usermerge
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Reference:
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
class Mask:
    column: str
    bits: int
    blanked: tuple[str, ...]
    value: Literal[0] | None = None

    def __str__(self) -> str:
        cause = (
            f"`{self.column}` is set" if self.bits == ANY else f"bit {self.bits} of `{self.column}` is set"
        )
        names = ", ".join(f"`{name}`" for name in self.blanked)
        return f"Where {cause}, {'NULL' if self.value is None else self.value} replaces {names}."


@dataclass(frozen=True)
class DropFlagged:
    column: str

    def __str__(self) -> str:
        return f"Rows with `{self.column}` set are left out."


@dataclass(frozen=True)
class DropHidden:
    column: str
    kind: Literal["users", "blocks", "targets"]

    def __str__(self) -> str:
        return f"Rows whose `{self.column}` is one of the hidden {self.kind} are left out."


@dataclass(frozen=True)
class KeepLogTypes:
    column: str

    def __str__(self) -> str:
        return f"Only public log types are kept: {', '.join(sorted(PUBLIC_LOG_TYPES))}."


@dataclass(frozen=True)
class KeepReferenced:
    column: str
    references: tuple[Reference, ...]
    or_accounts: bool = False  # also keep the rows of existing accounts, unless users are shared
    if_shared: str | None = None  # applies only where several wikis share this table

    def __str__(self) -> str:
        where = f"Where wikis share `{self.if_shared}`, a" if self.if_shared else "A"
        also = ", or it belongs to an account of this wiki alone" if self.or_accounts else ""
        sources = ", ".join(map(str, self.references))
        return f"{where} row is kept only if its `{self.column}` is a published value of {sources}{also}."


@dataclass(frozen=True)
class MaskHiddenText:
    """Blank a column unless the row's revision is known to show its text."""

    column: str
    blanked: str
    shown: tuple[Reference, ...]
    hidden: tuple[Reference, ...]

    @property
    def references(self) -> tuple[Reference, ...]:
        return self.shown + self.hidden

    def __str__(self) -> str:
        return f"`{self.blanked}` is NULL unless revision or archive holds `{self.column}` with bit 1 clear."


@dataclass(frozen=True)
class DropAll:
    """For a table that the operator excludes, but whose rows a check must still count."""

    column: str


Rule = KnownBits | Mask | DropFlagged | DropHidden | KeepLogTypes | KeepReferenced | MaskHiddenText | DropAll


def references(rules: tuple[Rule, ...]) -> list[Reference]:
    return [
        each
        for rule in rules
        if isinstance(rule, KeepReferenced | MaskHiddenText)
        for each in rule.references
    ]
