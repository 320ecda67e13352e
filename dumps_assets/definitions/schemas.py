"""The columns that each asset's page lists, with their meanings."""

from collections.abc import Iterable

import dagster as dg

from dumps_assets.history.columns import PUBLISHED
from dumps_assets.lake.dataset import Dataset
from dumps_assets.namespaces.mapping import NAMESPACE_MAPPING
from dumps_assets.reconciliation.catalog import RECONCILIATION_DATASETS
from dumps_assets.tables.catalog import TABLES

Column = tuple[str, str, str]  # name, type and meaning

WIKI: Column = ("wiki_db", "string", "The wiki")
_IN_PATHS = (
    ("snapshot", "string", "The month, from the folder's name"),
    ("wiki_db", "string", "The wiki, from the folder's name"),
)
_NAMESPACES = {
    "hostname": "The wiki's host name",
    "language": "Code of its content language",
    "sitename": "Its name, as readers see it",
    "dbname": "Its name in the wiki list",
    "home_page": "URL of its main page",
    "mw_version": "The MediaWiki version that it runs",
    "case_setting": "How it treats titles: `first-letter` or `case-sensitive`",
    "namespace": "Number of the namespace",
    "namespace_canonical_name": "The English name, which works on every wiki",
    "namespace_localized_name": "The name on this wiki",
    "namespace_case_setting": "How this namespace treats titles",
    "namespace_is_content": "1 if its pages count as content",
    "wiki_is_closed": "Whether the settings mark the wiki as `closed`",
    "wiki_has_cloud_replica": "Always false; there so that queries written for Wikimedia's lake run",
    "namespace_aliases": "Every other name that the wiki accepts for it",
    "wiki_timezone": "The wiki's time zone",
}
_MISMATCHES = {
    "revision_id": "The revision",
    "page_id": "Its page",
    "revision_timestamp": "When it was saved",
    "reasons": "How the two sides differ, such as `missing_from_target`",
    "in_archive": "Whether the database has it among the revisions of deleted pages",
    "window_start": "Start of the compared window; NULL over all time",
    "window_end": "End of that window",
    "run_at": "When the comparison ran",
}
_MEANINGS = {
    **{table.short_name: _MISMATCHES for table in RECONCILIATION_DATASETS},
    **{
        name: {key: column.meaning for key, column in table.columns.items()} for name, table in TABLES.items()
    },
    **{output.name: {column.name: column.description for column in output.columns} for output in PUBLISHED},
    NAMESPACE_MAPPING.name: _NAMESPACES,
}


def column_schema(columns: Iterable[Column]) -> dict[str, dg.TableSchema]:
    """As an asset's metadata."""
    return {"dagster/column_schema": dg.TableSchema([dg.TableColumn(*column) for column in columns])}


def dataset_columns(dataset: Dataset) -> list[Column]:
    meanings = _MEANINGS[dataset.short_name]
    return [*((name, kind, meanings.get(name, "")) for name, kind in dataset.columns.items()), *_IN_PATHS]
