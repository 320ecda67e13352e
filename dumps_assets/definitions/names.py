"""The names by which Dagster knows a farm's definitions. A key prefix goes into all of them."""

from dataclasses import dataclass

import dagster as dg

PRIVATE = "private"
SUMMARY = "snapshot_complete"
COVERAGE = "coverage"
OVERVIEW = "overview"  # the group of the next two
FARM_STATUS = "farm_status"
MONTH_TOTALS = "month_totals"
# On the runs of jobs that select no asset, so that the sensors know them for this farm's.
FARM_TAG = "dumps-assets/farm"


@dataclass(frozen=True)
class Names:
    prefix: str = ""

    def key(self, dataset: str, private: bool = False) -> dg.AssetKey:
        return dg.AssetKey.from_user_string(
            "/".join(filter(None, [self.prefix, PRIVATE if private else "", dataset]))
        )

    def of(self, name: str) -> str:
        """For a group, job, op or sensor."""
        return f"{self.prefix.replace('/', '_')}_{name}" if self.prefix else name

    def resource(self, name: str) -> str:
        """Other projects have an `engine` or a `pyspark` of their own."""
        return self.of(name) if self.prefix or name == "farm" else f"dumps_{name}"

    @property
    def tags(self) -> dict[str, str]:
        return {FARM_TAG: self.of("farm")[:63]}
