"""What a run asks of a job."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from dumps_assets.datasets.registry import Dataset, Job, Registry
from dumps_assets.lake import origin, roster
from dumps_assets.lake.files import names_in, remove_empty
from dumps_assets.lake.layout import Month, WikiMonth, Zone
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.site_api import SiteApi
from dumps_assets.work.runner import Runner


@dataclass(frozen=True)
class Scope:
    """One month of the farm, redacted or private."""

    settings: Settings
    registry: Registry
    snapshot: str
    private: bool = False
    invited: tuple[str, ...] = ()  # wikis that were asked for by name
    as_recorded: bool = False  # no wiki joins the month

    def zone(self, wiki: Wiki) -> Zone:
        return "private" if self.private else wiki.visibility

    def wiki_month(self, wiki: Wiki) -> WikiMonth:
        return self.settings.lake.month(self.zone(wiki), self.snapshot).wiki(wiki.name)

    @cached_property
    def members(self) -> dict[Month, list[str]]:
        """The month's wikis, of all groups, by zone."""
        listed: dict[Month, list[str]] = {}
        for wiki in self.settings.wikis.values():
            listed.setdefault(self.wiki_month(wiki).month, []).append(wiki.name)
        if self.as_recorded:
            return {
                month: sorted(set(names) & set(roster.recorded(month))) for month, names in listed.items()
            }
        return {month: roster.members(month, names, self.invited) for month, names in listed.items()}

    def wikis(self, group: str | None = None) -> list[Wiki]:
        names = {name for names in self.members.values() for name in names}
        return [
            wiki
            for wiki in self.settings.wikis.values()
            if wiki.name in names and group in (None, wiki.group)
        ]

    def remove_empty_work(self, job: Job, wiki_month: WikiMonth) -> None:
        """Remove a wiki's empty work folders, unless another job is running, which may be about to fill one.

        The caller holds the lock of `job`.
        """
        store = wiki_month.lake.store
        others = {each.lock_of(wiki_month) for each in self.registry.jobs.values()} - {
            job.lock_of(wiki_month)
        }
        with ExitStack() as stack:
            for path in others if names_in(wiki_month.work) else ():
                if (lock := store.try_lock(path)) is None:
                    return
                stack.enter_context(lock)
            remove_empty(wiki_month.work)

    def enrol(self) -> None:
        origin.note(self.settings.lake)
        for month, names in self.members.items():
            roster.enrol(month, names, [each.name for each in self.registry.datasets(self.private)])

    def mark_success(self, datasets: Collection[Dataset]) -> None:
        for month in self.members:
            mark_success(self.settings, month, datasets)


def mark_success(settings: Settings, month: Month, datasets: Collection[Dataset]) -> None:
    """`_SUCCESS` waits for the month's wikis that are still listed, and still belong in its zone."""
    if marked := [each.name for each in datasets if each.of(month.wiki("")).has_marker]:
        wikis = [settings.wikis[name] for name in roster.recorded(month) if name in settings.wikis]
        roster.mark_success(
            month, marked, [each.name for each in wikis if month.zone in ("private", each.visibility)]
        )


@dataclass(frozen=True)
class Task:
    scope: Scope
    wikis: list[Wiki]  # those to work on
    runner: Runner
    api: SiteApi
    refresh: bool = False
    allow_late: bool = False
    until: str | None = None  # for a private snapshot: a MediaWiki timestamp
    since: timedelta = timedelta(days=1)  # for a recent reconciliation
    against: Path | None = None  # for a reconciliation: the operator's own table

    @property
    def settings(self) -> Settings:
        return self.scope.settings
