"""What the public may know of a wiki's month: states and files, and never a cause."""

from dataclasses import dataclass
from typing import Literal, get_args

from dumps_assets.datasets.registry import Dataset, Job, Registry
from dumps_assets.datasets.status import Status, published_status, statuses
from dumps_assets.datasets.task import Scope
from dumps_assets.lake.commit import RUNNING, Commits
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Manifest
from dumps_assets.lake.partition import Partition

# A page outlives its run, so it never says "running": `unfinished` is true of a live run and of a killed one.
State = Literal["failed", "held", "unfinished", "waiting", "done"]  # worst first


@dataclass(frozen=True)
class Copy:
    """The published files of one dataset."""

    dataset: Dataset
    partition: Partition
    manifest: Manifest


@dataclass(frozen=True)
class JobSummary:
    job: Job
    state: State
    copies: list[Copy]

    @property
    def bytes(self) -> int:
        return sum(each.manifest.bytes for each in self.copies)


def shown_jobs(registry: Registry) -> dict[str, Job]:
    return {name: job for name, job in registry.jobs.items() if job.title}


def month_summary(scope: Scope, wiki_month: WikiMonth, is_newest: bool) -> list[JobSummary]:
    """Only a wiki's newest month is said to wait for a job that was never run. Empty if none was."""
    commits, summary, is_begun = wiki_month.commits(), [], False
    for job in shown_jobs(scope.registry).values():
        commit, states, copies = commits.of(job.name), set[State](), []
        found = statuses(wiki_month, job, _datasets(scope, job, wiki_month, commits))
        for status in found:
            dataset = scope.registry[status.dataset]
            partition = status.partition or dataset.of(wiki_month)
            copy = status if status.state == "published" else published_status(partition, commits)
            if copy.manifest and copy.manifest.applicable and copy.manifest.files:
                copies.append(Copy(dataset, partition, copy.manifest))
            states.add(_state(status, copy))
        was_run = any(each.state != "missing" or each.dataset in commit.entries for each in found)
        is_begun |= was_run
        if states and (was_run or is_newest):
            summary.append(JobSummary(job, min(states, key=get_args(State).index), copies))
    return summary if is_begun else []


def _datasets(scope: Scope, job: Job, wiki_month: WikiMonth, commits: Commits) -> list[Dataset]:
    """What the wiki should have, unless retention took it, and what it has although no setting asks."""
    commit = commits.of(job.name)
    deleted = {name for name, entry in commit.entries.items() if entry.removed == "deleted"}
    names = {each.name for each in job.datasets_for(scope.settings, wiki_month)} - (
        deleted - commit.failures.keys()
    )
    names.update(name for name, entry in commit.entries.items() if entry.published)
    return [
        each
        for each in job.datasets_in(private=False)
        if each.name in names and each.is_public and not each.is_report
    ]


def _state(status: Status, copy: Status) -> State:
    if status.state == "running" or status.cause == RUNNING.cause:
        return "done" if copy.state == "published" else "unfinished"
    if status.state in ("failed", "held"):
        return status.state
    return "done" if status.state == "published" else "waiting"
