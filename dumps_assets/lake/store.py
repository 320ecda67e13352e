"""The store: the few things that the lake asks of the place where its files lie.

A backend needs no rename, symlink or file lock. `LocalStore` uses them, because a file system has them.
"""

import errno
import os
import shutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, ClassVar, NamedTuple, TypeVar

from filelock import FileLock, Timeout

from dumps_assets.errors import Fault
from dumps_assets.lake.files import names_in, remove, remove_empty, remove_if_empty
from dumps_assets.lake.manifest import MANIFEST, checksum

T = TypeVar("T")
R = TypeVar("R")

_TRIES = 5
_THREADS = "requests"
_REQUESTS_AT_ONCE = 40  # enough for all tables of a wiki
_NESTED_AT_ONCE = 4


class FileInfo(NamedTuple):
    bytes: int
    modified: float  # seconds since 1970
    tag: str  # differs whenever the content might


class Store(ABC):
    """Paths name files and folders. Whatever a method writes is durable when it returns."""

    # Whether each step is a request that takes time, and a file that is replaced or deleted may still be had.
    is_remote: ClassVar[bool] = False

    @abstractmethod
    def info(self, path: Path) -> FileInfo | None:
        """None if there is no such file."""

    @abstractmethod
    def names(self, folder: Path) -> list[str]:
        """The files and folders directly in a folder, sorted."""

    @abstractmethod
    def read(self, path: Path) -> bytes | None:
        """A small file, or None if there is none."""

    @abstractmethod
    def fetch(self, path: Path) -> Path:
        """A local file with this content, for reading only. It need not exist if `path` does not."""

    @abstractmethod
    def write(self, path: Path, content: bytes) -> None:
        """Replace a small file in one step. Its writers take turns, under a lock."""

    @abstractmethod
    def upload(self, local: Path, folder: Path) -> None:
        """Take over the files of a local folder as a new folder."""

    @abstractmethod
    def move(self, source: Path, target: Path, may_stay: bool = False) -> None:
        """Put a file or folder in place of another. With `may_stay`, the caller deletes `source` later.

        After a kill it is called again, until `source` is gone.
        """

    @abstractmethod
    def delete(self, path: Path) -> None:
        """Remove a file or a folder, if it is there."""

    @abstractmethod
    def alias(self, path: Path, target: Path) -> None:
        """Make `path` give the content of `target`."""

    @abstractmethod
    def is_alias(self, path: Path, target: Path) -> bool: ...

    @abstractmethod
    def try_lock(self, path: Path) -> AbstractContextManager[object] | None:
        """A lock that is held until it is exited or its holder dies. None if someone else has it."""

    def is_locked(self, path: Path) -> bool:
        if (lock := self.try_lock(path)) is None:
            return True
        with lock:
            return False

    def try_local_lock(self, path: Path) -> AbstractContextManager[object] | None:
        """The part of a lock that keeps out the runs which share this one's `temp`."""
        return self.try_lock(path)

    def write_if_unchanged(self, path: Path, content: bytes) -> None:
        """Refuses, where a lock can be lost, to replace what another run has written since our last look."""
        self.write(path, content)

    def stage(self, folders: Mapping[str, Path], place: Path) -> None:
        """Take over local folders that each have a manifest, to keep them in `place` under these names."""
        self.each(lambda name: self.upload(folders[name], place / name), folders)

    def staged(self, place: Path) -> dict[str, Path]:
        """By name, the folders that have arrived whole in `place`, to be moved from there."""
        return {name: place / name for name in self.names(place) if self.info(place / name / MANIFEST)}

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Map steps that do not depend on each other. A distant store takes many at once."""
        return [function(item) for item in items]

    def moves_whole(self, folder: Path) -> bool:
        """Whether readers see a folder appear and vanish in one step."""
        return True

    def checksum(self, path: Path) -> str | None:
        """As a manifest gives it, or None if there is no such file. It takes no local room."""
        return checksum(local) if (local := self.fetch(path)).is_file() else None

    def open(self, path: Path) -> IO[bytes]:
        """For reading a part of a file."""
        return self.fetch(path).open("rb")

    def file_systems(self) -> list[Any]:
        """The fsspec file systems that a query engine needs to open stored paths."""
        return []

    def with_copies_in(self, folder: Path) -> "Store":
        """The same store for another machine, on which `fetch` may use this folder."""
        return self

    # The rest do nothing, unless a backend needs them.

    def prepare(self) -> None:
        """Refuse a private root that is open to all, and clear what dead runs have left."""

    def recover(self, folder: Path) -> None:
        """Clear what a killed `move` or `delete` left beside a folder."""

    def remove_empty(self, folder: Path, deep: bool = False) -> None:
        """Remove a folder if it is empty. `deep` does so for those within it first."""

    def forget(self, folder: Path) -> None:
        """Look at a folder anew, as another run may have changed it."""

    def drop_copies(self, path: Path) -> None:
        """Free the room that `fetch` has taken for a file or folder."""

    def erase_versions(self, wikis: Collection[str]) -> None:
        """Erase for good what is kept of these wikis' replaced and deleted files."""


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """All have ended when it returns or raises."""
    if len(listed := list(items)) < 2:
        return [function(item) for item in listed]
    is_nested = threading.current_thread().name.startswith(_THREADS)
    with ThreadPoolExecutor(_NESTED_AT_ONCE if is_nested else _REQUESTS_AT_ONCE, _THREADS) as threads:
        return list(threads.map(function, listed))


@dataclass(frozen=True)
class LocalStore(Store):
    """A POSIX file system, on which a folder appears and vanishes whole."""

    def info(self, path: Path) -> FileInfo | None:
        try:
            found = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return FileInfo(found.st_size, found.st_mtime, f"{found.st_ino}-{found.st_ctime_ns}-{found.st_size}")

    def names(self, folder: Path) -> list[str]:
        return names_in(folder)

    def read(self, path: Path) -> bytes | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return path.read_bytes()
        return None

    def fetch(self, path: Path) -> Path:
        return path

    def write(self, path: Path, content: bytes) -> None:
        arriving, _ = _siblings(path)
        try:
            with _in_folder(path.parent, lambda: arriving.open("wb")) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            remove(arriving)
            raise
        arriving.replace(path)
        _sync(path.parent)

    def upload(self, local: Path, folder: Path) -> None:
        _sync_tree(local)
        self.move(local, folder)

    def move(self, source: Path, target: Path, may_stay: bool = False) -> None:
        _in_folder(target.parent, lambda: self._move(source, target))

    def _move(self, source: Path, target: Path) -> None:
        if not self._rename(source, target):
            arriving, _ = _siblings(target)
            remove(arriving)
            try:
                if source.is_dir():
                    shutil.copytree(source, arriving, copy_function=shutil.copyfile)
                else:
                    shutil.copyfile(source, arriving)
                _sync_tree(arriving)
                self._rename(arriving, target)
            finally:
                remove(arriving)
            self.delete(source)

    def _rename(self, source: Path, target: Path) -> bool:
        """False, with nothing changed, if the two are on different mounts."""
        _, leaving = _siblings(target)
        if replaces := target.is_dir():
            if source.stat().st_dev != target.stat().st_dev:
                return False
            remove(leaving)
            target.rename(leaving)
        try:
            source.replace(target)
        except OSError as error:
            if replaces:
                leaving.rename(target)
            if error.errno == errno.EXDEV:
                return False
            if error.errno == errno.ENOENT:
                raise
            raise Fault(f"cannot publish to {target.parent}: {error.strerror}") from None
        _sync(target.parent)
        if replaces:
            remove(leaving)
        return True

    def delete(self, path: Path) -> None:
        if not os.path.lexists(path):
            return
        doomed, _ = _siblings(path)
        remove(doomed)
        path.rename(doomed)
        _sync(path.parent)
        remove(doomed)

    def remove_empty(self, folder: Path, deep: bool = False) -> None:
        (remove_empty if deep else remove_if_empty)(folder)

    def recover(self, folder: Path) -> None:
        arriving, leaving = _siblings(folder)
        if leaving.exists() and not folder.exists():
            leaving.rename(folder)
        remove(leaving)
        remove(arriving)

    def alias(self, path: Path, target: Path) -> None:
        arriving, _ = _siblings(path)
        _make_folder(path.parent)
        remove(arriving)
        arriving.symlink_to(os.path.relpath(target, path.parent))
        arriving.replace(path)

    def is_alias(self, path: Path, target: Path) -> bool:
        return path.is_symlink() and os.readlink(path) == os.path.relpath(target, path.parent)

    def try_lock(self, path: Path) -> AbstractContextManager[object] | None:
        with suppress(Timeout):
            return FileLock(path, thread_local=False).acquire(blocking=False)
        return None


def _siblings(target: Path) -> tuple[Path, Path]:
    """Hidden names for what arrives and what leaves.

    With a '=', Hive readers would take them for partitions.
    """
    name = target.name.rpartition("=")[2]
    return target.with_name(f".{name}.new"), target.with_name(f".{name}.old")


def _sync(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_tree(path: Path) -> None:
    for name in names_in(path):
        _sync(f"{path}/{name}")
    _sync(path)


def _in_folder(folder: Path, action: Callable[[], T]) -> T:
    """Make a folder and put something in it. Until then it is empty, so another run may remove it."""
    for _ in range(_TRIES - 1):
        with suppress(FileNotFoundError):
            _make_folder(folder)
            return action()
    _make_folder(folder)
    return action()


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync(folder.parent)
