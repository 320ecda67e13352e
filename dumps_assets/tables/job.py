"""The job: a month of a wiki's tables, and its namespace map."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from dumps_assets.datasets.build import Build, Builder, Built, TakedownPlan
from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault
from dumps_assets.lake.commit import Failure
from dumps_assets.lake.files import remove
from dumps_assets.namespaces.mapping import NAMESPACE_MAPPING
from dumps_assets.namespaces.snapshot import namespaces_from, take_namespaces
from dumps_assets.privacy.hiding import Hiding, Takedown
from dumps_assets.privacy.sharing import hidden_by_neighbours, sharing
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.dump_files.contents import Unfinished
from dumps_assets.tables.first_piece import FirstPiece
from dumps_assets.tables.from_files.fetching import Fetcher
from dumps_assets.tables.from_files.read import DumpRead
from dumps_assets.tables.large_wiki import LargeWiki
from dumps_assets.tables.own import own_tables
from dumps_assets.tables.plan import ReadRequest
from dumps_assets.tables.policy import TablePolicy
from dumps_assets.tables.takedown import StoredTables
from dumps_assets.work.runner import ASIDE, Flow, values_of

_NAMESPACES = NAMESPACE_MAPPING.name


def _tables(datasets: Collection[str]) -> set[str]:
    return {name.removeprefix("tables/") for name in datasets if name != _NAMESPACES}


@contextmanager
def _waiting_for_dump(build: Build, datasets: Collection[str]) -> Iterator[None]:
    with build.on_its_own(datasets):
        try:
            yield
        except Unfinished as unfinished:
            build.fail(datasets, Failure(str(unfinished), "waiting"))


class TablesBuilder(Builder):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._shared = sharing(task.settings, task.scope.snapshot)
        self._own = own_tables(task.settings)
        self._hidden_elsewhere: dict[str, Hiding | Fault] = {}

    def _policy(self, build: Build) -> TablePolicy:
        wiki_month, shared = build.wiki_month, frozenset(self._shared.get(build.wiki.name, ()))
        return TablePolicy(
            build.wiki, wiki_month.snapshot, wiki_month.zone == "private", self.task.until, shared, self._own
        )

    def batches(self, wikis: Sequence[Wiki]) -> list[list[Wiki]]:
        task, names = self.task, [wiki.name for wiki in wikis]
        if not task.scope.private:
            self._hidden_elsewhere = hidden_by_neighbours(
                task.settings, task.scope.snapshot, task.runner, names
            )
        return super().batches(wikis)

    def due(self, build: Build, asked: Collection[str]) -> set[str]:
        """A table is published only with its inputs, and never without the tables that it decides."""
        policy, found = self._policy(build), build.published(build.datasets)
        published = _tables([name for name, each in found.items() if each.state != "missing"])
        redone = {
            name
            for name, each in found.items()
            if each.state in ("missing", "stale") or build.entry(name).held
        }
        current = _tables(found.keys() - redone)
        due = {name for name in asked if self.task.refresh or name in redone}
        wanted, size = _tables(due), 0
        while size < len(wanted):
            size = len(wanted)
            wanted = policy.with_dependants(
                policy.with_inputs(wanted, policy.rules.keys() - current), published
            )
        return due | {policy.tables[name].dataset for name in wanted}

    def build(self, build: Build) -> Flow[None]:
        if build.wiki.dump_files:
            yield from self._build_from_files(build)
            return
        built: list[Built] = []
        if wanted := _tables(build.due):
            with build.on_its_own():  # a database that cannot be read gets no namespace map either
                built = yield from self._read(build, frozenset(wanted))
        if _NAMESPACES in build.due:
            with build.on_its_own([_NAMESPACES]):
                built.append(take_namespaces(self.task, build, on_time=bool(built)))
        if self.task.settings.lake.store.is_remote:
            yield ASIDE
        build.publish(built)

    def _read(self, build: Build, wanted: frozenset[str]) -> Flow[list[Built]]:
        """Returns the tables of a small wiki. Those of a large one are published as they are finished."""
        task, elsewhere = self.task, self._hidden_elsewhere.get(build.wiki.name, Hiding())
        limits, policy = task.settings.pieces, self._policy(build)
        request = ReadRequest(
            policy, build.wiki_month, wanted, limits, task.refresh, task.allow_late, elsewhere
        )
        [first] = yield from values_of([FirstPiece(request)])
        if first.built is None:
            yield from LargeWiki(first).read(build.publish)
        for table, failure in first.plan.failures.items():
            build.fail([policy.tables[table].dataset], failure)
        return first.built or []

    def _build_from_files(self, build: Build) -> Flow[None]:
        task, policy = self.task, self._policy(build)
        fetcher = Fetcher(task.settings, build.wiki, policy.snapshot, task.runner.reporter)
        built: list[Built] = []
        if wanted := frozenset(_tables(build.due)):
            with _waiting_for_dump(build, build.due - {_NAMESPACES}):
                request = ReadRequest(
                    policy, build.wiki_month, wanted, task.settings.pieces, task.refresh, task.allow_late
                )
                read = DumpRead(request, (yield from fetcher.run()), fetcher, task.settings.workers)
                built = yield from read.read()
                for table, failure in read.plan.failures.items():
                    build.fail([policy.tables[table].dataset], failure)
        if _NAMESPACES in build.due:
            with _waiting_for_dump(build, [_NAMESPACES]):
                siteinfo = yield from fetcher.siteinfo()
                built.append(namespaces_from(build.partition(_NAMESPACES), build.wiki, siteinfo))
        build.publish(built)

    def tidy(self, build: Build) -> None:
        """While a table has failed, the pieces that were read stay, for the next run to continue from."""
        for name in ("copy", "tables", _NAMESPACES, *([] if build.writer.commit.failures else ["pieces"])):
            remove(build.wiki_month.work / name)

    def needs_takedown(self, build: Build, takedown: Takedown) -> bool:
        return bool(StoredTables(build, self._policy(build), takedown).unproven())

    def plan_takedown(self, build: Build, takedown: Takedown) -> Flow[TakedownPlan]:
        return StoredTables(build, self._policy(build), takedown).plan()
