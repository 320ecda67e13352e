"""What a run asks of a job."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from dumps_assets.lake import roster
from dumps_assets.lake.layout import Month, Realm, Shelf
from dumps_assets.lake.state import writing
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.pieces import Runner


@dataclass(frozen=True)
class Scope:
    """One month of the farm, redacted or private."""

    settings: Settings
    snapshot: str
    private: bool = False
    invited: tuple[str, ...] = ()  # wikis that were asked for by name
    as_recorded: bool = False  # no wiki joins the month

    def realm(self, wiki: Wiki) -> Realm:
        return "private" if self.private else wiki.visibility

    def shelf(self, wiki: Wiki) -> Shelf:
        return self.settings.lake.month(self.realm(wiki), self.snapshot).wiki(wiki.name)

    @cached_property
    def members(self) -> dict[Month, list[str]]:
        """The month's wikis, of all groups, by realm."""
        listed: dict[Month, list[str]] = {}
        for wiki in self.settings.wikis.values():
            listed.setdefault(self.shelf(wiki).month, []).append(wiki.name)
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

    def enrol(self) -> None:
        self.settings.lake.prepare()
        for month, names in self.members.items():
            roster.enrol(month, names)

    def mark_success(self, datasets: Collection[str]) -> None:
        for month, names in self.members.items():
            roster.mark_success(month, datasets, names)


@dataclass(frozen=True)
class Task:
    scope: Scope
    wikis: list[Wiki]  # those to work on
    runner: Runner
    refresh: bool = False
    allow_late: bool = False
    until: str | None = None  # a MediaWiki timestamp

    @property
    def settings(self) -> Settings:
        return self.scope.settings

    @property
    def shelves(self) -> list[Shelf]:
        return [self.scope.shelf(wiki) for wiki in self.wikis]

    @contextmanager
    def writing(self, datasets: Collection[str]) -> Iterator[None]:
        """Surrounds a job that publishes these datasets: locks its wikis, and ends with `_SUCCESS`."""
        self.scope.enrol()
        with writing(self.shelves, datasets, self.runner.reporter.info):
            try:
                yield
            finally:
                self.scope.mark_success(datasets)
