"""A partition: one dataset of one wiki for one month, which is published or held as a whole."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

from dumps_assets.lake.commit import Commits, Layout
from dumps_assets.lake.files import copy_file, fresh_folder
from dumps_assets.lake.layout import REDACTED, WikiMonth, Zone
from dumps_assets.lake.manifest import MANIFEST, Baseline, Damaged, DataFile, Manifest, is_intact, unsealed
from dumps_assets.lake.store import Store

SUCCESS = "_SUCCESS"

# What views should be, where they are not: a file's text, an alias's target, or None for no file.
Views = dict[Path, bytes | Path | None]


@dataclass(frozen=True)
class Partition:
    """In the Hive layout. The other layouts are its subclasses."""

    wiki_month: WikiMonth
    dataset: str

    layout: ClassVar[Layout] = "hive"
    has_marker: ClassVar[bool] = True  # whether its month gets `_SUCCESS`

    @property
    def store(self) -> Store:
        return self.wiki_month.lake.store

    @cached_property
    def folder(self) -> Path:
        return self.wiki_month.month.folder(self.dataset) / f"wiki_db={self.wiki_month.wiki}"

    @property
    def held(self) -> Path:
        return self.wiki_month.held / self.dataset

    @property
    def work(self) -> Path:
        """A local folder for making it."""
        return self.wiki_month.work / self.dataset

    def manifest(self, commits: Commits | None = None) -> Manifest | None:
        """The published copy's manifest: from the commit, or else, as in format 1, from `_manifest.json`."""
        entry = (commits or self.wiki_month.commits()).entry(self.dataset)
        return entry.published if entry and (entry.published or entry.removed) else self.viewed_manifest()

    def held_manifest(self, commits: Commits | None = None) -> Manifest | None:
        """A held copy without a sound manifest counts as none, as it can be made again."""
        if entry := (commits or self.wiki_month.commits()).entry(self.dataset):
            return entry.held
        with suppress(Damaged):
            return manifest_in(self.store, self.held)
        return None

    def viewed_manifest(self) -> Manifest | None:
        """Raises `Damaged` if there are files, but no sound `_manifest.json`."""
        return manifest_in(self.store, self.folder)

    def is_present(self) -> bool:
        """Whether anything lies at the published place, whatever the commit says."""
        return bool(self.store.names(self.folder))

    def damage(self, manifest: Manifest, folder: Path | None = None, thorough: bool = True) -> list[str]:
        """How a copy differs from its manifest. `thorough` reads every byte; else only sizes are compared."""
        folder = folder or self.folder
        if not self._damage(manifest, folder, thorough):
            return []
        self.store.forget(folder)  # the manifest may be newer than our last look at its folder
        return self._damage(manifest, folder, thorough)

    def _damage(self, manifest: Manifest, folder: Path, thorough: bool) -> list[str]:
        faults = partial(file_damage, self.store, folder, thorough=thorough, is_input=False)
        found = list(filter(None, (self.store.each if thorough else map)(faults, manifest.files)))
        listed = {file.name for file in manifest.files}
        strays = (name for name in self._data_names(folder) if name not in listed) if thorough else ()
        return found + [f"{folder / name} is not in the manifest" for name in strays]

    def _data_names(self, folder: Path) -> list[str]:
        return [name for name in self.store.names(folder) if name.endswith(".parquet")]

    def sound_files(self, manifest: Manifest, folder: Path | None = None) -> list[Path]:
        """A copy's files, as local input. Refuses damaged ones."""
        paths = [(folder or self.folder) / file.name for file in manifest.files]
        self.store.each(self.store.fetch, paths)  # so that the copies are what is checked
        if found := self.damage(manifest, folder):
            raise Damaged(f"damaged input: {found[0]}")
        return [self.store.fetch(path) for path in paths]

    def sound_file(self, file: DataFile, folder: Path | None = None) -> Path:
        if fault := file_damage(self.store, folder or self.folder, file):
            raise Damaged(f"damaged input: {fault}")
        return self.store.fetch((folder or self.folder) / file.name)

    def has_vanished(self) -> bool:
        """Whether its folder is gone although its month has `_SUCCESS`: format 1's only sign of a loss."""
        marker = self.wiki_month.month.folder(self.dataset) / SUCCESS
        is_uncommitted = self.layout == "hive" and not self.wiki_month.commits().tags
        return is_uncommitted and not self.is_present() and self.store.info(marker) is not None

    def copy_to(self, local: Path, manifest: Manifest, folder: Path | None = None) -> Path:
        """Fill a local folder with a copy's files, so that they can be committed elsewhere."""
        fresh_folder(local)
        for file, path in zip(manifest.files, self.sound_files(manifest, folder), strict=True):
            copy_file(path, local / file.name)
        return local

    def baseline(self, read_at: str, commits: dict[WikiMonth, Commits] | None = None) -> Baseline:
        """The latest earlier month that was read before `read_at`. Several calls can share `commits`."""
        commits = {} if commits is None else commits
        damaged: tuple[str, ...] = ()
        for earlier in self._earlier():
            snapshot = earlier.wiki_month.snapshot
            try:
                if earlier.wiki_month not in commits:
                    commits[earlier.wiki_month] = earlier.wiki_month.commits()
                manifest = earlier.manifest(commits[earlier.wiki_month])
            except Damaged:
                # Skip it: by the time it is mended, the live database may have moved past this month.
                damaged += (snapshot,)
                continue
            if manifest and manifest.read_at <= read_at:
                return Baseline(snapshot, manifest, damaged, earlier.folder)
        return Baseline(damaged=damaged)

    def _earlier(self) -> Iterator["Partition"]:
        """Where the months before this one may lie, newest first. A change of visibility keeps the past."""
        own = self.wiki_month
        zones = [own.zone] if own.zone == "private" else REDACTED
        stored = [(snapshot, zone == own.zone, zone) for zone in zones for snapshot in self._snapshots(zone)]
        for snapshot, _, zone in sorted(stored, reverse=True):
            if snapshot < own.snapshot:
                yield type(self)(own.in_zone(zone, snapshot), self.dataset)

    def _snapshots(self, zone: Zone) -> list[str]:
        return self.wiki_month.lake.months_of(zone, self.wiki_month.wiki)

    def place(self, staged: Path) -> None:
        """Put committed files where readers find them."""
        self.store.move(staged, self.folder, may_stay=True)

    def hand_over(self, other: "Partition") -> None:
        """Move the published files, whatever their state, to the same dataset in another zone."""
        if self.is_present() and other.folder != self.folder:
            self.store.delete(self.folder.with_name(SUCCESS))
            self.store.move(self.folder, other.folder)

    def clear(self) -> None:
        """Remove the published files, and the month's `_SUCCESS`, which is then no longer true."""
        if self.is_present():
            self.store.delete(self.folder.with_name(SUCCESS))
            self.store.delete(self.folder)
        self.store.remove_empty(self.folder.parent)

    def wrong_views(self, commits: Commits, thorough: bool) -> Views:
        """The views to write again. Unless `thorough`, a view of the right size counts as right."""
        entry = commits.entry(self.dataset)
        if not entry or not entry.published:
            return {}
        wrong = wrong_text(self.store, self.folder / MANIFEST, entry.published.as_file(), thorough)
        return wrong if wrong and self.is_present() else {}


class PrivatePartition(Partition):
    """Under the private root, whatever the wiki's zone."""

    layout = "private"
    has_marker = False

    @cached_property
    def folder(self) -> Path:
        return self.wiki_month.month.folder(self.dataset, "private") / f"wiki_db={self.wiki_month.wiki}"


class InternalPartition(Partition):
    """A public wiki's is where an internal wiki's would be."""

    layout = "internal"
    has_marker = False

    @cached_property
    def folder(self) -> Path:
        month = self.wiki_month.month
        return month.folder(self.dataset, _unpublished(month.zone)) / f"wiki_db={self.wiki_month.wiki}"


def _unpublished(zone: Zone) -> Zone:
    return "internal" if zone == "public" else zone


class FilePartition(Partition):
    """One file, `<wiki>.json`, beside those of the other wikis. It has no `_manifest.json`."""

    layout = "file"

    @cached_property
    def folder(self) -> Path:
        return self.wiki_month.month.folder(self.dataset)

    @property
    def file_name(self) -> str:
        return f"{self.wiki_month.wiki}.json"

    def viewed_manifest(self) -> Manifest | None:
        return None

    def is_present(self) -> bool:
        return self.store.info(self.folder / self.file_name) is not None

    def place(self, staged: Path) -> None:
        if self.store.info(staged / self.file_name):
            self.store.move(staged / self.file_name, self.folder / self.file_name)

    def hand_over(self, other: Partition) -> None:
        other.place(self.folder)

    def clear(self) -> None:
        if self.is_present():
            self.store.delete(self.folder / SUCCESS)
            self.store.delete(self.folder / self.file_name)
        self.store.remove_empty(self.folder)

    def wrong_views(self, commits: Commits, thorough: bool) -> Views:
        return {}


def manifest_in(store: Store, folder: Path) -> Manifest | None:
    """None only if there is no such folder: one that has lost its manifest is damaged."""
    if not store.names(folder):
        return None
    if (text := store.read(folder / MANIFEST)) is None:
        raise Damaged(f"{folder / MANIFEST} is missing")
    return unsealed(Manifest, text, folder / MANIFEST)


def file_damage(
    store: Store, folder: Path, file: DataFile, thorough: bool = True, is_input: bool = True
) -> str | None:
    """An input is fetched for the check, as it is read next."""
    path = folder / file.name
    if not (info := store.info(path)):
        return f"{path} is missing"
    if info.bytes != file.bytes:
        return f"{path} has {info.bytes:,} bytes, and its manifest says {file.bytes:,}"
    if thorough and not (
        is_intact(store.fetch(path), file) if is_input else store.checksum(path) == file.sha256
    ):
        return f"{path} does not match the checksum in its manifest"
    return None


def wrong_text(store: Store, path: Path, text: bytes, thorough: bool) -> Views:
    if not thorough and (info := store.info(path)) and info.bytes == len(text):
        return {}
    if (stored := store.read(path)) == text:
        return {}
    if stored and path.name == MANIFEST:
        with suppress(Damaged):
            unsealed(dict, stored, path)  # refuses what a newer release wrote
    return {path: text}
