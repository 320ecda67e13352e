"""The piece that looks for stored rows and dumped entities which their wiki has hidden since."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from dumps_assets.lake.dumps import Copy, DumpStore, snapshot_of
from dumps_assets.lake.layout import Shelf
from dumps_assets.lake.manifest import Damaged, sound_files
from dumps_assets.lake.parquet import read_columns
from dumps_assets.reconciliation.compare import conformed
from dumps_assets.reconciliation.pieces import Window
from dumps_assets.settings.database import Source
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.hiding import BITS, FindHiding, Hiding
from dumps_assets.tables.id_sets import NO_IDS, Ids, among, distinct, numbers
from dumps_assets.tables.rules import COMMENT, SUPPRESSED, TEXT, USER
from dumps_assets.wikibase.revisions import Tainted, hidden_revisions, search
from dumps_assets.work.pieces import Piece

_DERIVED = "history/mediawiki_history"  # it repeats what the searched tables showed


def covers(own: str, window: Window | None, month: str) -> bool:
    """A run over all time searches its own month, and a windowed one every earlier month too."""
    return month <= own if window else month == own


@dataclass(frozen=True)
class Exposed:
    counts: dict[Shelf, dict[str, int]] = field(default_factory=dict)  # by table or dump, where any
    unsearched: list[tuple[Shelf, str]] = field(default_factory=list)  # damaged months, with the causes
    # Those among the compared month's live revisions, where the window does not cover them.
    revisions: Ids = field(default_factory=NO_IDS.copy)


@dataclass(frozen=True)
class FindExposed(Piece[Exposed]):
    today: FindHiding
    stored: list[Shelf]
    stores: list[DumpStore]  # those that have dumps
    compared: Shelf | None
    window: Window | None

    @property
    def family(self) -> str:
        return self.today.family

    def reading(self, copy: Source) -> "FindExposed":
        return replace(self, today=replace(self.today, copy=copy))

    def run(self) -> Exposed:
        hiding = self.today.run()
        found, unsearched = {}, []
        for shelf in self.stored:
            try:
                found[shelf] = self._on(shelf, hiding)
            except Damaged as damaged:
                unsearched.append((shelf, str(damaged)))
        counts = {shelf: counts for shelf, (counts, _) in found.items() if counts}
        for shelf, (copy, ids, damage) in self._dumps(hiding):
            if damage:
                unsearched.append((shelf, str(Damaged(f"rdf/{copy.dump}: {damage}"))))
            else:
                counts.setdefault(shelf, {})[f"rdf/{copy.dump}"] = len(ids)
        return Exposed(counts, unsearched, found[self.compared][1] if self.compared in found else NO_IDS)

    def _dumps(self, hiding: Hiding) -> Iterator[tuple[Shelf, Tainted]]:
        """A dump is read at its own time, so it may hold a revision that no table shows."""

        def wanted(copy: Copy) -> bool:
            return not copy.held and covers(self.today.policy.snapshot, self.window, snapshot_of(copy.date))

        hidden = hidden_revisions(self.today.source, hiding) if self.stores else NO_IDS
        for store in self.stores:
            for each in search(store, hidden, wanted):
                yield store.lake.month(store.realm, snapshot_of(each.copy.date)).wiki(store.wiki), each

    def _on(self, shelf: Shelf, hiding: Hiding) -> tuple[dict[str, int], Ids]:
        counts = {}
        revisions = []
        for table in (*BITS, "actor"):
            partition = shelf.partition(TABLES[table].dataset)
            manifest = partition.manifest()
            if not manifest and shelf.partition(_DERIVED).folder.exists():
                raise Damaged(f"{partition.folder} is missing")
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
