"""The one way to change what is stored: stage files, commit, then put the files and views in place.

A kill at any point leaves the old commit or the new one, and `mend` carries out whichever it finds.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path

from dumps_assets.errors import Fault
from dumps_assets.lake.commit import Commit, Entry, Failure, Layout, save_commit
from dumps_assets.lake.dumps import DumpPartition
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import MANIFEST, Damaged, Manifest
from dumps_assets.lake.partition import (
    FilePartition,
    InternalPartition,
    Partition,
    PrivatePartition,
    Views,
    wrong_text,
)
from dumps_assets.lake.roster import unmark
from dumps_assets.lake.xml_dumps import TsvPartition, XmlPartition

_LAYOUTS = {
    each.layout: each
    for each in (
        Partition,
        InternalPartition,
        PrivatePartition,
        FilePartition,
        DumpPartition,
        XmlPartition,
        TsvPartition,
    )
}
_UNFINISHED = "_unfinished"


def partition_in(wiki_month: WikiMonth, dataset: str, layout: Layout = "hive") -> Partition:
    return _LAYOUTS[layout](wiki_month, dataset)


class Writer:
    """Changes one job's commit for one wiki and month. The caller holds the job's lock."""

    def __init__(self, wiki_month: WikiMonth, job: str) -> None:
        self.wiki_month, self._job = wiki_month, job
        self._store = wiki_month.lake.store
        self._staging = wiki_month.staging(job)
        self.commit = wiki_month.commits().of(job)

    def adopt(self, partitions: Iterable[Partition], doubt: str = "") -> None:
        """Take into the commit what only manifests describe: data of format 1, or of a lost commit.

        A lost commit may have had a doubt about its held copies, so those get this one.
        """
        commits, entries = self.wiki_month.commits(), {}
        for partition in partitions:
            entry = self.commit.entries.get(partition.dataset)
            if entry and (entry.published or entry.removed):
                continue
            self._store.recover(partition.folder)
            if not (held := entry.held if entry else partition.held_manifest(commits)):
                self._store.delete(partition.held)  # a takedown cannot search files that have no manifest
            with suppress(Damaged):  # its status says so, and only a refresh replaces it
                if (published := partition.viewed_manifest()) or (held and not entry):
                    entry = entry or Entry(partition.layout, doubt=doubt if held and held.format > 1 else "")
                    entries[partition.dataset] = replace(entry, published=published, held=held)
        if entries:
            self._save(Commit(self.commit.entries | entries, self.commit.failures))

    def stage(self, dataset: str, local: Path, manifest: Manifest, held: bool) -> None:
        """Take over a local folder of files, which a commit of this manifest will then put in place."""
        self.stage_together([(dataset, local, manifest, held)])

    def stage_together(self, copies: Iterable[tuple[str, Path, Manifest, bool]]) -> None:
        """The same for several, which costs a bucket fewer requests."""
        folders = {}
        for dataset, local, manifest, held in copies:
            (local / MANIFEST).write_bytes(manifest.as_file())
            folders[_staged_name(dataset, manifest, held)] = local
        self._store.stage(folders, self._staging)

    def update(self, entries: Mapping[str, Entry], failures: Mapping[str, Failure | None]) -> None:
        """Commit these changes and carry them out. A failure of None forgets the dataset's earlier one."""
        before = self.commit
        merged = {name: each for name, each in {**before.failures, **failures}.items() if each}
        changed = [
            name for name, entry in entries.items() if _copies(entry) != _copies(before.entries.get(name))
        ]
        staged = set(self._store.names(self._staging))
        if (changed or staged) and _UNFINISHED not in staged:
            # The marker stays until all is in place, so it outlasts the staged folders.
            self._store.write(self._staging / _UNFINISHED, b"")
        self._save(Commit({**before.entries, **entries}, merged))
        if changed or staged:
            self._carry_out(entries, thorough=True)
            if _UNFINISHED in staged:
                # An error stopped an earlier update. If it lasts, its files stay staged for later.
                with suppress(Fault, OSError):
                    self.mend()
            else:
                self._clear_staging()

    def _save(self, commit: Commit) -> None:
        if commit != self.commit:
            save_commit(self._store, self.wiki_month.commit_folder, self._job, commit)
            self.commit = commit

    def mend(self) -> None:
        """Finish what a kill interrupted, and write again the views that are missing or cut."""
        if staged := self._store.names(self._staging):
            if _UNFINISHED not in staged:
                self._store.write(self._staging / _UNFINISHED, b"")
            for name, entry in self.commit.entries.items():
                partition = partition_in(self.wiki_month, name, entry.layout)
                self._store.recover(partition.folder)
                self._store.recover(partition.held)
        self._carry_out(self.commit.entries, thorough=bool(staged))
        self._clear_staging()

    def _carry_out(self, entries: Mapping[str, Entry], thorough: bool) -> None:
        store = self._store
        partitions = [partition_in(self.wiki_month, name, entry.layout) for name, entry in entries.items()]
        any_held = bool(store.names(self.wiki_month.held))
        arrived = store.staged(self._staging)

        def staged(name: str, manifest: Manifest | None, held: bool) -> Path | None:
            return arrived.get(_staged_name(name, manifest, held)) if manifest else None

        def put_in_place(partition: Partition) -> bool:
            """Whether its views may need writing."""
            entry = entries[partition.dataset]
            if files := staged(partition.dataset, entry.published, False):
                partition.place(files)
                if partition.layout == "hive" and not (entry.held or any_held):
                    return False  # its manifest has come with its folder
            elif entry.removed:
                partition.clear()
            if not entry.held:
                store.delete(partition.held)
            elif files := staged(partition.dataset, entry.held, True):
                store.move(files, partition.held)
            elif store.names(partition.held):
                self._write(wrong_text(store, partition.held / MANIFEST, entry.held.as_file(), thorough))
            return True

        changing = [
            each
            for each in partitions
            if each.layout == "hive" and not store.moves_whole(each.folder)
            if entries[each.dataset].removed or staged(each.dataset, entries[each.dataset].published, False)
        ]
        unmark(self.wiki_month.month, [each.folder for each in changing if each.is_present()])
        to_view = list(compress(partitions, store.each(put_in_place, partitions)))
        commits = self.wiki_month.commits()
        for partition in to_view:
            self._write(partition.wrong_views(commits, thorough))

    def _clear_staging(self) -> None:
        self._store.delete(self._staging)
        self._store.recover(self._staging)
        for folder in (self._staging.parent, self.wiki_month.held):
            self._store.remove_empty(folder, deep=True)

    def _write(self, views: Views) -> None:
        """Links come last, as they may lead to the other views."""

        def write(path: Path) -> None:
            if (content := views[path]) is None:
                self._store.delete(path)
                self._store.remove_empty(path.parent)
            elif isinstance(content, Path):
                self._store.alias(path, content)
            else:
                self._store.write(path, content)

        for links in (False, True):
            self._store.each(write, [path for path in views if isinstance(views[path], Path) == links])

    def forget(self, partitions: Iterable[Partition]) -> None:
        """Remove all that the job has stored, and then its commit.

        `partitions` are those that it may have.
        """
        layouts = {each.dataset: each.layout for each in partitions if each.is_present()}
        layouts |= {name: entry.layout for name, entry in self.commit.entries.items()}
        self.update({name: Entry(layout, removed="deleted") for name, layout in layouts.items()}, {})
        self._save(Commit())
        self._store.remove_empty(self.wiki_month.commit_folder)

    def hand_over(self, other: "Writer", partitions: Collection[Partition]) -> None:
        """Move what is published to another zone. Where that has a copy of its own, that one stays."""
        pairs = [(each, partition_in(other.wiki_month, each.dataset, each.layout)) for each in partitions]
        entries, moves = {}, []
        for source, target in pairs:
            ours, theirs = (
                each.commit.entries.get(source.dataset, Entry()).published for each in (self, other)
            )
            if source.is_present() and (theirs in (None, ours) or not target.is_present()):
                entries[source.dataset] = Entry(source.layout, ours)
                moves.append((source, target))
        other._save(Commit(other.commit.entries | entries, other.commit.failures))
        for source, target in moves:
            source.hand_over(target)
        other.mend()
        # Both zones have their private reports in one folder, so those are forgotten and not removed.
        shared = {source.dataset for source, target in pairs if source.folder == target.folder}
        self._save(Commit({name: each for name, each in self.commit.entries.items() if name not in shared}))
        self.forget(each for each in partitions if each.dataset not in shared)


def _staged_name(dataset: str, manifest: Manifest, held: bool) -> str:
    """After the manifest, so that files which were never committed match no entry."""
    stamp = "".join(filter(str.isdigit, manifest.read_at))
    return f"{'held' if held else 'published'}.{dataset.replace('/', '.')}.{manifest.version}.{stamp}"


def _copies(entry: Entry | None) -> object:
    return (entry.published, entry.held, entry.removed) if entry else (None, None, None)
