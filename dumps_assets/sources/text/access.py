"""Whether a wiki's account can reach its page text."""

from collections.abc import Iterator
from contextlib import suppress

from dumps_assets.errors import Fault
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.database import connect
from dumps_assets.sources.session import Session
from dumps_assets.sources.text import TextStore, UnreadableText
from dumps_assets.sources.text.addresses import parse_external
from dumps_assets.sources.text.store import as_text

_SAMPLE = 500


def text_problems(wiki: Wiki, snapshot: str) -> Iterator[str]:
    """Each says how to mend it."""
    store = TextStore.of(wiki, snapshot)
    with connect(store.source) as session:
        if not session.describe(["text"]):
            yield "cannot see the table text; check the account's grants and table_prefix"
            return
        used = _clusters_in_use(session)
    for name in sorted(used - store.clusters.keys()):
        yield f"text is stored in {name}; add [wikis.{wiki.name}.external_store.{name}] with its table"
    for name, cluster in store.clusters.items():
        try:
            with connect(cluster.source) as session:
                table = session.qualify(cluster.source.address.database, cluster.table)
                session.rows(f"SELECT blob_id, blob_text FROM {table} LIMIT 0")
        except Fault as error:
            yield f"{error}; check wikis.{wiki.name}.external_store.{name}"


def _clusters_in_use(session: Session) -> set[str]:
    """Those that the newest and the oldest texts are in."""
    blobs = []
    for order in ("ASC", "DESC"):
        contents = f"SELECT content_address FROM {session.table('content')} ORDER BY content_id {order}"
        blobs += [
            as_text(address).removeprefix("es:") for (address,) in session.rows(f"{contents} LIMIT {_SAMPLE}")
        ]
        texts = (
            f"SELECT SUBSTR(old_text, 1, 200), old_flags FROM {session.table('text')} ORDER BY old_id {order}"
        )
        blobs += [
            as_text(text)
            for text, flags in session.rows(f"{texts} LIMIT {_SAMPLE}")
            if "external" in as_text(flags)
        ]
    used = set()
    for blob in blobs:
        with suppress(UnreadableText):
            used.add(parse_external(blob.partition("?")[0], []).row.cluster)
    return used
