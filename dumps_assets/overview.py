"""How everything of one wiki stands in a month."""

from functools import cache

from dumps_assets.farm.settings import Settings
from dumps_assets.farm.wiki import Wiki
from dumps_assets.lake.layout import REDACTED, Realm
from dumps_assets.lake.roster import recorded_months
from dumps_assets.lake.state import Standing, standings
from dumps_assets.project import month_datasets
from dumps_assets.work.task import Scope


@cache
def _datasets(private: bool) -> list[str]:
    return [dataset.name for dataset in month_datasets(private)]


def newest_month(settings: Settings, private: bool = False) -> str:
    """The newest that was run or, failing that, could be."""
    realms: tuple[Realm, ...] = ("private",) if private else REDACTED
    taken = (month for realm in realms for month in recorded_months(settings.lake, realm))
    return max(taken, default=settings.latest_snapshot)


def wiki_standings(scope: Scope, wiki: Wiki) -> list[Standing]:
    found = standings(scope.shelf(wiki), _datasets(scope.private))
    if not scope.private and any(each.wiki == wiki.name for each in scope.settings.wikibase.values()):
        # Only farms with Wikibase pay for loading the converter.
        from dumps_assets.rdf.published import shelves

        for shelf, datasets in shelves(scope.settings, scope.snapshot).items():
            found += standings(shelf, datasets) if shelf.wiki == wiki.name else []
    return found
