"""What a wiki's own data says of it: its name, its address, and its activity by month."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dumps_assets import months
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Damaged
from dumps_assets.lake.parquet import read_batches
from dumps_assets.lake.partition import Partition
from dumps_assets.metrics.catalog import WIKI_MONTH
from dumps_assets.namespaces.mapping import NAMESPACE_MAPPING
from dumps_assets.settings.wiki import is_url

_FIRST_MONTH = "2001-01"  # no MediaWiki is older, so earlier times are junk


@dataclass(frozen=True)
class Profile:
    """Its text comes from the wiki."""

    title: str
    language: str
    host: str
    home_page: str


@dataclass(frozen=True)
class Activity:
    """One figure for each month, without gaps."""

    months: list[str]
    edits: list[int]
    editors: list[int]


def profile_of(wiki_months: Sequence[WikiMonth]) -> Profile:
    columns = ("sitename", "language", "hostname", "home_page")
    row = next(iter(_newest_rows(wiki_months, NAMESPACE_MAPPING.name, columns)), {})
    title, language, host, home_page = (row.get(name) or "" for name in columns)
    return Profile(title or wiki_months[0].wiki, language, host, home_page if is_url(home_page) else "")


def activity_of(wiki_months: Sequence[WikiMonth]) -> Activity | None:
    rows = _newest_rows(wiki_months, WIKI_MONTH.name, ("month", "edits", "editors"))
    if not (by_month := {row["month"]: row for row in rows if row["month"] >= _FIRST_MONTH}):
        return None
    first = min(by_month)
    span = [months.shift(first, number) for number in range(months.between(first, max(by_month)) + 1)]
    edits, editors = (
        [by_month.get(each, {}).get(name) or 0 for each in span] for name in ("edits", "editors")
    )
    return Activity(span, edits, editors)


def _newest_rows(
    wiki_months: Sequence[WikiMonth], dataset: str, columns: Collection[str]
) -> list[dict[str, Any]]:
    """Of the newest sound copy of a small dataset. The months are oldest first."""
    for partition in (Partition(each, dataset) for each in reversed(wiki_months)):
        with suppress(Damaged):
            if manifest := partition.manifest():
                paths = map(partition.sound_file, manifest.files)
                batches = (batch for path in paths for batch in read_batches(path, 10_000, columns))
                return [row for batch in batches for row in batch.to_pylist()]
    return []
