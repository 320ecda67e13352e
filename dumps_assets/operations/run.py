"""One run: what is due of a month, and then the takedown that keeps all stored months in step."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.datasets.placement import due_moves
from dumps_assets.datasets.takedown import TakedownReport
from dumps_assets.datasets.task import Scope, Task
from dumps_assets.operations.retention import would_be_deleted
from dumps_assets.operations.takedown import follow_wikis
from dumps_assets.privacy.record import withdrawn_months
from dumps_assets.settings.wiki import Wiki


@dataclass
class RunOutcome:
    """What the statuses of the month's datasets do not tell."""

    refusals: list[str] = field(default_factory=list)
    takedowns: list[TakedownReport] = field(default_factory=list)


def run_month(task: Task, datasets: Collection[str]) -> RunOutcome:
    settings, jobs = task.settings, {name: task.scope.registry.job_of(name) for name in datasets}
    monthly = [name for name, job in jobs.items() if job.is_monthly]
    follows = bool(monthly) and settings.auto_redact and not task.scope.private
    outcome = RunOutcome()
    settings.lake.prepare()
    # What is public again comes back redacted, and is then not read a second time.
    if follows and (returning := [wiki for wiki in task.wikis if may_return(task.scope, wiki)]):
        outcome.takedowns += follow_wikis(replace(task, wikis=returning))
    retained = [name for name in monthly if jobs[name].follows_retention]
    refused = would_be_deleted(task.scope, task.wikis) if retained else []
    outcome.refusals = [
        f"{name}: {task.scope.snapshot} is not built, as keep_snapshots = {settings.keep_snapshots} "
        "would delete it "
        "at once; raise that setting first"
        for name in refused
    ]
    materialize(replace(task, wikis=[wiki for wiki in task.wikis if wiki.name not in refused]), retained)
    materialize(task, set(monthly).difference(retained))
    if follows:
        outcome.takedowns += follow_wikis(task)
        # What was withdrawn just now would show as "not run yet". Trying it records the API's refusal.
        moved = {each.wiki.name for each in outcome.takedowns if each.notes}.difference(refused)
        if gone := [
            wiki for wiki in task.wikis if wiki.name in moved and withdrawn_months(settings.lake, wiki.name)
        ]:
            materialize(replace(task, wikis=gone), monthly)
    materialize(task, jobs.keys() - set(monthly))
    return outcome


def may_return(scope: Scope, wiki: Wiki) -> bool:
    """Whether opening its month may move data into the public lake, so that a takedown must come first."""
    has_own = scope.settings.tables or scope.settings.dataset_files
    return bool(
        withdrawn_months(scope.settings.lake, wiki.name)
        or (has_own and due_moves(scope.registry, wiki, scope.wiki_month(wiki)))
    )
