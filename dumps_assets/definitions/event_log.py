"""Makes Dagster's default event log, a folder of SQLite files, quicker to write."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import dagster as dg


@contextmanager
def keep_event_log_open(instance: dg.DagsterInstance, run_id: str | None = None) -> Iterator[None]:
    """Keeps a connection open to a run's file, or else to the index, if the instance has that file.

    Dagster connects anew for each of a run's thousands of queries, and SQLite merges and deletes its
    write-ahead log whenever the last connection closes. An idle one saves that work, and blocks no one.
    """
    database = Path(instance.root_directory) / "history" / "runs" / f"{run_id or 'index'}.db"
    if not database.exists():
        yield
        return
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        connection.execute("PRAGMA schema_version").fetchall()  # SQLite opens the file at the first read
        yield
