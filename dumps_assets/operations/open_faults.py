"""Every hold and failure of the farm that is still open, in any month.

Reading every commit of a large farm takes too long for each run. So the lake keeps a list of the wikis'
months that need watching, and a search of all commits can make that list again.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from dumps_assets.datasets.registry import Registry
from dumps_assets.datasets.status import Status, outdated_inputs, wiki_statuses
from dumps_assets.datasets.task import Scope
from dumps_assets.errors import Fault
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.roster import months_by_wiki
from dumps_assets.lake.watch_list import watch_list
from dumps_assets.settings.model import Settings


@dataclass(frozen=True)
class OpenFaults:
    """Those of one wiki in one month."""

    scope: Scope
    statuses: list[Status]


def is_fault(status: Status, registry: Registry) -> bool:
    """A report is published whatever its checks say, and is about its own day, so it may be stale."""
    if status.state == "stale" and not registry[status.dataset].is_report:
        return True
    return status.state in ("held", "failed", "waiting") or bool(status.manifest and status.manifest.errors)


def watch(settings: Settings, wiki_months: Iterable[WikiMonth]) -> None:
    """Before work on these, so that a kill is noticed too."""
    with watch_list(settings.lake) as watched:
        watched.wiki_months.update(wiki_months)


def open_faults(
    settings: Settings,
    registry: Registry,
    changed: Collection[WikiMonth] = (),
    suspects: Collection[WikiMonth] = (),
    search: bool = False,
) -> list[OpenFaults]:
    """Newest month first. `suspects` are looked at whatever their commits say, as damage is in none."""
    found = []
    with watch_list(settings.lake) as watched:
        candidates = {*watched.wiki_months, *changed, *suspects}
        if search or not watched.is_whole:
            stored = (months_by_wiki(settings.lake, private) for private in (False, True))
            candidates.update(each for by_wiki in stored for own in by_wiki.values() for each in own)
        suspects = {*suspects, *watched.faulty}
        watched.wiki_months, watched.faulty, watched.is_whole = set(), set(), True
        for each in sorted(candidates, key=lambda each: (each.wiki, each.zone)):
            scope = Scope(settings, registry, each.snapshot, each.zone == "private")
            wiki = settings.wikis.get(each.wiki)
            if not (wiki and scope.zone(wiki) == each.zone and (each in suspects or _is_unsettled(each))):
                continue
            names = {dataset.name for dataset in registry.datasets(scope.private) if dataset.has_asset}
            statuses = wiki_statuses(scope, wiki, names)
            if faults := [status for status in statuses if is_fault(status, registry)]:
                found.append(OpenFaults(scope, faults))
                watched.faulty.add(each)
            if faults or any(status.state == "running" for status in statuses):
                watched.wiki_months.add(each)
    return sorted(found, key=lambda each: each.scope.snapshot, reverse=True)


def _is_unsettled(wiki_month: WikiMonth) -> bool:
    try:
        stored = wiki_month.commits()
        commits = [commit for _, commit in stored]
        entries = [entry for commit in commits for entry in commit.entries.values()]
        published = [entry.published for entry in entries if entry.published]
        is_stale = any(outdated_inputs(wiki_month, stored, each) for each in published)
    except Fault:
        return True
    return (
        is_stale
        or any(commit.failures for commit in commits)
        or any(entry.held for entry in entries)
        or any(each.errors for each in published)
        or (not commits and bool(wiki_month.lake.store.names(wiki_month.held)))  # as format 1 held data
    )
