"""The hash of a revision that has several slots."""

import hashlib
import string
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby, product
from operator import attrgetter
from typing import NamedTuple

import pyarrow as pa

from dumps_assets.history.site import WikiContext

HASHES = pa.schema({"rev_id": pa.int64(), "sha1": pa.string()})

_DIGIT_PAIRS = list(map("".join, product(string.digits + string.ascii_lowercase, repeat=2)))


class Slot(NamedTuple):
    rev_id: int
    sha1: str | None


def hash_slots(slots: Iterable[Slot], _: WikiContext) -> Iterator[tuple[int, str | None]]:
    """Fold each revision's hashes, which arrive in the order of their role names."""
    for rev_id, group in groupby(slots, attrgetter("rev_id")):
        hashes = [slot.sha1 or "" for slot in group]
        yield rev_id, reduce(_combine, hashes) if all(hashes) else None


def _combine(running: str, following: str) -> str:
    number = int.from_bytes(hashlib.sha1((running + following).encode(), usedforsecurity=False).digest())
    text = ""
    while number:
        number, pair = divmod(number, 36 * 36)
        text = _DIGIT_PAIRS[pair] + text
    return text.zfill(31)[-31:]
