"""All assets share one partitions definition: month by wiki group."""

import dagster as dg

from dumps_assets import months
from dumps_assets.settings.model import Settings


def month_partitions(settings: Settings) -> dg.MonthlyPartitionsDefinition:
    end = months.shift(settings.last_snapshot, 1) if settings.last_snapshot else None
    return dg.MonthlyPartitionsDefinition(settings.first_snapshot, end_date=end, fmt="%Y-%m")


def build_partitions(settings: Settings) -> dg.MultiPartitionsDefinition:
    return dg.MultiPartitionsDefinition(
        {"snapshot": month_partitions(settings), "wiki_group": dg.StaticPartitionsDefinition(settings.groups)}
    )


def partition_key(snapshot: str, group: str) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey({"snapshot": snapshot, "wiki_group": group})


def snapshot_and_group(key: str) -> tuple[str, str]:
    """A key's parts follow the alphabet of the dimensions' names."""
    snapshot, group = key.split("|")
    return snapshot, group
