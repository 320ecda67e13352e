"""The script that tells open pages of the runs at work. Each entry expires, so a killed run vanishes."""

import time
from dataclasses import dataclass, replace

import msgspec

from dumps_assets.lake.layout import Lake
from dumps_assets.lake.locks import holding
from dumps_assets.operations.status_page.addresses import SHARED, pages_folder

FILE = "running.js"
_START, _END = b"showRuns(", b");\n"


@dataclass(frozen=True)
class Run:
    month: str
    wikis: list[str]
    job: str  # empty until a piece has ended
    text: str
    until: float  # in seconds since 1970


def announce(lake: Lake, run_id: str = "", run: Run | None = None) -> None:
    """Put in or take out one run. Also drops the runs that have expired, and the wikis that have no page."""
    store, path = lake.store, pages_folder(lake) / SHARED / FILE
    with holding(store, lake.locks / "running"):
        before = store.read(path) or b""
        try:
            runs = msgspec.json.decode(before.removeprefix(_START).removesuffix(_END), type=dict[str, Run])
        except msgspec.MsgspecError:
            runs = {}
        runs.pop(run_id, None)
        named = set(store.names(pages_folder(lake)))
        runs = {
            key: replace(each, wikis=[name for name in each.wikis if name in named])
            for key, each in (runs | ({run_id: run} if run else {})).items()
            if each.until > time.time()
        }
        if (text := _START + msgspec.json.encode(runs) + _END) != before:
            store.write(path, text)
