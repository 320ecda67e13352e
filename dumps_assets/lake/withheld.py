"""The revisions for which a wiki's dumps were withdrawn.

A backup of that time does not know that they are hidden. Each is an empty file, which cannot be damaged.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from dumps_assets.lake.files import write_bytes
from dumps_assets.lake.layout import Lake, names_in

_NAME = re.compile(r"(?P<date>\d{8})-(?P<revision>\d+)")


def _folder(lake: Lake, wiki: str) -> Path:
    return lake.private / "_withheld" / f"wiki_db={wiki}"


def withhold(lake: Lake, wiki: str, date: str, revisions: Iterable[int]) -> None:
    """Keep these out of dumps of this date and earlier ones."""
    for revision in revisions:
        write_bytes(_folder(lake, wiki) / f"{date}-{revision}", b"")


def withheld(lake: Lake, wiki: str, date: str) -> frozenset[int]:
    marks = filter(None, map(_NAME.fullmatch, names_in(_folder(lake, wiki))))
    return frozenset(int(mark["revision"]) for mark in marks if date <= mark["date"])
