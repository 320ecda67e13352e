"""The pages, revisions, further slots and log items of an XML dump, as Arrow batches. Text is not kept."""

import gc
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import repeat
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dumps_assets.sources.dump_files.compression import BadFile
from dumps_assets.sources.dump_files.shares import Share
from dumps_assets.sources.dump_files.xml_tree import Ended, ended_elements

_NUMBER, _TEXT, _FLAG = pa.int64(), pa.string(), pa.bool_()
_ACTION = {
    "id": _NUMBER, "timestamp": _TEXT, "user_id": _NUMBER, "user_name": _TEXT, "user_hidden": _FLAG,
    "comment": _TEXT, "comment_hidden": _FLAG, "text_hidden": _FLAG,
}  # fmt: skip
_SLOT = {"origin": _NUMBER, "model": _TEXT, "bytes": _NUMBER, "text_sha1": _TEXT, "address": _TEXT}
_REVISION = {"page": _NUMBER, "parent": _NUMBER, "minor": _FLAG, "sha1": _TEXT, "text_redirect": _TEXT}
RECORDS = {
    "pages": pa.schema({"id": _NUMBER, "namespace": _NUMBER, "title": _TEXT, "redirect": _TEXT}),
    "revisions": pa.schema(_ACTION | _SLOT | _REVISION),  # each with its main slot
    "slots": pa.schema({"id": _NUMBER, "role": _TEXT} | _SLOT),
    "log_items": pa.schema(_ACTION | {"type": _TEXT, "action": _TEXT, "title": _TEXT, "params": _TEXT}),
}
MAX_ID = 2**40  # ids that are invented from these must stay exact as floating-point numbers
_BATCH_BYTES = 2**20  # of XML; the values of this much stay in the processor's cache
_ABSENT = Element("absent")
# The word differs by language, so any other than REDIRECT counts only if the link is all of the text.
_REDIRECT = re.compile(r"\s*#(?:(redirect)|\w+)\s*:?\s*\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\](?(1)|\s*$)", re.I)

Columns = dict[str, list[Any]]


def xml_batches(share: Share) -> Iterator[tuple[str, pa.Table]]:
    """Each batch, with its name in `RECORDS`."""
    gathered: dict[str, Columns] = defaultdict(lambda: defaultdict(list))
    size = 0
    gc.disable()  # elements form no cycles, and searching them for some takes a third of the time
    try:
        with closing(ended_elements(share)) as stretches:
            for ended in stretches:
                for name, columns in _records(ended):
                    for column, values in columns.items():
                        gathered[name][column] += values
                if (size := size + ended.size) > _BATCH_BYTES:
                    yield from ((name, _batch(share, name, gathered.pop(name))) for name in list(gathered))
                    size = 0
        yield from ((name, _batch(share, name, columns)) for name, columns in gathered.items())
    finally:
        gc.enable()


def _records(ended: Ended) -> Iterator[tuple[str, Columns]]:
    """A column at a time, which keeps the work for each value to one call into the XML library."""
    prefix = ended.prefix

    def texts(parents: Sequence[Element], name: str) -> list[str | None]:
        return list(map(Element.findtext, parents, repeat(prefix + name)))

    def children(parents: Sequence[Element], name: str) -> list[Element]:
        return [
            _ABSENT if each is None else each for each in map(Element.find, parents, repeat(prefix + name))
        ]

    def hidden(elements: Sequence[Element]) -> list[bool]:
        return [each.get("deleted") is not None for each in elements]

    def action(items: Sequence[Element], bodies: Sequence[Element]) -> Columns:
        users, comments, address = children(items, "contributor"), children(items, "comment"), prefix + "ip"
        names = zip(texts(users, "username"), users, strict=True)
        return {
            "id": texts(items, "id"),
            "timestamp": texts(items, "timestamp"),
            "user_id": texts(users, "id"),
            "user_name": [name or user.findtext(address) or "" for name, user in names],
            "user_hidden": hidden(users),
            "comment": [each.text or "" for each in comments],
            "comment_hidden": hidden(comments),
            "text_hidden": hidden(bodies),
        }

    def slot(items: Sequence[Element], bodies: Sequence[Element]) -> Columns:
        return {
            "origin": texts(items, "origin"),
            "model": texts(items, "model"),
            "bytes": [each.get("bytes") or _size(each) for each in bodies],
            "text_sha1": [each.get("sha1") for each in bodies],
            "address": [each.get("location") or _address(each) for each in bodies],
        }

    if pages := ended.pages:
        redirects = [
            None if each is _ABSENT else each.get("title", "") for each in children(pages, "redirect")
        ]
        names = {"id": "id", "namespace": "ns", "title": "title"}
        yield "pages", {column: texts(pages, tag) for column, tag in names.items()} | {"redirect": redirects}
    if revisions := ended.revisions:
        bodies, minor, content = children(revisions, "text"), prefix + "minor", prefix + "content"
        columns = action(revisions, bodies) | slot(revisions, bodies)
        hashes = zip(texts(revisions, "sha1"), bodies, strict=True)
        columns |= {
            "page": ended.revision_pages,
            "parent": texts(revisions, "parentid"),
            "minor": [each.find(minor) is not None for each in revisions],
            "sha1": [sha1 if sha1 and len(sha1) == 31 else _sha1(sha1, body) for sha1, body in hashes],
            "text_redirect": [each.text and _redirect(each.text) for each in bodies],
        }
        yield "revisions", columns
        if owners := [each for each in revisions if each.find(content) is not None]:
            pairs = [
                (each.findtext(prefix + "id"), child) for each in owners for child in each.findall(content)
            ]
            slots = [child for _, child in pairs]
            own = {"id": [revision for revision, _ in pairs], "role": texts(slots, "role")}
            yield "slots", own | slot(slots, children(slots, "text"))
    if items := ended.log_items:
        tags = {"type": "type", "action": "action", "title": "logtitle", "params": "params"}
        own = {column: texts(items, tag) for column, tag in tags.items()}
        yield "log_items", action(items, children(items, "text")) | own


def _whole_text(body: Element) -> bytes | None:
    """None for a stub, and for text that is missing or hidden."""
    if body.text:
        return body.text.encode()
    is_empty = body is not _ABSENT and body.get("bytes", "0") == "0"
    return b"" if is_empty and body.attrib.keys().isdisjoint(("deleted", "id", "location")) else None


def _size(body: Element) -> str | None:
    return None if (text := _whole_text(body)) is None else str(len(text))


def _address(body: Element) -> str | None:
    """Stubs before schema 0.11 give the row of the `text` table."""
    return (row := body.get("id")) and f"tt:{row}"


def _sha1(stated: str | None, body: Element) -> str | None:
    """In base 36. WikiTeam writes hexadecimal, and old schemas have no hash."""
    if not (stated := (stated or "").strip()):
        if (text := _whole_text(body)) is None:
            return None
        stated = hashlib.sha1(text).hexdigest()
    return (
        np.base_repr(int(stated, 16), 36).lower().zfill(31)
        if re.fullmatch("[0-9a-f]{40}", stated)
        else stated
    )


def _redirect(text: str) -> str | None:
    return match[2] if (match := _REDIRECT.match(text)) else None


def _numbers(texts: pa.Array) -> pa.Array:
    try:
        return texts.cast(_NUMBER)
    except pa.ArrowInvalid:  # an element may be empty, or have white space around its number
        texts = pc.ascii_trim_whitespace(texts)
        return pc.if_else(pc.equal(texts, ""), None, texts).cast(_NUMBER)


def _batch(share: Share, name: str, columns: Columns) -> pa.Table:
    noun = name.replace("_", " ")
    if times := columns.get("timestamp"):
        # XML cannot hold NUL, so all times can lose their punctuation in one call.
        joined = "\0".join([time or "" for time in times]).encode().translate(None, b"-:TZ \t\n")
        columns["timestamp"] = joined.split(b"\0")
    arrays = {}
    for field in RECORDS[name]:
        array = pa.array(columns[field.name], _TEXT if field.type == _NUMBER else field.type)
        if field.type == _NUMBER:
            try:
                array = _numbers(array)
            except pa.ArrowInvalid:
                cause = f"is damaged: the {field.name} of one of its {noun} is no number"
                raise BadFile(share.path, cause) from None
        if field.name in ("id", "page") and (array.null_count or not pc.min(array).as_py() >= 0):
            raise BadFile(share.path, f"is damaged: one of its {noun} has no {field.name}")
        if field.name in ("id", "user_id") and (pc.max(array).as_py() or 0) >= MAX_ID:
            raise BadFile(share.path, f"has an id past {MAX_ID:,}, the limit")
        arrays[field.name] = array
    return pa.table(arrays)
