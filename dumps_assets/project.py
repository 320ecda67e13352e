"""The project as a whole: its checked settings, and the datasets that make up a month."""

from pathlib import Path

from dumps_assets.farm.settings import Settings
from dumps_assets.farm.settings_file import read_settings
from dumps_assets.history.catalog import HISTORY_DATASETS
from dumps_assets.lake.dataset import Dataset
from dumps_assets.namespaces.mapping import NAMESPACE_MAPPING
from dumps_assets.tables.catalog import table_datasets
from dumps_assets.tables.policy import check_table_names


def load_settings(file: Path | None = None) -> Settings:
    settings = read_settings(file)
    check_table_names(settings)
    return settings


def month_datasets(private: bool = False) -> list[Dataset]:
    """What each wiki must have for a month to be complete."""
    return [*table_datasets(private), NAMESPACE_MAPPING, *HISTORY_DATASETS]
