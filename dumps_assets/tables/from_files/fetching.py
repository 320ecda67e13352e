"""Finds a wiki's run and fetches its files, in pieces, saying how much there is and how far it has come."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dumps_assets.errors import Fault
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.dump_files.contents import SITEINFO, DumpRun, Unfinished
from dumps_assets.sources.dump_files.download import RunFile, fetch
from dumps_assets.sources.dump_files.runs import find_run
from dumps_assets.sources.dump_files.siteinfo import saved_siteinfo
from dumps_assets.sources.dump_files.web import DumpServer
from dumps_assets.sources.dump_files.xml_header import xml_header
from dumps_assets.tables.from_files.origins import page_files
from dumps_assets.tables.from_files.xml_tables import is_other_wiki, other_wiki_fault
from dumps_assets.work.pieces import Piece
from dumps_assets.work.progress import Reporter
from dumps_assets.work.runner import Flow, outcomes_of, values_of

# A download ends its piece this often, to report and to let other work have the worker.
SECONDS_IN_A_PIECE = 20.0


def server_of(settings: Settings, wiki: Wiki) -> DumpServer:
    return DumpServer(wiki.slots, wiki.max_connections, settings.contact)


def cache_of(settings: Settings, wiki: Wiki) -> Path:
    return settings.lake.temp / "downloads" / wiki.name


def in_bytes(count: int) -> str:
    return tqdm.format_sizeof(count, "B") if count else "nothing"


@dataclass(frozen=True)
class _FindRun(Piece[DumpRun | Unfinished]):
    wiki: Wiki
    snapshot: str
    server: DumpServer

    @property
    def family(self) -> str:
        return self.wiki.name

    def run(self) -> DumpRun | Unfinished:
        try:
            return find_run(self.wiki, self.snapshot, self.server)
        except Unfinished as unfinished:
            return unfinished


@dataclass(frozen=True)
class _FilePiece:
    wiki: str
    file: RunFile
    server: DumpServer

    @property
    def family(self) -> str:
        return f"{self.wiki}:{self.file.name}"


@dataclass(frozen=True)
class _AskSize(_FilePiece, Piece[int | None]):
    def run(self) -> int | None:
        return self.server.size(self.file.place)


@dataclass(frozen=True)
class _Fetch(_FilePiece, Piece[bool]):
    cache: Path
    seconds: float

    def run(self) -> bool:
        return fetch(self.file, self.cache, self.server, self.seconds)


class Fetcher:
    """Of one wiki's run for one month."""

    def __init__(self, settings: Settings, wiki: Wiki, snapshot: str, reporter: Reporter) -> None:
        self._wiki, self._snapshot, self._reporter = wiki, snapshot, reporter
        self._server, self._cache = server_of(settings, wiki), cache_of(settings, wiki)
        self._run: DumpRun | Fault | None = None
        self._ended: dict[RunFile, str | None] = {}  # with the error, if any

    def path(self, file: RunFile) -> Path:
        return file.local(self._cache)

    def run(self) -> Flow[DumpRun]:
        if self._run is None:
            [outcome] = yield from outcomes_of([_FindRun(self._wiki, self._snapshot, self._server)])
            self._run = outcome.value or Fault(outcome.error)
        if isinstance(self._run, Fault):
            raise self._run
        return self._run

    def fetch(self, files: Iterable[RunFile]) -> Flow[dict[RunFile, str]]:
        """Returns the error of each file that is not here and sound."""
        name, wanted = self._wiki.name, list(dict.fromkeys(files))
        new = [file for file in wanted if file not in self._ended]
        sizes = {file: file.size or 0 for file in new if not file.is_here(self._cache)}
        unknown = [_AskSize(name, file, self._server) for file in sizes if file.size is None]
        for asked, size in zip(unknown, (yield from outcomes_of(unknown)), strict=True):
            sizes[asked.file] = size.value or 0
        if sizes:
            left = sum(sizes.values()) - sum(file.received(self._cache) for file in sizes)
            self._reporter.info(
                f"{name}: downloading {len(sizes)} of its files, {in_bytes(left)}, to {self._cache}"
            )
        pieces = [_Fetch(name, file, self._server, self._cache, SECONDS_IN_A_PIECE) for file in new]
        while any(file not in self._ended for file in new):
            piece, outcome = yield pieces
            pieces = [replace(piece)] if outcome.value is False else []
            if not pieces:
                self._ended[piece.file] = outcome.error
            if piece.file in sizes and not outcome.error:
                done = sum(
                    size if each.is_here(self._cache) else each.received(self._cache)
                    for each, size in sizes.items()
                )
                self._reporter.info(
                    f"{name}: {in_bytes(done)} of {in_bytes(sum(sizes.values()))}, {piece.file.name}"
                )
        return {file: error for file in wanted if (error := self._ended[file])}

    def siteinfo(self) -> Flow[dict[str, Any]]:
        """The reply that the run keeps, completed from the header of an XML file if need be."""
        run = yield from self.run()
        found: dict[str, Any] = {}
        if saved := run.choose(SITEINFO):
            found = saved_siteinfo(path := (yield from self._one(saved[0])))
            if is_other_wiki(self._wiki, claimed := str(found.get("general", {}).get("wikiid", ""))):
                raise other_wiki_fault(path, claimed)
        if "general" in found:
            return found
        path = yield from self._one(page_files(run)[0])
        [header] = yield from values_of([_ReadSiteinfo(self._wiki.name, path)])
        return header | found

    def _one(self, file: RunFile) -> Flow[Path]:
        if errors := (yield from self.fetch([file])):
            raise Fault(errors[file])
        return self.path(file)


@dataclass(frozen=True)
class _ReadSiteinfo(Piece[dict[str, Any]]):
    wiki: str
    path: Path

    @property
    def family(self) -> str:
        return f"{self.wiki}:siteinfo"

    def run(self) -> dict[str, Any]:
        return xml_header(self.path).siteinfo
