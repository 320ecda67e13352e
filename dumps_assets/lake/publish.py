"""Write, check, publish: a staged folder goes into the lake whole, or is held whole.

Callers hold the shelf's lock.
"""

import errno
import getpass
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.lake.files import remove, remove_empty
from dumps_assets.lake.layout import Partition, Shelf
from dumps_assets.lake.manifest import (
    MANIFEST,
    Acceptance,
    Manifest,
    read_manifest,
    sound_files,
    write_manifest,
)
from dumps_assets.lake.roster import SUCCESS


@dataclass(frozen=True)
class Staged:
    partition: Partition
    folder: Path
    manifest: Manifest


def settle(staged: Sequence[Staged]) -> None:
    """Publish what passed its checks and whose inputs are published with it. Hold the rest."""
    ready = _ready(staged)
    for each in staged:
        write_manifest(each.folder, each.manifest)
    for each in staged:
        if each.partition.dataset in ready:
            remove(each.partition.held)
            move_into_place(each.folder, each.partition.folder)
        else:
            move_into_place(each.folder, each.partition.held)


def _ready(staged: Sequence[Staged]) -> set[str]:
    ready = {each.partition.dataset: each for each in staged if not each.manifest.errors}

    def arrives(shelf: Shelf, dataset: str, version: str) -> bool:
        manifest = ready[dataset].manifest if dataset in ready else shelf.partition(dataset).manifest()
        return manifest is not None and manifest.version == version

    while waiting := [
        dataset
        for dataset, each in ready.items()
        if not all(arrives(each.partition.shelf, *source) for source in each.manifest.inputs.items())
    ]:
        for dataset in waiting:
            del ready[dataset]
    return set(ready)


def held_on(shelf: Shelf) -> list[Staged]:
    found = []
    for path in sorted(shelf.held.rglob(MANIFEST)):
        if not path.parent.name.startswith(".") and (manifest := read_manifest(path.parent)):
            dataset = path.parent.relative_to(shelf.held).as_posix()
            found.append(Staged(shelf.partition(dataset), path.parent, manifest))
    return found


def accept(shelf: Shelf, reason: str, by: str | None = None, only: str = "") -> list[str]:
    """Publish what size and growth checks hold now, and what waits for that. Returns those datasets.

    With `only`, datasets whose names start otherwise are left alone.
    """
    acceptance = Acceptance(by or getpass.getuser(), months.now().isoformat(), reason)
    held = [
        replace(each, manifest=replace(each.manifest, accepted=acceptance))
        if each.manifest.errors and all(error.acceptable for error in each.manifest.errors)
        else each
        for each in held_on(shelf)
        if each.partition.dataset.startswith(only)
    ]
    ready = _ready(held)
    # Inputs go first, so that nothing is ever visible without them.
    released = sorted(
        (each for each in held if each.partition.dataset in ready), key=lambda each: _depth(each, held)
    )
    for each in released:
        sound_files(each.folder, each.manifest)
    for each in released:
        write_manifest(each.folder, each.manifest)
        move_into_place(each.folder, each.partition.folder)
    remove_empty(shelf.held)
    return [each.partition.dataset for each in released]


def _depth(staged: Staged, among: Sequence[Staged]) -> int:
    """How many of these datasets one derives from, directly or not."""
    inputs = {each.partition.dataset: each.manifest.inputs for each in among}
    found = set(staged.manifest.inputs)
    while more := {source for dataset in found for source in inputs.get(dataset, ())} - found:
        found |= more
    return len(found)


def move_into_place(folder: Path, target: Path) -> None:
    """Make `target` the given folder by a rename. From another mount it is first copied next to it."""
    arriving, leaving = _siblings(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    recover(target)
    if folder.stat().st_dev != target.parent.stat().st_dev or not _swap(folder, target):
        try:
            shutil.copytree(folder, arriving, copy_function=shutil.copyfile)
            _swap(arriving, target)
        finally:
            remove(arriving)
        remove(folder)
    remove(leaving)


def _swap(folder: Path, target: Path) -> bool:
    """Rename a folder over `target`. False, with nothing changed, if they are on different mounts."""
    if target.exists():
        target.rename(_siblings(target)[1])
    try:
        folder.rename(target)
    except OSError as error:
        recover(target)
        if error.errno == errno.EXDEV:
            return False
        raise Fault(f"cannot publish to {target.parent}: {error.strerror}") from None
    return True


def unpublish(partition: Partition) -> None:
    """Remove a wiki's part of a dataset in one step, and the `_SUCCESS` that counted on it."""
    month = partition.folder.parent
    lone_file = month / f"{partition.shelf.wiki}.json"
    if partition.folder.exists() or lone_file.exists():
        remove(month / SUCCESS)
        remove(lone_file)
    if partition.folder.exists():
        recover(partition.folder)
        doomed, _ = _siblings(partition.folder)
        partition.folder.rename(doomed)
        remove(doomed)
    with suppress(OSError):
        month.rmdir()


def recover(target: Path) -> None:
    """Undo a move that was killed half way."""
    arriving, leaving = _siblings(target)
    if leaving.exists() and not target.exists():
        leaving.rename(target)
    remove(leaving)
    remove(arriving)


def _siblings(target: Path) -> tuple[Path, Path]:
    # No '=' in these names, or Hive-style readers would take them for partitions.
    name = target.name.rpartition("=")[2]
    return target.with_name(f".{name}.new"), target.with_name(f".{name}.old")
