"""The bytes of a dump file, whether it is plain text, gzip, bzip2, zstd or 7z."""

import bz2
import lzma
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import zstandard
from zlib_ng import gzip_ng, zlib_ng

from dumps_assets.errors import Fault, describe

CHUNK_BYTES = 4 * 2**20
# Histories repeat their text, so a real 7z file can grow several thousand times.
MAX_EXPANSION = 20_000
EXPANSION_FREE_BYTES = 256 * 2**20
_ZSTD_WINDOW = 2**31  # WikiTeam compresses with --long=31
_THREADS_FROM_BYTES = 2**20
_SIGNATURES = {
    b"\x1f\x8b": "gz",
    b"BZh": "bz2",
    b"\x28\xb5\x2f\xfd": "zst",
    b"\x50\x2a\x4d\x18": "zst",  # pzstd starts with a skippable frame
    b"7z\xbc\xaf\x27\x1c": "7z",
}
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
    zlib_ng.error,
    zstandard.ZstdError,
)


class BadFile(Fault):
    """A dump file that is cut, damaged, or not what its name says."""

    def __init__(self, name: Path | str, cause: str) -> None:
        super().__init__(f"{name.name if isinstance(name, Path) else name} {cause}")


def compression_of(path: Path) -> str:
    """Empty for plain text."""
    with path.open("rb") as file:
        start = file.read(6)
    return next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), "")


def chunks(path: Path, threads: int = 1, size: int = CHUNK_BYTES) -> Generator[bytes, None, None]:
    """The content, in chunks that are the same on every read. Only bzip2 can use several threads."""
    limit = max(EXPANSION_FREE_BYTES, MAX_EXPANSION * path.stat().st_size)
    kind, total = compression_of(path), 0
    try:
        with _opened(path, kind, threads) as stream:
            while chunk := stream.read(size):
                if (total := total + len(chunk)) > limit:
                    raise BadFile(path, f"expands to more than {MAX_EXPANSION:,} times its size, the limit")
                yield chunk
    except _DAMAGE as error:
        raise BadFile(path, f"is cut or damaged: {describe(error)}") from None


@contextmanager
def _opened(path: Path, kind: str, threads: int) -> Iterator[IO[bytes]]:
    opened: Any
    if kind == "gz":
        opened = gzip_ng.open(path)  # type: ignore[no-untyped-call]
    elif kind == "bz2" and threads > 1 and path.stat().st_size >= _THREADS_FROM_BYTES:
        import indexed_bzip2

        opened = indexed_bzip2.open(str(path), parallelization=threads)
    elif kind == "bz2":
        opened = bz2.BZ2File(path)
    elif kind == "zst":
        decompressor = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW)
        opened = decompressor.stream_reader(path.open("rb"), read_across_frames=True)
    elif kind == "7z":
        from dumps_assets.sources.dump_files.seven_zip import open_member

        opened = open_member(path)
    else:
        opened = path.open("rb")
    with opened as stream:
        yield stream
