"""The columns that each asset's page lists, with their meanings."""

from collections.abc import Iterable

import dagster as dg

from dumps_assets.lake.dataset import Dataset

Column = tuple[str, str, str]  # name, type and meaning

WIKI: Column = ("wiki_db", "string", "The wiki")
_IN_PATHS = (
    ("snapshot", "string", "The month, from the folder's name"),
    ("wiki_db", "string", "The wiki, from the folder's name"),
)


def column_schema(columns: Iterable[Column]) -> dict[str, dg.TableSchema]:
    """As an asset's metadata."""
    return {"dagster/column_schema": dg.TableSchema([dg.TableColumn(*column) for column in columns])}


def dataset_columns(dataset: Dataset) -> list[Column]:
    return [*((name, kind, dataset.meanings[name]) for name, kind in dataset.columns.items()), *_IN_PATHS]
