"""Takes a large wiki through its ranges, in the order that keeps references whole."""

from pathlib import Path

from dumps_assets.tables.catalog import FIRST
from dumps_assets.tables.plan import Finished
from dumps_assets.tables.policy import Unit, unit_of
from dumps_assets.tables.read_range import ReadRange
from dumps_assets.tables.receipts import Receipt
from dumps_assets.tables.rules import Reference, references
from dumps_assets.tables.selection import Unsafe
from dumps_assets.tables.survey import Surveyed, piece_rows
from dumps_assets.work.pieces import Outcome


class LargeWiki:
    def __init__(self, surveyed: Surveyed) -> None:
        self.plan = surveyed.plan
        self._source = surveyed.source
        self._ledgers = surveyed.ledgers
        self._policy = self.plan.order.policy
        tables = [table for unit in self._policy.units(self.plan.readings) for table in unit]
        self._stages = [[table for table in tables if (table in FIRST) == first] for first in (True, False)]

    def _open(self) -> list[Unit]:
        return [
            unit
            for unit, ledger in self._ledgers.items()
            if unit[0] not in self.plan.setbacks and ledger.pending()
        ]

    @property
    def pieces_left(self) -> int:
        return sum(len(self._ledgers[unit].pending()) for unit in self._open())

    def next_pieces(self) -> list[ReadRange]:
        """Publishes each stage that is complete, and returns what can be read now: nothing, at the end."""
        unfinished = self._open()
        while self._stages:
            stage = self._stages[0]
            if units := [unit for unit in unfinished if unit[0] in stage]:
                ready = (unit for unit in units if self._policy.earlier(unit).isdisjoint(unfinished))
                return [piece for unit in ready for piece in self._pieces(unit)]
            self.plan.publish(stage, self._finished(stage))
            del self._stages[0]
        return []

    def _pieces(self, unit: Unit) -> list[ReadRange]:
        ledger = self._ledgers[unit]
        readings = tuple(reading for table in unit if (reading := self.plan.readings[table]))
        id_files = {each: self._id_files(each) for reading in readings for each in references(reading.rules)}
        return [
            ReadRange(
                self._policy.wiki.name,
                self._source,
                readings,
                name,
                keys,
                piece_rows(self.plan, readings),
                ledger.folder,
                self.plan.hidden,
                self._policy.log_types,
                id_files,
            )
            for name, keys in ledger.pending()
        ]

    def _id_files(self, reference: Reference) -> list[Path]:
        if self.plan.readings[reference.table] is None:
            return []
        ledger = self._ledgers[unit_of(reference.table)]
        names = (part.id_files.get(reference.name) for part in ledger.parts(reference.table))
        return [ledger.folder / name for name in names if name]

    def record(self, piece: ReadRange, outcome: Outcome[Receipt | Unsafe]) -> None:
        table = piece.queries[0].table
        if isinstance(outcome.value, Receipt):
            with self.plan.trying(table):
                self._ledgers[unit_of(table)].record(piece.name, outcome.value)
        else:
            self.plan.fail(table, outcome.value or outcome.error or "")

    def _finished(self, stage: list[str]) -> dict[str, Finished]:
        finished = {}
        for table in stage:
            ledger = self._ledgers.get(unit_of(table))
            if ledger and table in self.plan.order.wanted and table not in self.plan.setbacks:
                with self.plan.trying(table):
                    parts = [(part.tally, part.file) for part in ledger.parts(table)]
                    finished[table] = self.plan.gather(table, ledger.read_at, parts, ledger.folder)
        return finished
