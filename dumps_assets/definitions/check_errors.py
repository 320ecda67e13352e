"""What the page of `history_check_errors` shows. Its lines hold no wiki text."""

from collections.abc import Sequence
from typing import Any

import orjson

from dumps_assets.datasets.status import Status
from dumps_assets.definitions.metadata import table

_LINES = 50


def check_errors(found: Sequence[Status]) -> dict[str, Any]:
    lines = [
        orjson.loads(line)
        for each in found
        if each.manifest and each.partition and each.manifest.rows
        for file in each.manifest.files
        for line in (each.partition.store.read(each.partition.folder / file.name) or b"").splitlines()
    ]
    if not lines:
        return {"result": "No wiki's history has lost rows, or grown out of bounds."}
    rows = [(each["wiki_db"], each["event_entity"], each["event_type"], _changes(each)) for each in lines]
    wikis = len({row[0] for row in rows})
    return {
        "result": f"Wikis whose history has lost rows, or grown out of bounds: {wikis:,} of {len(found):,}.",
        "groups of rows": table(("wiki", "entity", "event", "changes"), rows[:_LINES]),
    }


def _changes(line: dict[str, Any]) -> str:
    changes = sorted(line["growths"].items(), key=lambda item: -abs(item[1]))
    return ", ".join(f"{name.partition('_')[2]} {share:+.1%}" for name, share in changes if share)
