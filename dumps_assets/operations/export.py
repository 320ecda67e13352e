"""Copies a published month as Avro, in the lake's layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dumps_assets.errors import Fault
from dumps_assets.lake.avro import write_avro
from dumps_assets.lake.dataset import Dataset
from dumps_assets.lake.files import fresh_folder, remove, write_bytes
from dumps_assets.lake.inventory import stored_wikis
from dumps_assets.lake.layout import Month, Partition, names_in
from dumps_assets.lake.manifest import Damaged, DataFile, Manifest, is_intact, write_manifest
from dumps_assets.lake.publish import move_into_place
from dumps_assets.lake.roster import SUCCESS, vanished
from dumps_assets.project import month_datasets
from dumps_assets.settings.model import Settings
from dumps_assets.work.pieces import Piece, Runner
from dumps_assets.work.task import Scope


@dataclass(frozen=True)
class _ExportFile(Piece[DataFile]):
    dataset: Dataset
    partition: Partition
    file: DataFile
    staging: Path

    @property
    def family(self) -> str:
        return f"{self.partition.shelf.wiki}:{self.dataset.short_name}"

    def run(self) -> DataFile:
        source = self.partition.folder / self.file.name
        if not is_intact(self.partition.folder, self.file):
            raise Damaged(f"damaged input: {source} does not match its manifest")
        target = (self.staging / self.file.name).with_suffix(".avro")
        return write_avro(source, target, self.dataset.short_name, self.dataset.columns)


def export_avro(
    settings: Settings, month: Month, wikis: Sequence[str], directory: Path, runner: Runner
) -> tuple[int, list[str]]:
    """All wikis, unless some are named. Returns the number of partitions copied, and the failures."""
    root, staging = month.lake.root(month.realm), directory / ".staging"
    datasets = month_datasets(month.realm == "private")
    manifests: dict[Partition, Manifest] = {}
    pieces = []
    scope = Scope(settings, month.snapshot, month.realm == "private", as_recorded=True)
    members = [wiki for wiki in scope.members.get(month, ()) if not wikis or wiki in wikis]
    failures = {
        partition: str(Damaged(f"{partition.folder} is missing"))
        for partition in vanished(month, (dataset.name for dataset in datasets), members)
    }
    for dataset in datasets:
        for wiki in wikis or stored_wikis(month, dataset.name):
            partition = month.wiki(wiki).partition(dataset.name)
            try:
                manifest = partition.manifest()
            except Damaged as damaged:
                failures[partition] = f"{wiki}:{dataset.short_name} failed: {damaged}"
                continue
            if manifest:
                manifests[partition] = manifest
                folder = staging / partition.folder.relative_to(root)
                pieces += [_ExportFile(dataset, partition, file, folder) for file in manifest.files]
    if not pieces and not failures:
        raise Fault(f"nothing of {month.label} is published under {root}")
    directory.mkdir(0o777 if month.realm == "public" else 0o700, parents=True, exist_ok=True)
    if month.realm != "public" and directory.stat().st_mode & 0o077:
        raise Fault(f"{directory} is open to other users; run `chmod 700` on it, or choose a new folder")
    fresh_folder(staging)
    written: dict[Partition, list[DataFile]] = {}
    with runner.progress("export", len(pieces)) as progress:
        for piece, outcome in runner.run(pieces, progress):
            if outcome.value is None:
                failures[piece.partition] = f"{piece.family} failed: {outcome.error}"
                continue
            manifest, files = manifests[piece.partition], written.setdefault(piece.partition, [])
            files.append(outcome.value)
            if len(files) == len(manifest.files):
                write_manifest(
                    piece.staging, replace(manifest, files=sorted(files, key=lambda file: file.name))
                )
                move_into_place(piece.staging, directory / piece.staging.relative_to(staging))
    remove(staging)
    for folder in (month.folder(dataset.name) for dataset in datasets):
        copy = directory / folder.relative_to(root)
        if set(names_in(folder)) - set(names_in(copy)) == {SUCCESS} and not failures:
            write_bytes(copy / SUCCESS, b"")
    return len(manifests.keys() - failures), list(failures.values())
