"""Makes Dagster's own SQLite storage quicker for the length of a run."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any
from unittest.mock import patch
from weakref import WeakSet

from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from sqlalchemy import Connection, Engine, create_engine, event
from sqlalchemy.pool import ConnectionPoolEntry


@contextmanager
def kept_connections() -> Iterator[None]:
    """Dagster makes an engine for each query, which connects, compiles its SQL, and syncs the disk anew.

    A run has some thousands. Here each file keeps one engine, which syncs at checkpoints only. In
    write-ahead mode that is still safe from corruption.
    """
    with ExitStack() as stack:

        @cache
        def engine_for(url: str) -> Engine:
            engine = _engine(url)
            stack.callback(engine.dispose)
            stack.enter_context(patch.object(engine, "dispose", lambda: None))
            return engine

        stack.enter_context(patch.object(sqlite_event_log, "create_engine", lambda url, **_: engine_for(url)))
        yield


def _engine(url: str) -> Engine:
    engine = create_engine(url, connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS})

    @event.listens_for(engine, "connect")
    def sync_less(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA synchronous = NORMAL")

    @event.listens_for(engine, "before_cursor_execute")
    def note_cursor(connection: Connection, cursor: sqlite3.Cursor, *_: Any) -> None:
        connection.info.setdefault("cursors", WeakSet()).add(cursor)

    @event.listens_for(engine, "checkin")
    def as_if_closed(connection: sqlite3.Connection | None, record: ConnectionPoolEntry) -> None:
        # A half-read cursor would hide what other processes write from now on.
        for cursor in record.info.pop("cursors", ()):
            cursor.close()
        # The UI follows a run by watching the run's own file change.
        if connection and not url.endswith("/index.db"):
            with suppress(sqlite3.OperationalError):
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    return engine
