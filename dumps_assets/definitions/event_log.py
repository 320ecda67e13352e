"""Makes Dagster's own SQLite storage quicker for the length of a run."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import event
from sqlalchemy.pool import Pool


@contextmanager
def unhurried_syncs() -> Iterator[None]:
    """Dagster opens a connection for each event, and SQLite syncs at each commit and each last close.

    A run has some thousands. With one idle connection on the index it syncs at checkpoints only, which
    in write-ahead mode is still safe from corruption.
    """
    idle: dict[str, sqlite3.Connection] = {}

    def on_connect(connection: object, _: object) -> None:
        if isinstance(connection, sqlite3.Connection) and connection.execute(
            "PRAGMA journal_mode"
        ).fetchone() == ("wal",):
            connection.execute("PRAGMA synchronous = NORMAL")
            file = connection.execute("PRAGMA database_list").fetchone()[2]
            # The UI follows a run by watching its own file change, so that one must be checkpointed at once.
            if file.endswith("index.db") and file not in idle:
                idle[file] = sqlite3.connect(file, check_same_thread=False)
                idle[file].execute("SELECT count(*) FROM sqlite_master").fetchall()

    event.listen(Pool, "connect", on_connect)
    try:
        yield
    finally:
        event.remove(Pool, "connect", on_connect)
        for connection in idle.values():
            connection.close()
