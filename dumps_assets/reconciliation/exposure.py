"""The piece that looks for stored rows which their wiki has hidden since."""

from dataclasses import dataclass, replace

import numpy as np

from dumps_assets.farm.source import Source
from dumps_assets.lake.layout import Shelf
from dumps_assets.lake.manifest import sound_files
from dumps_assets.lake.parquet import read_columns
from dumps_assets.reconciliation.compare import conformed
from dumps_assets.reconciliation.pieces import Window
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.hiding import BITS, FindHiding, Hiding
from dumps_assets.tables.id_sets import Ids, among, distinct, numbers
from dumps_assets.tables.rules import COMMENT, SUPPRESSED, TEXT, USER
from dumps_assets.work.pieces import Piece


@dataclass(frozen=True)
class Exposed:
    counts: dict[Shelf, dict[str, int]]  # by table, for the months that have any
    revisions: Ids  # those among the last month's live revisions, where the window does not cover them


@dataclass(frozen=True)
class FindExposed(Piece[Exposed]):
    today: FindHiding
    stored: list[Shelf]
    window: Window | None

    @property
    def family(self) -> str:
        return self.today.family

    def reading(self, copy: Source) -> "FindExposed":
        return replace(self, today=replace(self.today, copy=copy))

    def run(self) -> Exposed:
        hiding = self.today.run()
        found = {shelf: self._on(shelf, hiding) for shelf in self.stored}
        counts = {shelf: counts for shelf, (counts, _) in found.items() if counts}
        return Exposed(counts, found[self.stored[-1]][1])

    def _on(self, shelf: Shelf, hiding: Hiding) -> tuple[dict[str, int], Ids]:
        counts = {}
        revisions = []
        for table in (*BITS, "actor"):
            partition = shelf.partition(TABLES[table].dataset)
            manifest = partition.stored_manifest()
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
