"""The layout of Wikibase dumps: dated folders. Their manifest, checksum files and links are views."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import msgspec

from dumps_assets import months
from dumps_assets.lake.checksums import DIGESTS
from dumps_assets.lake.commit import Commit, Commits, Layout
from dumps_assets.lake.files import remove
from dumps_assets.lake.layout import Lake, WikiMonth, Zone
from dumps_assets.lake.manifest import MANIFEST, Damaged, Manifest, sealed, unsealed
from dumps_assets.lake.partition import Partition, Views, wrong_text
from dumps_assets.lake.work_folder import WorkFolder

_ENDING = r"(?P<ending>(?P<format>ttl|nt|json)\.(gz|bz2|zst))"
_DUMP_FILE = re.compile(rf"(?P<project>.+)-\d{{8}}-(?P<dump>[a-z]+)[\w-]*\.{_ENDING}")
_LINK = re.compile(rf"latest-(?P<dump>[a-z]+)\.{_ENDING}")
_SUMS = re.compile(rf"(?P<project>.+)-\d{{8}}-(?P<digest>{'|'.join(DIGESTS)})sums\.txt")
_OUTBOX = re.compile(r"\.+\d{8}-\w+.*")  # what format 1 kept of a dump that was killed as it was published

_Sums = Mapping[str, Mapping[str, str] | None]  # by file and digest


def date_of(snapshot: str) -> str:
    """A dump is dated the first day after its month."""
    return months.start(months.shift(snapshot, 1))[:8]


def snapshot_of(date: str) -> str:
    return months.shift(f"{date[:4]}-{date[4:6]}", -1)


def file_name(project: str, date: str, dump: str, suffix: str, ending: str) -> str:
    return f"{project}-{date}-{dump}{suffix}.{ending}"


def dump_name(dataset: str) -> str:
    """`rdf/all` is the dump `all`, and `json/all` is `all-json`."""
    group, _, name = dataset.rpartition("/")
    return f"{name}-json" if group == "json" else name


def dataset_name(dump: str) -> str:
    return f"json/{dump.removesuffix('-json')}" if dump.endswith("-json") else f"rdf/{dump}"


def _dump_in(match: re.Match[str] | None) -> str | None:
    return match and match["dump"] + ("-json" if match["format"] == "json" else "")


class _Dated(msgspec.Struct):
    dumps: dict[str, Manifest]


@dataclass(frozen=True)
class WikiDumps:
    """All dumps of one wiki in one zone."""

    lake: Lake
    zone: Zone
    wiki: str

    @cached_property
    def root(self) -> Path:
        return dumps_root(self.lake, self.zone) / self.wiki

    def under(self, root: Path) -> Path:
        return root / f"rdf/{self.zone}/wiki_db={self.wiki}"

    @property
    def logs(self) -> WorkFolder:
        return WorkFolder(self.under(self.lake.logs))

    def reusable(self, dump: str) -> WorkFolder:
        """The parts of the last dump of this name, which the next one takes unchanged entities from."""
        return WorkFolder(self.under(self.lake.reusable) / dump)

    @property
    def revision_lists(self) -> WorkFolder:
        """For each dump, under its version, the revisions that it holds."""
        return WorkFolder(self.under(self.lake.local / "_revisions"))

    def erase(self) -> None:
        """Remove the wiki's folder of dumps, and what was kept for them."""
        self.lake.store.delete(self.root)
        for root in (self.lake.reusable, self.lake.local / "_revisions", self.lake.temp):
            remove(self.under(root))

    def dates(self) -> list[str]:
        return [name for name in self.lake.store.names(self.root) if re.fullmatch(r"\d{8}", name)]

    def month(self, snapshot: str) -> WikiMonth:
        return self.lake.month(self.zone, snapshot).wiki(self.wiki)

    def snapshots(self) -> list[str]:
        """The months that have published or held dumps, oldest first."""
        held = self.lake.snapshots_in(self.under(self.lake.private / "_held"))
        return sorted({*map(snapshot_of, self.dates()), *held})

    def newest_files(self) -> dict[str, Path]:
        """For each `latest-` name, the newest file of its kind."""
        return {
            f"latest-{match['dump']}.{match['ending']}": self.root / date / name
            for date in self.dates()
            for name in self.lake.store.names(self.root / date)
            if (match := _DUMP_FILE.fullmatch(name))
        }

    def wrong_links(self) -> Views:
        """A link never moves back: once a dump is withdrawn, its name leads to no older one."""
        store = self.lake.store
        names = store.names(self.root)
        due: Views = {
            self.root / name: None for name in names if _LINK.fullmatch(name) or _OUTBOX.fullmatch(name)
        }
        for name, path in self.newest_files().items():
            if self._is_withdrawn_later(name, snapshot_of(path.parent.name)):
                continue
            if store.is_alias(self.root / name, path):
                del due[self.root / name]
            else:
                due[self.root / name] = path
        return due

    def _is_withdrawn_later(self, link: str, snapshot: str) -> bool:
        dataset = dataset_name(_dump_in(_LINK.fullmatch(link)) or "")
        later = (
            each for each in self.lake.committed_months(self.zone, self.wiki) if each.snapshot > snapshot
        )
        return any(
            (entry := each.commits().entry(dataset)) and entry.removed == "withdrawn" for each in later
        )


def dumps_root(lake: Lake, zone: Zone) -> Path:
    return (lake.dumps if zone == "public" else lake.root(zone)) / "wikibase"


class DumpPartition(Partition):
    """One dump, such as `rdf/all`, in all its formats. The dumps of a month share a folder."""

    layout: ClassVar[Layout] = "wikibase"
    has_marker = False

    @cached_property
    def dumps(self) -> WikiDumps:
        return WikiDumps(self.wiki_month.lake, self.wiki_month.zone, self.wiki_month.wiki)

    @property
    def dump(self) -> str:
        return dump_name(self.dataset)

    @staticmethod
    def dump_of(name: str) -> str | None:
        """The dump that a file of this name belongs to."""
        return _dump_in(_DUMP_FILE.fullmatch(name))

    @cached_property
    def folder(self) -> Path:
        return self.dumps.root / date_of(self.wiki_month.snapshot)

    @property
    def held(self) -> Path:
        return self._under(self.dumps.lake.private / "_held")

    @property
    def work(self) -> Path:
        return self._under(self.dumps.lake.temp)

    def _under(self, root: Path) -> Path:
        return self.dumps.under(root) / f"snapshot={self.wiki_month.snapshot}/{self.dataset}"

    @property
    def log_name(self) -> str:
        return f"{self.folder.name}-{self.dump}.log"

    def _viewed(self) -> dict[str, Manifest]:
        text = self.store.read(self.folder / MANIFEST)
        return unsealed(_Dated, text, self.folder / MANIFEST).dumps if text is not None else {}

    def file_names(self, folder: Path | None = None) -> list[str]:
        """The dump's files in a folder, by default the published one, whatever the commit says."""
        return self._data_names(folder or self.folder)

    def viewed_manifest(self) -> Manifest | None:
        if not self.is_present():
            return None
        if manifest := self._viewed().get(self.dump):
            return manifest
        raise Damaged(f"{self.folder / MANIFEST} does not list {', '.join(self._data_names(self.folder))}")

    def is_present(self) -> bool:
        return bool(self._data_names(self.folder))

    def _data_names(self, folder: Path) -> list[str]:
        return [name for name in self.store.names(folder) if self.dump_of(name) == self.dump]

    def _snapshots(self, zone: Zone) -> list[str]:
        return self.dumps.snapshots() if zone == self.dumps.zone else []

    def place(self, staged: Path) -> None:
        listed = unsealed(Manifest, self.store.read(staged / MANIFEST) or b"", staged / MANIFEST).files
        self.store.each(
            lambda name: self.store.move(staged / name, self.folder / name), self._data_names(staged)
        )
        for name in set(self._data_names(self.folder)) - {file.name for file in listed}:
            self.store.delete(self.folder / name)

    def hand_over(self, other: Partition) -> None:
        for name in self._data_names(self.folder):
            self.store.move(self.folder / name, other.folder / name)

    def clear(self) -> None:
        for name in self._data_names(self.folder):
            self.store.delete(self.folder / name)
        self.store.remove_empty(self.folder)

    def wrong_views(self, commits: Commits, thorough: bool) -> Views:
        """Those of the whole folder, and the wiki's links."""
        commit = next((each for _, each in commits if self.dataset in each.entries), None)
        if commit is None:
            return {}
        return self.wrong_lists(self.known_dumps(commit), thorough) | self.dumps.wrong_links()

    def known_dumps(self, commit: Commit) -> dict[str, Manifest | None]:
        """The folder's dumps that are published, or were."""
        return {
            dump_name(name): entry.published
            for name, entry in sorted(commit.entries.items())
            if entry.layout == self.layout and (entry.published or entry.removed)
        }

    def wrong_lists(
        self, known: dict[str, Manifest | None], thorough: bool, extra: _Sums | None = None
    ) -> Views:
        """The folder's manifest and checksum files. The latter list the `extra` files too."""
        if not (names := self.store.names(self.folder)):
            return {}
        # What a kill left of a file that was being moved or deleted.
        strays = (name for name in names if name[0] == "." and self.dump_of(name.rpartition(".")[0]))
        wrong: Views = {self.folder / name: None for name in strays}
        return wrong | self._wrong_manifest(known, thorough) | self._wrong_sums(known, thorough, extra or {})

    def _wrong_manifest(self, known: dict[str, Manifest | None], thorough: bool) -> Views:
        path, dumps = self.folder / MANIFEST, {name: each for name, each in known.items() if each}
        if not dumps:
            return {path: None} if known and self.store.info(path) else {}
        with suppress(Damaged):
            if thorough and self._viewed().keys() == dumps.keys():
                dumps = {name: dumps[name] for name in self._viewed()}  # format 1 had them in any order
        content = {"dumps": {name: each.shown() for name, each in dumps.items()}}
        return wrong_text(
            self.store, path, sealed(max(each.format for each in dumps.values()), content), thorough
        )

    def _wrong_sums(self, known: dict[str, Manifest | None], thorough: bool, extra: _Sums) -> Views:
        """Lines about other files stay, as other tools may add their own."""
        ours: dict[str, dict[bytes, bytes]] = {
            name: {} for name in self.store.names(self.folder) if _SUMS.fullmatch(name)
        }
        for digest in DIGESTS:
            sums = {name: each[digest] for name, each in extra.items() if each}
            for manifest in filter(None, known.values()):
                sums |= manifest.stats[digest]
            for name, value in sums.items():
                project = name.rpartition(f"-{self.folder.name}-")[0]
                lines = ours.setdefault(f"{project}-{self.folder.name}-{digest}sums.txt", {})
                lines[name.encode()] = f"{value}  {name}\n".encode()
        wrong: Views = {}
        for name, lines in ours.items():
            path = self.folder / name
            if (
                not thorough
                and (info := self.store.info(path))
                and info.bytes == sum(map(len, lines.values()))
            ):
                continue
            stored = _lines(self.store.read(path) or b"")
            theirs = {
                file: line
                for file, line in stored.items()
                if (text := file.decode(errors="replace")) not in extra and self.dump_of(text) not in known
            }
            if theirs | lines != stored:
                wrong[path] = b"".join(line for _, line in sorted((theirs | lines).items())) or None
        return wrong


def _lines(text: bytes) -> dict[bytes, bytes]:
    """The whole lines of a checksum file, by the file that each is about."""
    return {
        name: line + b"\n"
        for line in text.split(b"\n")[:-1]
        if (name := line.partition(b" ")[2].lstrip(b" *"))
    }
