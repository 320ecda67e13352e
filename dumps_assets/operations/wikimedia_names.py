"""The names that Wikimedia's queries use for our datasets, for `sql` and `ddl` alike."""

from dumps_assets.datasets.registry import Dataset
from dumps_assets.namespaces.mapping import NAMESPACE_MAPPING


def wikimedia_database(dataset: Dataset, private: bool = False) -> str:
    """Wikimedia keeps what it derives apart from what it reads."""
    return "wmf" if dataset.inputs and not private else "wmf_raw"


def wikimedia_table(dataset: Dataset, private: bool = False) -> str:
    name = "project_namespace_map" if dataset is NAMESPACE_MAPPING else dataset.short_name
    return f"mediawiki_{'private_' if private else ''}{name.removeprefix('mediawiki_')}"
