"""Each asset's key and specification, from the registry."""

from collections.abc import Iterable

import dagster as dg

from dumps_assets.datasets.registry import Dataset, Registry

PRIVATE = "private"
SUMMARY = "snapshot_complete"
COVERAGE = "coverage"

Column = tuple[str, str, str]  # name, type and meaning

TOTALS: list[Column] = [
    ("wiki_db", "string", "The wiki"),
    ("datasets", "int", "How many of the month's datasets apply to it"),
    ("rows", "bigint", "Their rows"),
    ("bytes", "bigint", "The size of their files"),
    ("read_at", "string", "When the first of them was read, in UTC"),
]
_IN_PATHS = [
    ("snapshot", "string", "The month, from the folder's name"),
    ("wiki_db", "string", "The wiki, from the folder's name"),
]
_KINDS = {"file": {"json"}, "tsv": {"python", "csv"}}


def asset_key(dataset: str, private: bool = False) -> dg.AssetKey:
    return dg.AssetKey.from_user_string(f"{PRIVATE}/{dataset}" if private else dataset)


def summed_up(registry: Registry, private: bool) -> list[str]:
    """The datasets that `snapshot_complete` waits for."""
    return [each.name for each in registry.tabular(private)]


def asset_specs(
    registry: Registry, partitions: dg.MultiPartitionsDefinition, private: bool
) -> list[dg.AssetSpec]:
    """In building order, with `snapshot_complete` last."""
    datasets = [each for each in registry.datasets(private) if each.has_asset]
    specs = [_spec(each, each.group or registry.job_of(each.name).group, private) for each in datasets]
    summary = dg.AssetSpec(
        asset_key(SUMMARY, private),
        description="Materializes once every wiki of the group has all its tables and its history. "
        "Until then it fails. A row of its preview sums up a public wiki.",
        group_name=PRIVATE if private else "summary",
        deps=[asset_key(name, private) for name in summed_up(registry, private)],
        skippable=True,
        metadata=_column_schema(TOTALS),
    )
    return [each.replace_attributes(partitions_def=partitions) for each in (*specs, summary)]


def check_specs(
    registry: Registry, partitions: dg.MultiPartitionsDefinition, private: bool
) -> list[dg.AssetCheckSpec]:
    checks = {each.name: each.checks for each in registry.datasets(private) if each.has_asset}
    if not private:
        checks[SUMMARY] = {
            COVERAGE: "Warns of wikis on the servers, or in the site matrix, that the wiki list lacks."
        }
    return [
        dg.AssetCheckSpec(
            name, asset=asset_key(dataset, private), description=description, partitions_def=partitions
        )
        for dataset, found in checks.items()
        for name, description in found.items()
    ]


def _spec(dataset: Dataset, group: str, private: bool) -> dg.AssetSpec:
    columns = [(name, kind, dataset.meanings[name]) for name, kind in dataset.columns.items()]
    return dg.AssetSpec(
        asset_key(dataset.name, private),
        description=("Private and unredacted. " if private else "") + dataset.description,
        group_name=PRIVATE if private else group,
        deps=[asset_key(name, private) for name in dataset.inputs],
        kinds=_KINDS.get(dataset.layout, {"parquet"} if dataset.is_parquet else {"python", group}),
        skippable=True,
        metadata=_column_schema(columns + _IN_PATHS if dataset.is_parquet else columns),
    )


def _column_schema(columns: Iterable[Column]) -> dict[str, dg.TableSchema]:
    return {"dagster/column_schema": dg.TableSchema([dg.TableColumn(*column) for column in columns])}
