"""Where everything lies."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.lake.manifest import Baseline, Damaged, Manifest, read_manifest

# `public` and `internal` hold redacted data, by the wiki's visibility; `private` holds unredacted data.
Realm = Literal["public", "internal", "private"]
REDACTED: tuple[Realm, ...] = ("public", "internal")
REALMS: tuple[Realm, ...] = (*REDACTED, "private")


@dataclass(frozen=True)
class Lake:
    public: Path
    private: Path
    dumps: Path
    temp: Path
    logs: Path

    @property
    def slots(self) -> Path:
        return self.private / "_locks" / "connections"

    def prepare(self) -> None:
        """Make the private roots, closed to other users. Call this before writing anything."""
        for folder in (self.private, self.temp, self.logs):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if folder.stat().st_mode & 0o1000:
                raise Fault(f"{folder} is open to all users; give private files a folder of their own")
            if folder.stat().st_mode & 0o077:
                folder.chmod(0o700)

    def root(self, realm: Realm) -> Path:
        return {"public": self.public, "internal": self.private / "internal", "private": self.private}[realm]

    def month(self, realm: Realm, snapshot: str) -> "Month":
        return Month(self, realm, snapshot)

    def findings(self, snapshot: str) -> "Month":
        """Where findings about a redacted month lie: under the private root, with that month's label."""
        return _Findings(self, "private", snapshot)

    def snapshots(self, realm: Realm, dataset: str) -> list[str]:
        """The months in which a dataset has a folder, oldest first."""
        labels = (name.removeprefix("snapshot=")[:7] for name in names_in(self.root(realm) / dataset))
        return sorted({label for label in labels if months.MONTH.fullmatch(label)})


@dataclass(frozen=True)
class Month:
    """One snapshot in one realm."""

    lake: Lake
    realm: Realm
    snapshot: str

    @property
    def label(self) -> str:
        return f"{self.snapshot}_private" if self.realm == "private" else self.snapshot

    def folder(self, dataset: str) -> Path:
        return _folder(self, dataset)

    def wiki(self, name: str) -> "Shelf":
        return Shelf(self, name)


@lru_cache(4096)  # a large group asks for each of these a thousand times
def _folder(month: Month, dataset: str) -> Path:
    return month.lake.root(month.realm) / f"{dataset}/snapshot={month.label}"


class _Findings(Month):
    @property
    def label(self) -> str:
        return self.snapshot


@dataclass(frozen=True)
class Shelf:
    """All that is stored of one wiki for one month."""

    month: Month
    wiki: str

    @property
    def name(self) -> str:
        return f"wiki_db={self.wiki}"

    def _under(self, root: Path, suffix: str = "") -> Path:
        return root / f"{self.month.realm}/snapshot={self.month.label}/{self.name}{suffix}"

    @property
    def lock(self) -> Path:
        """Held by whoever writes to this shelf."""
        return self._under(self.month.lake.private / "_locks")

    @cached_property
    def held(self) -> Path:
        return self._under(self.month.lake.private / "_held")

    @cached_property
    def work(self) -> Path:
        return self._under(self.month.lake.temp)

    @property
    def journal(self) -> Path:
        return self._under(self.month.lake.private / "_journal", ".json")

    def partition(self, dataset: str) -> "Partition":
        return Partition(self, dataset)


@dataclass(frozen=True)
class Partition:
    """One dataset, such as `tables/revision`, of one wiki for one month: the unit of publishing."""

    shelf: Shelf
    dataset: str

    @property
    def folder(self) -> Path:
        return self.shelf.month.folder(self.dataset) / self.shelf.name

    @property
    def held(self) -> Path:
        return self.shelf.held / self.dataset

    @property
    def work(self) -> Path:
        return self.shelf.work / self.dataset

    def manifest(self) -> Manifest | None:
        """The published manifest, if this is published. Raises `Damaged` if it is unreadable or lost."""
        return read_manifest(f"{self.shelf.month.folder(self.dataset)}/{self.shelf.name}")

    def sound_manifest(self) -> Manifest | None:
        """None also if it is damaged."""
        with suppress(Damaged):
            return self.manifest()
        return None

    def baseline(self, read_at: str) -> Baseline:
        """The latest earlier month that was read before `read_at`."""
        damaged: tuple[str, ...] = ()
        for earlier in self._earlier():
            snapshot = earlier.shelf.month.snapshot
            try:
                manifest = earlier.manifest()
            except Damaged:
                # A new month must not wait for an old one: a live database will not keep it.
                damaged += (snapshot,)
                continue
            if manifest and manifest.read_at <= read_at:
                return Baseline(snapshot, manifest, damaged)
        return Baseline(damaged=damaged)

    def _earlier(self) -> Iterator["Partition"]:
        """Where the months before this one may lie, newest first."""
        month = self.shelf.month
        # A wiki whose visibility has changed keeps its past.
        realms = [month.realm] if month.realm == "private" else REDACTED
        stored = [
            (snapshot, realm == month.realm, realm)
            for realm in realms
            for snapshot in month.lake.snapshots(realm, self.dataset)
            if snapshot < month.snapshot
        ]
        for snapshot, _, realm in sorted(stored, reverse=True):
            yield month.lake.month(realm, snapshot).wiki(self.shelf.wiki).partition(self.dataset)


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except FileNotFoundError:
        return []
