"""Finds the dump run that stands for a month, and lists its files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import msgspec

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.settings.wiki import Wiki, is_url
from dumps_assets.sources.dump_files.compression import BadFile
from dumps_assets.sources.dump_files.contents import DumpRun, Unfinished
from dumps_assets.sources.dump_files.download import RunFile
from dumps_assets.sources.dump_files.web import MAX_INDEX_BYTES, DumpServer

_DATE = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)")
_DATED_FILE = re.compile(r".+?-(\d{8})-.+\.(?:xml|sql)")
_ONE_FILE = re.compile(r"\.(xml|gz|bz2|zst|7z)$", re.I)
_LINK = re.compile(r"""href=["']([^"'?#]+)["']""", re.I)
_SUM = re.compile(r"^([0-9a-fA-F]{32,64}) [ *]?(?:\S*/)?(\S+)\s*$", re.M)
_SUM_FILES = {
    "md5sums.txt": "md5",
    "sha1sums.txt": "sha1",
    "sha256sums.txt": "sha256",
    "SHA256SUMS": "sha256",
}
_FILE_NAME = re.compile(r"\w[\w.$-]{0,250}")
_STATUS = "dumpstatus.json"


class _ListedFile(msgspec.Struct):
    size: int | None = None
    md5: str | None = None
    sha1: str | None = None


class _ListedJob(msgspec.Struct):
    status: str
    files: dict[str, _ListedFile] = {}


class _RunStatus(msgspec.Struct):
    jobs: dict[str, _ListedJob]


@dataclass(frozen=True)
class _Folder:
    """On the disk, or on a web server."""

    place: str
    server: DumpServer

    def __truediv__(self, name: str) -> "_Folder":
        return replace(self, place=f"{self.place}/{name}")

    def read(self, name: str) -> bytes | None:
        if is_url(self.place):
            return self.server.read(f"{self.place}/{name}")
        if not (path := Path(self.place, name)).is_file():
            return None
        if path.stat().st_size > MAX_INDEX_BYTES:
            raise BadFile(path, f"has more than {MAX_INDEX_BYTES:,} bytes, the limit for an index")
        return path.read_bytes()

    def names(self) -> set[str]:
        if is_url(self.place):
            links = _LINK.findall((self.read("") or b"").decode(errors="replace"))
            names = {unquote(link).rstrip("/").rpartition("/")[2] for link in links}
        else:
            names = {each.name for each in Path(self.place).glob("*")}
        return set(filter(_FILE_NAME.fullmatch, names))


def is_one_file(place: str) -> bool:
    return bool(_ONE_FILE.search(place)) if is_url(place) else Path(place).is_file()


def month_of(folder_name: str) -> str | None:
    """The month that a run stands for, which is the one before its date."""
    date = _DATE.fullmatch(folder_name)
    return months.shift(f"{date[1]}-{date[2]}", -1) if date else None


def run_dates(names: Iterable[str]) -> list[str]:
    """Of the runs in a folder, oldest first: its dated folders, and files that were downloaded by hand."""
    dates = (found[1] if (found := _DATED_FILE.match(name)) else name for name in names)
    return sorted(set(filter(month_of, dates)))


def find_run(wiki: Wiki, snapshot: str, server: DumpServer) -> DumpRun:
    """The first run of the month after `snapshot`. Raises `Unfinished` if it may yet come."""
    place = wiki.dump_place(snapshot)
    if is_one_file(place):
        file = RunFile(place, server.size(place) if is_url(place) else None)
        return DumpRun(place, None, {file.name: file})
    if not is_url(place) and not Path(place).exists():
        raise Fault(f"dump_files: {place} does not exist")
    folder, usual = _Folder(place, server), months.start(months.shift(snapshot, 1))[:8]
    if month := month_of(own_name := place.rpartition("/")[2]):
        if month != snapshot:
            raise Fault(f"{place} stands for {month}, not {snapshot}; use --snapshot {month}")
        return _listed(wiki, folder, own_name)
    if status := (folder / usual).read(_STATUS):  # which needs no listing, as some servers give none
        return _listed(wiki, folder / usual, usual, status)
    if wiki.name in (names := folder.names()):
        names = (folder := folder / wiki.name).names()
    # A folder of files may hold those of several wikis, each with its own date.
    dates = run_dates(name for name in names if name.startswith(f"{wiki.name}-") or month_of(name))
    dates = dates or run_dates(names)
    if date := next((each for each in dates if month_of(each) == snapshot), None):
        return _listed(wiki, folder / date if date in names else folder, date)
    others = sorted(set(filter(None, map(month_of, dates))))
    if not others:
        raise Fault(f"{folder.place} has no dump run, such as a folder {usual}; check dump_files")
    lack = f"{folder.place} has no run for {snapshot}, which would be dated {usual}"
    known = f"it has runs for {', '.join(others[-6:])}, which --snapshot takes"
    if snapshot > others[-1] and snapshot >= months.last_month():
        raise Unfinished(f"waits for its dump: {lack}; {known}")
    raise Fault(f"{lack}; {known}")


def _listed(wiki: Wiki, folder: _Folder, name: str, status: bytes | None = None) -> DumpRun:
    date = name.replace("-", "")
    if name != date:  # as in Wikimedia's content file exports
        folder = folder / "xml/bzip2"
    jobs: dict[str, str] = {}
    if (status := status or folder.read(_STATUS)) is None:
        files = _by_listing(folder, name)
    else:
        files, jobs = _by_status(folder, status)
    own = {}
    for file in files:
        prefix, found, rest = file.name.partition(f"-{name}-")
        if found and (prefix == wiki.name or "wiki_id" in wiki.ignore_doubts):
            own[rest] = file
    if not own and (files or not jobs):
        raise Fault(f"{folder.place} has no file whose name starts with {wiki.name}-{name}-")
    return DumpRun(folder.place, date, own, jobs)


def _by_status(folder: _Folder, status: bytes) -> tuple[list[RunFile], dict[str, str]]:
    try:
        jobs = msgspec.json.decode(status, type=_RunStatus).jobs
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadFile(f"{folder.place}/{_STATUS}", f"is damaged: {error}") from None
    files = [
        RunFile(
            f"{folder.place}/{name}",
            each.size,
            ("sha1", each.sha1) if each.sha1 else ("md5", each.md5) if each.md5 else None,
        )
        for job in jobs.values()
        for name, each in job.files.items()
        if job.status == "done" and _FILE_NAME.fullmatch(name)
    ]
    return files, {name: job.status for name, job in jobs.items()}


def _by_listing(folder: _Folder, date: str) -> list[RunFile]:
    """With the files that only a list of checksums names, so that a missing one is noticed."""
    names = folder.names()
    sums: dict[str, tuple[str, str]] = {}
    for ending, algorithm in _SUM_FILES.items():
        for name in names:
            if name == ending or name.endswith(f"-{date}-{ending}"):
                lines = _SUM.findall((folder.read(name) or b"").decode(errors="replace"))
                sums |= {file: (algorithm, digest) for digest, file in lines if _FILE_NAME.fullmatch(file)}
    return [RunFile(f"{folder.place}/{name}", None, sums.get(name)) for name in sorted({*names, *sums})]
