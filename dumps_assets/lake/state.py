"""The state of each partition. The lake says what is done; the journal adds why something is not."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dumps_assets.errors import Fault, describe
from dumps_assets.lake.files import read_json, remove, write_json
from dumps_assets.lake.layout import Partition, Shelf, names_in
from dumps_assets.lake.locks import is_locked, locked
from dumps_assets.lake.manifest import Damaged, Manifest, sound_manifest
from dumps_assets.lake.publish import recover

State = Literal["published", "held", "waiting", "failed", "running", "stale", "missing"]
_RUNNING = {"state": "running", "cause": "the run was interrupted"}


@dataclass(frozen=True)
class Setback:
    """Why a run left a dataset without data."""

    cause: str
    state: Literal["failed", "held", "waiting"] = "failed"


@dataclass(frozen=True)
class Standing:
    wiki: str
    dataset: str
    state: State
    manifest: Manifest | None = None  # of the held copy if there is one, else of the published
    cause: str = ""
    partition: Partition | None = None

    @property
    def folder(self) -> Path | None:
        """Where the manifest lies."""
        if not (self.manifest and self.partition):
            return None
        return self.partition.held if self.state in ("held", "waiting") else self.partition.folder


class _Published(dict[str, Manifest | None]):
    """A shelf's published manifests, each read once."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def __missing__(self, dataset: str) -> Manifest | None:
        return self.setdefault(dataset, self._shelf.partition(dataset).manifest())

    def outdated(self, manifest: Manifest) -> list[str]:
        """The inputs that are not published in the version that this was made from."""
        return [
            dataset
            for dataset, version in manifest.inputs.items()
            if not (source := self[dataset]) or source.version != version
        ]


def standings(shelf: Shelf, datasets: Collection[str]) -> list[Standing]:
    """How these datasets stand. A refresh that went wrong shows as such, though the old copy stays."""
    journal = read_json(shelf.journal) or {}
    running = _RUNNING in journal.values() and is_locked(shelf.lock)
    any_held = shelf.held.exists()
    published = _Published(shelf)

    def standing(dataset: str) -> tuple[State, Manifest | None, str]:
        entry = journal.get(dataset)
        if entry == _RUNNING:
            if running:
                return "running", None, ""
            entry = None if published[dataset] else {**entry, "state": "failed"}
        if entry:
            return entry["state"], None, entry["cause"]
        if any_held and (manifest := sound_manifest(shelf.partition(dataset).held)):
            if manifest.errors:
                return "held", manifest, "; ".join(error.message for error in manifest.errors)
            return "waiting", manifest, f"waits for {_names(published.outdated(manifest))}"
        if not (manifest := published[dataset]):
            return "missing", None, "not run yet"
        if changed := published.outdated(manifest):
            return "stale", manifest, f"{_names(changed)} changed after this was built"
        return "published", manifest, ""

    found = []
    for dataset in datasets:
        try:
            found.append(Standing(shelf.wiki, dataset, *standing(dataset), shelf.partition(dataset)))
        except (Fault, OSError) as error:
            found.append(Standing(shelf.wiki, dataset, "failed", None, describe(error)))
    return found


def _names(datasets: Collection[str]) -> str:
    return ", ".join(dataset.rpartition("/")[2] for dataset in datasets)


def published_among(shelf: Shelf, datasets: Collection[str]) -> dict[str, bool]:
    """The published ones of these datasets, each with whether its inputs are still those it was made from.

    What a damaged manifest leaves in doubt counts as current, so that only a refresh replaces it.
    """
    published, found = _Published(shelf), {}
    for name in datasets:
        try:
            if manifest := published[name]:
                found[name] = not published.outdated(manifest)
        except Damaged:
            found[name] = True
    return found


@contextmanager
def writing(
    shelves: Sequence[Shelf], datasets: Collection[str], say: Callable[[str], None]
) -> Iterator[None]:
    """Hold these shelves against other runs, after tidying what a killed run left of these datasets."""
    for lake in {shelf.month.lake for shelf in shelves}:
        lake.prepare()
    with locked(
        (shelf.lock for shelf in shelves),
        lambda lock: say(f"{lock.name.partition('=')[2]}: waiting for another run"),
    ):
        ours = set(shelves)
        for month in {shelf.month for shelf in shelves}:
            for dataset in datasets:
                for name in names_in(month.folder(dataset)):
                    if name.startswith(".") and (shelf := month.wiki(name[1:-4])) in ours:
                        recover(shelf.partition(dataset).folder)
        yield


def note_start(shelf: Shelf, datasets: Collection[str]) -> None:
    """Show these datasets as running for as long as the shelf's lock is held."""
    _update(shelf, dict.fromkeys(datasets, _RUNNING))


def note_end(shelf: Shelf, datasets: Collection[str], setbacks: Mapping[str, Setback]) -> None:
    """Record why some of these datasets have no data, and forget earlier setbacks of the others."""
    _update(shelf, {name: vars(setbacks[name]) if name in setbacks else None for name in datasets})


def _update(shelf: Shelf, changes: Mapping[str, object]) -> None:
    before = read_json(shelf.journal) or {}
    after = {dataset: entry for dataset, entry in {**before, **changes}.items() if entry}
    if not after:
        remove(shelf.journal)
    elif after != before:
        write_json(shelf.journal, after)
