"""What the UI, `status` and `sql` need to know of anything that is published as Parquet partitions."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Dataset:
    name: str  # its asset key, and its folder in the lake
    description: str  # what one row is
    columns: Mapping[str, str]  # with their Hive types
    meanings: Mapping[str, str]  # of each column
    checks: Mapping[str, str]  # with their descriptions; the first also reports wikis that delivered nothing

    @property
    def short_name(self) -> str:
        return self.name.rpartition("/")[2]
