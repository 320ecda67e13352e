"""Reads one table from the output of mysqldump. The text is only parsed: no statement in it is executed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from dumps_assets.sources.dump_files.compression import BadFile, chunks
from dumps_assets.sources.dump_files.shares import Share

MAX_LINE_BYTES = 64 * 2**20
MAX_COLUMNS = 200
_HEADER_BYTES = 2**18
_CREATE = re.compile(rb"^CREATE TABLE (?:IF NOT EXISTS )?`([^`\n]+)` \(\r?\n((?:[ \t].*\n)+)\).*\n", re.M)
_COLUMN = re.compile(rb"^\s+`([^`\n]+)` ", re.M)
_DATABASE = re.compile(rb"^-- Host: .*Database: (\S+)", re.M)
_INSERT = re.compile(rb"(?:INSERT|REPLACE) +(?:IGNORE +)?INTO `([^`\n]+)` (?:\(([^)\n]*)\) )?VALUES")
_NO_DATA = re.compile(rb"(?:--|/\*|(?:UN)?LOCK TABLES|SET |COMMIT).*\n", re.I)
_END = b"-- Dump completed"


@dataclass(frozen=True)
class SqlHeader:
    database: str  # empty if the file does not say
    table: str
    columns: tuple[str, ...]
    length: int  # up to the end of CREATE TABLE


def sql_header(path: Path) -> SqlHeader:
    with closing(chunks(path, size=_HEADER_BYTES)) as content:
        start = next(content, b"")
    if not (create := _CREATE.search(start)) or _INSERT.search(start, 0, create.start()):
        raise BadFile(path, "is not a table as mysqldump writes it: it does not start with CREATE TABLE")
    columns = tuple(name.decode(errors="replace") for name in _COLUMN.findall(create[2]))
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise BadFile(path, f"has {len(columns):,} columns, where a table may have 1 to {MAX_COLUMNS}")
    database = found[1] if (found := _DATABASE.search(start, 0, create.start())) else b""
    return SqlHeader(
        database.decode(errors="replace"), create[1].decode(errors="replace"), columns, create.end()
    )


def sql_batches(share: Share, columns: Sequence[str]) -> Iterator[pa.Table]:
    """These columns, with every value as bytes or NULL."""
    header, ending = sql_header(share.path), b""
    with closing(chunks(share.path, share.threads)) as content:
        for number, (head, chunk, end) in enumerate(_whole_lines(share.path, content)):
            ending = (ending + head[-200:] + chunk[max(0, end - 200) : end])[-200:]
            if share.owns(number):
                lines = b"".join((head, memoryview(chunk)[:end]))
                yield _rows(share.path, header, lines, 0 if number else header.length, columns)
    if not ending.rstrip().rpartition(b"\n")[2].startswith(_END):
        raise BadFile(share.path, f"is cut: it does not end with `{_END.decode()}`")


def _whole_lines(path: Path, content: Iterable[bytes]) -> Iterator[tuple[bytes, bytes, int]]:
    """The unfinished line before a chunk, the chunk, and where its last line ends."""
    head = b""
    for chunk in chain(content, [b"\n"]):
        if end := chunk.rfind(b"\n") + 1:
            yield head, chunk, end
            head = chunk[end:]
        elif len(head := head + chunk) > MAX_LINE_BYTES:
            raise BadFile(path, f"has a line of more than {MAX_LINE_BYTES:,} bytes, the limit")


def _rows(path: Path, header: SqlHeader, lines: bytes, at: int, columns: Sequence[str]) -> pa.Table:
    from dumps_assets.sources.dump_files.sql_values import split_rows  # loads Numba

    # Only the part of these arrays that is written to takes memory.
    width, most_rows = len(header.columns), len(lines) // (2 * len(header.columns)) + 1
    text = np.empty((width, len(lines)), np.uint8)
    ends, valid = np.empty((width, most_rows + 1), np.int64), np.empty((width, most_rows), np.bool_)
    ends[:, 0] = rows = 0
    data = np.frombuffer(lines, np.uint8)
    while True:
        at, rows = split_rows(data, at, text, ends, valid, rows)
        if at < 0:
            raise BadFile(path, f"is cut or damaged: a row does not have its table's {width} values")
        if at == len(lines):
            break
        at = _past_statement(path, header, lines, at)

    def array(place: int) -> pa.Array:
        offsets, present = ends[place, : rows + 1].copy(), np.packbits(valid[place, :rows], bitorder="little")
        buffers = (present, offsets, text[place, : offsets[-1]].copy())
        return pa.Array.from_buffers(pa.large_binary(), rows, [pa.py_buffer(each) for each in buffers])

    return pa.table({name: array(header.columns.index(name)) for name in columns})


def _past_statement(path: Path, header: SqlHeader, lines: bytes, at: int) -> int:
    """Skip the start of an INSERT, or a line that holds no rows."""
    if insert := _INSERT.match(lines, at):
        named = tuple(re.findall(r"`([^`]+)`", (insert[2] or b"").decode(errors="replace")))
        if insert[1].decode(errors="replace") == header.table and named in ((), header.columns):
            return insert.end()
    elif other := _NO_DATA.match(lines, at):
        return other.end()
    raise BadFile(path, "is damaged, or holds more than one table: it has a line that is no row of its table")
