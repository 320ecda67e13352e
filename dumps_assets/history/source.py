"""What one wiki's history is built from, and what building it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pyarrow as pa

from dumps_assets.history.counts import Counts
from dumps_assets.history.expiry import from_digits

NAMESPACE_COLUMNS = {
    "namespace": "INTEGER",
    "namespace_canonical_name": "VARCHAR",
    "namespace_localized_name": "VARCHAR",
    "namespace_aliases": "VARCHAR[]",
    "namespace_is_content": "INTEGER",
    "wiki_timezone": "VARCHAR",
}


@dataclass(frozen=True)
class Source:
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

    def path(self, output: str, part: int) -> Path:
        return self.folder / output / f"part-{part:05}.parquet"


@dataclass(frozen=True)
class Built:
    files: Mapping[str, Mapping[Path, int]]
    """For each output, its files and their rows."""
    counts: Counts


def wikis_relation(sources: Sequence[Source]) -> pa.Table:
    """The relation `wikis` of the scripts."""
    return pa.table(
        {
            "wiki": pa.array(range(len(sources)), pa.int32()),
            "wiki_db": [source.wiki_db for source in sources],
            "snapshot_month": [source.snapshot for source in sources],
            "as_of": [int(source.as_of.timestamp()) for source in sources],
            "mask": pa.array([15 if source.masked else 0 for source in sources], pa.int32()),
            "move_ids_since": [
                int(from_digits(source.move_log_page_since).timestamp()) for source in sources
            ],
        }
    )
