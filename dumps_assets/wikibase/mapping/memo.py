"""A cache for the mapping's inner loops."""

from collections.abc import Callable, Sized
from typing import TypeVar

K = TypeVar("K", bound=Sized)
V = TypeVar("V")

_LONGEST_KEY = 2_000


class Memo(dict[K, V]):
    """Computes missing values. Unlike `lru_cache`, it is bounded by the size of its keys."""

    def __init__(self, compute: Callable[[K], V], room: int = 2_000_000) -> None:
        self._compute = compute
        self._room = room
        self._size = 0

    def __missing__(self, key: K) -> V:
        value = self._compute(key)
        if len(key) <= _LONGEST_KEY:
            self._size += len(key) + 50
            if self._size > self._room:
                self.clear()
                self._size = 0
            self[key] = value
        return value
