"""Reads many texts in few queries.

An address can lead through several rows: a stub, the `text` row that it names, and that row's external
blob. Each address is followed by a generator that yields what it needs next. `Texts.fetch` advances all of
them together, so each step costs one query for each table, and it unpacks blobs only when no generator
waits for a row, so that a blob is unpacked once for all that share it.
"""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from dumps_assets.lake.work_folder import Spool
from dumps_assets.sources.text import blobs
from dumps_assets.sources.text.addresses import (
    ExternalAddress,
    StoredRow,
    parse_content_address,
    parse_external,
)
from dumps_assets.sources.text.causes import Cause, UnreadableText
from dumps_assets.sources.text.store import TextStore, as_text

ADDRESSES_PER_FETCH = 2000

_Place = tuple[int, int]  # in the spool
_Stored = tuple[_Place, list[str]]  # with its flags


class _BlobItem(NamedTuple):
    blob: _Place
    deflated: bool
    key: str | None  # None for the blob's default text
    name: str  # of the blob, for messages


class _SpooledText(NamedTuple):
    place: _Place
    deflated: bool
    utf8: bool


_Need = StoredRow | _BlobItem | None  # None starts a generator
_Trail = Generator[StoredRow | _BlobItem, Any, _SpooledText]


def _copy(error: UnreadableText) -> UnreadableText:
    """Without its traceback, which would keep a whole blob in memory."""
    return UnreadableText(error.cause, error.message)


class Texts:
    """Fetches texts into a spool, so that memory stays bounded and no connection stays open.

    A text is the bytes that MediaWiki would load: UTF-8 by intent, but not checked or cleaned. A database
    that cannot be reached raises `Fault`; a single bad text never does. The caller may have no session open.
    """

    def __init__(self, store: TextStore, spool: Spool) -> None:
        self._store = store
        self._spool = spool
        self._found: dict[str, _SpooledText | UnreadableText] = {}

    def each(self, addresses: Iterable[str]) -> Iterator[tuple[str, bytes | UnreadableText]]:
        """Any number of texts, in the order given. Keep a page's revisions together, as they share blobs."""
        rest = iter(addresses)
        while group := list(islice(rest, ADDRESSES_PER_FETCH)):
            self.fetch(group)
            for address in group:
                text: bytes | UnreadableText
                try:
                    text = self.read(address)
                except UnreadableText as error:
                    text = _copy(error)
                yield address, text

    def fetch(self, addresses: Collection[str]) -> None:
        """Make these texts readable, in place of those of the last call."""
        self._spool.clear()
        self._found.clear()
        answers: dict[_Need, Any] = {None: None}
        waiting: dict[str, tuple[_Trail, _Need]] = {
            address: (self._follow(address), None) for address in addresses
        }
        while waiting:
            waiting = {
                address: (trail, next_need)
                for address, (trail, need) in waiting.items()
                if (next_need := self._advance(address, trail, need, answers))
            }
            needs = {need for _, need in waiting.values()}
            if rows := [need for need in needs if isinstance(need, StoredRow)]:
                answers.update(self._load(rows))
            else:
                answers.update(self._unpack(need for need in needs if isinstance(need, _BlobItem)))

    def _advance(self, address: str, trail: _Trail, need: _Need, answers: dict[_Need, Any]) -> _Need:
        """Follow an address as far as the answers reach. Gives its next need, or None once it is found."""
        try:
            while need in answers:
                if isinstance(answer := answers[need], UnreadableText):
                    raise _copy(answer)
                need = trail.send(answer)
            return need
        except StopIteration as end:
            self._found[address] = end.value
        except UnreadableText as error:
            self._found[address] = _copy(error)
        return None

    def read(self, address: str) -> bytes:
        """One text of the last `fetch`. Raises UnreadableText."""
        found = self._found[address]
        if isinstance(found, UnreadableText):
            raise _copy(found)
        text = self._spool.get(found.place)
        if found.deflated:
            text = blobs.inflate(text, blobs.MAX_TEXT_BYTES)
        if len(text) > blobs.MAX_TEXT_BYTES:
            raise blobs.over_limit("the text", blobs.MAX_TEXT_BYTES)
        if self._store.legacy_encoding and not found.utf8:
            # MediaWiki, too, drops the bytes that the encoding does not define.
            return text.decode(self._store.legacy_encoding, "ignore").encode(errors="ignore")
        return text

    def _follow(self, address: str) -> _Trail:
        start = parse_content_address(address)
        place, flags = yield from self._contents(start)
        deflated, utf8 = "gzip" in flags, "utf-8" in flags or "utf8" in flags
        if "object" not in flags:
            return _SpooledText(place, deflated, utf8)
        match blobs.read_object(self._spool.get(place), deflated):
            case blobs.BlobStub(text_id, key):
                row = StoredRow("text", text_id)
                place, flags = yield from self._contents(row)
                if "object" not in flags:
                    raise UnreadableText(Cause.DAMAGED, f"a stub points to {row}, which is no history blob")
                place = yield _BlobItem(place, "gzip" in flags, key, f"the blob in {row}")
            case blobs.CurStub(cur_id):
                place, _ = yield StoredRow("cur", cur_id)
            case _:
                place = yield _BlobItem(place, deflated, None, "the text's own blob")
        return _SpooledText(place, False, utf8)

    def _contents(self, start: StoredRow | ExternalAddress) -> Generator[StoredRow | _BlobItem, Any, _Stored]:
        """The bytes that a row's flags apply to: its own, or those in external storage."""
        if isinstance(start, StoredRow):
            place, flags = yield start
        else:
            flags = start.flags
        if "error" in flags:
            raise UnreadableText(Cause.FLAGGED, "the text is flagged as error")
        if isinstance(start, StoredRow):
            if "external" not in flags:
                return place, flags
            start = parse_external(as_text(self._spool.get(place)), flags)
        if (cluster := start.row.cluster) not in self._store.clusters:
            message = f"the wiki's settings have no external_store.{cluster}"
            raise UnreadableText(Cause.UNKNOWN_CLUSTER, message)
        place, _ = yield start.row
        if start.key is not None:
            place = yield _BlobItem(place, False, start.key, f"the recompressed {start.row}")
        return place, flags

    def _load(self, rows: list[StoredRow]) -> Iterator[tuple[StoredRow, _Stored | UnreadableText]]:
        missing = set(rows)
        for row, stored, flags in self._store.select(rows):
            missing.discard(row)
            if stored is None or len(stored) > blobs.MAX_BLOB_BYTES:
                yield row, blobs.over_limit(str(row), blobs.MAX_BLOB_BYTES)
            else:
                yield row, (self._spool.put(stored), flags)
        for row in missing:
            message = f"blob {row.id} is missing from {row.cluster}" if row.cluster else f"{row} is missing"
            yield row, UnreadableText(Cause.MISSING, message)

    def _unpack(self, items: Iterable[_BlobItem]) -> Iterator[tuple[_BlobItem, _Place | UnreadableText]]:
        by_blob: dict[tuple[_Place, bool], list[_BlobItem]] = defaultdict(list)
        for item in items:
            by_blob[item.blob, item.deflated].append(item)
        for (blob, deflated), wanted in by_blob.items():
            places: dict[str | None, _Place] = {}
            default, cause, message = None, Cause.MISSING, "the text is missing from it"
            try:
                default, texts = blobs.unpack(self._spool.get(blob), deflated)
                keys = {default if item.key is None else item.key for item in wanted}
                for key, text in texts:
                    if key in keys:
                        places[key] = self._spool.put(text)
                        if len(places) == len(keys):
                            break
            except UnreadableText as error:  # the texts before the damage stay readable
                cause, message = error.cause, error.message
            for item in wanted:
                place = places.get(default if item.key is None else item.key)
                yield item, place or UnreadableText(cause, f"{item.name}: {message}")
