"""The job behind the `rdf` assets: make each of a wiki's dumps that is due."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dumps_assets.datasets.build import Build, Builder, TakedownPlan
from dumps_assets.datasets.life_cycle import recovered
from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault
from dumps_assets.lake.commit import Failure
from dumps_assets.lake.dumps import DumpPartition, WikiDumps, dataset_name, date_of
from dumps_assets.lake.files import remove
from dumps_assets.lake.manifest import Damaged
from dumps_assets.lake.partition import wrong_text
from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.namespaces.mapping import namespace_rows
from dumps_assets.privacy.hiding import Takedown
from dumps_assets.settings.wikibase import JSON_DUMPS
from dumps_assets.wikibase.batch import Batch
from dumps_assets.wikibase.catalog import RDF_JOB
from dumps_assets.wikibase.dcat import CATALOG, DumpFile, catalog
from dumps_assets.wikibase.finishing import Dump
from dumps_assets.wikibase.parts import BatchResult
from dumps_assets.wikibase.plan import DumpPlan, PlanDumps
from dumps_assets.wikibase.project import Project, projects
from dumps_assets.wikibase.revisions import keep_lists_of
from dumps_assets.wikibase.takedown import StoredDumps
from dumps_assets.work.pieces import attempt
from dumps_assets.work.runner import Flow, outcomes_of


class RdfBuilder(Builder):
    always_visits = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.at_once = task.settings.rdf.workers

    def build(self, build: Build) -> Flow[None]:
        """What stops one dump is noted, and the others go on."""
        [project] = projects(self.task.settings, [build.wiki.name])
        prefixes: dict[int, str] = {}
        if as_json := build.due.intersection(map(dataset_name, JSON_DUMPS)):
            with build.on_its_own(as_json):  # JSON gives each page's title, with its namespace
                rows = namespace_rows(
                    build.wiki, self.task.api.siteinfo(build.wiki, build.wiki_month.snapshot)
                )
                names = {row["namespace"]: row["namespace_localized_name"] for row in rows}
                prefixes = {number: f"{name}:" for number, name in names.items() if name}
        if not (due := [dump for dump in project.config.rdf_and_json if dataset_name(dump) in build.due]):
            return
        plan = self._plan(project, build, due, prefixes)
        results = yield from self._batches(build, plan.batches)
        dumps = [
            Dump(project, DumpPartition(build.wiki_month, dataset_name(name)), name, results[name], plan)
            for name in project.config.rdf_and_json
            if dataset_name(name) in build.due
        ]
        assemblies = [(dump, piece) for dump in dumps for piece in dump.assemblies()]
        outcomes = yield from outcomes_of([piece for _, piece in assemblies])
        for dump in dumps:
            own = [outcome for (owner, _), outcome in zip(assemblies, outcomes, strict=True) if owner is dump]
            with build.on_its_own([dump.partition.dataset]):
                if error := next((each.error for each in own if each.error), None):
                    raise Fault(error)
                build.publish([dump.built([each.value for each in own if each.value])])
                dump.keep_parts()

    def _plan(self, project: Project, build: Build, dumps: list[str], prefixes: dict[int, str]) -> DumpPlan:
        task, reporter = self.task, self.task.runner.reporter
        planning = PlanDumps(project, build.wiki_month, dumps, prefixes, task.allow_late, not task.refresh)
        outcome = attempt(planning, task.runner.retries)  # here, as a plan is too large to send back
        for note in outcome.notes:
            reporter.warning(f"{planning.family}: tried again after: {note}")
        if outcome.value is None:
            reporter.debug(outcome.trace or f"{planning.family}: {outcome.error}")
            raise Fault(outcome.error)
        return outcome.value

    def _batches(self, build: Build, batches: list[Batch]) -> Flow[dict[str, list[BatchResult]]]:
        results: dict[str, list[BatchResult]] = {}
        for batch, outcome in zip(batches, (yield from outcomes_of(batches)), strict=True):
            if outcome.error:
                build.fail(
                    [dataset_name(output.dump) for output in batch.scan.outputs], Failure(outcome.error)
                )
            for dump, result in (outcome.value or {}).items():
                results.setdefault(dump, []).append(result)
        return results

    def prune(self, build: Build) -> None:
        """Remove what was written too long ago, but never the newest file of any kind."""
        dumps, cutoff = _dumps(build), time.time() - self.task.settings.rdf.keep_days * 86400
        store, newest = dumps.lake.store, set(dumps.newest_files().values())

        def has_expired(folder: Path, names: Iterable[str]) -> bool:
            paths = [folder / name for name in names]
            times = (info.modified for path in paths if (info := store.info(path)))
            return bool(paths) and newest.isdisjoint(paths) and max(times, default=cutoff) < cutoff

        for wiki_month in map(dumps.month, dumps.snapshots()):
            partitions = [DumpPartition(wiki_month, name) for name in build.datasets]
            old = [each for each in partitions if has_expired(each.folder, each.file_names())]
            held = [each for each in partitions if has_expired(each.held, store.names(each.held))]
            if old or held:
                with recovered(self.task, build.job, build.wiki, wiki_month) as month:
                    month.commit(
                        {each.dataset: replace(month.entry(each.dataset), held=None) for each in held}
                    )
                    month.remove([each.dataset for each in old], "deleted")
            for each in old:
                self.task.runner.reporter.info(
                    f"{build.wiki.name}: pruned the dump {each.folder.name}/{each.dump}"
                )
        dumps.logs.remove_older(cutoff)
        WorkFolder(dumps.under(dumps.lake.temp)).remove_older(cutoff)

    def tidy(self, build: Build) -> None:
        """A dump that has failed keeps its parts, for the next run to continue from."""
        for name in build.datasets.keys() - build.writer.commit.failures.keys():
            remove(build.partition(name).work)
        dumps = _dumps(build)
        if build.changed:
            keep_lists_of(dumps, _stored_versions(dumps))
        for project in projects(self.task.settings, [build.wiki.name]):
            publisher = project.config.publisher or project.settings.rdf.publisher
            files = _published_files(dumps, build.datasets) if publisher and dumps.zone == "public" else []
            path, store = dumps.root / CATALOG, dumps.lake.store
            if not (publisher and files):
                store.delete(path)
            elif wrong_text(
                store, path, text := catalog(project.name, project.config, publisher, files), build.changed
            ):
                store.write(path, text)

    def needs_takedown(self, build: Build, takedown: Takedown) -> bool:
        stored = StoredDumps(self.task.settings, build, takedown)
        return bool(stored.unproven() or stored.with_leftovers())

    def plan_takedown(self, build: Build, takedown: Takedown) -> Flow[TakedownPlan]:
        return StoredDumps(self.task.settings, build, takedown).plan()


def _dumps(build: Build) -> WikiDumps:
    return WikiDumps(build.wiki_month.lake, build.wiki_month.zone, build.wiki.name)


def _stored_versions(dumps: WikiDumps) -> set[str]:
    commits = (
        each.commits().of(RDF_JOB.name) for each in dumps.lake.committed_months(dumps.zone, dumps.wiki)
    )
    entries = (entry for commit in commits for entry in commit.entries.values())
    return {each.version for entry in entries for each in (entry.published, entry.held) if each}


def _published_files(dumps: WikiDumps, datasets: Iterable[str]) -> list[DumpFile]:
    files = []
    for snapshot in dumps.snapshots():
        for partition in (DumpPartition(dumps.month(snapshot), name) for name in datasets):
            with suppress(Damaged):  # so that one date stops no other
                if partition.is_present() and (manifest := partition.manifest()):
                    files += [
                        DumpFile(date_of(snapshot), partition.dump, file.name, file.bytes, manifest.read_at)
                        for file in manifest.files
                    ]
    return files
