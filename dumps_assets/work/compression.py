"""gzip, bzip2 and zstd. In all three, files joined end to end are one valid file."""

import bz2
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from typing import IO, Any, cast

import deflate
import indexed_bzip2
import zstandard
from zlib_ng import gzip_ng, zlib_ng

from dumps_assets.errors import Fault, Transient, describe
from dumps_assets.settings.model import Settings

_CHUNK = 2**20
_WORTH_A_PROCESS = 2**16  # bytes of text
_GZIP = 31  # zlib's code for a gzip header and the largest window


@dataclass(frozen=True)
class Codecs:
    gzip_level: int
    zstd_level: int
    lbzip2: str | None  # None: from PATH, if it is there. Empty: never.

    @staticmethod
    def of(settings: Settings) -> "Codecs":
        rdf = settings.rdf
        lbzip2 = str(settings.root / rdf.lbzip2) if rdf.lbzip2 and "/" in rdf.lbzip2 else rdf.lbzip2
        return Codecs(rdf.gzip_level, rdf.zstd_level, lbzip2)

    def stream(self, compression: str, text: bytes) -> bytes:
        """A text as one stream, which is known to decompress to it."""
        if compression == "gz":
            stored = self.gzip(memoryview(text))
            is_sound = gunzip(stored, len(text)) == text
        elif compression == "zst":
            stored = _zstd(self.zstd_level).compress(text)
            is_sound = zstandard.decompress(stored) == text
        elif len(text) < _WORTH_A_PROCESS:
            stored = bz2.compress(text)
            is_sound = bz2.decompress(stored) == text
        else:
            with TemporaryFile() as file:
                self.compress(compression, [text], file)
                file.seek(0)
                stored = file.read()
                file.seek(0)
                is_sound = b"".join(read_text(compression, file)) == text
        if not is_sound:
            raise Transient(f"a {compression} stream does not decompress to what was written")
        return stored

    def gzip(self, text: memoryview) -> bytes:
        return zlib_ng.compress(text, self.gzip_level, _GZIP)

    def compress(self, compression: str, chunks: Iterable[bytes], file: IO[bytes]) -> None:
        """Write one stream of `bz2` or `zst`."""
        program = shutil.which("lbzip2") if self.lbzip2 is None else self.lbzip2
        if compression == "bz2" and program:
            _lbzip2(program, chunks, file)
            return
        compressor: Any = bz2.BZ2Compressor()
        if compression == "zst":
            compressor = zstandard.ZstdCompressor(self.zstd_level, write_checksum=True).compressobj()
        file.writelines(map(compressor.compress, chunks))
        file.write(compressor.flush())


@cache
def _zstd(level: int) -> zstandard.ZstdCompressor:
    return zstandard.ZstdCompressor(level, write_checksum=True)


def _lbzip2(program: str, chunks: Iterable[bytes], file: IO[bytes]) -> None:
    try:
        # One thread: a piece has one CPU, and the workers run side by side.
        process = Popen([program, "-c", "-9", "-n", "1"], stdin=PIPE, stdout=file, stderr=PIPE)
    except OSError as error:
        raise Fault(f"cannot run lbzip2: {describe(error)}; check rdf.lbzip2") from None
    try:
        with suppress(BrokenPipeError):  # it has ended early, and says why below
            cast(IO[bytes], process.stdin).writelines(chunks)
    except BaseException:
        process.kill()
        raise
    finally:
        _, complaint = process.communicate()
    if process.returncode:
        said = complaint.decode(errors="replace").strip()[-300:]
        raise Transient(f"{program} ended with status {process.returncode}{said and ': '}{said}")


@contextmanager
def _open_bzip2(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Over twice as fast as `bz2` and lbzip2. Like them, it stops quietly at what is no stream."""
    with indexed_bzip2.open(file, parallelization=1) as reader:
        yield reader
        if max(reader.block_offsets()) != 8 * file.seek(0, os.SEEK_END):
            raise OSError("something follows its last stream")


_OPENERS: dict[str, Any] = {"gz": gzip_ng.open, "bz2": _open_bzip2, "zst": zstandard.open}
_DAMAGE: Any = OSError, EOFError, RuntimeError, ValueError, zlib_ng.error, zstandard.ZstdError


def read_text(compression: str, file: IO[bytes]) -> Iterator[bytes]:
    """The text of a whole file, in chunks."""
    try:
        with _OPENERS[compression](file) as reader:
            yield from iter(lambda: reader.read(_CHUNK), b"")
    except _DAMAGE as error:
        raise Transient(f"{file.name} does not decompress: {describe(error)}") from None


def gunzip(member: bytes, size: int) -> bytes:
    """One gzip member of at most `size` bytes."""
    try:
        return cast(bytes, deflate.gzip_decompress(member, size or 1))  # a bytearray, which serves as well
    except (deflate.DeflateError, ValueError) as error:
        raise Transient(f"a gz part does not decompress: {error}") from None
