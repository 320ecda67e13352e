"""MediaWiki's text storage: from a content address to the bytes that it names."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qs

import deflate

from dumps_assets.errors import Fault
from dumps_assets.lake.dump_parts import Spool
from dumps_assets.settings.database import Source
from dumps_assets.settings.database import parse_address as parse_database
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.database import connect
from dumps_assets.sources.session import Row, Session
from dumps_assets.tables.query import in_lists
from dumps_assets.wikibase.mapping.entities import Unreadable

MAX_TEXT_BYTES = 16 * 2**20  # Wikidata refuses entities above 3 MiB

_IDS_PER_QUERY = 1000
_TEXT_ROW = re.compile(r"tt:([0-9]{1,18})(\?.*)?")
_BLOB = re.compile(r"DB://([\w.-]{1,100})/([0-9]{1,18})(/.*)?", re.ASCII)


@dataclass(frozen=True)
class Cluster:
    source: Source
    table: str


def clusters_of(wiki: Wiki, snapshot: str) -> dict[str, Cluster]:
    source = wiki.source(snapshot)
    found = {}
    for name, store in wiki.external_store.items():
        address, database = source.address, wiki.fill(store.database or "", snapshot)
        if "://" in database or (database and address.engine == "sqlite"):
            try:
                address = parse_database(
                    database if "://" in database else f"sqlite:///{database}", wiki.root
                )
            except ValueError as error:
                raise Fault(f"wikis.{wiki.name}.external_store.{name}: {error}") from None
        elif database:
            address = replace(address, database=database)
        found[name] = Cluster(replace(source, address=address, shared_database=address.database), store.table)
    return found


def as_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)


def parse_blob_address(address: str) -> tuple[str, int]:
    match = _BLOB.fullmatch(address)
    if not match:
        raise Unreadable("the external address is malformed")
    if match[3]:
        raise Unreadable("the text is part of a recompressed blob")
    return match[1], int(match[2])


def parse_address(address: str) -> int | tuple[str, str]:
    """The id of a `text` row, or an external address with its flags."""
    if match := _TEXT_ROW.fullmatch(address):
        return int(match[1])
    if address.startswith("es:"):
        blob, _, query = address[3:].partition("?")
        return blob, ",".join(parse_qs(query).get("flags", ()))
    if not address:
        raise Unreadable("the revision has no content")
    raise Unreadable(
        "the content is marked as lost" if address.startswith("bad:") else "unknown kind of address"
    )


def decode(stored: bytes, flags: str) -> bytes:
    names = flags.split(",")
    if "object" in names or "error" in names:
        raise Unreadable(f"the text is flagged as {'error' if 'error' in names else 'object'}")
    if "gzip" not in names:
        return stored
    # The library wants room for the result in advance, and a large buffer is slow to get.
    for room in (min(16 * len(stored), MAX_TEXT_BYTES), MAX_TEXT_BYTES):
        with suppress(deflate.DeflateError, ValueError):
            return bytes(deflate.deflate_decompress(stored, room or 1))
    raise Unreadable(f"the deflated text is damaged, or over the limit of {MAX_TEXT_BYTES} bytes")


def _select(
    session: Session, table: str, key: str, text: str, more: str, ids: Collection[int]
) -> Iterator[Row]:
    for condition in in_lists(key, map(str, sorted(ids)), _IDS_PER_QUERY):
        yield from session.stream(
            f"SELECT {key}, CASE WHEN LENGTH({text}) <= {MAX_TEXT_BYTES} THEN {text} END{more} FROM {table} "
            f"WHERE {condition}"
        )


class Texts:
    """Fetches many texts at once into a spool, so that no connection stays open while they are used."""

    def __init__(self, source: Source, clusters: Mapping[str, Cluster], spool: Spool) -> None:
        self._source = source
        self._clusters = clusters
        self._spool = spool
        # By address: a place in the spool with its flags, or why there is none.
        self._found: dict[str, tuple[tuple[int, int], str] | str] = {}

    def fetch(self, addresses: Collection[str]) -> None:
        """Make these texts readable, in place of those of the last call."""
        self._spool.clear()
        self._found.clear()
        rows: dict[int, list[str]] = {}
        blobs: dict[str, dict[int, list[tuple[str, str]]]] = {}

        def want_blob(address: str, blob: str, flags: str) -> None:
            try:
                cluster, blob_id = parse_blob_address(blob)
            except Unreadable as error:
                self._found[address] = str(error)
                return
            self._found[address] = f"blob {blob_id} is missing from {cluster}"
            if cluster not in self._clusters:
                self._found[address] = f"the wiki's settings have no external_store.{cluster}"
            else:
                blobs.setdefault(cluster, {}).setdefault(blob_id, []).append((address, flags))

        for address in addresses:
            try:
                place = parse_address(address)
            except Unreadable as error:
                self._found[address] = str(error)
                continue
            if isinstance(place, int):
                self._found[address] = f"text row {place} is missing"
                rows.setdefault(place, []).append(address)
            else:
                want_blob(address, *place)

        if rows:
            with connect(self._source) as session:
                found = _select(session, session.table("text"), "old_id", "old_text", ", old_flags", rows)
                for text_id, text, stored_flags in found:
                    flags = as_text(stored_flags)
                    for address in rows[text_id]:
                        if "external" in flags.split(","):
                            want_blob(address, as_text(text), flags)
                        else:
                            self._keep(address, text, flags)
        for name, wanted in blobs.items():
            cluster = self._clusters[name]
            with connect(cluster.source) as session:
                table = session.qualify(cluster.source.address.database, cluster.table)
                for blob_id, text in _select(session, table, "blob_id", "blob_text", "", wanted):
                    for address, flags in wanted[blob_id]:
                        self._keep(address, text, flags)

    def _keep(self, address: str, stored: Any, flags: str) -> None:
        if (
            stored is None
            or len(content := stored if type(stored) is bytes else as_text(stored).encode()) > MAX_TEXT_BYTES
        ):
            self._found[address] = f"the text is NULL, or over the limit of {MAX_TEXT_BYTES} bytes"
        else:
            self._found[address] = self._spool.put(content), flags

    def read(self, address: str) -> bytes:
        found = self._found[address]
        if isinstance(found, str):
            raise Unreadable(found)
        return decode(self._spool.get(found[0]), found[1])
