"""What the pages were made from, so that a run can tell from one file which of them are out of date."""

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


@dataclass(frozen=True)
class WikiRecord:
    profile: Profile
    months: dict[str, MonthRecord]  # oldest first
    recent_edits: list[int]  # by month

    @property
    def shown(self) -> dict[str, MonthRecord]:
        return {snapshot: each for snapshot, each in self.months.items() if each.states}

    @property
    def finished(self) -> dict[str, MonthRecord]:
        """The months whose jobs are all done, and that lack none which the months around them have."""
        shown, finished, expected = self.shown, {}, set[str]()
        for snapshot, each in shown.items():
            if set(each.states.values()) == {"done"} and expected <= each.states.keys():
                finished[snapshot], expected = each, each.states.keys() & shown[max(shown)].states.keys()
        return finished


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
