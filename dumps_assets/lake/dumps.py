"""Published RDF dumps: dated folders, checksum files and `latest-` links.

A dump is held, accepted and reported like any partition. Its "folder" is a hidden outbox in the wiki's
dump folder, from which `release` renames the files into place. Callers hold the shelf's lock.
"""

import os
import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from dumps_assets import months
from dumps_assets.lake.checksum_files import write_sums, wrong_sums
from dumps_assets.lake.dump_parts import PartFolder
from dumps_assets.lake.files import fresh_folder, remove, remove_empty, write_bytes
from dumps_assets.lake.layout import REDACTED, Lake, Partition, Realm, Shelf, names_in
from dumps_assets.lake.manifest import (
    MANIFEST,
    Damaged,
    Manifest,
    read_manifest_as,
    sound_manifest,
    write_as_manifest,
)
from dumps_assets.lake.publish import move_into_place

CATALOG = "dcatap.rdf"

_is_date = re.compile(r"\d{8}").fullmatch
_OUTBOX = re.compile(r"\.(\d{8})-(\w+)")
_WITHDRAWN = "_withdrawn"
_DUMP_FILE = re.compile(r"(?P<project>.+)-\d{8}-(?P<dump>[a-z]+)[\w-]*\.(?P<ending>(ttl|nt)\.(gz|bz2|zst))")


def date_of(snapshot: str) -> str:
    """A dump is dated the first day after its month."""
    return months.start(months.shift(snapshot, 1))[:8]


def snapshot_of(date: str) -> str:
    return months.shift(f"{date[:4]}-{date[4:6]}", -1)


def file_name(project: str, date: str, dump: str, suffix: str, ending: str) -> str:
    return f"{project}-{date}-{dump}{suffix}.{ending}"


def log_name(date: str, dump: str) -> str:
    return f"{date}-{dump}.log"


@dataclass(frozen=True)
class DumpFile:
    date: str
    dump: str
    format: str
    compression: str
    path: Path
    bytes: int
    read_at: str


@dataclass(frozen=True)
class Copy:
    date: str
    dump: str
    folder: Path
    files: list[str]
    manifest: Manifest | None = None
    held: bool = False


class _Dated(msgspec.Struct):
    dumps: dict[str, Manifest]


@dataclass(frozen=True)
class DumpStore:
    """All dumps of one wiki."""

    lake: Lake
    realm: Realm
    wiki: str

    @property
    def root(self) -> Path:
        base = self.lake.dumps if self.realm == "public" else self.lake.root(self.realm)
        return base / "wikibase" / self.wiki

    def private(self, root: Path) -> Path:
        return root / f"rdf/{self.realm}/wiki_db={self.wiki}"

    @property
    def lock(self) -> Path:
        """One for all months, as they share the links and the parts kept for reuse."""
        return self.private(self.lake.private / "_locks")

    @property
    def logs(self) -> PartFolder:
        return PartFolder(self.private(self.lake.logs))

    def reusable(self, dump: str) -> PartFolder:
        return PartFolder(self.private(self.lake.private / "_reuse") / dump)

    @property
    def revision_lists(self) -> Path:
        """A folder for each searched dump, named after its version."""
        return self.private(self.lake.private / "_revisions")

    @property
    def revision_lists_lock(self) -> Path:
        return self.private(self.lake.private / "_locks" / "_revisions")

    def shelf(self, snapshot: str) -> "DumpShelf":
        return DumpShelf(self.lake.month(self.realm, snapshot), self.wiki)

    def dates(self) -> list[str]:
        return [name for name in names_in(self.root) if _is_date(name)]

    def manifests(self, date: str) -> dict[str, Manifest]:
        """The published dumps of a date, by name."""
        dated = read_manifest_as(_Dated, self.root / date)
        return dated.dumps if dated else {}

    def _sound_manifests(self, date: str) -> dict[str, Manifest]:
        """A damaged manifest lists nothing, so that one date stops no other."""
        with suppress(Damaged):
            return self.manifests(date)
        return {}

    def published(self) -> Iterator[tuple[str, str, Manifest]]:
        for date in self.dates():
            for dump, manifest in self._sound_manifests(date).items():
                yield date, dump, manifest

    def outbox(self, date: str, dump: str) -> Path:
        return self.root / f".{date}-{dump}"

    def unlisted(self, date: str) -> dict[str, list[Path]]:
        """Dumps that are there for anyone to fetch, but in no manifest and not on their way in."""
        files = self._dump_files(date)  # first, as a dump that is being released passes the other way
        arriving = [dump for dump in files if (self.outbox(date, dump) / MANIFEST).exists()]
        listed = self._sound_manifests(date)
        return {dump: paths for dump, paths in files.items() if dump not in {*listed, *arriving}}

    def files(self) -> list[DumpFile]:
        """Every published file, oldest first."""
        return [
            DumpFile(
                date,
                dump,
                file.name.split(".")[-2],
                file.name.split(".")[-1],
                self.root / date / file.name,
                file.bytes,
                manifest.read_at,
            )
            for date, dump, manifest in self.published()
            for file in manifest.files
        ]

    def release(self) -> None:
        """Publish, or withdraw, what waits in outboxes. After a kill, the next call carries on."""
        for name in names_in(self.root):
            if name.startswith(".."):  # half copied from another mount
                remove(self.root / name)
            elif match := _OUTBOX.fullmatch(name):
                if (self.root / name / _WITHDRAWN).exists():
                    self._record(match[1], match[2], None)
                elif manifest := sound_manifest(self.root / name):
                    self._release(self.root / name, match[1], match[2], manifest)
                remove(self.root / name)

    def _release(self, outbox: Path, date: str, dump: str, manifest: Manifest) -> None:
        (self.root / date).mkdir(exist_ok=True)
        for file in manifest.files:
            if (outbox / file.name).exists():
                (outbox / file.name).replace(self.root / date / file.name)
        self._record(date, dump, manifest)
        links = self._links()
        later = {
            (file.format, file.compression) for file in self.files() if file.dump == dump and file.date > date
        }
        for file in manifest.files:
            _, form, compression = file.name.rsplit(".", 2)
            link = self.root / f"latest-{dump}.{form}.{compression}"
            ahead = link in links and link.exists() and links[link].parent.name > date
            if not ahead and (form, compression) not in later:
                scratch = link.with_name(f".{link.name}.new")
                remove(scratch)
                scratch.symlink_to(f"{date}/{file.name}")
                scratch.replace(link)

    def _links(self) -> dict[Path, Path]:
        links = (self.root / name for name in names_in(self.root) if not name.startswith("."))
        return {
            link: Path(os.path.normpath(self.root / link.readlink())) for link in links if link.is_symlink()
        }

    def _dump_files(self, date: str) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for name in names_in(self.root / date):
            if match := _DUMP_FILE.fullmatch(name):
                found.setdefault(match["dump"], []).append(self.root / date / name)
        return found

    def _record(self, date: str, dump: str, manifest: Manifest | None) -> None:
        """Make this the dump's manifest, or forget the dump, and remove the files that it no longer has."""
        folder = self.root / date
        kept = {file.name for file in manifest.files} if manifest else set()
        before = self._sound_manifests(date)
        listed = [folder / file.name for file in before[dump].files] if dump in before else []
        gone = {path for path in (*listed, *self._dump_files(date).get(dump, ())) if path.name not in kept}
        for link, target in self._links().items():
            if target in gone:
                remove(link)
        dumps = {name: each for name, each in (before | {dump: manifest}).items() if each}
        write_sums(folder, dumps.values(), [path.name for path in gone])
        if dumps:
            write_as_manifest(folder, {"dumps": dumps})
        else:
            remove(folder / MANIFEST)
        for path in gone:
            remove(path)
        remove_empty(folder)

    def mend_sums(self, date: str) -> None:
        write_sums(self.root / date, self._sound_manifests(date).values())

    def faults(self, date: str) -> list[str]:
        """What is wrong with a date, apart from the content of its dumps."""
        found = [
            f"{path} lacks checksums of its manifest; a run without --refresh mends that"
            for path in wrong_sums(self.root / date, self.manifests(date).values())
        ]
        if unlisted := [path.name for paths in self.unlisted(date).values() for path in paths]:
            found.append(f"{self.root / date / MANIFEST} does not list {', '.join(unlisted)}")
        return found

    def vanished(self) -> list[Path]:
        """The dated folders that links point into, and that are gone."""
        folders = {target.parent for target in self._links().values()}
        return sorted(folder for folder in folders if _is_date(folder.name) and not folder.exists())

    def withdraw(self, date: str, dump: str) -> None:
        """Unpublish a dump. Its links go too, as they never move back."""
        outbox = fresh_folder(self.outbox(date, dump))
        (outbox / _WITHDRAWN).touch()  # after a kill, `release` carries on
        self._record(date, dump, None)
        remove(outbox)

    def copies(self) -> list[Copy]:
        """Every finished dump, published or held. No manifest speaks for one that is half in or half out."""
        copies = [
            Copy(date, dump, self.root / date, [file.name for file in manifest.files], manifest)
            for date, dump, manifest in self.published()
            if not self.outbox(date, dump).exists()
        ]
        listed = {(copy.date, copy.dump) for copy in copies}
        copies += [
            Copy(date, dump, self.root / date, [path.name for path in paths])
            for date in self.dates()
            for dump, paths in self._dump_files(date).items()
            if (date, dump) not in listed
        ]
        for folder in sorted(self.private(self.lake.private / "_held").glob("snapshot=*/rdf/[!.]*")):
            date = date_of(folder.parents[1].name.removeprefix("snapshot="))
            files = list(filter(_DUMP_FILE.fullmatch, names_in(folder)))
            copies.append(Copy(date, folder.name, folder, files, sound_manifest(folder), held=True))
        return copies

    def discard(self, copy: Copy) -> None:
        """Remove a dump, and its log, which may quote it."""
        if copy.held:
            remove(copy.folder)
        else:
            self.withdraw(copy.date, copy.dump)
        self.logs.remove(log_name(copy.date, copy.dump))

    def forget_strays(self, read_at: Callable[[PartFolder], str | None]) -> None:
        """Remove the entity text that belongs to none of `copies`. `read_at` dates a folder of kept parts."""
        remove(self.private(self.lake.temp))
        for path in self.private(self.lake.private / "_held").glob("snapshot=*/rdf/.*"):
            remove(path)
        copies = self.copies()
        for dump in names_in(self.private(self.lake.private / "_reuse")):
            kept = self.reusable(dump)
            times = {each.manifest.read_at for each in copies if each.manifest and each.dump == dump}
            if read_at(kept) not in times:
                remove(kept.path)
        for name in set(self.logs.names()) - {log_name(each.date, each.dump) for each in copies}:
            self.logs.remove(name)

    def erase(self) -> None:
        """Remove the dumps and all that was kept for them."""
        roots = self.lake.private / "_reuse", self.lake.private / "_held", self.lake.temp
        for folder in (self.root, self.revision_lists, *map(self.private, roots)):
            remove(folder)

    def prune(self, keep_days: int) -> list[str]:
        """Remove what was written too long ago, but no dump that a link points into. Names those dumps."""
        cutoff = time.time() - keep_days * 86400

        def expired(path: Path) -> bool:
            return path.lstat().st_mtime < cutoff

        linked = set(self._links().values())
        pruned = []
        for date in self.dates():
            for dump, paths in self._dump_files(date).items():
                if linked.isdisjoint(paths) and all(map(expired, paths)):
                    self.withdraw(date, dump)
                    pruned.append(f"{date}/{dump}")
        for log in filter(expired, self.logs.path.glob("*.log")):
            remove(log)
        for root in (self.lake.private / "_held", self.lake.temp):
            for folder in self.private(root).glob("snapshot=*/rdf/*"):
                if all(map(expired, folder.rglob("*"))):
                    remove(folder)
            remove_empty(self.private(root))
        return pruned

    def write_catalog(self, content: bytes | None) -> None:
        path = self.root / CATALOG
        with suppress(FileNotFoundError):
            if path.read_bytes() == content:
                return
        if content:
            write_bytes(path, content)
        else:
            remove(path)


def stores_of(lake: Lake, wiki: str) -> list[DumpStore]:
    """The public and the internal one, as a wiki whose visibility has changed has dumps in each."""
    return [DumpStore(lake, realm, wiki) for realm in REDACTED]


@dataclass(frozen=True)
class DumpShelf(Shelf):
    """A wiki's dumps for one month. It is apart from the shelf of tables, so neither waits for the other."""

    @cached_property
    def store(self) -> DumpStore:
        return DumpStore(self.month.lake, self.month.realm, self.wiki)

    @property
    def date(self) -> str:
        return date_of(self.month.snapshot)

    def _under(self, root: Path, suffix: str = "") -> Path:
        return self.store.private(root) / f"snapshot={self.month.label}{suffix}"

    @property
    def lock(self) -> Path:
        return self.store.lock

    def partition(self, dataset: str) -> "DumpPartition":
        return DumpPartition(self, dataset)


@dataclass(frozen=True)
class DumpPartition(Partition):
    """One dump, such as `rdf/all`, in all its formats."""

    shelf: DumpShelf

    @property
    def dump(self) -> str:
        return self.dataset.removeprefix("rdf/")

    @cached_property
    def folder(self) -> Path:
        return self.shelf.store.outbox(self.shelf.date, self.dump)

    @property
    def parts(self) -> PartFolder:
        return PartFolder(self.work / "parts")

    @property
    def staging(self) -> PartFolder:
        return PartFolder(self.work / "staged")

    def manifest(self) -> Manifest | None:
        store, date = self.shelf.store, self.shelf.date
        manifest = store.manifests(date).get(self.dump)
        if not manifest and self.dump in store.unlisted(date):
            raise Damaged(f"{store.root / date / MANIFEST} does not list the dump {self.dump}")
        return manifest

    def _earlier(self) -> Iterator[Partition]:
        store = self.shelf.store
        for date in reversed(store.dates()):
            if date < self.shelf.date:
                yield store.shelf(snapshot_of(date)).partition(self.dataset)

    def finish(self, reusable: Collection[str]) -> None:
        """Keep these parts for the next dump, in place of the last one's, and clear the work folder."""
        for name in set(self.parts.names()).difference(reusable):
            self.parts.remove(name)
        kept = self.shelf.store.reusable(self.dump).path
        if reusable:
            move_into_place(self.parts.path, kept)
        else:
            remove(kept)
        remove(self.work)
