"""`accept`: a person takes responsibility for what a size or growth check holds."""

from dataclasses import replace

from dumps_assets.errors import UsageError
from dumps_assets.lake.publish import accept
from dumps_assets.lake.state import writing
from dumps_assets.operations.status_page.board import update_pages
from dumps_assets.project import month_dataset_names
from dumps_assets.settings.wiki import Wiki
from dumps_assets.wikibase import published
from dumps_assets.work.progress import Reporter
from dumps_assets.work.task import Scope


def accept_command(scope: Scope, wiki: str) -> str:
    private = " --private" if scope.private else ""
    return f"dumps-assets accept{private} --snapshot {scope.snapshot} --wiki {wiki} --reason TEXT"


def release(scope: Scope, wiki: Wiki, reason: str, by: str, reporter: Reporter) -> list[str]:
    """Publish a wiki's held data, without reading its database. Returns the datasets."""
    if not reason.strip():
        raise UsageError("give the reason for accepting")
    datasets = month_dataset_names(scope.private)
    shelf = scope.shelf(wiki)
    with writing([shelf], datasets, reporter.info):
        released = accept(shelf, reason, by)
    replace(scope, as_recorded=True).mark_success(datasets)
    if not scope.private:
        released += published.accept(scope.settings, scope.snapshot, wiki.name, reason, by)
    if released:
        update_pages(scope, [wiki])
    return released
