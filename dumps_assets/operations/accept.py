"""The two ends of a hold that need a person: accepting what is held, and discarding a held refresh."""

import getpass
from collections.abc import Callable
from dataclasses import replace

from dumps_assets import months
from dumps_assets.datasets.build import Build
from dumps_assets.datasets.life_cycle import materialize, opened
from dumps_assets.datasets.status import wiki_statuses
from dumps_assets.datasets.takedown import TakedownReport
from dumps_assets.datasets.task import Task, mark_success
from dumps_assets.errors import UsageError
from dumps_assets.lake.manifest import Acceptance
from dumps_assets.operations.run import may_return
from dumps_assets.operations.status_page.board import update_pages
from dumps_assets.operations.takedown import follow_wikis
from dumps_assets.settings.wiki import Wiki


def checked_reason(reason: str) -> str:
    if not reason.strip():
        raise UsageError("give the reason for accepting")
    return reason.strip()


def follow_hiding_first(task: Task, wiki: Wiki, accepting: bool) -> list[TakedownReport]:
    """A hold may be days old, so what the wiki has hidden since is taken out before anything goes public."""
    scope = task.scope
    if not (task.settings.auto_redact and scope.zone(wiki) == "public"):
        return []
    is_due = may_return(scope, wiki) or (
        accepting and any(each.is_acceptable for each in wiki_statuses(scope, wiki))
    )
    return follow_wikis(replace(task, wikis=[wiki])) if is_due else []


def _account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container whose user id has no entry
        raise UsageError("this account has no name; say who accepts, with `by`") from None


def accept(task: Task, wiki: Wiki, reason: str, by: str = "") -> list[str]:
    """Publish a wiki's held data, without reading its database. Returns the datasets."""
    acceptance = Acceptance(by.strip() or _account(), months.now().isoformat(), checked_reason(reason))
    return _end_holds(task, wiki, lambda build: build.publish_held(acceptance))


def discard(task: Task, wiki: Wiki) -> list[str]:
    """Give up a wiki's held refresh, and keep what is published. Returns the datasets."""
    return _end_holds(task, wiki, Build.discard_held)


def _end_holds(task: Task, wiki: Wiki, end: Callable[[Build], list[str]]) -> list[str]:
    scope, wiki_month = task.scope, task.scope.wiki_month(wiki)
    ended = []
    for job in scope.registry.jobs.values():
        if any(each.of(wiki_month).held_manifest() for each in job.datasets_in(scope.private)):
            with opened(task, job, wiki, wiki_month) as build:
                ended += end(build)
    if ended:
        mark_success(task.settings, wiki_month.month, scope.registry.datasets(scope.private))
        update_pages(scope, [wiki])
    return ended


def build_what_waited(task: Task, wiki: Wiki, published: list[str]) -> list[str]:
    """Build what derives from these datasets, where its other inputs are there. Returns what was tried."""
    scope, task, tried = task.scope, replace(task, wikis=[wiki]), list[str]()
    for job in scope.registry.jobs.values():
        if job.reads_wiki or not job.is_monthly:
            continue
        derived = job.datasets_for(scope.settings, scope.wiki_month(wiki))
        own = {each.name for each in derived}
        inputs = {name for each in derived for name in each.inputs} - own
        lacking = {each.dataset for each in wiki_statuses(scope, wiki, inputs) if each.state != "published"}
        due: list[str] = []
        for each in derived:
            if each.has_asset and {*published, *tried, *due} & set(each.inputs):
                if lacking.isdisjoint(each.inputs):
                    due.append(each.name)
                else:
                    lacking.add(each.name)
        if due:
            materialize(task, due)
            tried += due
    return tried
