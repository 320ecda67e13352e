"""The pieces that compare one range of ids, or one slice of a window of time."""

import uuid
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dumps_assets.lake.id_sets import Ids, distinct, numbers
from dumps_assets.lake.manifest import DataFile
from dumps_assets.lake.parquet import ParquetFile, RowGroup, arrow_schema
from dumps_assets.reconciliation.catalog import COLUMNS
from dumps_assets.reconciliation.compare import NEWER, REVISIONS, Rows, conformed, differences, where
from dumps_assets.settings.database import Source
from dumps_assets.sources.database import connect
from dumps_assets.tables.fetch import fetch, fetch_keys
from dumps_assets.tables.query import Query, Range
from dumps_assets.tables.values import raw_empty
from dumps_assets.work.pieces import Needs, Piece


@dataclass(frozen=True)
class Window:
    """From `start` up to, but not including, `end`, as MediaWiki timestamps."""

    start: str
    end: str

    @property
    def conditions(self) -> list[str]:
        """Digits against the bare column: any other form loses the index, or silently matches nothing."""
        return [f"rev_timestamp >= '{self.start}'", f"rev_timestamp < '{self.end}'"]

    def holds(self, rows: pa.Table) -> pa.ChunkedArray:
        start, end = (pa.scalar(each.encode(), pa.large_binary()) for each in (self.start, self.end))
        times = rows["rev_timestamp"]
        return pc.and_(pc.greater_equal(times, start), pc.less(times, end)).fill_null(False)


@dataclass(frozen=True)
class Sides:
    """What all pieces of one wiki share."""

    wiki: str
    source: Source
    revisions: Query
    archive: Query
    compared: tuple[str, ...]
    read_until: str
    window: Window | None
    run_at: str
    folder: Path


@dataclass(frozen=True)
class Compared:
    file: DataFile
    in_database: int
    in_target: int
    reasons: Counter[str]
    ids: Ids  # those that a window compared


@dataclass(frozen=True)
class Compare(Piece[Compared]):
    sides: Sides
    target: Sequence[RowGroup]

    @property
    def family(self) -> str:
        return self.sides.wiki

    @abstractmethod
    def pairs(self) -> Iterator[tuple[pa.Table, pa.Table]]:
        """Rows of the database and of the target that belong together, in bounded batches."""

    def needs(self) -> Needs:
        return Needs([group.path for group in self.target], [self.sides.source])

    def run(self) -> Compared:
        sides = self.sides
        in_database = in_target = 0
        reasons: Counter[str] = Counter()
        ids = []
        with ParquetFile(sides.folder / f"{uuid.uuid4().hex}.parquet", arrow_schema(COLUMNS)) as file:
            for database, target in self.pairs():
                in_database += database.num_rows
                in_target += target.num_rows
                ids += [numbers(target["rev_id"])] if sides.window else []
                found = differences(database, target, sides.compared, sides.read_until.encode())
                firsts = pc.list_element(found["reasons"], 0)
                if not sides.window:
                    found = found.filter(pc.not_equal(firsts, NEWER))
                reasons.update(pc.list_flatten(found["reasons"]).to_pylist())
                file.write(self._findings(found))
        return Compared(file.entry(), in_database, in_target, reasons, distinct(ids))

    def _findings(self, found: pa.Table) -> pa.Table:
        sides, count = self.sides, found.num_rows
        ids = numbers(found["rev_id"])
        gone = np.array(["missing_from_source" in each for each in found["reasons"].to_pylist()], np.bool_)
        archived = self._look_up(sides.archive, ids[gone])["ar_rev_id"]
        times = [time and time.decode(errors="replace") for time in found["rev_timestamp"].to_pylist()]
        constants = (sides.window and sides.window.start, sides.window and sides.window.end, sides.run_at)
        columns = [found["rev_id"], found["rev_page"], times, found["reasons"]]
        columns += [
            pa.array(np.isin(ids, numbers(archived)), mask=~gone),
            *([value] * count for value in constants),
        ]
        return pa.table(dict(zip(COLUMNS, columns, strict=True)), arrow_schema(COLUMNS))

    def _fetch(self, query: Query, conditions: list[str], limit: int | None = None) -> pa.Table:
        with connect(self.sides.source.holding(query.base)) as session:
            return conformed(fetch(session, query, conditions, limit))

    def _look_up(self, query: Query, ids: Ids) -> pa.Table:
        if not len(ids):
            return raw_empty(query)
        with connect(self.sides.source.holding(query.base)) as session:
            return pa.concat_tables([raw_empty(query), *fetch_keys(session, query, ids.tolist())])

    def _stored(self, groups: Sequence[RowGroup], keep: Callable[[pa.Table], Rows]) -> pa.Table:
        parts = (conformed(group.read(REVISIONS.names)) for group in groups)
        return pa.concat_tables([REVISIONS.empty_table(), *(where(part, keep(part)) for part in parts)])


@dataclass(frozen=True)
class CompareRange(Compare):
    keys: Range
    rows: int

    def pairs(self) -> Iterator[tuple[pa.Table, pa.Table]]:
        query, keys = self.sides.revisions, self.keys
        while True:
            database = self._fetch(query, query.within(keys), self.rows)
            more = database.num_rows == self.rows
            covered = Range(keys.low, database["rev_id"][-1].as_py() + 1) if more else keys
            groups = [each for each in self.target if each.overlaps("rev_id", covered.low, covered.high)]
            yield database, self._stored(groups, partial(_within, covered))
            if not more:
                return
            query, keys = replace(query, large=True), replace(keys, low=covered.high)


def _within(keys: Range, rows: pa.Table) -> Rows:
    ids = numbers(rows["rev_id"])
    low, high = (
        int(key) if key is not None else end for key, end in ((keys.low, -(2**63)), (keys.high, 2**63 - 1))
    )
    return (ids >= low) & (ids < high)


@dataclass(frozen=True)
class CompareSlice(Compare):
    """Ids are not in time order, so each side's rows are also looked up by id on the other."""

    slice: Window
    by_time: Query
    also: Ids  # revisions of any age, to compare as well

    def pairs(self) -> Iterator[tuple[pa.Table, pa.Table]]:
        database = self._fetch(self.by_time, self.slice.conditions)
        wanted = np.union1d(numbers(database["rev_id"]), self.also)

        def matters(group: RowGroup) -> bool:
            low, high = group.extremes.get("rev_id", (0, 2**63 - 1))
            by_id = wanted.searchsorted(low) < wanted.searchsorted(high, "right")
            return bool(by_id) or group.overlaps("rev_timestamp", self.slice.start, self.slice.end)

        target = self._stored(
            list(filter(matters, self.target)),
            lambda rows: self.slice.holds(rows).to_numpy() | np.isin(numbers(rows["rev_id"]), wanted),
        )
        strays = np.setdiff1d(numbers(target["rev_id"]), numbers(database["rev_id"]))
        elsewhere = conformed(self._look_up(self.sides.revisions, strays))
        # A revision whose time lies in another slice is that slice's to report.
        others = (self.sides.window or self.slice).holds(elsewhere)
        taken = pa.array(np.isin(numbers(target["rev_id"]), numbers(elsewhere.filter(others)["rev_id"])))
        yield (
            pa.concat_tables([database, elsewhere.filter(pc.invert(others))]),
            target.filter(pc.invert(taken)),
        )
