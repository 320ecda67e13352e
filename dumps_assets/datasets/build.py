"""What a job's own code works with: a `Builder` makes files, and a `Build` publishes or holds them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name

from dumps_assets.datasets.registry import Job
from dumps_assets.datasets.status import Status, published_status, short_names
from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault, describe
from dumps_assets.lake.commit import Entry, Failure, Removal
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Acceptance, Manifest
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.writer import Writer, partition_in
from dumps_assets.privacy.hiding import Change, Hiding, Takedown
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.runner import Flow


@dataclass(frozen=True)
class Built:
    """A dataset's new files in a local folder, with a manifest that has its checks' findings."""

    dataset: str
    folder: Path
    manifest: Manifest
    inputs: Collection[str] | None = None  # if they are not those that the dataset declares
    redacted_for: str = ""  # as in its entry


@dataclass(frozen=True)
class TakedownPlan:
    changes: list[Change]
    carry_out: Callable[[], Flow[None]]
    learned: Hiding = field(default_factory=Hiding)  # what else must stay hidden in this month


class Build:
    """One job's work on one wiki's month, under its lock."""

    def __init__(self, job: Job, wiki: Wiki, wiki_month: WikiMonth) -> None:
        self.job, self.wiki, self.wiki_month = job, wiki, wiki_month
        self.datasets = {each.name: each for each in job.datasets_in(wiki_month.zone == "private")}
        self.due: set[str] = set()  # what is still to be built
        self.doubt = ""  # why nothing new of this wiki may be published
        self.changed = False
        self.writer = Writer(wiki_month, job.name)
        self._failures: dict[str, Failure | None] = {}  # for the next commit

    def partition(self, dataset: str) -> Partition:
        if dataset in self.datasets:
            return self.datasets[dataset].of(self.wiki_month)
        is_undeclared = dataset in self.writer.commit.entries  # else it is another job's
        return partition_in(self.wiki_month, dataset, "internal" if is_undeclared else "hive")

    def entry(self, dataset: str) -> Entry:
        return self.writer.commit.entries.get(dataset) or Entry(self.datasets[dataset].layout)

    def former(self, dataset: str, read_at: str) -> Manifest | None:
        """The manifest of the copy that a takedown removed, if a new one comes from the same read of
        the wiki.
        """
        former = self.entry(dataset).former
        return former if former and former.read_at == read_at else None

    def published(self, datasets: Iterable[str]) -> dict[str, Status]:
        commits = self.wiki_month.commits()
        return {name: published_status(self.partition(name), commits) for name in datasets}

    def inputs(self, datasets: Iterable[str]) -> dict[str, Manifest] | None:
        """Their manifests, if all are published. If not, all that is due waits or fails."""
        found = self.published(datasets)
        if damaged := [each.cause for each in found.values() if each.state == "failed"]:
            self.fail(self.due, Failure(f"damaged input: {damaged[0]}"))
        elif lacking := [name for name, each in found.items() if each.state != "published"]:
            self.fail(self.due, Failure(f"waits for {short_names(lacking)}", "waiting"))
        else:
            return {name: each.manifest for name, each in found.items() if each.manifest}
        return None

    def fail(self, datasets: Iterable[str], failure: Failure | None) -> None:
        """Give these up, if they are due. With None they are simply no longer due."""
        for name in self.due.intersection(datasets):
            self._failures[name] = failure
            self.due.remove(name)

    @contextmanager
    def on_its_own(self, datasets: Collection[str] | None = None) -> Iterator[None]:
        """A fault costs these datasets, or by default all that are due, and stops nothing else."""
        try:
            yield
        except (Fault, OSError) as error:
            self.fail(self.due if datasets is None else datasets, Failure(describe(error)))

    def commit(
        self, entries: Mapping[str, Entry], failures: Mapping[str, Failure | None] | None = None
    ) -> None:
        self.changed |= bool(entries)
        self.writer.update(entries, {**(failures or {}), **self._failures})
        self._failures = {}

    def publish(self, built: Sequence[Built]) -> None:
        """Publish what passed its checks and whose inputs are published with it. Hold the rest."""
        commits = self.wiki_month.commits()
        versions = {each.dataset: each.manifest.version for each in built}

        def version(name: str) -> str:
            return versions.get(name) or getattr(self.partition(name).manifest(commits), "version", "")

        manifests = {}
        for each in built:
            dataset, manifest = self.datasets[each.dataset], each.manifest
            if former := self.former(dataset.name, manifest.read_at):
                manifest = _judged_as(former, manifest)
            inputs = {
                name: version(name) for name in (dataset.inputs if each.inputs is None else each.inputs)
            }
            schema = dict(dataset.columns) if dataset.is_parquet else {}
            manifests[dataset.name] = replace(manifest, inputs=inputs, schema=schema)
        ready = set() if self.doubt else self._ready(manifests)
        self.writer.stage_together(
            (each.dataset, each.folder, manifests[each.dataset], each.dataset not in ready) for each in built
        )
        entries = {}
        for each in built:
            manifest, before = manifests[each.dataset], self.entry(each.dataset)
            if each.dataset in ready:
                entries[each.dataset] = Entry(before.layout, manifest, redacted_for=each.redacted_for)
            else:
                entries[each.dataset] = replace(before, held=manifest, doubt=self.doubt, redacted_for="")
        self.commit(entries, dict.fromkeys(entries))
        self.due -= entries.keys()

    def _ready(self, manifests: Mapping[str, Manifest]) -> set[str]:
        commits = self.wiki_month.commits()
        ready = {name for name, each in manifests.items() if not each.errors or self.datasets[name].is_report}

        def arrives(name: str, version: str) -> bool:
            if name in manifests:
                return name in ready and manifests[name].version == version
            return getattr(self.partition(name).manifest(commits), "version", None) == version

        while waiting := {
            name for name in ready if not all(arrives(*each) for each in manifests[name].inputs.items())
        }:
            ready -= waiting
        return ready

    def publish_held(self, acceptance: Acceptance | None = None) -> list[str]:
        """Publish the held copies that nothing holds any more, without reading the wiki. Returns their names.

        With an acceptance, size and growth checks let go. Without one, the doubt about the wiki is over.
        """
        entries = {
            name: replace(entry, doubt="")
            for name, entry in self.writer.commit.entries.items()
            if entry.held and bool(entry.doubt) != bool(acceptance) and name in self.datasets
        }
        manifests = {
            name: replace(entry.held, accepted=acceptance) if entry.held.is_acceptable else entry.held
            for name, entry in entries.items()
            if entry.held
        }
        ready = sorted(self._ready(manifests))
        for name in ready:
            partition, manifest = self.partition(name), manifests[name]
            self.writer.stage(
                name, partition.copy_to(partition.work, manifest, partition.held), manifest, False
            )
            entries[name] = Entry(partition.layout, manifest, redacted_for=entries[name].redacted_for)
        self.commit(entries, dict.fromkeys(ready))
        return ready

    def discard_held(self) -> list[str]:
        """Delete the held copies that would replace published ones. Returns their names."""
        held = {name: each for name, each in self.writer.commit.entries.items() if each.held}
        entries = {name: replace(each, held=None, doubt="") for name, each in held.items() if each.published}
        self.commit(entries, dict.fromkeys(entries))
        return sorted(entries)

    def misplaced(self) -> list[str]:
        """The stored datasets that have since been declared public, or no longer so, or no longer at all."""
        return [
            name
            for name, entry in self.writer.commit.entries.items()
            if {entry.layout, self.partition(name).layout} == {"hive", "internal"}
        ]

    def relocate(self) -> None:
        """Move those. The commit follows the files, so that a kill leaves none in a public root unnoticed."""
        for name in self.misplaced():
            entry, new = self.entry(name), self.partition(name)
            if (old := partition_in(self.wiki_month, name, entry.layout)).folder != new.folder:
                old.hand_over(new)
                old.clear()
            self.commit({name: replace(entry, layout=new.layout)})

    def remove(self, datasets: Iterable[str], why: Removal) -> None:
        """Unpublish these, with their held copies."""
        entries = {name: Entry(self.datasets[name].layout, removed=why) for name in datasets}
        if why == "owed":
            for name, status in self.published(entries).items():
                former = status.manifest if status.state == "published" else self.entry(name).former
                entries[name] = replace(entries[name], former=former)
        self.commit(entries)


def _judged_as(former: Manifest, rebuilt: Manifest) -> Manifest:
    """What a takedown removes is no loss, so a rebuilt copy gets no hold or warning that the former lacked.

    `integrity` is the exception. It compares a copy with its own inputs, so its faults are real.
    """
    known = {each.check for each in former.findings if each.level == "error"}
    errors = [each for each in rebuilt.findings if each.level == "error"]
    if any(not each.acceptable or each.check in {"integrity"} - known for each in errors):
        return rebuilt
    alarmed = {each.check for each in (*former.findings, *rebuilt.findings) if each.level != "ok"}
    alarmed.discard("integrity")
    findings = [each for each in rebuilt.findings if each.check not in alarmed]
    findings += [each for each in former.findings if each.check in alarmed]
    return replace(rebuilt, findings=findings, accepted=former.accepted)


class Builder(ABC):
    """The part of a job that is its own. One lives for one run of it."""

    at_once: int | None = None  # the most pieces that may run together
    always_visits: bool = False  # `prune` has work to do even where nothing is due

    def __init__(self, task: Task) -> None:
        self.task = task

    @staticmethod
    def of(job: Job, task: Task) -> "Builder":
        builder: Builder = (resolve_name(job.builder) if isinstance(job.builder, str) else job.builder)(task)
        return builder

    def due(self, build: Build, asked: Collection[str]) -> set[str]:
        """What to build. A held copy is made again, also where an earlier one is published.

        Only a refresh replaces damaged data that came from the wiki, which may have moved on.
        """
        redone = ("missing", "stale") if build.job.reads_wiki else ("missing", "stale", "failed")
        return {
            name
            for name, each in build.published(asked).items()
            if self.task.refresh or each.state in redone or build.entry(name).held
        }

    def batches(self, wikis: Sequence[Wiki]) -> list[list[Wiki]]:
        """The wikis that are locked and built together. Called once, with those that may have work."""
        return [[wiki] for wiki in wikis]

    def build_together(self, builds: Sequence[Build]) -> Flow[None]:
        for build in builds:
            with build.on_its_own():
                yield from self.build(build)

    @abstractmethod
    def build(self, build: Build) -> Flow[None]:
        """Make `build.due`, and end each of them with `build.publish` or `build.fail`."""

    def tidy(self, build: Build) -> None:  # noqa: B027 (most jobs keep nothing beside their datasets)
        """Bring in step what the job keeps beside its datasets. Called before the lock is freed."""

    def prune(self, build: Build) -> None:  # noqa: B027 (`keep_snapshots` serves most jobs)
        """For a job with a retention of its own. Called at the end of each run of it, before `tidy`."""

    def set_aside(self, build: Build) -> None:  # noqa: B027 (most jobs rebuild from their inputs alone)
        """Before a takedown removes the datasets: keep in `WikiMonth.set_aside` what a rebuild can reuse."""

    def needs_takedown(self, build: Build, takedown: Takedown) -> bool:
        """For a job that reads the wiki: whether its stored copies might show what is hidden.

        It reads no data.
        """
        return False

    def plan_takedown(self, build: Build, takedown: Takedown) -> Flow[TakedownPlan]:
        """Search those copies.

        What is derived from them needs no code for this: it is stale, and is rebuilt.
        """
        raise NotImplementedError
