"""The project as a whole: its checked settings, and the datasets that make up a month."""

from functools import cache
from pathlib import Path

from dumps_assets.history.catalog import HISTORY_DATASETS
from dumps_assets.lake.dataset import Dataset
from dumps_assets.namespaces.mapping import NAMESPACE_MAPPING
from dumps_assets.settings.file import read_settings
from dumps_assets.settings.model import Settings
from dumps_assets.tables.catalog import table_datasets
from dumps_assets.tables.policy import check_table_names

# Every dataset has these too, in the names of its folders.
PATH_COLUMNS = {"snapshot": "string", "wiki_db": "string"}


def load_settings(file: Path | None = None) -> Settings:
    settings = read_settings(file)
    check_table_names(settings)
    return settings


def month_datasets(private: bool = False) -> list[Dataset]:
    """What each wiki must have for a month to be complete."""
    return [*table_datasets(private), NAMESPACE_MAPPING, *HISTORY_DATASETS]


@cache
def month_dataset_names(private: bool = False) -> tuple[str, ...]:
    return tuple(dataset.name for dataset in month_datasets(private))


def runs_wikibase(settings: Settings, wiki: str) -> bool:
    return any(project.wiki == wiki for project in settings.wikibase.values())
