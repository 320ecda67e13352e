"""What `doctor` asks of the text storage."""

from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.text import TextStore, UnreadableText
from dumps_assets.sources.text.addresses import parse_external
from dumps_assets.sources.text.store import ExternalCluster, as_text
from dumps_assets.wikibase.mapping.entities import Unreadable

__all__ = ["as_text", "clusters_of", "parse_blob_address"]


def clusters_of(wiki: Wiki, snapshot: str) -> dict[str, ExternalCluster]:
    return TextStore.of(wiki, snapshot).clusters


def parse_blob_address(url: str) -> tuple[str, int]:
    try:
        row = parse_external(url, []).row
    except UnreadableText as error:
        raise Unreadable(str(error)) from None
    return row.cluster, row.id
