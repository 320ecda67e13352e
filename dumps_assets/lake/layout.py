"""Where everything lies: the roots, a month, and a wiki's part of a month."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.lake.commit import Commits
from dumps_assets.lake.store import LocalStore, Store

# `public` and `internal` hold redacted data, by the wiki's visibility; `private` holds unredacted data.
Zone = Literal["public", "internal", "private"]
REDACTED: tuple[Zone, ...] = ("public", "internal")


@dataclass(frozen=True)
class Lake:
    public: Path
    private: Path
    dumps: Path
    temp: Path
    logs: Path
    local: Path  # for what only this machine's runs share. It is the private root, if that is a folder
    store: Store = LocalStore()  # noqa: RUF009 (it is immutable)

    @property
    def locks(self) -> Path:
        return self.private / "_locks"

    @property
    def slots(self) -> Path:
        return self.local / "_locks" / "connections"

    @property
    def reusable(self) -> Path:
        """Parts of the last Wikibase dumps, which the next ones take unchanged entities from."""
        return self.local / "_reuse"

    @property
    def copies(self) -> Path:
        """Where a store in buckets keeps what it has fetched."""
        return self.temp / "copies"

    @property
    def commits(self) -> Path:
        return self.private / "_commits"

    def prepare(self) -> None:
        """Call this before writing anything."""
        self.prepare_scratch()
        self.store.prepare()

    def prepare_scratch(self) -> None:
        """Make the local private folders, closed to other users. It is all that a reader needs."""
        for folder in (self.local, self.temp, self.logs):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if folder.stat().st_mode & 0o1000:
                raise Fault(f"{folder} is open to all users; give private files a folder of their own")
            if folder.stat().st_mode & 0o077:
                folder.chmod(0o700)

    def root(self, zone: Zone) -> Path:
        return self.private / "internal" if zone == "internal" else getattr(self, zone)

    def month(self, zone: Zone, snapshot: str) -> "Month":
        return Month(self, zone, snapshot)

    def snapshots_in(self, folder: Path) -> list[str]:
        """The months that have a `snapshot=` folder in this one, oldest first."""
        labels = (name.removeprefix("snapshot=")[:7] for name in self.store.names(folder))
        return sorted({label for label in labels if months.MONTH.fullmatch(label)})

    def months_of(self, zone: Zone, wiki: str) -> list[str]:
        """The months that may have anything of a wiki: those that list their wikis, and its own."""
        listed = self.snapshots_in(self.private / "_months" / zone)
        return sorted({*listed, *(each.snapshot for each in self.committed_months(zone, wiki))})

    def committed_months(self, zone: Zone, wiki: str) -> Iterator["WikiMonth"]:
        """The months in which any job has a commit for a wiki, oldest first."""
        for snapshot in self.snapshots_in(self.commits / f"wiki_db={wiki}/{zone}"):
            yield self.month(zone, snapshot).wiki(wiki)


@dataclass(frozen=True)
class Month:
    """One snapshot in one zone."""

    lake: Lake
    zone: Zone
    snapshot: str

    @property
    def label(self) -> str:
        return f"{self.snapshot}_private" if self.zone == "private" else self.snapshot

    def folder(self, dataset: str, zone: Zone | None = None) -> Path:
        return _folder(self.lake, zone or self.zone, dataset, self.label)

    def wiki(self, name: str) -> "WikiMonth":
        return WikiMonth(self, name)


@lru_cache(4096)  # a large group asks for each of these a thousand times
def _folder(lake: Lake, zone: Zone, dataset: str, label: str) -> Path:
    return lake.root(zone) / f"{dataset}/snapshot={label}"


@dataclass(frozen=True)
class WikiMonth:
    """All that is stored of one wiki for one month in one zone."""

    month: Month
    wiki: str

    @property
    def lake(self) -> Lake:
        return self.month.lake

    @property
    def snapshot(self) -> str:
        return self.month.snapshot

    @property
    def zone(self) -> Zone:
        return self.month.zone

    def under(self, root: Path) -> Path:
        return root / f"{self.zone}/snapshot={self.month.label}/wiki_db={self.wiki}"

    @cached_property
    def held(self) -> Path:
        return self.under(self.lake.private / "_held")

    @cached_property
    def work(self) -> Path:
        return self.under(self.lake.temp)

    @property
    def set_aside(self) -> Path:
        """Local copies of what a takedown has removed, which last only until it has rebuilt them."""
        return self.work / "set-aside"

    @cached_property
    def commit_folder(self) -> Path:
        return self.lake.commits / f"wiki_db={self.wiki}/{self.zone}/snapshot={self.snapshot}"

    def commits(self) -> Commits:
        return Commits(self.lake.store, self.commit_folder)

    def staging(self, job: str) -> Path:
        """Where a job's new files lie until they are committed and moved into place.

        While this folder exists, views may be out of date.
        """
        return self.under(self.lake.private / "_staged") / job

    def in_zone(self, zone: Zone, snapshot: str | None = None) -> "WikiMonth":
        return self.lake.month(zone, snapshot or self.snapshot).wiki(self.wiki)
