"""Wikis on SQLite."""

import os
import sqlite3
from collections.abc import Collection, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from dumps_assets.errors import Fault, Transient
from dumps_assets.settings.database import Source
from dumps_assets.sources.session import Row, Session, SourceColumn, SourceTable, quote

_BUSY_SECONDS = 30


class SqliteSession(Session):
    def __init__(self, source: Source, connection: sqlite3.Connection) -> None:
        super().__init__(source)
        self._connection = connection

    def _schema(self, database: str) -> str:
        return "main" if database == self.source.address.database else "shared"

    def qualify(self, database: str, name: str) -> str:
        return f"{self._schema(database)}.{quote(name)}"

    def stream(self, sql: str) -> Generator[Row, None, None]:
        with _explained(self.source.address.database):
            yield from self._connection.execute(sql)

    def describe(self, tables: Collection[str]) -> dict[str, SourceTable]:
        found = {}
        for table in tables:
            database, name = self.source.locate(table)
            schema = self._schema(database)
            if kind := self.value(
                f"SELECT type FROM {schema}.sqlite_master WHERE name = {self.literal(name)}"
            ):
                columns = {
                    column.decode(): SourceColumn(declared.decode().lower(), None, not (required or key))
                    for _, column, declared, required, _, key in self.rows(
                        f"PRAGMA {schema}.table_info({quote(name)})"
                    )
                }
                found[table] = SourceTable(columns, kind == b"view")
        return found


@contextmanager
def _explained(file: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        busy = error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
        # The wiki's own file is only read, so a full disk is that of its copy.
        cause = "No space left on device for its copy" if error.sqlite_errorname == "SQLITE_FULL" else error
        raise (Transient if busy else Fault)(f"{file}: {cause}") from None


def _uri(file: str) -> str:
    if not os.path.isfile(file):
        raise Fault(f"the database file does not exist: {file}")
    return f"{Path(file).as_uri()}?mode=ro"


@contextmanager
def connect(source: Source) -> Iterator[Session]:
    file = source.address.database
    with _explained(file), closing(sqlite3.connect(_uri(file), _BUSY_SECONDS, uri=True)) as connection:
        connection.text_factory = bytes
        if source.shared_database != file:
            connection.execute("ATTACH ? AS shared", [_uri(source.shared_database)])
        connection.execute("BEGIN")
        yield SqliteSession(source, connection)


def copy(source: Source, folder: Path) -> Source:
    """The same wiki, in a copy made with the backup API. Writers wait only while it is made."""
    copies = {
        source.shared_database: folder / "shared.sqlite",
        source.address.database: folder / "wiki.sqlite",
    }
    folder.mkdir(parents=True, exist_ok=True)
    for file, target in copies.items():
        target.unlink(missing_ok=True)
        with (
            _explained(file),
            closing(sqlite3.connect(_uri(file), _BUSY_SECONDS, uri=True)) as original,
            closing(sqlite3.connect(target)) as duplicate,
        ):
            duplicate.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
            # The backup alone would wait for a writer without end; a read gives up in time.
            original.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
            original.backup(duplicate)
    return replace(
        source,
        address=replace(source.address, database=str(copies[source.address.database])),
        shared_database=str(copies[source.shared_database]),
    )
