"""A dump file is a run of compressed streams. The next dump copies each stream whose content is unchanged.

Whether a stream ends after a page depends only on that page's id and size. So an edit changes the stream
that holds it, and at most the next one.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from dumps_assets.lake.files import read_range
from dumps_assets.lake.id_sets import Ids
from dumps_assets.lake.parquet import arrow_schema, read_index
from dumps_assets.lake.store import Store

PAGES_IN_A_STREAM = 100  # of a multistream file

# Averages. Shorter streams are more often unchanged, and longer ones compress better.
_STREAM_BYTES = 2**18
_BYTES_WITHIN_A_PAGE = 2**22

INDEX_SCHEMA = arrow_schema(
    {"first": "bigint", "fingerprint": "binary"}
    | dict.fromkeys(("offset", "length", "crc", "pages", "items"), "bigint")
)


class Stream(msgspec.Struct, array_like=True, gc=False):
    first: int  # the ids of its first and last page or log item
    last: int
    opens: bool  # false if it starts within a page
    fingerprint: bytes  # of all that decides its text; empty if it is not worth reusing
    length: int
    crc: int
    pages: int  # this and `items` are counted in its text
    items: int
    titles: list[bytes]  # for a multistream index: "id:title" of each page


def _chance(ids: Ids) -> NDArray[np.float64]:
    """A fixed number from 0 to 1 for each id, spread evenly."""
    return (ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) / 2.0**64


def stream_ends(pages: Ids, revisions: Ids, weights: Ids, closes_revision: NDArray[np.bool_]) -> Ids:
    """For rows in the dump's order: the number of rows up to the end of each stream."""
    starts = np.flatnonzero(np.diff(pages, prepend=-1))
    lengths = np.diff(starts, append=len(pages))
    page_weights = np.add.reduceat(weights, starts)
    is_long = np.repeat(page_weights > _BYTES_WITHIN_A_PAGE, lengths)
    ends = is_long & closes_revision & (_chance(revisions) * _BYTES_WITHIN_A_PAGE < weights)
    ends[starts + lengths - 1] = _chance(pages[starts]) * _STREAM_BYTES < page_weights
    ends[-1] = True
    return np.flatnonzero(ends) + 1


class EarlierFile(NamedTuple):
    store: Store
    data: Path
    stream_index: Path


class EarlierStreams:
    """The streams of earlier files that start in a range of pages, less those that are damaged."""

    def __init__(self, files: Sequence[EarlierFile], first: int, last: int) -> None:
        self._places: dict[bytes, tuple[EarlierFile, dict[str, int]]] = {}
        for file in files:
            with suppress(OSError, pa.ArrowException):
                rows = read_index(file.store.fetch(file.stream_index), "first", first, last)
                self._places |= {row["fingerprint"]: (file, row) for row in rows.to_pylist()}

    def find(self, fingerprint: bytes) -> tuple[bytes, int, int] | None:
        """The compressed stream, with its numbers of pages and items."""
        if fingerprint in self._places:
            earlier, row = self._places[fingerprint]
            with suppress(OSError):
                stored = read_range(earlier.store.fetch(earlier.data), row["offset"], row["length"])
                if zlib_ng.crc32(stored) == row["crc"]:
                    return stored, row["pages"], row["items"]
        return None
