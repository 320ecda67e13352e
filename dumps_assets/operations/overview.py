"""How everything of one wiki stands in a month."""

from collections.abc import Iterable

from dumps_assets.lake.inventory import taken_months
from dumps_assets.lake.state import Standing, standings
from dumps_assets.project import month_dataset_names, runs_wikibase
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.problems import Problem, problem_lines
from dumps_assets.work.task import Scope


def standing_lines(found: Iterable[Standing]) -> list[str]:
    """Why these are not published, for a person."""
    return problem_lines(Problem(each.wiki, each.dataset, each.state, each.cause) for each in found)


def newest_month(settings: Settings, private: bool = False) -> str:
    """The newest that was run or, failing that, could be."""
    taken = (month.snapshot for month in taken_months(settings.lake, private))
    return max(taken, default=settings.latest_snapshot)


def wiki_standings(scope: Scope, wiki: Wiki) -> list[Standing]:
    found = standings(scope.shelf(wiki), month_dataset_names(scope.private))
    if not scope.private and runs_wikibase(scope.settings, wiki.name):
        # Only farms with Wikibase pay for loading the converter.
        from dumps_assets.wikibase.published import shelves

        for shelf, datasets in shelves(scope.settings, scope.snapshot).items():
            found += standings(shelf, datasets) if shelf.wiki == wiki.name else []
    return found
