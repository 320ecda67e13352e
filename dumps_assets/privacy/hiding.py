"""What a wiki hides, as sets of ids and of names. Redaction rules look their rows up in these."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, cast

import numpy as np

from dumps_assets.lake.id_sets import NO_IDS, Ids, distinct

IdKind = Literal[
    # Visibility bits, each as id * 16 + bit.
    "revision_bits",
    "archive_bits",
    "logging_bits",
    "filerevision_bits",
    "hidden_texts",  # revisions whose text is hidden; that of a page's latest cannot be
    "users",  # hidden by a suppressing block
    "blocks",
    "targets",  # of blocks
    "tags",  # whose names start with mw-private-
    "file_ids",
    "suppressed_pages",
    "suppressed_revisions",  # of those pages
    "deleted_pages",  # this and the next count as hidden under the policy "stock" only
    "deleted_revisions",
    # A takedown finds these two in one stored month, and they hold for that month only.
    "pages_with_hidden_text",  # whose latest revision in that month has its text hidden now
    "link_targets",  # of `purged_titles`
]
# A name is its fields, joined by line breaks, which no field can hold.
NameKind = Literal[
    "titles",  # namespace and title of suppressed pages and files, unless a page has that title again
    "moves",  # page id, old namespace and title, and new ones, where the old title is hidden
    "renames",  # old name, user id, new name and time, where the log entry is hidden
    # These four have a file's name, and also its upload time if another version is on the wiki.
    "suppressed_files",
    "deleted_files",
    "file_summaries",
    "file_uploaders",
    # These two hold for one stored month only.
    "purged_titles",  # those of `titles` and `moves` that the month had a page or file for
    "categories",  # that only hidden pages were in
]
Kind = IdKind | NameKind


def joined(*fields: object) -> bytes:
    return b"\n".join(each if isinstance(each, bytes) else str(each).encode() for each in fields)


@dataclass(frozen=True, eq=False)
class Hiding:
    id_sets: Mapping[str, Ids] = field(default_factory=dict)
    name_sets: Mapping[str, frozenset[bytes]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("id_sets", "name_sets"):
            object.__setattr__(
                self, name, {kind: each for kind, each in getattr(self, name).items() if len(each)}
            )

    @staticmethod
    def of_ids(**sets: Iterable[int | None] | Ids) -> "Hiding":
        arrays = {
            kind: each if isinstance(each, np.ndarray) else np.fromiter(filter(None, each), np.int64)
            for kind, each in sets.items()
        }
        return Hiding({kind: distinct([each]) for kind, each in arrays.items()})

    @staticmethod
    def of_names(**sets: Iterable[bytes]) -> "Hiding":
        return Hiding({}, {kind: frozenset(each) for kind, each in sets.items()})

    def ids(self, kind: IdKind) -> Ids:
        """Sorted."""
        return self.id_sets.get(kind, NO_IDS)

    def names(self, kind: NameKind) -> frozenset[bytes]:
        return self.name_sets.get(kind, frozenset())

    def __bool__(self) -> bool:
        return bool(self.id_sets or self.name_sets)

    def __or__(self, other: "Hiding") -> "Hiding":
        ids, names = dict(self.id_sets), dict(self.name_sets)
        for kind, more in other.id_sets.items():
            ids[kind] = distinct([ids[kind], more]) if kind in ids else more
        for kind, others in other.name_sets.items():
            names[kind] = names.get(kind, frozenset()) | others
        return Hiding(ids, names)

    def __sub__(self, other: "Hiding") -> "Hiding":
        return Hiding(
            {
                kind: np.setdiff1d(each, other.ids(cast(IdKind, kind)), True)
                for kind, each in self.id_sets.items()
            },
            {kind: each - other.names(cast(NameKind, kind)) for kind, each in self.name_sets.items()},
        )

    def only(self, kinds: Iterable[Kind]) -> "Hiding":
        wanted = set(kinds)
        return Hiding(
            {kind: each for kind, each in self.id_sets.items() if kind in wanted},
            {kind: each for kind, each in self.name_sets.items() if kind in wanted},
        )

    def digest(self) -> str:
        digest = hashlib.sha256()
        for kind, ids in sorted(self.id_sets.items()):
            digest.update(b"%b %d " % (kind.encode(), len(ids)) + ids.tobytes())
        for kind, names in sorted(self.name_sets.items()):
            digest.update(repr((kind, sorted(names))).encode())
        return digest.hexdigest()[:24]


@dataclass(frozen=True)
class Takedown:
    """What a takedown asks of one stored month."""

    hiding: Hiding
    work: Path  # a local folder of its own
    # For what release 0.2.0 stored, an automatic takedown keeps the policy "wikimedia", and these tables.
    spared_tables: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Change:
    """What a takedown does to one dataset."""

    dataset: str
    removed: int = 0
    blanked: int = 0
    noun: str = "row"  # what is counted
    withdrawal: str = ""  # why all of it goes, if it does
    is_held: bool = False  # it is a held copy that changes
    revisions: Ids = field(default_factory=NO_IDS.copy, compare=False)  # the changed rows of `revision`

    def __str__(self) -> str:
        counts = {"blanked in part": self.blanked, "removed": self.removed}
        effects = ", ".join(
            f"{counted(count, self.noun)} {effect}" for effect, count in counts.items() if count
        )
        return (
            f"{self.dataset.rpartition('/')[2]}{' (held)' if self.is_held else ''}: "
            f"{self.withdrawal or effects}"
        )


def counted(count: int, noun: str) -> str:
    return (
        f"{count:,} {noun if count == 1 else noun.removesuffix('y') + ('ies' if noun.endswith('y') else 's')}"
    )
