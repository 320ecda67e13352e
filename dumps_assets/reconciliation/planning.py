"""The first piece of a wiki's reconciliation, which cuts the comparison into more."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.lake.files import fresh_folder
from dumps_assets.lake.foreign_revisions import copy_revisions
from dumps_assets.lake.id_sets import NO_IDS, Ids
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.parquet import RowGroup, row_groups
from dumps_assets.lake.partition import Partition
from dumps_assets.reconciliation.compare import REVISIONS
from dumps_assets.reconciliation.pieces import Compare, CompareRange, CompareSlice, Sides, Window
from dumps_assets.sources.database import connect, for_long_read
from dumps_assets.sources.schema import Schema
from dumps_assets.sources.session import Session
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.policy import TablePolicy
from dumps_assets.tables.query import LARGE_ROWS, Query, Range
from dumps_assets.tables.ranges import on_index
from dumps_assets.tables.selection import Selection, schema_of
from dumps_assets.work.pieces import Piece


@dataclass(frozen=True)
class Planned:
    sides: Sides
    pieces: list[Compare]
    timeless: CompareSlice | None = None  # for comparing revisions by id, as a window leaves old ones out

    def pieces_for(self, revisions: Ids, rows: int) -> list[Compare]:
        """Those that compare these revisions too, whatever their age."""
        if not self.timeless:
            return []
        starts = range(0, len(revisions), rows)
        return [replace(self.timeless, also=revisions[start : start + rows]) for start in starts]


@dataclass(frozen=True)
class PlanComparison(Piece[Planned]):
    policy: TablePolicy
    against: WikiMonth | Path  # a month of the lake, or the operator's own table
    work: Path
    run_at: datetime
    window: Window | None
    rows: int
    alone: bool

    @property
    def family(self) -> str:
        return self.policy.wiki.name

    def run(self) -> Planned:
        policy = self.policy
        source = for_long_read(policy.wiki.source(policy.snapshot), fresh_folder(self.work) / "copy")
        if isinstance(self.against, Path):
            files = [self.work / "theirs.parquet"]
            theirs = copy_revisions(self.against, self.family, self.alone, policy.snapshot, files[0])
            read_until = self.run_at - timedelta(minutes=1)
        else:
            partition = Partition(self.against, TABLES["revision"].dataset)
            if not (manifest := partition.manifest()):
                raise Fault(f"{partition.folder} is gone")
            files, theirs = partition.sound_files(manifest), manifest.stats["columns"]
            # A replica may have lacked the last edits before the read began.
            read_until = datetime.fromisoformat(manifest.read_at) - timedelta(seconds=policy.wiki.max_lag)
        target = row_groups(files, ["rev_id", "rev_timestamp"])
        large = sum(group.rows for group in target) > min(LARGE_ROWS, self.rows)
        with connect(source) as session:
            schema = schema_of(session, policy)
            query = _narrow(schema, policy, "revision", REVISIONS.names)
            sides = Sides(
                self.family,
                source,
                replace(on_index(session, query), large=large and not self.window),
                on_index(session, _narrow(schema, policy, "archive", ["ar_rev_id"])),
                tuple(name for name in query.expressions if name in theirs),
                months.stamp(read_until),
                self.window,
                months.stamp(self.run_at),
                self.work / "found",
            )
            if not self.window:
                return Planned(sides, list(self._ranges(sides, target)))
            by_time = on_index(session, query, "rev_timestamp")
            slices = list(self._slices(session, by_time, self.window))
        sliced = replace(by_time, large=len(slices) > 1)
        pieces: list[Compare] = [CompareSlice(sides, target, each, sliced, NO_IDS) for each in slices]
        timeless = CompareSlice(sides, target, Window("0", "0"), by_time, NO_IDS)
        return Planned(sides, pieces, timeless if isinstance(self.against, WikiMonth) else None)

    def _ranges(self, sides: Sides, target: list[RowGroup]) -> Iterator[Compare]:
        """Cut where the target's own row groups begin, so that each is read about once."""
        cuts: set[int] = set()
        rows = 0
        for group in sorted(target, key=lambda group: group.extremes["rev_id"]):
            if rows and rows + group.rows > self.rows:
                cuts.add(group.extremes["rev_id"][0])
                rows = 0
            rows += group.rows
        for low, high in pairwise([None, *sorted(cuts), None]):
            groups = [
                each for each in target if each.overlaps("rev_id", low, None if high is None else high - 1)
            ]
            yield CompareRange(sides, groups, Range(low, high), self.rows + self.rows // 4)

    def _slices(self, session: Session, by_time: Query, window: Window) -> Iterator[Window]:
        start = window.start
        while True:
            rest = Window(start, window.end)
            where = " AND ".join(rest.conditions)
            cut = session.value(
                f"SELECT rev_timestamp FROM {by_time.base_sql} WHERE {where} "
                f"ORDER BY rev_timestamp LIMIT 1 OFFSET {self.rows}"
            )
            # One second is never split.
            end = str(max(int(cut), int(start) + 1)) if cut else window.end
            yield Window(start, end)
            if end >= window.end:
                return
            start = end


def _narrow(schema: Schema, policy: TablePolicy, table: str, columns: list[str]) -> Query:
    """A table's query for those of these columns that the wiki has. None may need a join."""
    query = Selection(TABLES[table], schema, policy).query()
    assert query, "every wiki has `revision` and `archive`"
    kept = {name: query.expressions[name] for name in columns if name in query.expressions}
    return replace(query, joins="", expressions=kept)
