"""A takedown: a wiki's hiding and today's settings, applied to its stored months.

Jobs that read the wiki filter their own stored copies. Whatever is derived from those is removed and rebuilt.
"""

import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal

from dumps_assets.datasets.build import Build, Builder, TakedownPlan
from dumps_assets.datasets.life_cycle import locking, materialize, recovered
from dumps_assets.datasets.placement import due_moves
from dumps_assets.datasets.registry import Job
from dumps_assets.datasets.status import outdated_inputs, status_lines, wiki_statuses
from dumps_assets.datasets.task import Task, mark_success
from dumps_assets.errors import Fault, describe
from dumps_assets.lake.files import remove, remove_if_empty
from dumps_assets.lake.layout import Month, WikiMonth
from dumps_assets.lake.locks import holding
from dumps_assets.lake.manifest import Damaged
from dumps_assets.lake.old_versions import erase_old_versions, owe_erasure, owed_erasures
from dumps_assets.privacy.hiding import Change, Hiding, Takedown, counted
from dumps_assets.privacy.inquiry import AskHiding
from dumps_assets.privacy.newest_dump import AskNewestDump
from dumps_assets.privacy.record import HidingRecord, load_record, record_lock, save_record, withdrawn_months
from dumps_assets.privacy.sharing import hidden_by_neighbours
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.receipts import digest
from dumps_assets.work.runner import Flow, values_of

# dry run: changes nothing. automatic: waits for no other run, and keeps the policy of months of format 1.
Mode = Literal["dry run", "automatic", "manual"]


@dataclass
class TakedownReport:
    wiki: Wiki
    changes: dict[WikiMonth, list[Change]] = field(default_factory=dict)
    rebuilt: dict[WikiMonth, set[str]] = field(default_factory=dict)  # the derived datasets
    unasked: str = ""  # why the database did not say what it hides
    unerased: str = ""  # why old versions of its files are still in a bucket
    unfinished: dict[WikiMonth, str] = field(default_factory=dict)  # with the cause
    unbuilt: list[str] = field(default_factory=list)  # what could not be rebuilt, and why
    notes: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        """What changes, for a person."""
        changes = [f"{month.snapshot} {change}" for month, found in self.changes.items() for change in found]
        return [
            *changes,
            *(["what is derived from those months is rebuilt"] if self.rebuilt else []),
            *self.notes,
        ]

    def summary(self) -> str:
        """The same in one line."""
        rows = sum(each.removed + each.blanked for found in self.changes.values() for each in found)
        changed = ", ".join(sorted({month.snapshot for month in (*self.changes, *self.rebuilt)}))
        whole = {str(each): None for found in self.changes.values() for each in found if each.withdrawal}
        effects = [f"{counted(rows, 'row')} removed or blanked"] * bool(rows or not whole) + list(whole)
        return "; ".join([*([f"{'; '.join(effects)}, in {changed}"] if changed else []), *self.notes])

    def faults(self) -> list[str]:
        unfinished = [
            f"{month.snapshot} is NOT redacted: {cause}; then redact again"
            for month, cause in self.unfinished.items()
        ]
        if self.unerased:
            unfinished.append(f"what it hides may remain in old versions: {self.unerased}; then redact again")
        return [*([f"cannot learn what it hides: {self.unasked}"] if self.unasked else []), *unfinished]


def take_down(
    task: Task,
    stored: Mapping[str, Sequence[WikiMonth]],
    mode: Mode,
    before_rebuild: Callable[[list[Wiki]], None],
) -> list[TakedownReport]:
    """For the task's wikis. The task's month fills `{snapshot}` in `database`."""
    names = [wiki.name for wiki in task.wikis]
    elsewhere = hidden_by_neighbours(task.settings, task.scope.snapshot, task.runner, names)
    builders = source_builders(task)
    takedowns = [WikiTakedown(task, builders, wiki, stored.get(wiki.name, ()), mode) for wiki in task.wikis]
    with task.runner.progress("takedown") as progress:
        task.runner.drive([each.run(elsewhere[each.report.wiki.name]) for each in takedowns], progress)
    reports = [each.report for each in takedowns]
    if mode != "dry run":
        if emptied := [each.wiki for each in reports if each.rebuilt]:
            before_rebuild(emptied)
        _rebuild(task, reports)
        for wiki_month in (month.wiki(each.report.wiki.name) for each in takedowns for month in each.visited):
            remove(wiki_month.set_aside)
            remove_if_empty(wiki_month.work)
        # Also where nothing was rebuilt, as the last takedown may have been killed just before this.
        for month in {month for each in takedowns for month in each.visited}:
            mark_success(task.settings, month, task.scope.registry.datasets())
        _erase_versions(task, reports, mode)
    return reports


def _erase_versions(task: Task, reports: Sequence[TakedownReport], mode: Mode) -> None:
    owed = owed_erasures(task.settings.lake)
    due = [each for each in reports if mode == "manual" or each.changes or each.wiki.name in owed]
    try:
        erase_old_versions(task.settings.lake, [each.wiki.name for each in due])
    except Fault as fault:
        for report in due:
            report.unerased = describe(fault)


def source_builders(task: Task) -> Callable[[Job], Builder]:
    """Each is made when it is first needed, as loading one costs time."""
    return cache(lambda job: Builder.of(job, task))


def _rebuild(task: Task, reports: Sequence[TakedownReport]) -> None:
    """Oldest first, as each month is the next one's baseline."""
    for month in sorted(
        {each.month for report in reports for each in report.rebuilt}, key=lambda each: each.snapshot
    ):
        scope = replace(task.scope, snapshot=month.snapshot, as_recorded=True)
        owed: dict[frozenset[str], list[TakedownReport]] = {}
        for report in reports:
            if names := report.rebuilt.get(month.wiki(report.wiki.name)):
                owed.setdefault(frozenset(names), []).append(report)
        for datasets, alike in owed.items():
            # The month may be from before a change of visibility.
            wikis = [report.wiki.model_copy(update={"visibility": month.zone}) for report in alike]
            materialize(replace(task, scope=scope, wikis=wikis, refresh=False), datasets)
            for report, wiki in zip(alike, wikis, strict=True):
                stopped = [each for each in wiki_statuses(scope, wiki, datasets) if each.state != "published"]
                report.unbuilt += [f"{month.snapshot}: {line}" for line in status_lines(stopped)]


class WikiTakedown:
    def __init__(
        self,
        task: Task,
        builders: Callable[[Job], Builder],
        wiki: Wiki,
        stored: Sequence[WikiMonth],
        mode: Mode,
    ) -> None:
        self.report = TakedownReport(wiki)
        self.visited: set[Month] = set()
        self._task, self._builders, self._wiki, self._stored, self._mode = task, builders, wiki, stored, mode
        self._lake, self._record = task.settings.lake, HidingRecord()
        self._jobs = [job for job in task.scope.registry.jobs.values() if job.is_monthly]
        self._passed_over = False

    def run(
        self, hidden_elsewhere: Hiding | Fault, searched: Callable[[WikiMonth], bool] = lambda _: True
    ) -> Flow[None]:
        """If the database does not answer, the record and the settings are applied all the same."""
        # A wiki whose every read has failed is in a month's list, but has nothing to take down.
        has_data = (job.has_stored(each) for each in reversed(self._stored) for job in self._jobs)
        if not self._stored or (self._mode == "automatic" and not any(has_data)):
            return
        try:
            self._record = load_record(self._lake, self._wiki.name)
            yield from self._ask(hidden_elsewhere, searched)
            # Taken before the search, so that what another run commits meanwhile is searched next time.
            if self._record.settled != (situation := self._situation()):
                for wiki_month in filter(searched, self._stored):
                    self.visited.add(wiki_month.month)
                    moves = due_moves(self._task.scope.registry, self._wiki, wiki_month)
                    for job in (each for each in self._jobs if each.reads_wiki):
                        yield from self._on_its_own(wiki_month, job)
                    for job, changes in moves.items():
                        yield from self._move(wiki_month, job, changes)
                if self._mode == "automatic" and not (
                    self._passed_over or self.report.unfinished or self.report.rebuilt
                ):
                    self._update(lambda record: replace(record, settled=situation))
        except (Fault, OSError) as error:
            self.report.unasked = describe(error)

    def _ask(self, hidden_elsewhere: Hiding | Fault, searched: Callable[[WikiMonth], bool]) -> Flow[None]:
        wiki = self._wiki
        if isinstance(hidden_elsewhere, Fault):  # what the wiki itself hides must go all the same
            self.report.unasked, hidden_elsewhere = describe(hidden_elsewhere), Hiding()
        try:
            if wiki.dump_files:
                [(hiding, through)] = yield from values_of([AskNewestDump(wiki, self._stored)])
                highest_ids = self._record.highest_ids
            else:
                piece = AskHiding(
                    wiki, self._task.scope.snapshot, self._stored, hidden_elsewhere, self._record.last_seen
                )
                [(hiding, highest_ids, through)] = yield from values_of([piece])
                if later := [
                    each.snapshot for each in self._stored if each.snapshot > through and searched(each)
                ]:
                    self._task.runner.reporter.warning(
                        f"{wiki.name}: its database is older than the one that {later[0]} was read from, "
                        "so what it hides is applied to earlier months only"
                    )
            if through:
                self._update(lambda record: record.with_seen(hiding, highest_ids, through))
        except Fault as fault:
            self.report.unasked = describe(fault)
        excluded = self._record.excluded_at_upgrade
        spared = tuple(name for name in wiki.exclude_tables if excluded is None or name in excluded)
        self._update(lambda record: replace(record, excluded_at_upgrade=spared, overrides=wiki.overrides))

    def _update(self, change: Callable[[HidingRecord], HidingRecord]) -> None:
        """The record is saved before any stored data changes, so that a kill loses nothing of it."""
        changed = change(self._record)
        if self._mode != "dry run" and changed.as_bytes() != self._record.as_bytes():
            with holding(self._lake.store, record_lock(self._lake, self._wiki.name)):
                changed = change(stored := load_record(self._lake, self._wiki.name))
                # No stored month need show it: an old version of a deleted or refreshed one may.
                if changed.last_seen != stored.last_seen and changed.for_month("") - stored.for_month(""):
                    owe_erasure(self._lake, self._wiki.name)
                save_record(self._lake, self._wiki.name, changed)
        self._record = changed

    def _situation(self) -> str:
        """While this stays the same, no stored month needs a look."""
        record = replace(self._record, settled="", highest_ids=(0, 0), last_seen="")
        tags = [each.commits().tags for each in self._stored]
        commits = [[found.get(job.name) for job in self._jobs] for found in tags]
        staged = [self._lake.store.names(each.staging("")) for each in self._stored]
        own = [(name, each.model_dump(mode="json")) for name, each in self._task.settings.tables.items()]
        return digest(
            record.as_bytes(), self._mode, self._wiki.model_dump(mode="json"), commits, staged, *own
        )

    def _on_its_own(self, wiki_month: WikiMonth, job: Job) -> Flow[None]:
        work = wiki_month.work / f"takedown-{uuid.uuid4().hex if self._mode == 'dry run' else job.name}"
        spared = self._record.excluded_at_upgrade if self._mode == "automatic" else None
        takedown = Takedown(self._record.for_month(wiki_month.snapshot), work, spared)
        # A month that was withdrawn for a time must be fit to go public again, unless the wiki is set to
        # internal. The internal months of such a wiki are left to `redact`.
        withdrawn = wiki_month.snapshot in withdrawn_months(self._lake, self._wiki.name)
        zone = "public" if withdrawn and self._wiki.visibility == "public" else wiki_month.zone
        if zone == self._wiki.visibility == "internal" and self._mode == "automatic":
            return
        wiki = self._wiki.model_copy(update={"visibility": zone})
        try:
            yield from self._take_down(Build(job, wiki, wiki_month), takedown)
        except (Fault, OSError) as error:
            self.report.unfinished[wiki_month] = describe(error)

    def _move(self, wiki_month: WikiMonth, job: Job, changes: list[Change]) -> Flow[None]:
        if self._mode == "automatic" and self._lake.store.is_locked(job.lock_of(wiki_month)):
            self._passed_over = True
            return
        try:
            if self._mode != "dry run":
                with (
                    (yield from locking(self._task, job, [wiki_month])),
                    recovered(self._task, job, self._wiki, wiki_month),  # which moves them
                ):
                    owe_erasure(self._lake, self._wiki.name)
            self.report.changes.setdefault(wiki_month, []).extend(changes)
        except (Fault, OSError) as error:
            self.report.unfinished[wiki_month] = describe(error)

    def _take_down(self, found: Build, takedown: Takedown) -> Flow[None]:
        job, wiki_month, store = found.job, found.wiki_month, self._lake.store
        if not (job.has_stored(wiki_month) or found.writer.commit.failures):  # a failed run leaves parts
            return
        builder = self._builders(job)
        interrupted = self._mode != "dry run" and store.names(wiki_month.staging(job.name))
        if not (interrupted or builder.needs_takedown(found, takedown) or self._derived(found, takedown, [])):
            return
        if self._mode == "automatic" and store.is_locked(job.lock_of(wiki_month)):
            self._passed_over = True  # the run that has it ends with a takedown of its own
            return
        with ExitStack() as stack:
            build = found
            if self._mode != "dry run":
                stack.enter_context((yield from locking(self._task, job, [wiki_month])))
                build = stack.enter_context(recovered(self._task, job, found.wiki, wiki_month))
            stack.callback(remove_if_empty, wiki_month.work)
            stack.callback(remove, takedown.work)
            for name in build.datasets:  # or `temp` would need room for all months
                stack.callback(store.drop_copies, build.partition(name).folder)
            plan = yield from builder.plan_takedown(build, takedown)
            derived = self._derived(
                build, takedown, [each.dataset for each in plan.changes if not each.is_held]
            )
            if self._mode != "dry run":
                yield from self._carry_out(build, plan, derived)
            if plan.changes:
                self.report.changes.setdefault(wiki_month, []).extend(plan.changes)
            if derived:
                self.report.rebuilt.setdefault(wiki_month, set()).update(
                    name for each in derived.values() for name in each
                )

    def _carry_out(self, build: Build, plan: TakedownPlan, derived: Mapping[Job, list[str]]) -> Flow[None]:
        """Derived data goes first, marked as owed, so that the next takedown rebuilds it after a kill."""
        owe_erasure(self._lake, self._wiki.name)
        if plan.learned:
            self._update(lambda record: record.with_found(build.wiki_month.snapshot, plan.learned))
        for job, names in derived.items():
            with ExitStack() as stack:
                if job.lock_of(build.wiki_month) != build.job.lock_of(build.wiki_month):
                    stack.enter_context((yield from locking(self._task, job, [build.wiki_month])))
                other = stack.enter_context(recovered(self._task, job, build.wiki, build.wiki_month))
                self._builders(job).set_aside(other)
                other.remove(names, "owed")
        yield from plan.carry_out()
        # What jobs keep beside their datasets, such as page text, follows even if they are not rebuilt.
        wiki_month = build.wiki_month
        for job in self._jobs if plan.changes else ():
            reads_it = any(not build.datasets.keys().isdisjoint(each.inputs) for each in job.datasets)
            if (
                reads_it
                and job.name in wiki_month.commits().tags
                and job.lock_of(wiki_month) != build.job.lock_of(wiki_month)
            ):
                with (
                    (yield from locking(self._task, job, [wiki_month])),
                    recovered(self._task, job, build.wiki, wiki_month) as other,
                ):
                    other.changed = True

    def _derived(self, build: Build, takedown: Takedown, changed: Sequence[str]) -> dict[Job, list[str]]:
        """The stored datasets that come from this job's, and may show what is hidden: by job, in
        building order.
        """
        wiki_month, commits = build.wiki_month, build.wiki_month.commits()
        sources, tainted, found = set(build.datasets), set(changed), {}
        for job in self._jobs:
            if job is build.job or all(sources.isdisjoint(each.inputs) for each in job.datasets):
                continue
            sources.update(each.name for each in job.datasets)
            stored, is_tainted = [], False
            is_interrupted = bool(self._lake.store.names(wiki_month.staging(job.name)))
            for dataset in job.datasets:
                partition, entry = dataset.of(wiki_month), commits.entry(dataset.name)
                # A kill may also come between a rebuilt copy's commit and its arrival.
                is_lost = entry and entry.published and is_interrupted
                owed = bool(entry and (entry.removed == "owed" or is_lost)) and self._mode != "dry run"
                try:
                    copies = list(
                        filter(None, [partition.manifest(commits), partition.held_manifest(commits)])
                    )
                    # Built from an earlier read, it may show what the present one no longer has.
                    stale = any(
                        set(outdated_inputs(wiki_month, commits, each)) - {d.name for d in job.datasets}
                        for each in copies
                    )
                except Damaged:
                    copies, stale = [], True
                if owed or copies or partition.is_present():
                    stored.append(dataset.name)
                    is_tainted |= (
                        owed or (stale and bool(takedown.hiding)) or not tainted.isdisjoint(dataset.inputs)
                    )
            if is_tainted:
                found[job] = stored
                tainted.update(stored)
        return found
