"""Makes the assets of datasets that one job publishes together."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TypeVar

import dagster as dg

from dumps_assets.definitions.partitions import build_partitions, snapshot_and_group
from dumps_assets.definitions.previews import parquet_preview
from dumps_assets.definitions.report import materialization
from dumps_assets.definitions.resources import Farm
from dumps_assets.definitions.schemas import column_schema, dataset_columns
from dumps_assets.errors import Fault, describe
from dumps_assets.lake.dataset import Dataset
from dumps_assets.lake.state import Standing, standings
from dumps_assets.settings.model import Settings
from dumps_assets.work.task import Task

PRIVATE = "private"

T = TypeVar("T")
Job = Callable[[Task, list[Dataset], Farm], None]


def asset_key(dataset: str, private: bool = False) -> dg.AssetKey:
    return dg.AssetKey.from_user_string(f"{PRIVATE}/{dataset}" if private else dataset)


def check_specs(key: dg.AssetKey, checks: dict[str, str], settings: Settings) -> list[dg.AssetCheckSpec]:
    partitions = build_partitions(settings)
    return [
        dg.AssetCheckSpec(name, asset=key, description=description, partitions_def=partitions)
        for name, description in checks.items()
    ]


def may_run(context: dg.AssetExecutionContext, private: bool) -> bool:
    """Private assets run when configured or asked for, not because "Materialize all" took them along."""
    farm: Farm = context.resources.farm
    if not private or farm.options.private or farm.settings.private_snapshots:
        return True
    if all(key.path[0] == PRIVATE for key in context.job_def.asset_layer.selected_asset_keys):
        return True
    context.log.info("Skipped: select private assets alone, or set `private` in the run's options.")
    return False


def group_standings(
    context: dg.AssetExecutionContext, task: Task, datasets: Collection[str]
) -> list[Standing]:
    _, group = snapshot_and_group(context.partition_key)
    return [each for wiki in task.scope.wikis(group) for each in standings(task.scope.shelf(wiki), datasets)]


def perform(work: Callable[[], T]) -> T:
    """A wiki's failure is left in the lake. Only what stops all wikis fails the step."""
    try:
        return work()
    except (Fault, OSError) as error:
        raise dg.Failure(describe(error), allow_retries=False) from None


def dataset_assets(
    name: str,
    datasets: Sequence[Dataset],
    job: Job,
    settings: Settings,
    *,
    group: str,
    private: bool = False,
    deps: Collection[str] = (),
) -> dg.AssetsDefinition:
    """One step that runs `job` on the selected datasets, then reports each from the lake."""
    keys = {dataset.name: asset_key(dataset.name, private) for dataset in datasets}

    @dg.multi_asset(
        name=f"{PRIVATE}_{name}" if private else name,
        specs=[dataset_spec(dataset, settings, group, private, deps) for dataset in datasets],
        check_specs=[
            spec for each in datasets for spec in check_specs(keys[each.name], dict(each.checks), settings)
        ],
        can_subset=True,
        required_resource_keys={"farm"},
    )
    def assets(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        if not may_run(context, private):
            return
        farm: Farm = context.resources.farm
        task = farm.task(context, private)
        selected = [dataset for dataset in datasets if keys[dataset.name] in context.selected_asset_keys]
        perform(lambda: job(task, selected, farm))
        found: dict[str, list[Standing]] = {dataset.name: [] for dataset in selected}
        for standing in group_standings(context, task, found):
            found[standing.dataset].append(standing)
        checks = context.selected_asset_check_keys
        for dataset in selected:
            group = found[dataset.name]
            yield materialization(
                keys[dataset.name], dataset.checks, group, task, checks, parquet_preview(task.scope, group)
            )

    return assets


def dataset_spec(
    dataset: Dataset, settings: Settings, group: str, private: bool, deps: Collection[str]
) -> dg.AssetSpec:
    return dg.AssetSpec(
        asset_key(dataset.name, private),
        description=("Private and unredacted. " if private else "") + dataset.description,
        group_name=PRIVATE if private else group,
        deps=[asset_key(name, private) for name in deps],
        partitions_def=build_partitions(settings),
        kinds={"parquet"},
        skippable=True,
        metadata=column_schema(dataset_columns(dataset)),
    )
