"""What the steps know about a wiki besides its tables."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")
_SPACES = re.compile("[ _\u00a0\u1680\u180e\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+")

Title = tuple[int, str]


def _tidy(text: str) -> str:
    return _SPACES.sub("_", _DIRECTION_MARKS.sub("", text)).strip("_")


def _zone(name: str) -> ZoneInfo:
    with suppress(ZoneInfoNotFoundError, OSError):
        return ZoneInfo(name)
    # PHP takes a zone's name in any case.
    for known in available_timezones():
        if known.lower() == name.lower():
            return ZoneInfo(known)
    raise ZoneInfoNotFoundError(name)


@dataclass(frozen=True)
class WikiContext:
    as_of: int
    """The Unix time at which the snapshot was read."""
    zone: ZoneInfo
    prefixes: Mapping[str, int]
    """Every accepted namespace name, in lower case."""

    @classmethod
    def from_mapping(cls, namespaces: Iterable[Mapping[str, Any]], as_of: int) -> "WikiContext":
        """Build a site from the wiki's rows of `namespace_mapping`."""
        rows = sorted(namespaces, key=lambda row: row["namespace"])
        # Of two equal names the later entry wins: canonical over alias over local.
        names = [
            *((row["namespace_localized_name"], row) for row in rows),
            *((alias, row) for row in rows for alias in row["namespace_aliases"] or ()),
            *((row["namespace_canonical_name"], row) for row in rows),
        ]
        prefixes = {_tidy(name).lower(): row["namespace"] for name, row in names if name}
        return cls(as_of, _zone(rows[0]["wiki_timezone"] or "UTC"), prefixes)

    def title(self, text: str) -> Title:
        """Split a title as people write it into its namespace and the form that tables hold."""
        text = _tidy(text).removeprefix(":").lstrip("_")
        prefix, colon, rest = text.partition(":")
        namespace = self.prefixes.get(prefix.rstrip("_").lower()) if colon else None
        return (0, text) if namespace is None else (namespace, rest.lstrip("_"))
