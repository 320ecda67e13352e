"""A month's tables and the store of text, opened together as SQL views."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import duckdb

from dumps_assets.lake.manifest import Manifest
from dumps_assets.lake.page_texts import KEY_COLUMNS, PageTexts
from dumps_assets.lake.parquet import arrow_schema, weighted_ranges
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.scratch_database import read_files, scratch_database
from dumps_assets.tables.catalog import TABLES
from dumps_assets.xml.catalog import LOG_TABLES, PAGE_TABLES

# A piece holds this much of a dump in memory, a few times over.
BATCH_BYTES = 96 * 2**20

# The cause that the store has in place of a text which the wiki no longer showed when it was to be read.
NO_LONGER_SHOWN = "text that the wiki has hidden or deleted since the tables were read"

Connection = duckdb.DuckDBPyConnection


def script(name: str) -> str:
    return (files(__package__) / f"sql/{name}.sql").read_text(encoding="utf-8")


def add_tables(database: Connection, tables: Mapping[str, Sequence[Path]]) -> None:
    """A table without files is empty."""
    for name, paths in tables.items():
        if paths:
            database.execute(f'CREATE OR REPLACE TEMP VIEW "{name}" AS {read_files(paths)}')
        else:
            database.from_arrow(arrow_schema(TABLES[name].types).empty_table()).create_view(name)


def add_store(database: Connection, paths: Sequence[Path]) -> None:
    """The view `stored` has each text's key, the number of its pack among these, and its row there."""
    if paths:
        places = "CAST(file_index AS BIGINT) AS pack, file_row_number AS pack_row"
        source = read_files(paths).partition("FROM ")[2]
        database.execute(f"CREATE VIEW stored AS SELECT {', '.join(KEY_COLUMNS)}, {places} FROM {source}")
    else:
        columns = KEY_COLUMNS | {"pack": "bigint", "pack_row": "bigint"}
        database.from_arrow(arrow_schema(columns).empty_table()).create_view("stored")


@dataclass(frozen=True)
class MonthInputs:
    tables: Mapping[Partition, Manifest]
    texts: PageTexts
    packs: Sequence[str]

    @contextmanager
    def opened(self, spill: Path) -> Iterator[Connection]:
        """With the views of `sql/month.sql`."""
        paths: dict[str, Sequence[Path]] = dict.fromkeys((*PAGE_TABLES, *LOG_TABLES), ())
        for partition, manifest in self.tables.items():
            paths[partition.dataset.rpartition("/")[2]] = partition.sound_files(manifest)
        with scratch_database(spill, threads=1) as database:
            add_tables(database, paths)
            add_store(database, self.texts.files(self.packs))
            database.execute("SET VARIABLE no_longer_shown = ?", [NO_LONGER_SHOWN])
            database.execute(script("month"))
            yield database


def batch_ranges(listing: Path) -> list[range]:
    """No batch starts within a revision, whose further slots are the rows that have a `role`."""
    return weighted_ranges(listing, BATCH_BYTES, continues="role")
