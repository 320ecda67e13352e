"""Copies a published month as Avro. An export that is repeated ends up equal to the lake as it is then."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dumps_assets.datasets.registry import Dataset, Registry
from dumps_assets.errors import Fault
from dumps_assets.lake.avro import write_avro
from dumps_assets.lake.export_folder import ExportFolder
from dumps_assets.lake.layout import Month, WikiMonth
from dumps_assets.lake.manifest import Damaged, DataFile, Manifest
from dumps_assets.lake.partition import SUCCESS, Partition
from dumps_assets.lake.roster import months_by_wiki, recorded
from dumps_assets.work.pieces import Piece
from dumps_assets.work.runner import Flow, Runner, values_of


@dataclass(frozen=True)
class _ExportFile(Piece[DataFile]):
    dataset: Dataset
    partition: Partition
    file: DataFile
    staging: Path

    @property
    def family(self) -> str:
        return f"{self.partition.wiki_month.wiki}:{self.dataset.short_name}"

    def run(self) -> DataFile:
        source, target = (
            self.partition.sound_file(self.file),
            (self.staging / self.file.name).with_suffix(".avro"),
        )
        return write_avro(source, target, self.dataset.short_name, self.dataset.columns)


def export_avro(
    registry: Registry, month: Month, wikis: Sequence[str], directory: Path, runner: Runner
) -> tuple[int, list[str]]:
    """All wikis, unless some are named. Returns the number of partitions copied, and the failures."""
    folder, datasets = ExportFolder(directory, month), registry.tabular_in(month.zone)
    stored = months_by_wiki(month.lake, month.zone == "private")
    copied: list[Partition] = []
    failures: list[str] = []

    def copy(dataset: Dataset, partition: Partition, manifest: Manifest, staging: Path) -> Flow[None]:
        wiki = partition.wiki_month.wiki
        staged = staging / dataset.name / wiki
        try:
            files = yield from values_of(
                [_ExportFile(dataset, partition, file, staged) for file in manifest.files]
            )
            folder.put(dataset.name, wiki, staged, replace(manifest, files=files))
            copied.append(partition)
        except Fault as fault:
            fail(dataset, wiki, fault)

    def fail(dataset: Dataset, wiki: str, fault: Fault) -> None:
        failures.append(f"{wiki}:{dataset.short_name} failed: {fault}")
        folder.remove(dataset.name, wiki)  # an earlier copy may show what was taken down since

    found = []
    for source in (each for wiki in wikis or stored for each in _sources(month, wiki)):
        if not (wikis or source in stored[source.wiki]):
            continue
        wiki, commits = source.wiki, source.commits()
        for dataset in (each for each in datasets if source.zone == month.zone or not each.is_public):
            partition = dataset.of(source)
            try:
                manifest = partition.manifest(commits)
                if (manifest and not partition.is_present()) or (not manifest and partition.has_vanished()):
                    raise Damaged(f"{partition.folder} is missing")
                found += [(dataset, partition, manifest)] if manifest else []
            except Damaged as damaged:
                fail(dataset, wiki, damaged)
    is_internal = month.zone == "public" and recorded(month.lake.month("internal", month.snapshot))
    hint = "; for internal wikis, add --internal" if is_internal else ""
    nothing = Fault(f"nothing of {month.label} is published under {month.lake.root(month.zone)}{hint}")
    if not (found or failures or folder.datasets()):
        raise nothing
    with folder.staging() as staging:
        for name in folder.datasets().difference(dataset.name for dataset in datasets):
            for wiki in set(folder.wikis(name)) & stored.keys():  # no longer public, or no longer declared
                folder.remove(name, wiki)
            folder.mark(name, is_whole=False)
        for dataset in datasets:
            folder.mark(dataset.name, is_whole=False)
            for wiki in set(folder.wikis(dataset.name)) & stored.keys():
                if not any(dataset.of(each).is_present() for each in _sources(month, wiki)):
                    folder.remove(dataset.name, wiki)
        with runner.progress("export") as progress:
            runner.drive([copy(*each, staging) for each in found], progress)
        for dataset in datasets:
            lacking = set(month.lake.store.names(month.folder(dataset.name)))
            lacking -= {f"wiki_db={wiki}" for wiki in folder.wikis(dataset.name)}
            folder.mark(dataset.name, lacking == {SUCCESS} and not failures)
    if not (found or failures):
        raise nothing
    return len(copied), failures


def _sources(month: Month, wiki: str) -> list[WikiMonth]:
    """Where a wiki's exported data may come from. A folder for internal wikis may have public ones too."""
    own = month.wiki(wiki)
    return [own, *([own.in_zone("public")] if own.zone == "internal" else [])]
