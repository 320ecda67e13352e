"""Arrays of ids on disk, which later pieces map into memory."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def save_ids(path: Path, ids: NDArray[np.int64]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(np.ascontiguousarray(ids, np.int64).data)


def load_ids(path: Path) -> NDArray[np.int64]:
    """The ids of a file that holds at least one."""
    return np.memmap(path, np.int64, "r")
