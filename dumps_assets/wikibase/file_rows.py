"""The `image` rows behind mediainfo entities."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import orjson

from dumps_assets.sources.php import unserialize
from dumps_assets.sources.session import Session
from dumps_assets.sources.text import Texts, UnreadableText
from dumps_assets.sources.text.store import as_text
from dumps_assets.wikibase.mapping import hashes
from dumps_assets.wikibase.mapping.context import Options
from dumps_assets.wikibase.mapping.media import File, measure, metadata_key
from dumps_assets.wikibase.pages import Page


def parse_metadata(stored: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """A file's metadata, and the addresses of further keys. Like MediaWiki, take damage for absence."""
    with suppress(ValueError):
        if not stored.startswith(b"{"):
            return unserialize(stored), {}
        envelope = orjson.loads(stored)
        data, blobs = envelope.get("data"), envelope.get("blobs")
        return data if isinstance(data, dict) else {}, blobs if isinstance(blobs, dict) else {}
    return {}, {}


class FileRows:
    """The files of a range of pages. Of their metadata, which can be large, one number is kept."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._files: dict[int, File] = {}
        self._elsewhere: dict[int, str] = {}

    def read(self, session: Session, namespace: int, start: int, end: int) -> None:
        image, redirect = session.table("image"), session.table("redirect")
        own = f"JOIN {image} ON img_name = page_title"
        target = (
            f"JOIN {redirect} ON rd_from = page_id AND rd_namespace = {namespace} "
            f"AND COALESCE(LENGTH(rd_interwiki), 0) = 0 JOIN {image} ON img_name = rd_title"
        )
        for join in (own, target):
            for page_id, *row in session.stream(
                "SELECT page_id, img_name, img_media_type, img_major_mime, img_minor_mime, img_size, "
                "img_width, img_height, CASE WHEN img_minor_mime <> 'jpeg' THEN img_metadata END "
                f"FROM {session.table('page')} {join} "
                f"WHERE page_id >= {start} AND page_id < {end} AND page_namespace + 0 = {namespace}"
            ):
                if page_id not in self._files:
                    self._add(page_id, row)

    def _add(self, page_id: int, row: list[Any]) -> None:
        name, media_type, major, minor = map(as_text, row[:4])
        size, width, height = (int(number or 0) for number in row[4:7])
        mime, number = f"{major}/{minor}", 0.0
        if (key := metadata_key(mime, self._options)) and isinstance(row[7], bytes):
            data, blobs = parse_metadata(row[7])
            if "error" not in data and "error" not in blobs:
                number = measure(mime, data.get(key))
                if key not in data and isinstance(blobs.get(key), str):
                    self._elsewhere[page_id] = blobs[key]
        self._files[page_id] = File(name, media_type, mime, size, width, height, number)

    def attach(self, pages: Mapping[int, Page], texts: Texts) -> None:
        """Give each page its file. No session may be open."""
        elsewhere = {page_id: address for page_id, address in self._elsewhere.items() if page_id in pages}
        texts.fetch(set(elsewhere.values()))
        for page_id, page in pages.items():
            file = self._files.get(page_id)
            if file and page_id in elsewhere:
                try:
                    file = file._replace(
                        measure=measure(file.mime, orjson.loads(texts.read(elsewhere[page_id])))
                    )
                except (UnreadableText, ValueError):
                    page.unreadable_metadata = True
            page.file = file
            page.stamp += " " + hashes.md5(repr(file))
