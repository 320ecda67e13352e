"""How everything of one wiki stands in a month."""

from functools import cache

from dumps_assets.farm.wiki import Wiki
from dumps_assets.lake.state import Standing, standings
from dumps_assets.project import month_datasets
from dumps_assets.work.task import Scope


@cache
def _datasets(private: bool) -> list[str]:
    return [dataset.name for dataset in month_datasets(private)]


def wiki_standings(scope: Scope, wiki: Wiki) -> list[Standing]:
    return standings(scope.shelf(wiki), _datasets(scope.private))
