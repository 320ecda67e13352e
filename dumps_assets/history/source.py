"""What one wiki's history is built from, and what building it gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfoNotFoundError

import pyarrow as pa

from dumps_assets.errors import Fault
from dumps_assets.history.counts import Counts
from dumps_assets.history.expiry import from_digits
from dumps_assets.history.site import WikiContext
from dumps_assets.lake.manifest import part_name

# A row dated later than this after the last table was read is from the future. Reading takes time, and
# clocks differ.
_CLOCK_MARGIN = timedelta(days=1)

NAMESPACE_COLUMNS = {
    "namespace": "INTEGER",
    "namespace_canonical_name": "VARCHAR",
    "namespace_localized_name": "VARCHAR",
    "namespace_aliases": "VARCHAR[]",
    "namespace_is_content": "INTEGER",
    "wiki_timezone": "VARCHAR",
}


@dataclass(frozen=True)
class WikiInputs:
    wiki_db: str
    snapshot: str
    as_of: datetime
    """When the tables were read."""
    tables: Mapping[str, Sequence[Path]]
    """The Parquet files of each of `columns.INPUTS`."""
    namespace_mapping: Sequence[Path]
    folder: Path
    """Each output goes to a folder of its name in here."""
    move_log_page_since: str = "20140926000000"
    masked: bool = True
    """Whether to withhold what the visibility bits hide. Only a private snapshot does not."""
    read_times: Sequence[datetime] = ()
    """When each table was read, where that differs from `as_of`."""
    counts: Counts = field(default_factory=Counts)
    """What the tables' manifests tell the checks."""

    def path(self, output: str, part: int) -> Path:
        return self.folder / output / part_name(part)


@dataclass(frozen=True)
class BuiltHistory:
    files: Mapping[str, Mapping[Path, int]]
    """For each output, its files and their rows."""
    counts: Counts


def wikis_relation(sources: Sequence[WikiInputs]) -> pa.Table:
    """The relation `wikis` of the scripts."""
    times = [(source.as_of, *source.read_times) for source in sources]
    return pa.table(
        {
            "wiki": pa.array(range(len(sources)), pa.int32()),
            "wiki_db": [source.wiki_db for source in sources],
            "snapshot_month": [source.snapshot for source in sources],
            "as_of": [int(source.as_of.timestamp()) for source in sources],
            "first_read": [int(min(each).timestamp()) for each in times],
            "latest_time": [int((max(each) + _CLOCK_MARGIN).timestamp()) for each in times],
            "mask": pa.array([15 if source.masked else 0 for source in sources], pa.int32()),
            "move_ids_since": [
                int(from_digits(source.move_log_page_since).timestamp()) for source in sources
            ],
        }
    )


def sites(sources: Sequence[WikiInputs], namespaces: Iterable[dict[str, Any]]) -> list[WikiContext]:
    """Each wiki's site, from the rows of `in_namespace_mapping`."""
    by_wiki: list[list[dict[str, Any]]] = [[] for _ in sources]
    for row in namespaces:
        by_wiki[row["wiki"]].append(row)
    return list(map(_site, sources, by_wiki))


def _site(source: WikiInputs, namespaces: list[dict[str, Any]]) -> WikiContext:
    if not namespaces:
        raise Fault(f"the namespace mapping of {source.wiki_db} has no rows")
    try:
        return WikiContext.from_mapping(namespaces, int(source.as_of.timestamp()))
    except (ZoneInfoNotFoundError, ValueError):
        zone = namespaces[0]["wiki_timezone"]
        raise Fault(f"the time zone of {source.wiki_db}, {zone!r}, is not an IANA name") from None
