"""The life cycle that every job shares: see what is due, lock, build, commit, and free the lock."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import compress

from dumps_assets.datasets.build import Build, Builder
from dumps_assets.datasets.registry import Dataset, Job
from dumps_assets.datasets.status import statuses
from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault, describe
from dumps_assets.lake.commit import RUNNING, Failure
from dumps_assets.lake.files import names_in, remove
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.locks import holding
from dumps_assets.lake.roster import taken_months
from dumps_assets.lake.store import Store
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.runner import Flow

_SECONDS_BETWEEN_TRIES = 0.1
_Locks = dict[WikiMonth, AbstractContextManager[object] | None]  # None where another run has it

# The datasets that a run is asked for, and that a wiki's month should have.
Wanted = Callable[[WikiMonth], list[Dataset]]


def materialize(task: Task, datasets: Collection[str]) -> None:
    """Build what is due of these datasets, job by job. Each wiki's outcome is left in the lake."""
    task.settings.lake.prepare()
    for job in task.scope.registry.jobs.values():
        if asked := [each.name for each in job.datasets_in(task.scope.private) if each.name in datasets]:
            _materialize(task, job, asked)


def _materialize(task: Task, job: Job, asked: Collection[str]) -> None:
    scope, builder = task.scope, Builder.of(job, task)
    if job.follows_retention and job.is_monthly:
        scope.enrol()
    joining = _is_joining(task, job, asked)

    def wanted(wiki_month: WikiMonth) -> list[Dataset]:
        return [each for each in job.datasets_for(task.settings, wiki_month, joining) if each.name in asked]

    def may_have_work(wiki: Wiki) -> bool:
        return _may_have_work(builder, job, scope.wiki_month(wiki), wanted)

    wikis = list(compress(task.wikis, task.settings.lake.store.each(may_have_work, task.wikis)))
    try:
        with task.runner.progress(job.name) as progress:
            flows = [_flow(builder, job, batch, wanted) for batch in builder.batches(wikis)]
            task.runner.drive(flows, progress, builder.at_once)
    finally:
        scope.mark_success(job.datasets_in(scope.private))


def _is_joining(task: Task, job: Job, asked: Collection[str]) -> bool:
    """A dataset that is declared later joins the newest month, and an earlier one only if asked for alone."""
    if not (late := {each.name for each in job.datasets if each.joins_later}):
        return False
    taken = taken_months(task.settings.lake, task.scope.private)
    return (
        task.refresh or late.issuperset(asked) or all(each.snapshot <= task.scope.snapshot for each in taken)
    )


def _may_have_work(builder: Builder, job: Job, wiki_month: WikiMonth, wanted: Wanted) -> bool:
    """Judged without the lock, from the commit and the sizes of files."""
    task = builder.task
    if not (datasets := wanted(wiki_month)):
        return False
    if task.refresh or builder.always_visits or names_in(wiki_month.work):
        return True
    commits = wiki_month.commits()
    try:
        return (
            any(each.name not in commits.of(job.name).entries for each in datasets)
            or bool(wiki_month.lake.store.names(wiki_month.staging(job.name)))
            or any(each.state != "published" for each in statuses(wiki_month, job, datasets))
            or any(each.name in commits.of(job.name).failures for each in datasets)
            or any(each.of(wiki_month).wrong_views(commits, thorough=False) for each in datasets)
        )
    except (Fault, OSError):
        return True


def locking(task: Task, job: Job, wiki_months: Sequence[WikiMonth]) -> Flow[ExitStack]:
    """For `yield from`: all these locks. While another run has one, other wikis go first."""
    store, told = task.settings.lake.store, False
    while True:
        locks: _Locks = {}
        try:
            if told:  # in one order, or two runs that want the same wikis would each keep getting some
                for wiki_month in sorted(wiki_months, key=lambda each: each.wiki):
                    _try_lock(job, locks, wiki_month)
            else:
                store.each(partial(_try_lock, job, locks), wiki_months)
        except BaseException:
            _free(store, locks)
            raise
        if all(locks.values()):
            (stack := ExitStack()).callback(_free, store, locks)
            return stack
        _free(store, locks)
        if not told:
            taken = next(each for each, lock in locks.items() if not lock)
            task.runner.reporter.info(f"{taken.wiki}: waiting for another run")
            told = True
        yield ()
        time.sleep(_SECONDS_BETWEEN_TRIES)


def _try_lock(job: Job, locks: _Locks, wiki_month: WikiMonth) -> None:
    if all(list(locks.values())):
        locks[wiki_month] = wiki_month.lake.store.try_lock(job.lock_of(wiki_month))


def _free(store: Store, locks: _Locks) -> None:
    store.each(lambda lock: lock.__exit__(None, None, None), filter(None, locks.values()))


def _flow(builder: Builder, job: Job, wikis: Sequence[Wiki], wanted: Wanted) -> Flow[None]:
    task, store = builder.task, builder.task.settings.lake.store

    def begin(wiki: Wiki) -> Build | None:
        build = None
        with _logged(task, wiki):
            build = Build(job, wiki, task.scope.wiki_month(wiki))
            build.due = {each.name for each in wanted(build.wiki_month)}
            with build.on_its_own():
                _begin(builder, build)
        return build

    def end(build: Build) -> None:
        with _logged(task, build.wiki):
            _end(builder, build)

    with (yield from locking(task, job, [task.scope.wiki_month(wiki) for wiki in wikis])):
        builds = list(filter(None, store.each(begin, wikis)))
        yield from builder.build_together([build for build in builds if build.due])
        store.each(end, builds)


@contextmanager
def _logged(task: Task, wiki: Wiki) -> Iterator[None]:
    """For a fault that keeps even its own record from being written. The wiki's status shows the result."""
    try:
        yield
    except (Fault, OSError) as error:
        task.runner.reporter.warning(f"{wiki.name}: {describe(error)}")


def _recover(build: Build) -> None:
    needs_consent = build.job.reads_wiki and build.wiki_month.zone == "public"
    doubt = "its commit was lost; run again, so that the wiki's API is asked" if needs_consent else ""
    build.writer.adopt(map(build.partition, build.datasets), doubt)
    build.writer.mend()
    build.relocate()


def _begin(builder: Builder, build: Build) -> None:
    """Narrow `build.due` from what is asked to what must be built, and mark that as running."""
    task, asked = builder.task, set(build.due)
    _recover(build)
    doubted = {name for name in build.datasets if build.entry(name).doubt and not task.refresh}
    due = builder.due(build, asked - doubted)
    if build.job.reads_wiki and build.wiki_month.zone == "public" and (due or doubted):
        build.due = due | (doubted & asked)
        build.doubt = task.api.doubt(build.wiki, task.scope.snapshot) or ""
        if doubted and not build.doubt:
            build.publish_held()
            due = builder.due(build, asked - doubted)
    build.due = due
    build.commit(
        {name: replace(build.entry(name), doubt=build.doubt) for name in doubted if build.doubt},
        dict.fromkeys(asked) | dict.fromkeys(due, RUNNING),
    )
    for name in due:
        if not build.job.reads_wiki:  # what a killed run left; a read of the wiki may continue from its own
            remove(build.partition(name).work)


def _end(builder: Builder, build: Build) -> None:
    build.fail(build.due, Failure("its job made nothing of it"))
    build.commit({})
    builder.prune(build)
    builder.tidy(build)
    builder.task.scope.remove_empty_work(build.job, build.wiki_month)


@contextmanager
def opened(task: Task, job: Job, wiki: Wiki, wiki_month: WikiMonth) -> Iterator[Build]:
    """For changing what a job has stored without building it, as `accept` and retention do."""
    wiki_month.lake.prepare()
    store, lock = wiki_month.lake.store, job.lock_of(wiki_month)
    if store.is_locked(lock):
        task.runner.reporter.info(f"{wiki.name}: waiting for another run")
    with holding(store, lock), recovered(task, job, wiki, wiki_month) as build:
        yield build


@contextmanager
def recovered(task: Task, job: Job, wiki: Wiki, wiki_month: WikiMonth) -> Iterator[Build]:
    """The same, for a caller that holds the lock."""
    build = Build(job, wiki, wiki_month)
    _recover(build)
    try:
        yield build
    finally:
        if build.changed:
            Builder.of(job, task).tidy(build)
        task.scope.remove_empty_work(job, wiki_month)
