"""The wikis' months that have a fault or a run at work. It only saves a search, so it may be lost."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgspec

from dumps_assets.lake.layout import Lake, WikiMonth, Zone
from dumps_assets.lake.locks import holding


@dataclass
class WatchList:
    wiki_months: set[WikiMonth] = field(default_factory=set)
    faulty: set[WikiMonth] = field(default_factory=set)  # those of them that are known to have a fault
    is_whole: bool = False  # whether it goes back to a search of the whole lake


_Stored = tuple[bool, list[tuple[Zone, str, str, bool]]]


@contextmanager
def watch_list(lake: Lake) -> Iterator[WatchList]:
    """Under its lock. Changes to it are stored."""
    lake.prepare()
    path = lake.private / "_watched.json"
    with holding(lake.store, lake.locks / "watched"):
        before = lake.store.read(path) or b""
        try:
            is_whole, rows = msgspec.json.decode(before, type=_Stored)
        except (msgspec.DecodeError, UnicodeDecodeError):
            is_whole, rows = False, []
        stored = {lake.month(zone, month).wiki(wiki): faulty for zone, month, wiki, faulty in rows}
        watched = WatchList(set(stored), {each for each, faulty in stored.items() if faulty}, is_whole)
        yield watched
        rows = [(each.zone, each.snapshot, each.wiki, each in watched.faulty) for each in watched.wiki_months]
        if (after := msgspec.json.encode((watched.is_whole, sorted(rows)))) != before:
            lake.store.write(path, after)
