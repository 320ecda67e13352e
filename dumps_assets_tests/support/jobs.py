"""Single jobs and operations on a test's task, without Dagster's start-up."""

from dataclasses import replace

from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.datasets.status import statuses
from dumps_assets.history.catalog import HISTORY_JOB
from dumps_assets.lake.writer import Writer
from dumps_assets.operations.takedown import redact
from dumps_assets.reconciliation.catalog import ALL_TIME, RECENT


def build_history(task):
    materialize(task, [each.name for each in HISTORY_JOB.datasets if each.has_asset])


def reconcile(task, since=None, against=None):
    materialize(
        replace(task, since=since or task.since, against=against), [(RECENT if since else ALL_TIME).name]
    )


def redact_wiki(task, mode="manual"):
    """The report on the task's only wiki."""
    [report] = redact(task, mode)
    return report


def statuses_of(task, datasets, wikis=None):
    registry = task.scope.registry
    return [
        status
        for wiki in wikis or task.wikis
        for name in datasets
        for status in statuses(task.scope.wiki_month(wiki), registry.job_of(name), [registry[name]])
    ]


def recommit(partition, job, **changes):
    """Change a published manifest behind the jobs' backs."""
    writer = Writer(partition.wiki_month, job)
    entry = writer.commit.entries[partition.dataset]
    writer.update({partition.dataset: replace(entry, published=replace(entry.published, **changes))}, {})
