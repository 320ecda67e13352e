"""Wikis that are internal now, but were published before."""

from collections.abc import Iterable

from dumps_assets.lake.dumps import DumpStore
from dumps_assets.lake.inventory import stored_partitions
from dumps_assets.lake.roster import recorded, recorded_months
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki


def still_public(settings: Settings, wikis: Iterable[Wiki] | None = None) -> list[str]:
    """A line for each, with its remedy."""
    lake = settings.lake
    months = (lake.month("public", snapshot) for snapshot in recorded_months(lake, "public"))
    enrolled = {name for month in months for name in recorded(month)}

    def has_tables(name: str) -> bool:
        stored = stored_partitions(lake, None, [name])
        return name in enrolled and any(each.shelf.month.realm == "public" for each in stored)

    return [
        f"{wiki.name} is internal, but was published; run: dumps-assets redact --withdraw --wiki {wiki.name}"
        for wiki in wikis or settings.wikis.values()
        if wiki.visibility == "internal"
        and (has_tables(wiki.name) or DumpStore(lake, "public", wiki.name).dates())
    ]
