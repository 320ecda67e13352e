"""The assets of the `reconciliation` group."""

from collections.abc import Iterator

import dagster as dg

from dumps_assets import months
from dumps_assets.definitions.factory import asset_key, check_specs, dataset_spec, perform
from dumps_assets.definitions.partitions import snapshot_and_group
from dumps_assets.definitions.previews import PRIVATE_ROWS
from dumps_assets.definitions.report import materialization
from dumps_assets.definitions.resources import Farm
from dumps_assets.lake.dataset import Dataset
from dumps_assets.lake.state import standings
from dumps_assets.reconciliation.catalog import RECENT, RECONCILIATION_DATASETS
from dumps_assets.reconciliation.job import findings_shelf, reconcile
from dumps_assets.settings.model import Settings


def reconciliation_assets(settings: Settings) -> list[dg.AssetsDefinition]:
    return [_asset(dataset, settings) for dataset in RECONCILIATION_DATASETS]


def _asset(dataset: Dataset, settings: Settings) -> dg.AssetsDefinition:
    key = asset_key(dataset.name)

    @dg.multi_asset(
        name=dataset.name,
        specs=[dataset_spec(dataset, settings, "reconciliation", False, ["tables/revision"])],
        check_specs=check_specs(key, dict(dataset.checks), settings),
        can_subset=True,
        required_resource_keys={"farm"},
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        farm: Farm = context.resources.farm
        task, options = farm.task(context), farm.options
        against = settings.root / options.against if options.against else None
        perform(
            lambda: reconcile(task, months.duration(options.since) if dataset is RECENT else None, against)
        )
        _, group = snapshot_and_group(context.partition_key)
        found = [
            each
            for wiki in task.scope.wikis(group)
            for each in standings(findings_shelf(task, wiki), [dataset.name])
        ]
        stats = [each.manifest.stats for each in found if each.manifest]
        counts = {
            name.replace("_", " "): sum(each[name] for each in stats)
            for name in ("rows_in_database", "rows_in_target")
        }
        checks = context.selected_asset_check_keys
        yield materialization(key, dataset.checks, found, task, checks, counts | PRIVATE_ROWS)

    return asset
