"""Keeps the site equal to the lake: an index, and for each public wiki one page and one for each month.

A wiki whose commits have not changed costs a few listings, and no page is written that would stay the same.
"""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dumps_assets import months
from dumps_assets.datasets.status import Status
from dumps_assets.datasets.task import Scope
from dumps_assets.errors import Fault
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.locks import holding
from dumps_assets.operations.status_page import running
from dumps_assets.operations.status_page.addresses import INDEX, SHARED, pages_folder
from dumps_assets.operations.status_page.pages import SHARED_FILES, Pages, shared_file
from dumps_assets.operations.status_page.profile import activity_of, profile_of
from dumps_assets.operations.status_page.record import (
    MonthRecord,
    SiteRecord,
    WikiRecord,
    load_site,
    save_site,
)
from dumps_assets.operations.status_page.summary import JobSummary, month_summary, shown_jobs
from dumps_assets.privacy.record import withdrawn_months
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.receipts import digest

_RECENT_MONTHS = 24

_Confirmation = Callable[[str], bool | None]  # whether a wiki is public; None if nobody was asked


def update_pages(
    scope: Scope, wikis: Iterable[Wiki], may_be_named: Callable[[Wiki], bool] | None = None
) -> None:
    """Bring all months of these wikis up to date, and remove every wiki that is no longer public.

    A wiki that has published nothing may yet turn out to refuse readers, so it gets pages only if
    `may_be_named` says so.
    """
    by_name, asking = {wiki.name: wiki for wiki in wikis}, threading.Lock()

    def is_confirmed(name: str) -> bool | None:
        with asking:  # an API is asked about one wiki at a time
            return may_be_named(by_name[name]) if may_be_named and name in by_name else None

    with _opened(scope) as site:
        site.update(by_name, is_confirmed)


def show_damage(scope: Scope, found: Iterable[Status]) -> None:
    """Damage to a file changes no commit, so a run that has seen any says so."""
    if names := {each.wiki for each in found if each.state == "failed" and not scope.private}:
        with _opened(scope) as site:
            site.update(names, doubted=scope.snapshot)


def forget_wiki(scope: Scope, wiki: str) -> None:
    with _opened(scope) as site:
        site.forget(wiki)
        site.update(())


@contextmanager
def _opened(scope: Scope) -> Iterator["_Site"]:
    lake = scope.settings.lake
    lake.prepare()
    with holding(lake.store, lake.locks / "status"):
        yield _Site(scope)


class _Site:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._lake, self._store = scope, scope.settings.lake, scope.settings.lake.store
        self._pages, self._jobs = Pages(scope), shown_jobs(scope.registry)
        self._folder, self._before = pages_folder(self._lake), load_site(self._lake)
        self._wikis = dict(self._before.wikis)
        self._present = {name for name in self._store.names(self._folder) if name[0] != "."} - {SHARED}
        # The wikis to look at in any case, as the index would otherwise be wrong about them.
        self._due = self._present ^ self._wikis.keys()
        self._due.update(name for name in self._present if self._is_internal(name))
        if self._before.design != self._pages.design:
            self._due |= self._present

    def _is_internal(self, name: str) -> bool:
        wiki = self._scope.settings.wikis.get(name)
        return wiki is not None and wiki.visibility != "public"

    def update(
        self, names: Iterable[str], is_confirmed: _Confirmation = lambda _: None, doubted: str = ""
    ) -> None:
        """The `doubted` month is looked at whatever its stamp. One wiki's fault stops no other."""

        def attempt(name: str) -> Exception | None:
            try:
                self._update_wiki(name, is_confirmed, doubted)
            except (Fault, OSError) as error:
                return error
            return None

        errors = self._store.each(attempt, sorted({*names, *self._due}))
        self._finish()
        for error in filter(None, errors):
            raise error

    def _update_wiki(self, name: str, is_confirmed: _Confirmation, doubted: str) -> None:
        if self._is_internal(name):
            return self.forget(name)
        files = self._store.names(self._folder / name) if name in self._present else []
        before = self._wikis[name].months if name in self._wikis else {}
        stored = self._months(name, files)
        stamps = self._stamps(name, stored)
        kept = {
            snapshot: each
            for snapshot, each in before.items()
            if each.stamp and each.stamp == stamps.get(snapshot) and snapshot != doubted
            if not each.states or f"{snapshot}.html" in files
        }
        if kept.keys() == stamps.keys() == before.keys() and INDEX in files:
            return None
        summaries = {
            each.snapshot: month_summary(self._scope, each, each is stored[-1])
            for each in stored
            if each.snapshot not in kept
        }
        found = kept | {month: _record(stamps[month], summary) for month, summary in summaries.items()}
        if not self._is_shown(name, found.values(), is_confirmed):
            return self.forget(name)
        activity = activity_of(stored)
        record = WikiRecord(
            profile_of(stored),
            dict(sorted(found.items())),
            activity.edits[-_RECENT_MONTHS:] if activity else [],
        )
        pages = {
            f"{snapshot}.html": self._pages.month(name, snapshot, summary)
            for snapshot, summary in summaries.items()
            if summary
        } | {INDEX: self._pages.wiki(name, record, activity)}
        for file, content in pages.items():
            self._write(self._folder / name / file, content, file in files)
        for file in set(files) - {INDEX, *(f"{snapshot}.html" for snapshot in record.shown)}:
            self._store.delete(self._folder / name / file)
        self._wikis[name] = record
        return None

    def _months(self, name: str, files: Collection[str]) -> list[WikiMonth]:
        """Oldest first. A month of lake format 1 has no commit, but it has a page."""
        snapshots = {each.snapshot for each in self._lake.committed_months("public", name)}
        snapshots.update(match[0] for file in files if (match := months.MONTH.match(file)))
        return [self._lake.month("public", snapshot).wiki(name) for snapshot in sorted(snapshots)]

    def _stamps(self, name: str, stored: Sequence[WikiMonth]) -> dict[str, str]:
        """Empty for a month without commits."""
        settings, stamps = self._scope.settings, {}
        chosen = [sorted(job.applies(settings, name)) for job in self._jobs.values() if job.applies]
        for each in stored:
            tags = {job: tag for job, tag in each.commits().tags.items() if job in self._jobs}
            stamp = digest(self._pages.design, tags, chosen, each is stored[-1])
            stamps[each.snapshot] = stamp[:16] if tags else ""
        return stamps

    def _is_shown(self, name: str, found: Collection[MonthRecord], is_confirmed: _Confirmation) -> bool:
        if not any(each.states for each in found) or withdrawn_months(self._lake, name):
            return False
        if any(each.bytes for each in found):
            return True
        return name in self._present if (answer := is_confirmed(name)) is None else answer

    def forget(self, name: str) -> None:
        self._wikis.pop(name, None)
        self._due.discard(name)
        if name in self._present:
            self._store.delete(self._folder / name)
            self._present.remove(name)

    def _finish(self) -> None:
        """The record goes last, so what a kill interrupts is done again."""
        record = SiteRecord(self._pages.design, dict(sorted(self._wikis.items())))
        index = self._lake.dumps / INDEX
        has_index = self._store.info(index) is not None
        if not (record.wikis or has_index):
            return
        shared = self._store.names(self._folder / SHARED)
        for name in SHARED_FILES:
            if name not in shared or record.design != self._before.design:
                self._write(self._folder / SHARED / name, shared_file(name), name in shared)
        if running.FILE not in shared or self._before.wikis.keys() - record.wikis.keys():
            running.announce(self._lake)
        if record != self._before or not has_index:
            self._write(index, self._pages.index(record.wikis), has_index)
            save_site(self._lake, record)

    def _write(self, path: Path, content: bytes, exists: bool) -> None:
        if not exists or self._store.read(path) != content:
            self._store.write(path, content)


def _record(stamp: str, summary: Collection[JobSummary]) -> MonthRecord:
    """Mending files, or what a kill left, need not change a commit. So such a month keeps no stamp."""
    states = {each.job.name: each.state for each in summary}
    is_settled = {"failed", "unfinished"}.isdisjoint(states.values())
    return MonthRecord(stamp if is_settled else "", states, sum(each.bytes for each in summary))
