"""Brings a dump file to the local disk, and compares it with the size and checksum that its run states."""

import hashlib
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from dumps_assets.errors import Fault, Transient
from dumps_assets.settings.wiki import is_url
from dumps_assets.sources.dump_files.compression import BadFile
from dumps_assets.sources.dump_files.web import DumpServer, stated_size


@dataclass(frozen=True)
class RunFile:
    place: str  # a URL or a path
    size: int | None = None
    checksum: tuple[str, str] | None = None  # the algorithm, and the digest in hexadecimal

    @property
    def name(self) -> str:
        return self.place.rpartition("/")[2]

    def local(self, cache: Path) -> Path:
        """Where it is read from. A file that its server has replaced is downloaded to a new place."""
        if not is_url(self.place):
            return Path(self.place)
        return cache / hashlib.sha256(repr(self).encode()).hexdigest()[:12] / self.name

    def is_here(self, cache: Path) -> bool:
        return not is_url(self.place) or self.local(cache).exists()

    def received(self, cache: Path) -> int:
        """The bytes of an unfinished download."""
        partial = _partial(self.local(cache))
        return partial.stat().st_size if partial.exists() else 0


def fetch(file: RunFile, cache: Path, server: DumpServer, seconds: float = float("inf")) -> bool:
    """Whether the file is whole and sound. A download that can be resumed pauses after `seconds`."""
    path = file.local(cache)
    if not is_url(file.place):
        if mismatch := _mismatch(file, path):
            raise BadFile(path, mismatch)
        return True
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(".lock")):
        if path.exists() and not _mismatch(file, path):
            return True
        path.unlink(missing_ok=True)
        partial = _partial(path)
        if not _download(file, partial, server, time.monotonic() + seconds):
            return False
        if mismatch := _mismatch(file, partial):
            partial.unlink()
            raise Transient(f"{file.place} {mismatch}")
        partial.replace(path)
    return True


def _partial(path: Path) -> Path:
    return path.with_name(f"{path.name}.part")


def _download(file: RunFile, partial: Path, server: DumpServer, pause_at: float) -> bool:
    version = partial.with_name(".version")  # lets the server tell whether the partial file is still right
    start = partial.stat().st_size if partial.exists() else 0
    headers = {"Range": f"bytes={start}-"} if start else {}
    if start and not file.checksum and version.exists() and (known := version.read_text()):
        headers["If-Range"] = known
    with server.get(file.place, headers) as response:
        if response.status_code == 416:  # nothing is left to get
            partial.touch()
            return True
        resumes = response.status_code == 206
        if resumes and not response.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
            partial.unlink(missing_ok=True)
            raise Transient(f"{file.place} sent another range than the one that was asked for")
        total = file.size or stated_size(response)
        if total and total - start > (free := shutil.disk_usage(partial.parent).free):
            raise Fault(
                f"{file.name} needs {total - start:,} more bytes, and {partial.parent} has {free:,} free"
            )
        version.write_text(response.headers.get("Last-Modified", ""))
        can_pause = resumes or (not start and response.headers.get("Accept-Ranges") == "bytes")
        with partial.open("ab" if resumes else "wb") as target:
            for chunk in response.iter_raw():
                target.write(chunk)
                if total and target.tell() > total:
                    break
                if can_pause and target.tell() != total and time.monotonic() > pause_at:
                    return False
    return True


def _mismatch(file: RunFile, path: Path) -> str | None:
    if file.size not in (None, size := path.stat().st_size):
        return f"is cut or wrong: it has {size:,} bytes, and should have {file.size:,}"
    if file.checksum:
        with path.open("rb") as content:
            if hashlib.file_digest(content, file.checksum[0]).hexdigest() != file.checksum[1].lower():
                return f"is damaged or wrong: it does not have the {file.checksum[0]} that its run states"
    return None
