"""Sets of ids, kept as sorted arrays: one for each piece of the table that they come from."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Ids = NDArray[np.int64]
NO_IDS: Ids = np.empty(0, np.int64)

_IDS_AT_ONCE = 4_000_000


def numbers(column: pa.ChunkedArray) -> Ids:
    """An integer column, with 0 for NULL. No id is 0."""
    values: Ids = (column.fill_null(0) if column.null_count else column).to_numpy()
    return values


def differ(left: pa.ChunkedArray, right: pa.ChunkedArray) -> NDArray[np.bool_]:
    """Where two columns differ. NULL equals NULL."""
    unequal = pc.not_equal(left, right)
    if unequal.null_count:
        unequal = pc.coalesce(unequal, pc.xor(left.is_null(), right.is_null()))
    flags: NDArray[np.bool_] = unequal.to_numpy()
    return flags


def distinct(parts: Iterable[Ids]) -> Ids:
    values = np.concatenate([NO_IDS, *parts])
    if not (values[1:] >= values[:-1]).all():
        # Most ids fit in 32 bits, which sort in half the time.
        values = np.sort(values.astype(np.int32) if values.min() >= 0 and values.max() < 2**31 else values)
    keep = values != 0
    keep[1:] &= values[1:] != values[:-1]
    return np.compress(keep, values).astype(np.int64, copy=False)


def among(values: Ids, sets: Iterable[Ids]) -> NDArray[np.bool_]:
    """Which values are in any of these sorted sets. Only the part of each that could matter is read."""
    found = np.zeros(len(values), np.bool_)
    if not len(values):
        return found
    low, high = values.min(), values.max()
    gathered: list[Ids] = []
    size = 0
    for ids in sets:
        gathered.append(np.array(ids[ids.searchsorted(low) : ids.searchsorted(high, "right")]))
        size += len(gathered[-1])
        if size > _IDS_AT_ONCE:
            found |= np.isin(values, np.concatenate(gathered))
            gathered, size = [], 0
    return found | np.isin(values, np.concatenate(gathered)) if size else found


def save_ids(path: Path, ids: NDArray[np.int64]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(np.ascontiguousarray(ids, np.int64).data)


def load_ids(path: Path) -> NDArray[np.int64]:
    """The ids of a file that holds at least one."""
    return np.memmap(path, np.int64, "r")
