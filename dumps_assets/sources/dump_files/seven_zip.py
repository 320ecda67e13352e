"""The dump in a 7z archive, as a stream. py7zr only pushes its output, so a thread feeds a pipe."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import py7zr
from py7zr.io import NullIO, Py7zIO, WriterFactory


class _Pipe(NullIO, WriterFactory):
    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe

    def create(self, filename: str) -> Py7zIO:
        return self

    def write(self, data: bytes | bytearray) -> int:
        return self._pipe.write(data)


@contextmanager
def open_member(path: Path) -> Iterator[IO[bytes]]:
    """The archive's only file, or else its only XML file. Raises ValueError for a bad archive."""
    reading, writing = os.pipe()
    with ThreadPoolExecutor(1) as pool, open(reading, "rb") as stream:
        extraction = pool.submit(_extract, path, writing)
        yield stream
    if error := extraction.exception():
        raise ValueError(f"{type(error).__name__} {error}")


def _extract(path: Path, descriptor: int) -> None:
    with open(descriptor, "wb") as pipe, path.open("rb") as file, py7zr.SevenZipFile(file) as archive:
        names = [each.filename for each in archive.list() if not each.is_directory]
        dumps = names if len(names) == 1 else [name for name in names if name.lower().endswith(".xml")]
        if len(dumps) != 1:
            raise ValueError(f"the archive holds {len(dumps)} XML files, not one; unpack the right one")
        archive.extract(targets=dumps, factory=_Pipe(pipe))
