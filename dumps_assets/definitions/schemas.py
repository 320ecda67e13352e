"""Each asset's specification, from the registry."""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from typing import Any

import dagster as dg

from dumps_assets.datasets.registry import Dataset, Registry
from dumps_assets.definitions.names import COVERAGE, PRIVATE, SUMMARY
from dumps_assets.definitions.places import places, roots
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.timetable import freshness_policy
from dumps_assets.tables.lineage import deciding_tables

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


def summed_up(registry: Registry, private: bool) -> list[str]:
    """The datasets that `snapshot_complete` waits for."""
    return [each.name for each in registry.tabular(private)]


def lineage(deployment: Deployment, private: bool) -> dict[str, list[str]]:
    """The datasets that are assets, each after those that it reads, and with their names."""
    deciding = {} if private else deciding_tables(deployment.settings)
    inputs = {
        each.name: [*each.inputs, *sorted(deciding.get(each.name, ()))]
        for each in deployment.registry.datasets(private)
        if each.has_asset
    }
    return {name: inputs[name] for name in TopologicalSorter(inputs).static_order()}


def asset_specs(deployment: Deployment, private: bool) -> list[dg.AssetSpec]:
    """In building order, with `snapshot_complete` last."""
    registry, names = deployment.registry, deployment.names
    specs = {
        name: _spec(deployment, registry[name], inputs, private)
        for name, inputs in lineage(deployment, private).items()
    }
    specs[SUMMARY] = dg.AssetSpec(
        names.key(SUMMARY, private),
        description="Materializes once every wiki of the group has all its tables and its history. "
        "Until then it fails. A row of its preview sums up a public wiki.",
        group_name=names.of(PRIVATE if private else "summary"),
        deps=[names.key(name, private) for name in summed_up(registry, private)],
        skippable=True,
        metadata=column_schema(TOTALS) | roots(deployment.settings, private),
    )
    return [
        spec.replace_attributes(
            partitions_def=deployment.partitions, freshness_policy=freshness_policy(deployment, name, private)
        ).with_io_manager_key(names.resource("lake"))
        for name, spec in specs.items()
    ]


def check_specs(deployment: Deployment, private: bool) -> list[dg.AssetCheckSpec]:
    checks = {each.name: each.checks for each in deployment.registry.datasets(private) if each.has_asset}
    if not private:
        checks[SUMMARY] = {
            COVERAGE: "Warns of wikis on the servers, or in the site matrix, that the wiki list lacks."
        }
    key, partitions = deployment.names.key, deployment.partitions
    return [
        dg.AssetCheckSpec(name, asset=key(dataset, private), description=text, partitions_def=partitions)
        for dataset, found in checks.items()
        for name, text in found.items()
    ]


def _spec(deployment: Deployment, dataset: Dataset, inputs: list[str], private: bool) -> dg.AssetSpec:
    names, group = deployment.names, dataset.group or deployment.registry.job_of(dataset.name).group
    columns = [(name, kind, dataset.meanings[name]) for name, kind in dataset.columns.items()]
    metadata = column_schema(columns + _IN_PATHS if dataset.is_parquet else columns)
    if dataset.reads:
        metadata["reads in the wiki's database"] = ", ".join(dataset.reads)
    return dg.AssetSpec(
        names.key(dataset.name, private),
        description=("Private and unredacted. " if private else "") + dataset.description,
        group_name=names.of(PRIVATE if private else group),
        deps=[names.key(name, private) for name in inputs],
        kinds=_KINDS.get(dataset.layout, {"parquet"} if dataset.is_parquet else {"python", group}),
        skippable=True,
        metadata=metadata | places(deployment.settings, dataset, private),
    )


def column_schema(columns: Iterable[Column]) -> dict[str, Any]:
    return {"dagster/column_schema": dg.TableSchema([dg.TableColumn(*column) for column in columns])}
