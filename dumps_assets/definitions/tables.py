"""The assets of the `tables` group, and their private twins."""

import dagster as dg

from dumps_assets.definitions.factory import dataset_assets
from dumps_assets.definitions.resources import Farm
from dumps_assets.lake.dataset import Dataset
from dumps_assets.namespaces.mapping import NAMESPACE_MAPPING
from dumps_assets.namespaces.snapshot import snapshot_namespaces
from dumps_assets.settings.model import Settings
from dumps_assets.tables.catalog import table_datasets
from dumps_assets.tables.snapshot import snapshot_tables
from dumps_assets.work.task import Task


def _tables(task: Task, selected: list[Dataset], farm: Farm) -> None:
    snapshot_tables(task, [dataset.short_name for dataset in selected], farm.api)


def _namespaces(task: Task, _: list[Dataset], farm: Farm) -> None:
    snapshot_namespaces(task, farm.api)


def table_assets(settings: Settings, private: bool) -> list[dg.AssetsDefinition]:
    return [
        dataset_assets("tables", table_datasets(private), _tables, settings, group="tables", private=private),
        dataset_assets(
            "namespaces", [NAMESPACE_MAPPING], _namespaces, settings, group="tables", private=private
        ),
    ]
