"""gzip, bzip2 and zstd. In all three, files joined end to end are one valid file."""

import bz2
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any, cast

import deflate
import zstandard
from zlib_ng import gzip_ng, zlib_ng

from dumps_assets.errors import Fault, Transient, describe

_CHUNK = 2**20
_GZIP = 31  # zlib's code for a gzip header and the largest window
_OPENERS: dict[str, Any] = {"gz": gzip_ng.open, "bz2": bz2.open, "zst": zstandard.open}


@dataclass(frozen=True)
class Codecs:
    gzip_level: int
    zstd_level: int
    lbzip2: str | None  # None: from PATH, if it is there. Empty: never.

    def gzip(self, text: bytes) -> bytes:
        return zlib_ng.compress(text, self.gzip_level, _GZIP)

    def _program(self) -> str | None:
        return shutil.which("lbzip2") if self.lbzip2 is None else self.lbzip2

    def compress(self, compression: str, chunks: Iterable[bytes], file: IO[bytes]) -> None:
        """Write one stream of `bz2` or `zst`."""
        if compression == "bz2" and (program := self._program()):
            with _running([program, "-c", "-9"], subprocess.PIPE, file) as process:
                process.stdin.writelines(chunks)
            return
        compressor: Any = bz2.BZ2Compressor()
        if compression == "zst":
            compressor = zstandard.ZstdCompressor(self.zstd_level, write_checksum=True).compressobj()
        file.writelines(map(compressor.compress, chunks))
        file.write(compressor.flush())

    def decompress(self, compression: str, file: IO[bytes]) -> Iterator[bytes]:
        """Read one stream of `bz2` or `zst`."""
        if compression == "bz2" and (program := self._program()):
            with _running([program, "-c", "-d"], file, subprocess.PIPE) as process:
                yield from iter(lambda: process.stdout.read(_CHUNK), b"")
            return
        yield from read_text(compression, file)


def read_text(compression: str, file: IO[bytes]) -> Iterator[bytes]:
    """The text of a whole file, in chunks."""
    try:
        with _OPENERS[compression](file) as reader:
            yield from iter(lambda: reader.read(_CHUNK), b"")
    except (OSError, EOFError, zlib_ng.error, zstandard.ZstdError) as error:  # type: ignore[misc]
        raise Transient(f"{file.name} does not decompress: {describe(error)}") from None


def gunzip(member: bytes, size: int) -> bytes:
    """One gzip member of at most `size` bytes."""
    try:
        return cast(bytes, deflate.gzip_decompress(member, size))  # a bytearray, which serves as well
    except (deflate.DeflateError, ValueError) as error:
        raise Transient(f"a gz part does not decompress: {error}") from None


@contextmanager
def _running(command: list[str], stdin: Any, stdout: Any) -> Iterator[Any]:
    try:
        # One thread: a piece has one CPU, and the workers run side by side.
        process = subprocess.Popen([*command, "-n", "1"], stdin=stdin, stdout=stdout, stderr=subprocess.PIPE)
    except OSError as error:
        raise Fault(f"cannot run lbzip2: {describe(error)}; check rdf.lbzip2") from None
    try:
        with suppress(BrokenPipeError):  # it has ended early, and says why below
            yield process
    except BaseException:
        process.kill()
        raise
    finally:
        _, complaint = process.communicate()
    if process.returncode:
        said = complaint.decode(errors="replace").strip()[-300:]
        raise Transient(f"{command[0]} ended with status {process.returncode}{said and ': '}{said}")
