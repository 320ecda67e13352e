"""`accept`: a person takes responsibility for what a size or growth check holds."""

import getpass

from dumps_assets import months
from dumps_assets.datasets.life_cycle import opened
from dumps_assets.datasets.task import Scope, Task, mark_success
from dumps_assets.errors import UsageError
from dumps_assets.lake.manifest import Acceptance
from dumps_assets.operations.status_page.board import update_pages
from dumps_assets.settings.wiki import Wiki


def accept_command(scope: Scope, wiki: str) -> str:
    private = " --private" if scope.private else ""
    return f"dumps-assets accept{private} --snapshot {scope.snapshot} --wiki {wiki} --reason TEXT"


def accept(task: Task, wiki: Wiki, reason: str, by: str = "") -> list[str]:
    """Publish a wiki's held data, without reading its database. Returns the datasets."""
    if not reason.strip():
        raise UsageError("give the reason for accepting")
    scope, wiki_month = task.scope, task.scope.wiki_month(wiki)
    acceptance = Acceptance(by or getpass.getuser(), months.now().isoformat(), reason)
    published = []
    for job in scope.registry.jobs.values():
        if any(each.of(wiki_month).held_manifest() for each in job.datasets_in(scope.private)):
            with opened(task, job, wiki, wiki_month) as build:
                published += build.publish_held(acceptance)
    if published:
        mark_success(task.settings, wiki_month.month, scope.registry.datasets(scope.private))
        update_pages(scope, [wiki])
    return published
