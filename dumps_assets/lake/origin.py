"""Whether a lake is older than release 0.3, so that an upgrade alone adds no dataset to it."""

from pathlib import Path

from dumps_assets.lake.files import as_json
from dumps_assets.lake.layout import REDACTED, Lake
from dumps_assets.lake.locks import holding


def _note(lake: Lake) -> Path:
    return lake.private / "_months" / "origin.json"


def is_upgraded(lake: Lake) -> bool:
    if lake.store.info(_note(lake)):
        return False
    return any(lake.store.names(lake.root(zone) / "tables") for zone in REDACTED)


def note(lake: Lake) -> None:
    """To be called before a run stores anything."""
    if not lake.store.info(_note(lake)) and not is_upgraded(lake):
        with holding(lake.store, lake.locks / "origin"):
            lake.store.write(_note(lake), as_json({"upgraded": False}))
