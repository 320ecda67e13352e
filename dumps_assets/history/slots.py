"""The hash of a revision that has several slots."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import pyarrow as pa

from dumps_assets.history.site import Site

HASHES = pa.schema({"rev_id": pa.int64(), "sha1": pa.string()})

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


class Slot(NamedTuple):
    rev_id: int
    sha1: str | None


def hash_slots(slots: Iterable[Slot], _: Site) -> Iterator[tuple[int, str | None]]:
    """Fold each revision's hashes, which arrive in the order of their role names."""
    for rev_id, group in groupby(slots, attrgetter("rev_id")):
        hashes = [slot.sha1 or "" for slot in group]
        yield rev_id, reduce(_combine, hashes) if all(hashes) else None


def _combine(running: str, following: str) -> str:
    number = int.from_bytes(hashlib.sha1((running + following).encode(), usedforsecurity=False).digest())
    digits = []
    for _ in range(31):
        number, digit = divmod(number, 36)
        digits.append(_DIGITS[digit])
    return "".join(reversed(digits))
