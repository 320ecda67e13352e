"""`verify`: reads every published byte."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dumps_assets.cli.choices import chosen_wikis
from dumps_assets.cli.terminal import Terminal
from dumps_assets.errors import Fault, describe
from dumps_assets.lake.dumps import DumpStore, snapshot_of
from dumps_assets.lake.inventory import stored_partitions
from dumps_assets.lake.layout import Partition
from dumps_assets.lake.manifest import MANIFEST, Manifest, damage
from dumps_assets.project import load_settings
from dumps_assets.work.pieces import Piece
from dumps_assets.work.pool import local_runner
from dumps_assets.work.progress import Reporter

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
                for folder, manifest in _manifests(place):
                    files += len(manifest.files)
                    faults += damage(folder, manifest)
            except (Fault, OSError) as error:
                faults.append(describe(error))
        return files, faults


def _manifests(place: _Place) -> Iterator[tuple[Path, Manifest]]:
    if isinstance(place, tuple):
        store, date = place
        yield from ((store.root / date, manifest) for manifest in store.manifests(date).values())
    elif manifest := place.manifest():
        yield place.folder, manifest
    else:
        raise Fault(f"{place.folder / MANIFEST} is missing")


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    wikis = {wiki.name for wiki in chosen_wikis(settings, arguments.wiki)} if arguments.wiki else None
    stores = [
        DumpStore(settings.lake, settings.wikis[each.wiki].visibility, each.wiki)
        for each in settings.wikibase.values()
        if wikis is None or each.wiki in wikis
    ]
    dumps: list[Sequence[_Place]] = [
        [(store, date)]
        for store in stores
        for date in store.dates()
        if arguments.snapshot in (None, snapshot_of(date))
    ]
    partitions = list(stored_partitions(settings.lake, arguments.snapshot, wikis))
    size = max(_FEWEST_PARTITIONS, len(partitions) // _MOST_PIECES)
    batches = [partitions[start : start + size] for start in range(0, len(partitions), size)]
    pieces = [_Verify(number, places) for number, places in enumerate([*dumps, *batches])]
    terminal = Terminal(arguments)
    files = 0
    faults: list[str] = []
    # Only a person wants progress: a script reads the faults from the same stream.
    with (
        local_runner(settings, terminal if sys.stderr.isatty() else Reporter()) as runner,
        runner.progress("verify", len(pieces)) as progress,
    ):
        for piece, outcome in runner.run(pieces, progress):
            count, found = outcome.value or (0, [f"{piece.family}: {outcome.error}"])
            files += count
            faults += found
    for fault in sorted(faults):
        print(fault, file=sys.stderr)
    terminal.info(f"{files:,} files read, {len(faults):,} faults")
    return 1 if faults else 0
