"""A scratch DuckDB database that reads and writes Parquet, and spills to disk past a memory limit."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from dumps_assets.errors import Fault
from dumps_assets.lake.files import fresh_folder, remove

# Python, Arrow and the Parquet writer need room beside it, within a worker's 2 GB.
MEMORY_LIMIT = "1350MiB"
PARQUET_OPTIONS = (
    "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 32768, "
    "WRITE_BLOOM_FILTER false, USE_TMP_FILE false"
)
# Only bit packing is cheap enough for scratch tables, and nothing needs to outlive the run.
_SESSION = """
SET enable_progress_bar = false;
SET disabled_compression_methods = 'fsst,dict_fsst,dictionary,zstd,alp,alprd,rle,roaring';
SET checkpoint_threshold = '1TB';
PRAGMA disable_checkpoint_on_shutdown;
"""


class OutOfMemory(Fault):
    """A query needs more than the limit, even with what it can spill."""


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


@contextmanager
def scratch_database(spill: Path, threads: int, large: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    """Tables that are `large` go to a file, packed and written once, where spilling would rewrite them."""
    config: dict[str, str | bool | int | float | list[str]] = {
        "threads": threads,
        "memory_limit": MEMORY_LIMIT,
        # By default up to 512 MB that a large sort has freed stays with the process, beyond the limit.
        "allocator_bulk_deallocation_flush_threshold": "32MB",
        "temp_directory": str(fresh_folder(spill)),
        "preserve_insertion_order": False,
        "enable_external_file_cache": False,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    try:
        with duckdb.connect(config=config) as database:
            database.execute(_SESSION)
            if large:
                file = literal(spill / "scratch.duckdb")
                database.execute(f"ATTACH {file} AS scratch (RECOVERY_MODE no_wal_writes); USE scratch")
            yield database
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        kind = OutOfMemory if isinstance(error, duckdb.OutOfMemoryException) else Fault
        raise kind(str(error).partition("\n")[0]) from None
    finally:
        remove(spill)


def read_files(files: Sequence[Path]) -> str:
    """A query for all rows and columns of these Parquet files."""
    paths = ", ".join(literal(glob.escape(str(file))) for file in files)
    return f"SELECT * FROM read_parquet([{paths}], hive_partitioning = FALSE)"


def scan(files_by_wiki: Sequence[Sequence[Path]], columns: Mapping[str, str]) -> str:
    """A query for these typed columns of several wikis' files, with the wiki's index as `wiki`."""
    owners = [wiki for wiki, files in enumerate(files_by_wiki) for _ in files]
    if not owners:
        nulls = ", ".join(f"CAST(NULL AS {type}) AS {name}" for name, type in columns.items())
        return f"SELECT 0 AS wiki, {nulls} WHERE FALSE"
    paths = ", ".join(literal(glob.escape(str(file))) for files in files_by_wiki for file in files)
    wiki = owners[0] if owners[0] == owners[-1] else f"{owners}[CAST(file_index AS BIGINT) + 1]"
    typed = ", ".join(f"CAST({name} AS {type}) AS {name}" for name, type in columns.items())
    return f"SELECT {wiki} AS wiki, {typed} FROM read_parquet([{paths}], hive_partitioning = FALSE)"


def write_parquet(database: duckdb.DuckDBPyConnection, query: str, path: Path) -> int:
    """Write a query's rows to a file, and count them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    [(rows,)] = database.execute(f"COPY ({query}) TO {literal(path)} ({PARQUET_OPTIONS})").fetchall()
    return int(rows)
