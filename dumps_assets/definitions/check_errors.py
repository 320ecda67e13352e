"""What the page of `history_check_errors` shows. Its lines hold no wiki text."""

from collections.abc import Sequence
from typing import Any

import orjson

from dumps_assets.datasets.status import Status
from dumps_assets.definitions.metadata import RESULT, table
from dumps_assets.history.catalog import COUNTS
from dumps_assets.lake.partition import Partition

_LINES = 50


def check_errors(found: Sequence[Status]) -> dict[str, Any]:
    lines = [
        orjson.loads(line)
        for each in found
        if each.manifest and each.partition and each.manifest.rows
        for file in each.manifest.files
        for line in (each.partition.store.read(each.partition.folder / file.name) or b"").splitlines()
    ]
    rows = [(each["wiki_db"], each["event_entity"], each["event_type"], _changes(each)) for each in lines]
    wrong = {row[0] for row in rows}
    compared = sum(each.wiki in wrong or _has_baseline(each) for each in found)
    if not compared:
        return {RESULT: "Nothing was compared, as no wiki has the history of an earlier month."}
    result = (
        f"Wikis whose history has lost rows, or grown out of bounds: {len(wrong) or 'none'} "
        f"of the {compared:,} with an earlier month to compare."
    )
    if rows[_LINES:]:
        result += f" The files have {len(rows) - _LINES:,} more groups of rows."
    listing = {"groups of rows": table(("wiki", "entity", "event", "changes"), rows[:_LINES])} if rows else {}
    return {RESULT: result, **listing}


def _has_baseline(status: Status) -> bool:
    counts = status.partition and Partition(status.partition.wiki_month, COUNTS)
    manifest = counts and (counts.held_manifest() or counts.manifest())
    return bool(manifest and manifest.baseline)


def _changes(line: dict[str, Any]) -> str:
    changes = sorted(line["growths"].items(), key=lambda item: -abs(item[1]))
    return ", ".join(f"{name.partition('_')[2]} {share:+.1%}" for name, share in changes if share)
