"""A local folder in which pieces leave their files and records. Whatever is in it can be made again."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

import msgspec
import zstandard
from zlib_ng import zlib_ng

from dumps_assets.lake.files import names_in, remove, write_bytes

T = TypeVar("T")

_CHUNK = 2**20
_SPOOL_MEMORY = 32 * 2**20


def size_and_crc(chunks: Iterable[bytes]) -> tuple[int, int]:
    size = crc = 0
    for chunk in chunks:
        size, crc = size + len(chunk), zlib_ng.crc32(chunk, crc)
    return size, crc


@dataclass(frozen=True)
class ScratchChecksum:
    """A file as it was written, so that any later change shows."""

    name: str
    bytes: int
    crc: int


@dataclass(frozen=True)
class WorkFolder:
    path: Path

    def names(self) -> list[str]:
        return names_in(self.path)

    def create(self, name: str) -> IO[bytes]:
        self.path.mkdir(parents=True, exist_ok=True)
        return (self.path / name).open("wb")

    def write(self, name: str, chunks: Iterable[bytes]) -> ScratchChecksum:
        with self.create(name) as file:
            file.writelines(chunks)
        return self.describe(name)

    def open(self, name: str) -> IO[bytes]:
        return (self.path / name).open("rb")

    def chunks(self, name: str) -> Iterator[bytes]:
        with self.open(name) as file:
            yield from iter(lambda: file.read(_CHUNK), b"")

    def describe(self, name: str) -> ScratchChecksum:
        return ScratchChecksum(name, *size_and_crc(self.chunks(name)))

    def is_intact(self, stored: ScratchChecksum) -> bool:
        return (self.path / stored.name).is_file() and self.describe(stored.name) == stored

    def remove_older(self, time: float) -> None:
        """Remove each file or subfolder in which nothing was written after this time."""
        for path in (self.path / name for name in self.names()):
            if all(each.stat().st_mtime < time for each in (path, *path.rglob("*"))):
                remove(path)

    def remove(self, name: str) -> None:
        remove(self.path / name)

    def save(self, name: str, record: object) -> None:
        compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        write_bytes(self.path / name, compressor.compress(msgspec.msgpack.encode(record)))

    def load(self, name: str, kind: type[T]) -> T | None:
        """None if the record is missing or damaged."""
        try:
            return msgspec.msgpack.decode(zstandard.decompress((self.path / name).read_bytes()), type=kind)
        except (FileNotFoundError, zstandard.ZstdError, msgspec.DecodeError):
            return None

    @contextmanager
    def replacing(self, target: Path, scratch: str) -> Iterator[IO[bytes]]:
        """Write a file that appears whole."""
        with self.create(scratch) as file:
            yield file
        target.parent.mkdir(exist_ok=True)
        (self.path / scratch).replace(target)

    @contextmanager
    def spool(self) -> Iterator["Spool"]:
        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.SpooledTemporaryFile(_SPOOL_MEMORY, dir=str(self.path)) as file:
            yield Spool(file)


class Spool:
    """Byte strings in memory, or once they are many, in a file that has no name."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def clear(self) -> None:
        self._file.truncate(0)

    def put(self, content: bytes) -> tuple[int, int]:
        start = self._file.seek(0, os.SEEK_END)
        return start, self._file.write(content)

    def get(self, place: tuple[int, int]) -> bytes:
        self._file.seek(place[0])
        return self._file.read(place[1])
