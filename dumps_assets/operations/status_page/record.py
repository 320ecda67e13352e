"""What the site's pages were made from, so that a run can tell from one file which of them are out of date."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from dumps_assets.lake.layout import Lake
from dumps_assets.operations.status_page.profile import Profile
from dumps_assets.operations.status_page.summary import State


@dataclass(frozen=True)
class MonthRecord:
    stamp: str  # a digest of all that its page follows from; empty if that must be looked at every time
    states: dict[str, State]  # by job; empty if the month has no page
    bytes: int

    @property
    def is_finished(self) -> bool:
        return set(self.states.values()) == {"done"}


@dataclass(frozen=True)
class WikiRecord:
    profile: Profile
    months: dict[str, MonthRecord]  # oldest first
    recent_edits: list[int]  # by month

    @property
    def shown(self) -> dict[str, MonthRecord]:
        return {snapshot: each for snapshot, each in self.months.items() if each.states}


@dataclass(frozen=True)
class SiteRecord:
    design: str  # a digest of what all pages follow from
    wikis: dict[str, WikiRecord]


def _path(lake: Lake) -> Path:
    return lake.private / "_site.json"


def load_site(lake: Lake) -> SiteRecord:
    """A lost or damaged record counts as empty, and is made again from the commits."""
    try:
        return msgspec.json.decode(lake.store.read(_path(lake)) or b"", type=SiteRecord)
    except msgspec.MsgspecError:
        return SiteRecord("", {})


def save_site(lake: Lake, record: SiteRecord) -> None:
    lake.store.write(_path(lake), msgspec.json.encode(record))
