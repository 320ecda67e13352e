"""The first pieces of a wiki's reconciliation: what is exposed, and how to cut the comparison."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

from dumps_assets.errors import Fault
from dumps_assets.farm.database import connect, for_long_read
from dumps_assets.farm.session import Session
from dumps_assets.lake.files import fresh_folder
from dumps_assets.lake.foreign_revisions import copy_revisions
from dumps_assets.lake.layout import Shelf
from dumps_assets.lake.manifest import sound_files
from dumps_assets.lake.parquet import RowGroup, read_columns, row_groups
from dumps_assets.reconciliation.compare import REVISIONS, conformed
from dumps_assets.reconciliation.pieces import Compare, CompareRange, CompareSlice, Sides, Window
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.hiding import BITS, FindHiding, Hiding, narrow
from dumps_assets.tables.id_sets import NO_IDS, Ids, among, distinct, numbers
from dumps_assets.tables.query import Query, Range
from dumps_assets.tables.ranges import on_index
from dumps_assets.tables.rules import COMMENT, SUPPRESSED, TEXT, USER
from dumps_assets.tables.selection import Schema
from dumps_assets.work.pieces import Piece

_STAMP = "%Y%m%d%H%M%S"


@dataclass(frozen=True)
class Planned:
    pieces: list[Compare]
    exposed: dict[Shelf, dict[str, int]]  # rows that are stored and that the wiki now hides, by table
    compared: tuple[str, ...]


@dataclass(frozen=True)
class PlanComparison(Piece[Planned]):
    today: FindHiding
    stored: list[Shelf]  # the months to search for what is hidden now; the last is also compared
    work: Path
    run_at: datetime
    window: Window | None
    rows: int
    against: Path | None
    alone: bool

    @property
    def family(self) -> str:
        return self.today.policy.wiki.name

    def run(self) -> Planned:
        policy = self.today.policy
        source = for_long_read(policy.wiki.source(policy.snapshot), fresh_folder(self.work) / "copy")
        hiding = self.today.run() if self.stored else None
        found = {shelf: self._exposed(shelf, hiding) for shelf in self.stored if hiding}
        exposed = {shelf: counts for shelf, (counts, _) in found.items() if counts}
        if self.against:
            files = [self.work / "theirs.parquet"]
            theirs = copy_revisions(self.against, self.family, self.alone, policy.snapshot, files[0])
            read_until, revisions = self.run_at - timedelta(minutes=1), NO_IDS
        else:
            partition = self.stored[-1].partition(TABLES["revision"].dataset)
            if not (manifest := partition.manifest()):
                raise Fault(f"{partition.folder} is gone")
            files, theirs = sound_files(partition.folder, manifest), manifest.stats["columns"]
            # A replica may have lacked the last edits before the read began.
            read_until = datetime.fromisoformat(manifest.read_at) - timedelta(seconds=policy.wiki.max_lag)
            revisions = found[self.stored[-1]][1]
        target = row_groups(files, ["rev_id", "rev_timestamp"])
        with connect(source) as session:
            schema = Schema.of(session)
            query = narrow(schema, policy, "revision", REVISIONS.names)
            sides = Sides(
                self.family,
                source,
                on_index(session, query),
                on_index(session, narrow(schema, policy, "archive", ["ar_rev_id"])),
                tuple(name for name in query.expressions if name in theirs),
                f"{read_until:{_STAMP}}",
                self.window,
                f"{self.run_at:{_STAMP}}",
                self.work / "found",
            )
            if not self.window:
                return Planned(list(self._ranges(sides, target)), exposed, sides.compared)
            by_time = on_index(session, query, "rev_timestamp")
            slices = list(self._slices(session, by_time, self.window))
        pieces: list[Compare] = [CompareSlice(sides, target, each, by_time, NO_IDS) for each in slices]
        # Hidden revisions of any age go in slices of no time.
        for start in range(0, len(revisions), self.rows):
            pieces.append(
                CompareSlice(sides, target, Window("0", "0"), by_time, revisions[start : start + self.rows])
            )
        return Planned(pieces, exposed, sides.compared)

    def _exposed(self, shelf: Shelf, hiding: Hiding) -> tuple[dict[str, int], Ids]:
        """Also the ids of those among live revisions, where the window does not cover them."""
        counts = {}
        revisions = []
        for table in (*BITS, "actor"):
            partition = shelf.partition(TABLES[table].dataset)
            manifest = partition.manifest()
            counts[table] = 0
            for path in sound_files(partition.folder, manifest) if manifest else ():
                if table == "actor":
                    shown = among(
                        numbers(read_columns(path, ["actor_user"])["actor_user"]), [hiding.hidden.users]
                    )
                else:
                    rows = read_columns(path, [TABLES[table].split, BITS[table]])
                    # Suppression alone hides nothing more of a live revision.
                    telling = TEXT | COMMENT | USER | (0 if table == "revision" else SUPPRESSED)
                    shown = hiding.bits(table, rows) & ~numbers(rows[BITS[table]]) & telling != 0
                    if table == "revision" and self.window and shown.any():
                        times = conformed(read_columns(path, ["rev_timestamp"]))
                        revisions.append(
                            numbers(rows["rev_id"])[shown & ~self.window.holds(times).to_numpy()]
                        )
                counts[table] += int(np.count_nonzero(shown))
        return {table: count for table, count in counts.items() if count}, distinct(revisions)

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
