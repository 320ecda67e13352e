"""Every table, declared once. Names, types and column order are those of Wikimedia's lake."""

from dumps_assets.datasets.registry import Dataset, Job
from dumps_assets.namespaces.mapping import NAMESPACE_MAPPING
from dumps_assets.tables.catalog import edits, files, links, personal, users
from dumps_assets.tables.declaration import Table

# History's inputs, and the tables that decide their redaction, are read and published before the rest.
FIRST = frozenset(table.name for table in (*edits.TABLES, *users.TABLES, *files.TABLES))

TABLES: dict[str, Table] = {
    table.name: table for module in (edits, users, files, links, personal) for table in module.TABLES
}

CHECKS = {
    "integrity": "Every wiki delivered, every row was read, keys are unique, the schema is known, "
    "and the month was taken on time.",
    "size": "Each wiki reaches the minimum, and its bytes have not collapsed since the baseline month.",
    "growth": "No wiki has lost rows since the baseline month, or grown far beyond its own trend.",
}


def table_names(private: bool = False) -> list[str]:
    return [name for name, table in TABLES.items() if private or not table.private_only]


def dataset_of(table: Table) -> Dataset:
    return Dataset(
        table.dataset, table.description, table.types, table.meanings, CHECKS,
        layout=table.layout, private_only=table.private_only,
    )


TABLE_DATASETS = tuple(map(dataset_of, TABLES.values()))
TABLES_JOB = Job(
    "tables",
    "tables",
    "Tables",
    (*TABLE_DATASETS, NAMESPACE_MAPPING),
    "dumps_assets.tables.job:TablesBuilder",
    reads_wiki=True,
    has_private_twin=True,
)
