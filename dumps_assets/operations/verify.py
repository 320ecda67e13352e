"""Compares every published byte with its manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dumps_assets.errors import Fault, UsageError, describe
from dumps_assets.lake.dumps import DumpStore, snapshot_of
from dumps_assets.lake.inventory import stored_partitions, taken_months
from dumps_assets.lake.layout import Partition
from dumps_assets.lake.manifest import Damaged, damage
from dumps_assets.lake.roster import vanished
from dumps_assets.project import month_dataset_names
from dumps_assets.settings.model import Settings
from dumps_assets.wikibase.project import Project
from dumps_assets.work.pieces import Piece, Runner
from dumps_assets.work.task import Scope

_MOST_PIECES = 500
_FEWEST_PARTITIONS = 8  # in a piece

_Place = Partition | tuple[DumpStore, str]


@dataclass(frozen=True)
class _Verify(Piece[tuple[int, list[str]]]):
    """Counts the files of partitions, or of the dumps of a date, and names their faults."""

    number: int
    places: Sequence[_Place]

    @property
    def family(self) -> str:
        return f"piece {self.number}"

    def run(self) -> tuple[int, list[str]]:
        files, faults = 0, []
        for place in self.places:
            try:
                if isinstance(place, Partition):
                    folder, manifests = place.folder, list(filter(None, [place.manifest()]))
                else:
                    store, date = place
                    folder, manifests = store.root / date, list(store.manifests(date).values())
                    faults += store.faults(date)
                for manifest in manifests:
                    files += len(manifest.files)
                    faults += damage(folder, manifest)
            except Damaged as damaged:
                faults.append(damaged.fault)
            except (Fault, OSError) as error:
                faults.append(describe(error))
        return files, faults


def _vanished(settings: Settings, snapshot: str | None, wikis: set[str] | None) -> Iterator[Path]:
    """The folders that a `_SUCCESS` counts on, and that are gone."""
    for private in (False, True):
        taken = {month.snapshot for month in taken_months(settings.lake, private)}
        for label in taken if snapshot is None else taken & {snapshot}:
            for month, names in Scope(settings, label, private, as_recorded=True).members.items():
                chosen = set(names) & wikis if wikis else names
                yield from (each.folder for each in vanished(month, month_dataset_names(private), chosen))


def verify(
    settings: Settings, snapshot: str | None, wikis: set[str] | None, runner: Runner
) -> tuple[int, list[str]]:
    """All months and wikis, unless some are named. Returns the number of files read, and the faults."""
    every_store = (Project(settings, name).store for name in settings.wikibase)
    stores = [store for store in every_store if wikis is None or store.wiki in wikis]
    dumps: list[Sequence[_Place]] = [
        [(store, date)] for store in stores for date in store.dates() if snapshot in (None, snapshot_of(date))
    ]
    partitions = list(stored_partitions(settings.lake, snapshot, wikis))
    size = max(_FEWEST_PARTITIONS, len(partitions) // _MOST_PIECES)
    batches = [partitions[start : start + size] for start in range(0, len(partitions), size)]
    pieces = [_Verify(number, places) for number, places in enumerate([*dumps, *batches])]
    dated = (
        each for store in stores for each in store.vanished() if snapshot in (None, snapshot_of(each.name))
    )
    files, faults = 0, [f"{folder} is missing" for folder in (*_vanished(settings, snapshot, wikis), *dated)]
    if not pieces and not faults and (snapshot or wikis):
        raise UsageError("nothing is stored of that month or wiki")
    with runner.progress("verify", len(pieces)) as progress:
        for piece, outcome in runner.run(pieces, progress):
            count, found = outcome.value or (0, [f"{piece.family}: {outcome.error}"])
            files += count
            faults += found
    return files, sorted(faults)
