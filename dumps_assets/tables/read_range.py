"""The piece that reads one range of keys of a large wiki."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dumps_assets.errors import Unsafe
from dumps_assets.lake.id_sets import load_ids, save_ids
from dumps_assets.privacy.hiding import Hiding
from dumps_assets.privacy.redact import RuleContext
from dumps_assets.privacy.rules import ForeignKey
from dumps_assets.settings.database import Source
from dumps_assets.sources.database import connect
from dumps_assets.sources.session import Session
from dumps_assets.tables.delivery import Reading, deliver
from dumps_assets.tables.fetch import fetch_batches
from dumps_assets.tables.query import Query, Range
from dumps_assets.tables.ranges import nth_key, split
from dumps_assets.tables.receipts import Part, RangeResult
from dumps_assets.tables.values import raw_empty
from dumps_assets.work.pieces import Piece

_OVERHEAD = 9  # the most bytes that Arrow adds to a value, for its offset and its NULL flag


@dataclass(frozen=True)
class ReadRange(Piece[RangeResult | Unsafe]):
    """Reads at most `rows` rows of each table, in one transaction. Its result plans any rest."""

    wiki: str
    source: Source
    readings: tuple[Reading, ...]
    name: str
    keys: Range
    rows: int
    folder: Path
    hiding: Hiding
    log_types: tuple[str, ...]
    id_files: Mapping[ForeignKey, Sequence[Path]]

    @property
    def family(self) -> str:
        return f"{self.wiki}:{self.queries[0].table}"

    @cached_property
    def queries(self) -> list[Query]:
        return [reading.query for reading in self.readings]

    def run(self) -> RangeResult | Unsafe:
        with connect(self.source.holding(self.queries[0].base)) as session:
            heads = [self._head(session, query) for query in self.queries]
            keys, tables, rest = self._cut(session, heads)
            if tables is None:
                with ExitStack() as stack:
                    streams = (fetch_batches(session, query, query.within(keys)) for query in self.queries)
                    return self._deliver([stack.enter_context(closing(each)) for each in streams], rest)
        # The connection is free for others while the files are written.
        return self._deliver([[table] for table in tables], rest)

    def _head(self, session: Session, query: Query) -> tuple[pa.Table, bool]:
        """The range's first rows, as many as a piece has room for, and whether there may be more."""
        batches = [raw_empty(query)]
        room = self.rows * query.row_bytes
        with closing(fetch_batches(session, query, query.within(self.keys), self.rows)) as stream:
            for batch in stream:
                if room < 0:
                    return pa.concat_tables(batches), True
                batches.append(batch)
                room -= batch.get_total_buffer_size() - _OVERHEAD * batch.num_rows * batch.num_columns
        head = pa.concat_tables(batches)
        return head, head.num_rows == self.rows

    def _cut(
        self, session: Session, heads: list[tuple[pa.Table, bool]]
    ) -> tuple[Range, list[pa.Table] | None, list[Range]]:
        """The keys that the heads hold completely, their rows, and the ranges that are left."""
        tables = [table for table, _ in heads]
        columns = [each[query.declared.split] for query, each in zip(self.queries, tables, strict=True)]
        full = [column for column, (_, more) in zip(columns, heads, strict=True) if more]
        if not full:
            return self.keys, tables, []
        last = min((column[-1].as_py() for column in full), key=lambda key: (key is not None, key))
        whole: list[pa.Table] | None = None
        # An extension's text may have a collation, and then only the server knows which keys are equal.
        is_collated = self.queries[0].own and not isinstance(last, int)
        if is_collated or any(column[0].as_py() == last for column in full):
            # One key may fill the piece, and a key is never split: its rows are streamed.
            later = [nth_key(session, query, Range(last, self.keys.high), 0, True) for query in self.queries]
            cut = min((key for key in later if key is not None), default=None)
            if cut is None:
                return self.keys, None, []
        else:
            cut = last
            below = pc.less if isinstance(cut, int) else pc.not_equal
            whole = [
                table.filter(below(column, pa.scalar(cut, column.type)).fill_null(True))
                for table, column in zip(tables, columns, strict=True)
            ]
        # Where long values ended a head early, the rest is cut into ranges of that many rows.
        rest = split(session, self.queries, Range(cut, self.keys.high), max(2, min(map(len, full))))
        return Range(self.keys.low, cut), whole, rest

    def _deliver(self, streams: Sequence[Iterable[pa.Table]], rest: list[Range]) -> RangeResult | Unsafe:
        context = RuleContext(
            self.hiding, self.log_types, lambda each: map(load_ids, self.id_files.get(each, ()))
        )
        try:
            parts = {
                reading.query.table: deliver_part(reading, batches, context, self.folder)
                for reading, batches in zip(self.readings, streams, strict=True)
            }
        except Unsafe as unsafe:
            return unsafe
        return RangeResult(parts, rest)


def deliver_part(reading: Reading, batches: Iterable[pa.Table], context: RuleContext, folder: Path) -> Part:
    """Each try has files of its own, so one that lingers can spoil nothing."""
    stem = uuid.uuid4().hex
    delivery = deliver(reading, batches, context, folder / f"{reading.query.table}-{stem}.parquet")
    id_files = {}
    for reference, ids in delivery.ids.items():
        if len(ids):
            id_files[reference.name] = f"{reference.name}-{stem}.ids"
            save_ids(folder / id_files[reference.name], ids)
    return Part(delivery.tally, delivery.file, id_files)
