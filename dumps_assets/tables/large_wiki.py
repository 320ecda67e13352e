"""Takes a large wiki through its ranges, in the order that keeps references whole."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from dumps_assets.datasets.build import Built
from dumps_assets.errors import Unsafe
from dumps_assets.privacy.rules import ForeignKey, references
from dumps_assets.tables.catalog import FIRST
from dumps_assets.tables.first_piece import FirstRead, piece_rows
from dumps_assets.tables.plan import ReadTable
from dumps_assets.tables.policy import Unit, unit_of
from dumps_assets.tables.query import Range
from dumps_assets.tables.read_range import ReadRange
from dumps_assets.tables.receipts import RangeResult
from dumps_assets.work.pieces import Outcome
from dumps_assets.work.runner import Flow


class LargeWiki:
    def __init__(self, first: FirstRead) -> None:
        self._plan, self._source, self._reads = first.plan, first.source, first.reads
        self._policy = first.plan.request.policy

    def read(self, publish: Callable[[list[Built]], None]) -> Flow[None]:
        """History's inputs are read and published first, so that they are as close in time as can be."""
        tables = [table for unit in self._policy.units(self._plan.readings) for table in unit]
        for stage in ([table for table in tables if (table in FIRST) == first] for first in (True, False)):
            yield from self._read([unit for unit in self._reads if unit[0] in stage])
            publish(self._plan.check(stage, self._gathered(stage)))

    def _read(self, waiting: list[Unit]) -> Flow[None]:
        """A unit starts as soon as those that it is read after are done."""
        running: Counter[Unit] = Counter()
        pieces: list[ReadRange] = []
        while True:
            for unit in list(waiting):  # they are in reading order
                if self._policy.earlier(unit).isdisjoint([*waiting, *+running]):
                    waiting.remove(unit)
                    pieces += (new := self._pieces(unit))
                    running[unit] = len(new)
            if not running.total():
                return
            piece, outcome = yield pieces
            unit = unit_of(piece.queries[0].table)
            pieces = self._pieces(unit, self._record(piece, outcome))
            running[unit] += len(pieces) - 1

    def _pieces(self, unit: Unit, among: list[Range] | None = None) -> list[ReadRange]:
        plan, reads = self._plan, self._reads[unit]
        if unit[0] in plan.failures or not (pending := reads.pending(among)):
            return []
        readings = tuple(reading for table in unit if (reading := plan.readings[table]))
        id_files = {each: self._id_files(each) for reading in readings for each in references(reading.rules)}
        hiding = plan.hiding.only(kind for table in unit for kind in self._policy.kinds(table))
        return [
            ReadRange(
                self._policy.wiki.name,
                self._source,
                readings,
                name,
                keys,
                piece_rows(plan, readings),
                reads.folder,
                hiding,
                self._policy.privacy.log_types,
                id_files,
            )
            for name, keys in pending
        ]

    def _id_files(self, reference: ForeignKey) -> list[Path]:
        if self._plan.readings[reference.table] is None:
            return []
        reads = self._reads[unit_of(reference.table)]
        names = (part.id_files.get(reference.name) for part in reads.parts(reference.table))
        return [reads.folder / name for name in names if name]

    def _record(self, piece: ReadRange, outcome: Outcome[RangeResult | Unsafe]) -> list[Range]:
        """Returns the ranges that the piece left unread."""
        table = piece.queries[0].table
        if isinstance(outcome.value, RangeResult):
            with self._plan.trying(table):
                self._reads[unit_of(table)].record(piece.name, outcome.value)
                return outcome.value.rest
        else:
            self._plan.fail(table, outcome.value or outcome.error or "")
        return []

    def _gathered(self, stage: list[str]) -> dict[str, ReadTable]:
        gathered = {}
        for table in stage:
            reads = self._reads.get(unit_of(table))
            if reads and table in self._plan.request.wanted and table not in self._plan.failures:
                with self._plan.trying(table):
                    parts = [(part.tally, part.file) for part in reads.parts(table)]
                    gathered[table] = self._plan.gather(table, reads.plan.read_at, parts, reads.folder)
        return gathered
