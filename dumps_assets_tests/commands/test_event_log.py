"""Dagster's event log, with the connections that a run keeps."""

import sqlite3
from contextlib import closing

from dagster._core.storage.event_log import SqliteEventLogStorage

from dumps_assets.definitions.event_log import kept_connections


def test_a_kept_connection_behaves_like_a_new_one(tmp_path):
    storage = SqliteEventLogStorage(str(tmp_path))
    with kept_connections():
        with storage.run_connection("run") as connection:
            first = connection.connection.driver_connection
            connection.exec_driver_sql("CREATE TABLE numbers AS VALUES (1), (2), (3)")
        # The UI watches this file, and not its write-ahead log.
        assert b"CREATE TABLE numbers" in (tmp_path / "run.db").read_bytes()
        with storage.run_connection("run") as connection:
            half_read = connection.exec_driver_sql("SELECT * FROM numbers")
            assert half_read.fetchone() == (1,)
        with closing(sqlite3.connect(tmp_path / "run.db")) as other, other:
            other.execute("INSERT INTO numbers VALUES (4)")
        with storage.run_connection("run") as connection:
            assert connection.connection.driver_connection is first
            assert connection.exec_driver_sql("SELECT count(*) FROM numbers").scalar() == 4
    assert list(tmp_path.glob("run.db-*")) == []
