"""Keeps stored months in step with their wikis: automatic takedowns, `redact`, and withdrawing a wiki."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from dumps_assets.datasets.life_cycle import opened, recovered
from dumps_assets.datasets.placement import jobs_of
from dumps_assets.datasets.registry import Job
from dumps_assets.datasets.takedown import Mode, TakedownReport, take_down
from dumps_assets.datasets.task import Task, mark_success
from dumps_assets.errors import Fault, describe
from dumps_assets.lake import roster
from dumps_assets.lake.dumps import WikiDumps
from dumps_assets.lake.files import remove
from dumps_assets.lake.layout import WikiMonth, Zone
from dumps_assets.lake.old_versions import erase_old_versions, owe_erasure
from dumps_assets.operations.status_page.board import forget_wiki, update_pages
from dumps_assets.privacy.record import load_record, note_withdrawn, withdrawn_months
from dumps_assets.settings.file import unlisted_wiki
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.site_api import Refused


def stored_wiki(settings: Settings, name: str, stored: Mapping[str, Sequence[WikiMonth]]) -> Wiki:
    """A listed wiki, or one that has left the list and still has data."""
    if name in settings.wikis or name not in stored:
        return settings.wiki(name)
    return unlisted_wiki(settings, name, load_record(settings.lake, name).overrides)


def redact(task: Task, mode: Mode) -> list[TakedownReport]:
    """For the task's wikis, with the databases of the task's month."""
    reports = take_down(task, roster.months_by_wiki(task.settings.lake), mode, partial(_show_removals, task))
    if mode != "dry run":
        update_pages(task.scope, task.wikis)
    return reports


def _show_removals(task: Task, wikis: list[Wiki]) -> None:
    """A rebuild may take hours, or be killed, and the site must not link to the removed files meanwhile."""
    with suppress(Fault, OSError):  # the update after the rebuild reports it
        update_pages(task.scope, wikis)


def follow_wikis(task: Task) -> list[TakedownReport]:
    """The automatic takedown: for the task's wikis and those that have left the list, if they have
    public months.
    """
    settings, lake = task.settings, task.settings.lake
    stored = roster.months_by_wiki(lake)
    public = {name for name, found in stored.items() if any(each.zone == "public" for each in found)}
    wikis = [
        wiki
        for wiki in task.wikis
        if wiki.name in public or (wiki.visibility == "public" and withdrawn_months(lake, wiki.name))
    ]
    for name in sorted(public - settings.wikis.keys()):
        if task.scope.registry.has_files(each for each in stored[name] if each.zone == "public"):
            try:
                wikis.append(stored_wiki(settings, name, stored))
            except Fault as fault:
                task.runner.reporter.warning(f"{name} has left the list, and gets no takedown: {fault}")
    if not wikis:
        return []
    newest = max(stored[wiki.name][-1].snapshot for wiki in wikis if wiki.name in stored)
    task = replace(task, scope=replace(task.scope, snapshot=newest), wikis=wikis)
    private = {wiki.name for wiki in wikis if _has_gone_private(task, wiki, stored.get(wiki.name, ()))}
    locked, faults = set(), {}
    for wiki in (each for each in wikis if each.name in private):
        try:
            if withdraw(task, wiki, for_a_time=True):
                locked.add(wiki.name)
        except (Fault, OSError) as error:
            faults[wiki.name] = describe(error)
    stored = roster.months_by_wiki(lake) if private else stored
    reports = take_down(task, stored, "automatic", partial(_show_removals, task))
    for report in reports:
        if cause := faults.get(report.wiki.name):
            report.unbuilt.append(f"its API refuses anonymous readers, but it is still public: {cause}")
        elif report.wiki.name in private:
            rest = "; what another run has locked is still public" if report.wiki.name in locked else ""
            report.notes.append(
                f"its API refuses anonymous readers, so it has moved out of the public roots{rest}"
            )
        elif (
            withdrawn_months(lake, report.wiki.name) and not report.faults() and _is_public(task, report.wiki)
        ):
            _restore(task, report.wiki)
            report.notes.append("its API answers anonymous readers again, so it is back in the public roots")
    update_pages(task.scope, [each.wiki for each in reports if each.lines()])
    return reports


def _has_gone_private(task: Task, wiki: Wiki, stored: Sequence[WikiMonth]) -> bool:
    if wiki.dump_files:
        return False
    try:
        task.api.siteinfo(wiki, task.scope.snapshot)
    except Fault as fault:
        is_private = isinstance(fault, Refused) and fault.is_private
        return is_private and task.scope.registry.has_files(each for each in stored if each.zone == "public")
    return False


def _is_public(task: Task, wiki: Wiki) -> bool:
    is_listed = wiki.name in task.settings.wikis
    return is_listed and wiki.visibility == "public" and task.api.may_be_named(wiki, task.scope.snapshot)


def public_months(task: Task, wiki: str) -> list[WikiMonth]:
    return [each for each in roster.months_by_wiki(task.settings.lake).get(wiki, ()) if each.zone == "public"]


def withdraw(task: Task, wiki: Wiki, for_a_time: bool = False) -> set[Job]:
    """Move all that a wiki has in the public roots to the internal zone.

    `for_a_time` lets it come back by itself, and waits for no other run. The jobs whose data was locked
    are returned, and the next takedown moves that.
    """
    lake, stored = task.settings.lake, public_months(task, wiki.name)
    earlier = withdrawn_months(lake, wiki.name)
    owe_erasure(lake, wiki.name)
    note_withdrawn(
        lake, wiki.name, sorted({*earlier, *(each.snapshot for each in stored)}) if for_a_time else []
    )
    passed_over = set[Job]()
    for wiki_month in stored:
        jobs = jobs_of(task.scope.registry, wiki_month)
        locked = {job for job in jobs if for_a_time and lake.store.is_locked(job.lock_of(wiki_month))}
        _move(task, wiki, wiki_month, "internal", stays_listed=for_a_time, without=locked)
        passed_over |= locked
    if not any(dataset.layout == "wikibase" for job in passed_over for dataset in job.datasets):
        WikiDumps(lake, "public", wiki.name).erase()
    forget_wiki(task.scope, wiki.name)
    erase_old_versions(lake, [wiki.name])
    return passed_over


def _restore(task: Task, wiki: Wiki) -> None:
    lake = task.settings.lake
    for snapshot in withdrawn_months(lake, wiki.name):
        _move(task, wiki, lake.month("internal", snapshot).wiki(wiki.name), "public", stays_listed=False)
    note_withdrawn(lake, wiki.name, [])


def _move(
    task: Task, wiki: Wiki, source: WikiMonth, zone: Zone, stays_listed: bool, without: Collection[Job] = ()
) -> None:
    """Safe to repeat after a kill."""
    registry, target = task.scope.registry, source.in_zone(zone)
    was_recorded = wiki.name in roster.recorded(source.month)
    if was_recorded:
        roster.enrol(target.month, [wiki.name], [each.name for each in registry.datasets()])
    for job in (each for each in jobs_of(registry, source) if each not in without):
        open_target = recovered if job.lock_of(source) == job.lock_of(target) else opened
        with opened(task, job, wiki, source) as old, open_target(task, job, wiki, target) as new:
            names = old.datasets | old.writer.commit.entries
            old.writer.hand_over(new.writer, [old.partition(name) for name in names])
            new.changed = job.has_stored(target)
    if not without:
        remove(source.work)
    if was_recorded and not stays_listed:
        roster.leave(source.month, wiki.name)
    for month in (source.month, target.month):
        mark_success(task.settings, month, registry.datasets())
