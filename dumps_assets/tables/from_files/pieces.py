"""The pieces that survey a wiki's XML records, and that redact and write its tables."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dumps_assets.errors import Fault
from dumps_assets.lake.id_sets import load_ids
from dumps_assets.lake.manifest import Baseline
from dumps_assets.privacy.deletions import (
    COMPARED,
    SHARE_WITHOUT_LOG,
    UNLOGGED_SHARE,
    Deleted,
    add_view,
    deleted_since,
)
from dumps_assets.privacy.hiding import Hiding
from dumps_assets.privacy.redact import RuleContext
from dumps_assets.privacy.rules import ForeignKey
from dumps_assets.sources.dump_files.shares import Share
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.delivery import Reading
from dumps_assets.tables.from_files.sql_tables import sql_rows
from dumps_assets.tables.from_files.xml_tables import XmlRecords
from dumps_assets.tables.plan import ReadRequest
from dumps_assets.tables.read_range import deliver_part
from dumps_assets.tables.receipts import Part
from dumps_assets.tables.values import raw_table
from dumps_assets.work.pieces import Piece

_BATCH_ROWS = 100_000


@dataclass(frozen=True)
class SurveyXml(Piece[tuple[XmlRecords, Deleted]]):
    request: ReadRequest
    records: XmlRecords
    tables: Sequence[str]
    baselines: Mapping[str, Baseline]  # of `COMPARED`
    work: Path

    @property
    def family(self) -> str:
        return f"{self.request.wiki_month.wiki}:xml"

    def run(self) -> tuple[XmlRecords, Deleted]:
        with self.records.database(self.work) as database:
            records, deleted = self.records.survey(database, self.tables), Deleted()
            if (before := self.baselines["revision"].manifest) and "pages" in records.files:
                share = UNLOGGED_SHARE if "log_items" in records.files else SHARE_WITHOUT_LOG
                with suppress(Fault):  # a damaged baseline explains no fall
                    for table in COMPARED:
                        add_view(database, table, self._earlier(table), "earlier_")
                    deleted = deleted_since(database, before.read_at, share)
        return records, deleted

    def _earlier(self, table: str) -> list[Path]:
        baseline = self.baselines[table]
        return (
            self.request.partition(table).sound_files(baseline.manifest, baseline.folder)
            if baseline.manifest
            else []
        )


@dataclass(frozen=True)
class TableOrder:
    """How one table's rows are redacted, and where they go."""

    request: ReadRequest
    reading: Reading
    hiding: Hiding
    id_files: Mapping[ForeignKey, Sequence[Path]]
    work: Path


@dataclass(frozen=True)
class WriteTable(Piece[list[Part]]):
    order: TableOrder

    @property
    def table(self) -> str:
        return self.order.reading.query.table

    @property
    def family(self) -> str:
        return f"{self.order.request.wiki_month.wiki}:{self.table}"

    @abstractmethod
    def batches(self) -> Iterator[pa.Table]: ...

    def run(self) -> list[Part]:
        order, policy = self.order, self.order.request.policy
        context = RuleContext(
            order.hiding, policy.privacy.log_types, lambda each: map(load_ids, order.id_files.get(each, ()))
        )
        parts = self._parts(map(self._before_cut_off, self.batches()))
        return [deliver_part(order.reading, [rows], context, order.work) for rows in parts]

    def _before_cut_off(self, rows: pa.Table) -> pa.Table:
        until, column = self.order.request.policy.until, TABLES[self.table].timestamp
        if not until or column not in rows.column_names:
            return rows
        digits = pc.replace_substring_regex(rows[column], "[- :]", "")
        return rows.filter(pc.less(digits, pa.scalar(until.encode(), digits.type)))

    def _parts(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """The rows of each file, which are no more than a piece of a database's table has."""
        limits = self.order.request.limits
        gathered: list[pa.Table] = []
        for batch in batches:
            gathered.append(batch)
            rows = pa.concat_tables(gathered)
            if rows.num_rows >= limits.batch_rows or rows.get_total_buffer_size() >= limits.batch_bytes // 2:
                yield rows
                gathered = []
        if gathered:
            yield pa.concat_tables(gathered)


@dataclass(frozen=True)
class WriteFromSql(WriteTable):
    share: Share

    def batches(self) -> Iterator[pa.Table]:
        return sql_rows(self.share, self.order.reading.query)


@dataclass(frozen=True)
class WriteFromXml(WriteTable):
    records: XmlRecords

    def batches(self) -> Iterator[pa.Table]:
        query, rows = self.order.reading.query, min(_BATCH_ROWS, self.order.request.limits.batch_rows)
        with self.records.database(self.order.work) as database:
            ordered = database.sql(f"{query.select([])} ORDER BY {', '.join(TABLES[self.table].key)}")
            for batch in ordered.to_arrow_reader(rows):
                yield raw_table(query, pa.Table.from_batches([batch]))
