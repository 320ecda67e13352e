"""Cuts the entities that a wiki has hidden out of one month's stored dumps."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dumps_assets import months
from dumps_assets.datasets.build import Build, TakedownPlan
from dumps_assets.lake.checksums import DIGESTS
from dumps_assets.lake.commit import Entry
from dumps_assets.lake.dumps import DumpPartition
from dumps_assets.lake.files import fresh_folder, remove
from dumps_assets.lake.id_sets import Ids
from dumps_assets.lake.manifest import Damaged, DataFile, Manifest
from dumps_assets.lake.partition import file_damage
from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.privacy.hiding import Change, Takedown
from dumps_assets.settings.model import Settings
from dumps_assets.wikibase.excision import Excised, excise
from dumps_assets.wikibase.parts import parts_of, receipt_ranges
from dumps_assets.wikibase.revisions import (
    SearchDump,
    hidden_in,
    hidden_revisions,
    is_quoted_in,
    keep_list_without,
)
from dumps_assets.work.compression import Codecs
from dumps_assets.work.pieces import Piece
from dumps_assets.work.receipts import digest
from dumps_assets.work.runner import Flow, values_of


@dataclass(frozen=True, eq=False)
class _Excise(Piece[Excised | None]):
    """Gives None for a file that is damaged."""

    copy: SearchDump
    file: DataFile
    revisions: Ids
    target: Path
    codecs: Codecs

    @property
    def family(self) -> str:
        return self.copy.family

    def run(self) -> Excised | None:
        store, folder = self.copy.partition.store, self.copy.folder
        if file_damage(store, folder, self.file):
            return None
        return excise(
            store.fetch(folder / self.file.name), self.target / self.file.name, self.revisions, self.codecs
        )


class StoredDumps:
    """A dump that is too damaged to search or to cut is withdrawn whole."""

    def __init__(self, settings: Settings, build: Build, takedown: Takedown) -> None:
        self._settings, self._build, self._takedown = settings, build, takedown
        self._partitions = [DumpPartition(build.wiki_month, name) for name in build.datasets]

    def _hidden(self, manifest: Manifest | None) -> Ids:
        keeps_policy = self._takedown.spared_tables is not None and (manifest is None or manifest.format == 1)
        wiki = self._build.wiki.model_copy(update={"policy": "wikimedia"} if keeps_policy else {})
        return hidden_revisions(self._takedown.hiding, wiki)

    def unproven(self) -> list[SearchDump]:
        """The copies that are not known to lack what is hidden."""
        wiki_month, copies = self._build.wiki_month, []
        commits = wiki_month.commits()
        is_arriving = bool(wiki_month.lake.store.names(wiki_month.staging(self._build.job.name)))
        for partition in self._partitions:
            found: list[tuple[Path, Manifest | None]] = []
            try:
                if partition.is_present() or (is_arriving and partition.manifest(commits)):
                    found.append((partition.folder, partition.manifest(commits)))
            except Damaged:
                found.append((partition.folder, None))
            if partition.store.names(partition.held):
                found.append((partition.held, partition.held_manifest(commits)))
            proven = self._build.entry(partition.dataset).redacted_for.split()
            for folder, manifest in found:
                if len(hidden := self._hidden(manifest)) and _stamp(hidden) not in proven:
                    copies.append(SearchDump(partition, folder, manifest, hidden, is_arriving))
        return copies

    def with_leftovers(self) -> list[DumpPartition]:
        """The dumps that have no copy in this month, but whose kept parts may hold what is hidden."""
        hidden, entry = self._hidden(None), self._build.entry
        return [
            each
            for each in self._partitions
            if not (entry(each.dataset).published or entry(each.dataset).held)
            and entry(each.dataset).removed != "deleted"
            and len(hidden)
            and _tainted_parts(each, hidden)
        ]

    def plan(self) -> Flow[TakedownPlan]:
        wiki_month, job = self._build.wiki_month, self._build.job.name
        before, copies = wiki_month.commits().of(job).entries, self.unproven()
        results = yield from values_of(copies)
        # A dry run holds no lock, so another run may have replaced a dump under it. That is no damage.
        after = wiki_month.commits().of(job).entries
        found = [
            (copy, result)
            for copy, result in zip(copies, results, strict=True)
            if not isinstance(result, str)
            or before.get(copy.partition.dataset) == after.get(copy.partition.dataset)
        ]
        changes = []
        for copy, result in found:
            change = Change(copy.partition.dataset, noun="entity", is_held=copy.folder == copy.partition.held)
            if isinstance(result, str):
                changes.append(replace(change, withdrawal=f"withdrawn, as {result}"))
            elif len(result):
                changes.append(replace(change, removed=len(result)))
        return TakedownPlan(changes, partial(self._carry_out, found))

    def _carry_out(self, found: list[tuple[SearchDump, Ids | str]]) -> Flow[None]:
        build, entries = self._build, dict[str, Entry]()
        for partition in self.with_leftovers():
            _forget_parts(partition, self._hidden(None), is_changed=False)
        for copy, result in found:
            partition, is_held = copy.partition, copy.folder == copy.partition.held
            entry = entries.get(partition.dataset) or replace(build.entry(partition.dataset), redacted_for="")
            _forget_parts(partition, copy.hidden, is_changed=bool(len(result)))
            if len(result):
                manifest = None if isinstance(result, str) else (yield from self._without(copy, result))
                if is_held:
                    entry = replace(entry, held=manifest)
                else:
                    entry = replace(entry, published=manifest, removed=None if manifest else "withdrawn")
            if entry.published or entry.held or entry.removed:
                entries[partition.dataset] = replace(
                    entry, redacted_for=f"{entry.redacted_for} {_stamp(copy.hidden)}"
                )
            elif is_held:
                entries[partition.dataset] = entry
        build.commit(entries)

    def _without(self, copy: SearchDump, revisions: Ids) -> Flow[Manifest | None]:
        """Stage the copy without these revisions' entities."""
        if not (manifest := copy.manifest):
            return None
        folder = fresh_folder(self._takedown.work / copy.partition.dump)
        pieces = [
            _Excise(copy, file, revisions, folder, Codecs.of(self._settings)) for file in manifest.files
        ]
        results = yield from values_of(pieces)
        cut = {file.name: each for file, each in zip(manifest.files, results, strict=True) if each}
        if len(cut) < len(pieces):
            return None
        first = next(iter(cut.values()))
        stats = manifest.stats | {
            "redacted_at": months.now().isoformat(),
            **({"triples": first.triples} if "triples" in manifest.stats else {}),
            **{name: manifest.stats[name] - first.entities for name in ("entities", "written")},
            "withheld": manifest.stats.get("withheld", 0) + first.entities,
            "sizes": {name.split(".", 1)[1]: each.bytes for name, each in cut.items()},
            **{kind: {name: each.digests[kind] for name, each in cut.items()} for kind in DIGESTS},
        }
        files = [
            DataFile(name, each.triples, each.bytes, each.digests["sha256"]) for name, each in cut.items()
        ]
        version, manifest = manifest.version, replace(manifest, files=files, stats=stats, version="")
        keep_list_without(copy.partition.dumps, version, manifest.version, revisions)
        self._build.writer.stage(copy.partition.dataset, folder, manifest, copy.folder == copy.partition.held)
        return manifest


def _tainted_parts(partition: DumpPartition, hidden: Ids) -> list[WorkFolder]:
    """Of those kept for the next dump or the next run. Parts of format 1 have no lists, and all count."""
    found = []
    for folder in (partition.dumps.reusable(partition.dump), parts_of(partition)):
        lists = [name for name in folder.names() if name.endswith(".revisions")]
        is_unlisted = len(lists) < len(receipt_ranges(folder))
        if is_unlisted or any(len(hidden_in(folder, name, hidden)) for name in lists):
            found.append(folder)
    return found


def _forget_parts(partition: DumpPartition, hidden: Ids, is_changed: bool) -> None:
    """The dump's log goes too if it may quote a hidden entity."""
    if is_changed or is_quoted_in(partition.dumps.logs, partition.log_name, hidden):
        partition.dumps.logs.remove(partition.log_name)
    for folder in _tainted_parts(partition, hidden):
        remove(folder.path)


def _stamp(hidden: Ids) -> str:
    return digest(hidden.tobytes())[:16]
