"""The forms in which MediaWiki packs text: deflate, and the PHP objects that it calls history blobs."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, count
from typing import Any, NamedTuple

from zlib_ng import zlib_ng

from dumps_assets.sources.php import PhpObject, unserialize_binary
from dumps_assets.sources.text.causes import Cause, UnreadableText

MAX_TEXT_BYTES = 16 * 2**20  # MediaWiki's default limit for a page is 2 MiB
MAX_BLOB_BYTES = 64 * 2**20  # stored or inflated; MediaWiki closes a blob at 10 MB of text
MAX_PATCHED_BYTES = 256 * 2**20  # all the texts of one diff blob
MAX_DIFF_OPERATIONS = 2_000_000  # in one diff blob

_INSERT_SHORT, _COPY, _INSERT_LONG = 1, 2, 3
_ONE_NUMBER, _TWO_NUMBERS = struct.Struct("<I"), struct.Struct("<II")


class BlobStub(NamedTuple):
    """The text is one item of the blob in another `text` row."""

    text_id: int
    key: str


class CurStub(NamedTuple):
    """The text is in `cur`, the table of current pages before MediaWiki 1.5."""

    cur_id: int


class Unpacked(NamedTuple):
    default_key: str | None
    items: Iterator[tuple[str, bytes]]  # raises UnreadableText when it reaches damage


def over_limit(what: str, limit: int, unit: str = "bytes") -> UnreadableText:
    return UnreadableText(Cause.TOO_LARGE, f"{what} is over the limit of {limit:,} {unit}")


def inflate(stored: bytes, limit: int) -> bytes:
    inflater = zlib_ng.decompressobj(wbits=-15)
    try:
        text = inflater.decompress(stored, limit + 1)
    except zlib_ng.error:  # type: ignore[misc]  # its stub does not declare an exception
        raise UnreadableText(Cause.DAMAGED, "the deflated text is damaged") from None
    if len(text) > limit:
        raise over_limit("the inflated text", limit)
    if not inflater.eof:
        raise UnreadableText(Cause.DAMAGED, "the deflated text is damaged: it ends early")
    return text


@contextmanager
def _as_damage() -> Iterator[None]:
    """A stored object may hold any value in any place, and whatever does not fit its class is damage."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, struct.error):
        raise UnreadableText(Cause.DAMAGED, "the history blob is damaged") from None


def _key(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _row_id(value: Any) -> int:
    if not isinstance(value, int | bytes) or not 0 <= int(value) < 2**63:
        raise ValueError("not a row id")
    return int(value)


def read_object(stored: bytes, deflated: bool) -> BlobStub | CurStub | PhpObject:
    """A stub, or a blob of many texts that is still packed."""
    try:
        value = unserialize_binary(inflate(stored, MAX_BLOB_BYTES) if deflated else stored)
        if isinstance(value, bytes):  # an early compression script serialized twice
            value = unserialize_binary(value)
    except ValueError as error:
        raise UnreadableText(Cause.DAMAGED, f"the text is flagged as object, but {error}") from None
    if not isinstance(value, PhpObject):
        raise UnreadableText(Cause.DAMAGED, "the text is flagged as object, but is no object")
    with _as_damage():
        if value.class_name == "historyblobstub":
            return BlobStub(_row_id(value.properties["mOldId"]), _key(value.properties["mHash"]))
        if value.class_name == "historyblobcurstub":
            return CurStub(_row_id(value.properties["mCurId"]))
    return value


def unpack(stored: bytes, deflated: bool) -> Unpacked:
    """The texts of a concatenated blob or a diff blob."""
    with _as_damage():
        match read_object(stored, deflated):
            case PhpObject("concatenatedgziphistoryblob", properties):
                items = properties["mItems"]
                if properties.get("mCompressed"):
                    items = unserialize_binary(inflate(items, MAX_BLOB_BYTES))
                texts = [(key, text) for key, text in items.items() if isinstance(text, bytes)]
                return Unpacked(_key(properties.get("mDefaultHash", "")), iter(texts))
            case PhpObject("diffhistoryblob", properties):
                # A blob with no text is stored as `false`.
                parts = unserialize_binary(inflate(properties["mCompressed"], MAX_BLOB_BYTES)) or {}
                return Unpacked(_key(parts["default"]) if "default" in parts else None, _diff_items(parts))
    raise UnreadableText(Cause.DAMAGED, "the object is neither a concatenated blob nor a diff blob")


def _diff_items(parts: dict[str, Any]) -> Iterator[tuple[str, bytes]]:
    """Each diff patches the text before it, so only two texts are in memory at a time."""
    text, total, operations = b"", 0, count(1)
    with _as_damage():
        keys: Iterator[int]
        if "base" in parts:
            if not isinstance(text := parts["base"], bytes):
                raise TypeError("the base is no text")
            yield "0", text
            keys = count(1)
        else:
            keys = accumulate(map(int, parts.get("map", b"0").split(b",", len(parts.get("diffs", ())))))
        for key, diff in zip(keys, parts.get("diffs", {}).values(), strict=False):
            text = _patch(text, diff, operations)
            if (total := total + len(text)) > MAX_PATCHED_BYTES:
                raise over_limit("the text of the diff blob", MAX_PATCHED_BYTES)
            yield str(key), text


def _patch(base: bytes, diff: bytes, operations: Iterator[int]) -> bytes:
    """Apply a binary diff of LibXDiff, whose Adler-32 checksum starts from zero."""
    if _TWO_NUMBERS.unpack_from(diff) != (zlib_ng.adler32(base, 0), len(base)):
        raise ValueError("the diff is for another text")
    text, at = bytearray(), _TWO_NUMBERS.size
    while at < len(diff):
        if diff[at] == _COPY:
            start, length = _TWO_NUMBERS.unpack_from(diff, at + 1)
            piece, at = base[start : start + length], at + 9
        elif diff[at] == _INSERT_SHORT:
            length, start = diff[at + 1], at + 2
            piece, at = diff[start : start + length], start + length
        elif diff[at] == _INSERT_LONG:
            (length,), start = _ONE_NUMBER.unpack_from(diff, at + 1), at + 5
            piece, at = diff[start : start + length], start + length
        else:
            raise ValueError("unknown operation")
        if len(piece) != length:
            raise ValueError("an operation reaches past the end")
        if len(text) + length > MAX_TEXT_BYTES:
            raise over_limit("a text of the diff blob", MAX_TEXT_BYTES)
        if next(operations) > MAX_DIFF_OPERATIONS:
            raise over_limit("the diff blob", MAX_DIFF_OPERATIONS, "operations")
        text += piece
    return bytes(text)
