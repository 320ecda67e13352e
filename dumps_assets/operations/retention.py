"""Deletes what must not, or need not, be kept."""

from collections.abc import Sequence
from dataclasses import replace

from dumps_assets.datasets.build import Built
from dumps_assets.datasets.life_cycle import opened
from dumps_assets.datasets.placement import jobs_of
from dumps_assets.datasets.status import statuses
from dumps_assets.datasets.task import Scope, Task
from dumps_assets.lake.files import fresh_folder, names_in, remove
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import part_name
from dumps_assets.lake.parquet import write_parquet
from dumps_assets.lake.roster import months_by_wiki
from dumps_assets.operations.status_page.board import update_pages
from dumps_assets.operations.takedown import stored_wiki
from dumps_assets.settings.wiki import Wiki
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.policy import has_expired
from dumps_assets.tables.values import lake_schema
from dumps_assets.work.progress import Reporter


def keep_house(task: Task) -> None:
    """For the whole lake, whatever the task's month. The pages of the task's wikis are checked too."""
    settings, wikis = task.settings, list(task.wikis)
    for private in (True, False) if settings.keep_snapshots else (True,):
        stored = months_by_wiki(settings.lake, private)
        for name, wiki_months in stored.items():
            for wiki_month in wiki_months if private else ():
                for table in (table for table in TABLES if has_expired(table, wiki_month.snapshot)):
                    _empty(task, stored_wiki(settings, name, stored), wiki_month, table)
            for wiki_month in _superseded(task.scope, wiki_months, task.runner.reporter):
                wikis.append(wiki := stored_wiki(settings, name, stored))
                _delete(task, wiki, wiki_month)
    update_pages(task.scope, wikis)


def would_be_deleted(scope: Scope, wikis: Sequence[Wiki]) -> list[str]:
    """The wikis that already have `keep_snapshots` complete months after this one."""
    if not (keep := scope.settings.keep_snapshots):
        return []
    stored = months_by_wiki(scope.settings.lake, scope.private)
    later = {
        wiki.name: [each for each in stored.get(wiki.name, ()) if each.snapshot > scope.snapshot]
        for wiki in wikis
    }
    return [name for name, found in later.items() if _oldest_kept(scope, found, keep, Reporter())]


def _empty(task: Task, wiki: Wiki, wiki_month: WikiMonth, table: str) -> None:
    """An empty table takes its place, so that the month stays complete and is not read again."""
    dataset, store = TABLES[table].dataset, wiki_month.lake.store
    partition, entry = task.scope.registry[dataset].of(wiki_month), wiki_month.commits().entry(dataset)
    scratch = [partition.work, wiki_month.work / "pieces" / table]
    is_empty = not partition.is_present() or (entry and entry.published and not entry.published.rows)
    if is_empty and not store.names(partition.held) and not any(map(names_in, scratch)):
        return
    with opened(task, task.scope.registry.job_of(dataset), wiki, wiki_month) as build:
        for path in scratch:
            remove(path)
        if manifest := build.entry(dataset).published:
            file = write_parquet(
                fresh_folder(partition.work) / part_name(0), lake_schema(TABLES[table]).empty_table()
            )
            empty = replace(manifest, files=[file], findings=[], applicable=False, version="")
            build.publish([Built(dataset, partition.work, empty)])
        else:
            build.remove([dataset], "deleted")
    task.runner.reporter.info(
        f"{wiki.name}: deleted {table} of {wiki_month.month.label}, after {TABLES[table].keep_days} days"
    )


def _superseded(scope: Scope, stored: Sequence[WikiMonth], reporter: Reporter) -> list[WikiMonth]:
    """A wiki's month goes only once enough later ones are complete and intact, so no fault costs data."""
    keep = scope.settings.keep_snapshots
    jobs = [job for job in scope.registry.jobs.values() if job.follows_retention]
    with_data = [each for each in stored if any(job.has_stored(each) for job in jobs)] if keep else []
    if not keep or len({each.snapshot for each in with_data}) <= keep:
        return []  # so that files are read only when a month is due to go
    oldest = _oldest_kept(scope, with_data, keep, reporter)
    return [each for each in with_data if each.snapshot < oldest]


def _oldest_kept(scope: Scope, stored: Sequence[WikiMonth], keep: int, reporter: Reporter) -> str:
    """The oldest of the `keep` newest sound months. Empty if there are not that many."""
    sound: set[str] = set()
    for each in reversed(stored) if len(stored) >= keep else ():
        if each.snapshot not in sound and _is_sound(scope, each, reporter):
            sound.add(each.snapshot)
        if len(sound) == keep:
            return each.snapshot
    return ""


def _is_sound(scope: Scope, wiki_month: WikiMonth, reporter: Reporter) -> bool:
    for job in (each for each in scope.registry.jobs.values() if each.follows_retention):
        datasets = [each for each in job.datasets_for(scope.settings, wiki_month) if not each.is_report]
        for each in statuses(wiki_month, job, datasets):
            published = each.state == "published" and each.manifest and each.partition
            faults = (
                each.partition.damage(each.manifest) if each.manifest and each.partition and published else []
            )
            if each.state == "failed" or faults:
                cause = faults[0] if faults else each.cause
                reporter.info(
                    f"{each.wiki}: {wiki_month.month.label} does not count towards keep_snapshots: {cause}"
                )
            if faults or not published:
                return False
    return True


def _delete(task: Task, wiki: Wiki, wiki_month: WikiMonth) -> None:
    for job in reversed(jobs_of(task.scope.registry, wiki_month)):
        if job.follows_retention:
            with opened(task, job, wiki, wiki_month) as build:
                build.changed = job.has_stored(wiki_month)
                build.writer.forget(map(build.partition, build.datasets))
    remove(wiki_month.work)
    task.runner.reporter.info(f"{wiki.name}: deleted {wiki_month.month.label}, past keep_snapshots")
