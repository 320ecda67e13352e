"""Where an asset's files lie, as metadata: one entry for each zone that has some."""

from collections.abc import Iterable

import dagster as dg

from dumps_assets.datasets.registry import Dataset
from dumps_assets.datasets.status import Status
from dumps_assets.lake.dumps import date_of
from dumps_assets.lake.layout import WikiMonth, Zone
from dumps_assets.settings.model import Settings

Places = dict[str, dg.PathMetadataValue]
_ANY_WIKI = "<wiki>"
_ANY_MONTH = "9999-01"


def _zones(settings: Settings, private: bool) -> list[Zone]:
    return ["private"] if private else sorted({wiki.visibility for wiki in settings.wikis.values()})


def _label(zone: Zone, dataset: Dataset | None = None) -> str:
    """Some layouts keep a dataset in a more closed zone than its wiki's."""
    is_closed = dataset and not dataset.is_public and zone != "private"
    return f"{dataset.layout if dataset and is_closed else zone} files"


def _folder(dataset: Dataset, wiki_month: WikiMonth) -> str:
    return str(dataset.of(wiki_month).folder)


def roots(settings: Settings, private: bool) -> Places:
    zones = _zones(settings, private)
    return {_label(zone): dg.MetadataValue.path(str(settings.lake.root(zone))) for zone in zones}


def places(settings: Settings, dataset: Dataset, private: bool) -> Places:
    """For any month and wiki."""
    found = {}
    for zone in _zones(settings, private):
        folder = _folder(dataset, settings.lake.month(zone, _ANY_MONTH).wiki(_ANY_WIKI))
        pattern = folder.replace(date_of(_ANY_MONTH), "<date>").replace(_ANY_MONTH, "<month>")
        found[_label(zone, dataset)] = dg.MetadataValue.path(pattern)
    return found


def places_of(dataset: Dataset, found: Iterable[Status]) -> Places:
    """For these published copies."""
    by_label: dict[str, list[WikiMonth]] = {}
    for each in found:
        if each.partition:
            wiki_month = each.partition.wiki_month
            by_label.setdefault(_label(wiki_month.zone, dataset), []).append(wiki_month)
    return {
        label: dg.MetadataValue.path(_folder(dataset, first.month.wiki(_ANY_WIKI) if others else first))
        for label, (first, *others) in by_label.items()
    }
