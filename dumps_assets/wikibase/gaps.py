"""Gaps: rows that entities refer to and that are missing or impossible. A check counts each kind."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import NamedTuple

from dumps_assets import months
from dumps_assets.wikibase.mapping.context import Context
from dumps_assets.wikibase.mapping.dates import is_timestamp
from dumps_assets.wikibase.members import Record
from dumps_assets.wikibase.pages import Page
from dumps_assets.wikibase.parts import EXAMPLES, GapCount

# Each kind is worded as what its check counts.
SITE_WITHOUT_PATH = "sitelinks left out, as their site has no usable page path in the table `sites`"
MISSING_SITE = "sitelinks left out, as their site is not in the table `sites`"
MISSING_PROPERTY = "uses of a property that is deleted or not in `wb_property_info`, once for each entity"
MISSING_FILE = "mediainfo entities written without file data, as they have no `image` row"
UNREADABLE_METADATA = "files written without their pages or duration, as their metadata is unreadable"
MISSING_LATEST = "entities written from their newest revision, as `page_latest` names no revision"
UNKNOWN_MEDIAINFO = "file pages that may have mediainfo, but whose latest revision or its slots are missing"
JUNK_TIME = "entities written without a modification time, as their revision's timestamp is malformed"
FUTURE_TIME = "entities whose revision is dated in the future"

_CLOCK_SLACK = timedelta(days=1)


class Gap(NamedTuple):
    kind: str
    page: Page
    target: str = ""  # the site or property, where many entities can share one gap

    def __str__(self) -> str:
        return " ".join(f"gap: {self.page}: {self.kind}{f': {self.target}' if self.target else ''}".split())


def unreadable(page: Page, cause: str) -> Gap:
    return Gap(f"unreadable entities ({cause})", page)


def count_gaps(gaps: Iterable[Gap]) -> dict[str, GapCount]:
    by_kind = defaultdict(list)
    for gap in gaps:
        by_kind[gap.kind].append(gap)
    return {
        kind: GapCount(
            len(alike),
            [str(gap.page) for gap in alike[:EXAMPLES]],
            dict(Counter(gap.target for gap in alike if gap.target)),
        )
        for kind, alike in by_kind.items()
    }


def gaps_in(
    pages: Iterable[Page], records: Mapping[int, Record], context: Context, sitelinks: bool
) -> Iterator[Gap]:
    """Those of the entities that were written. A reused entity has a record too, so its gaps count again."""
    future = months.stamp(months.now() + _CLOCK_SLACK)
    known = {"", *context.properties, *(f"@{site}" for site in context.sites)}
    for page in pages:
        if not (record := records.get(page.page_id)):
            continue
        if page.replaces_latest:
            yield Gap(MISSING_LATEST, page)
        if not is_timestamp(page.timestamp):
            yield Gap(JUNK_TIME, page)
        elif page.timestamp > future:
            yield Gap(FUTURE_TIME, page)
        if page.entity_type == "mediainfo" and not page.file:
            yield Gap(MISSING_FILE, page)
        if page.unreadable_metadata:
            yield Gap(UNREADABLE_METADATA, page)
        for name in sorted(set(record.facts.split("\0")) - known):
            if not name.startswith("@"):
                yield Gap(MISSING_PROPERTY, page, name)
            elif sitelinks:
                kind = SITE_WITHOUT_PATH if name[1:] in context.sites_without_path else MISSING_SITE
                yield Gap(kind, page, name[1:101])
