"""The piece that reads one range of keys of a large wiki."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dumps_assets.lake.id_files import load_ids, save_ids
from dumps_assets.settings.database import Source
from dumps_assets.sources.database import connect
from dumps_assets.sources.session import Session
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.delivery import Reading, deliver
from dumps_assets.tables.fetch import fetch, fetch_keys
from dumps_assets.tables.hidden import Hidden
from dumps_assets.tables.id_sets import NO_IDS, Ids, numbers
from dumps_assets.tables.query import CLIP_BYTES, Key, Query, Range
from dumps_assets.tables.ranges import nth_key, split
from dumps_assets.tables.receipts import Part, Receipt
from dumps_assets.tables.redact import Knowledge
from dumps_assets.tables.rules import Reference
from dumps_assets.tables.selection import Unsafe
from dumps_assets.tables.values import raw_batches
from dumps_assets.work.pieces import Piece

_DENSE = 1.03  # ids in a range, for each row


@dataclass(frozen=True)
class ReadRange(Piece[Receipt | Unsafe]):
    """Reads at most `rows` rows of each table. If the range holds more, the receipt plans the rest."""

    wiki: str
    source: Source
    readings: tuple[Reading, ...]
    name: str
    keys: Range
    rows: int
    folder: Path
    hidden: Hidden
    log_types: frozenset[str]
    id_files: Mapping[Reference, Sequence[Path]]

    @property
    def family(self) -> str:
        return f"{self.wiki}:{self.queries[0].table}"

    @cached_property
    def queries(self) -> list[Query]:
        return [reading.query for reading in self.readings]

    def run(self) -> Receipt | Unsafe:
        first_rows = [fetch(self.source, query, query.within(self.keys), self.rows) for query in self.queries]
        with connect(self.source) as session:
            keys, heads, rest = self._cut(session, first_rows)
            if (
                heads is not None
                and len(heads) > 1
                and not _nothing_moved(session, self.queries, keys, heads)
            ):
                heads = None
            if heads is None:
                return self._deliver([_streamed(session, query, keys) for query in self.queries], rest)
            clipped = list(map(_clipped_keys, self.queries, heads))
            if any(clipped):
                return self._deliver(
                    list(map(partial(_unclipped, session), self.queries, heads, clipped)), rest
                )
        return self._deliver([iter([head]) for head in heads], rest)

    def _cut(
        self, session: Session, heads: list[pa.Table]
    ) -> tuple[Range, list[pa.Table] | None, list[Range]]:
        """The keys that the heads hold completely, their rows, and the ranges that are left."""
        columns = [head[TABLES[query.table].split] for query, head in zip(self.queries, heads, strict=True)]
        full = [column for column in columns if len(column) == self.rows]
        if not full:
            return self.keys, heads, []
        last = min((column[-1].as_py() for column in full), key=lambda key: (key is not None, key))
        whole: list[pa.Table] | None = None
        if any(column[0].as_py() == last for column in full):
            # One key fills the piece, and a key is never split: its rows are streamed.
            later = [nth_key(session, query, Range(last, self.keys.high), 0, True) for query in self.queries]
            cut = min((key for key in later if key is not None), default=None)
            if cut is None:
                return self.keys, None, []
        else:
            cut = last
            below = pc.less if isinstance(cut, int) else pc.not_equal
            whole = [
                head.filter(below(column, pa.scalar(cut, column.type)).fill_null(True))
                for head, column in zip(heads, columns, strict=True)
            ]
        return (
            Range(self.keys.low, cut),
            whole,
            split(session, self.queries, Range(cut, self.keys.high), self.rows),
        )

    def _deliver(self, streams: list[Iterator[pa.Table]], rest: list[Range]) -> Receipt | Unsafe:
        known = Knowledge(
            self.hidden, self.log_types, lambda each: map(load_ids, self.id_files.get(each, ()))
        )
        # Each try has files of its own, so one that lingers can spoil nothing.
        stem = f"{self.name}-{uuid.uuid4().hex[:8]}"
        parts = {}
        for reading, batches in zip(self.readings, streams, strict=True):
            table = reading.query.table
            try:
                delivery = deliver(reading, batches, known, self.folder / f"{table}-{stem}.parquet")
            except Unsafe as unsafe:
                return unsafe
            id_files = {}
            for reference, ids in delivery.ids.items():
                if len(ids):
                    id_files[reference.name] = f"{reference.name}-{stem}.ids"
                    save_ids(self.folder / id_files[reference.name], ids)
            parts[table] = Part(delivery.tally, delivery.file, id_files)
        return Receipt(parts, rest)


def _streamed(session: Session, query: Query, keys: Range) -> Iterator[pa.Table]:
    yield from raw_batches(query, session.stream(query.select(query.within(keys))))


def _clipped_keys(query: Query, head: pa.Table) -> list[Key]:
    keys = head[TABLES[query.table].split]
    found = set()
    for name, expression in query.expressions.items():
        if expression.unbounded and head.num_rows:
            found.update(keys.filter(pc.equal(pc.binary_length(head[name]), CLIP_BYTES)).to_pylist())
    return sorted(found)


def _unclipped(session: Session, query: Query, head: pa.Table, keys: list[Key]) -> Iterator[pa.Table]:
    """The head, with the rows of these keys read again in full."""
    column = head[TABLES[query.table].split]
    yield head.filter(pc.invert(pc.is_in(column, pa.array(keys, column.type))))
    yield from fetch_keys(session, query, keys)


def _nothing_moved(session: Session, queries: list[Query], keys: Range, heads: list[pa.Table]) -> bool:
    """Whether two heads, read one after the other, hold each row of the pair exactly once.

    A row that moved between the reads is in both or in neither. The session's single state tells.
    """
    first, second = (numbers(head[TABLES[q.table].split]) for q, head in zip(queries, heads, strict=True))
    in_both = np.unique(second[np.isin(second, first)]) if len(first) and len(second) else NO_IDS
    # Old databases do have ids in both tables.
    if any(_count_keys(session, query, in_both) < len(in_both) for query in queries):
        return False
    seen = np.concatenate([first, second])
    low, high = (int(seen.min()), int(seen.max())) if len(seen) else (0, 0)
    if not len(seen) or high - low > len(seen) * _DENSE:
        return bool(sum(session.value(query.count(query.within(keys))) for query in queries) == len(seen))
    # Ids are nearly consecutive, and looking up the few that we lack is cheaper than counting all.
    present = np.zeros(high - low + 1, np.bool_)
    present[seen - low] = True
    lacking, ends = np.flatnonzero(~present) + low, (Range(keys.low, low), Range(high + 1, keys.high))
    return not any(
        _count_keys(session, query, lacking)
        or any(session.value(query.count(query.within(end), 1)) for end in ends)
        for query in queries
    )


def _count_keys(session: Session, query: Query, ids: Ids) -> int:
    return sum(session.value(query.count([condition])) for condition in query.among(ids.tolist()))
