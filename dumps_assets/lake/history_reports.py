"""Where history's error rows and check errors lie. Unlike data, they are stored whatever the checks say."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from dumps_assets.lake.files import write_bytes
from dumps_assets.lake.layout import Shelf
from dumps_assets.lake.manifest import Manifest, write_manifest
from dumps_assets.lake.publish import move_into_place


def keep_error_rows(shelf: Shelf, dataset: str, folder: Path, manifest: Manifest) -> None:
    """Move a staged folder under the private root, for a wiki of any realm."""
    month = shelf.month
    write_manifest(folder, manifest)
    move_into_place(folder, month.lake.private / f"{dataset}/snapshot={month.label}/wiki_db={shelf.wiki}")


def write_lines(shelf: Shelf, dataset: str, lines: Iterable[Any]) -> Path:
    """Replace a wiki's file of JSON lines."""
    path = shelf.month.folder(dataset) / f"{shelf.wiki}.json"
    write_bytes(path, b"".join(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE) for line in lines))
    return path
