"""A batch's text as a run of small gzip members, with an index that says what each one holds.

The next dump copies each member whose content still stands, without compressing it again, and cuts
the live entries out of the others. An entry is an entity (by page id) or a shared node (by name).
"""

from collections.abc import Collection, Iterator, Mapping
from io import BytesIO
from typing import IO

from msgspec import Struct

from dumps_assets.wikibase.mapping.context import Context
from dumps_assets.work.compression import Codecs, gunzip

# Larger members compress a little better; smaller ones are more often free of edits.
MEMBER_BYTES = 2**18

# Compressing many in one go keeps the processor's caches warm, for this and for the mapping.
_BYTES_AT_ONCE = 24 * MEMBER_BYTES

Key = int | str


class Record(Struct, array_like=True, gc=False):
    """What the next dump must know to keep an entity without reading it."""

    stamp: str
    facts: str  # the names in `Graph.facts`, with NULs between
    needs: str  # the names of the shared nodes that it links to, with spaces between
    redirect: bool
    notes: list[tuple[str, str, int]]  # kind, what it concerns, and how often


class Member(Struct, array_like=True, gc=False):
    size: int
    keys: list[Key]
    lengths: list[int]


class Index(Struct):
    records: dict[int, Record]
    members: list[Member]
    facts: dict[str, list[str | None] | None]

    def still_true(self, stamps: Mapping[int, str], context: Context) -> dict[int, Record]:
        """The records whose page is as it was, and whose properties and sites are too."""
        changed = {name for name, row in self.facts.items() if context.fact(name) != row}
        return {
            page_id: record
            for page_id, record in self.records.items()
            if stamps.get(page_id) == record.stamp
            and not (changed and changed.intersection(record.facts.split("\0")))
        }


def texts(file: IO[bytes], members: list[Member]) -> Iterator[bytes]:
    return (gunzip(file.read(member.size), sum(member.lengths)) for member in members)


class MemberWriter:
    def __init__(self, file: IO[bytes], codecs: Codecs) -> None:
        self.keys: set[Key] = set()
        self.members: list[Member] = []
        self._file = file
        self._codecs = codecs
        self._waiting: list[Member] = []  # their text is in the buffer, and their size is not known yet
        self._buffer = BytesIO()  # written over, as fresh memory is slow to get
        self._open = Member(0, [], [])
        self._open_bytes = 0

    def add(self, key: Key, text: bytes) -> None:
        # Members end before an entity, so the nodes that an entity brings stay close to it.
        if self._open_bytes >= MEMBER_BYTES and (type(key) is int or self._open_bytes >= 4 * MEMBER_BYTES):
            self._end_member()
            if self._buffer.tell() >= _BYTES_AT_ONCE:
                self.flush()
        self.keys.add(key)
        self._open.keys.append(key)
        self._open.lengths.append(length := self._buffer.write(text))
        self._open_bytes += length

    def _end_member(self) -> None:
        if self._open.keys:
            self._waiting.append(self._open)
            self._open, self._open_bytes = Member(0, [], []), 0

    def flush(self) -> None:
        self._end_member()
        end = 0
        with self._buffer.getbuffer() as text:
            for member in self._waiting:
                start, end = end, end + sum(member.lengths)
                member.size = self._file.write(self._codecs.gzip(text[start:end]))
        self.members += self._waiting
        self._waiting.clear()
        self._buffer.seek(0)

    def carry_over(self, file: IO[bytes], members: list[Member], records: Mapping[int, Record]) -> None:
        """Take these entities, and the shared nodes that they link to, from an earlier part."""
        live: set[Key] = set(records)
        for record in records.values():
            live.update(record.needs.split())
        live -= self.keys
        for member in members:
            stored = file.read(member.size)
            if live.issuperset(member.keys):
                self._file.write(stored)
                self.members.append(member)
                self.keys.update(member.keys)
            elif not live.isdisjoint(member.keys):
                self._cut(gunzip(stored, sum(member.lengths)), member, live)

    def _cut(self, text: bytes, member: Member, live: Collection[Key]) -> None:
        start = 0
        for key, length in zip(member.keys, member.lengths, strict=True):
            if key in live:
                self.add(key, text[start : start + length])
            start += length
