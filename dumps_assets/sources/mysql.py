"""Wikis on MariaDB or MySQL, through PyMySQL."""

import logging
import time
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any

import pymysql

from dumps_assets.errors import Fault, Transient
from dumps_assets.lake.locks import end_wait, waited_together
from dumps_assets.settings.database import Source
from dumps_assets.sources.mysql_errors import BAD_SYNTAX, explained
from dumps_assets.sources.mysql_link import PooledConnection, linked
from dumps_assets.sources.session import Denied, Row, Session, SourceColumn, SourceTable, quote

# The forms of MariaDB, of MySQL from 8.0.22, and of older MySQL, each with the grant that it needs.
# A proxy may announce any version, so the first form that the server can parse is used.
STATUS_QUERIES = {
    "SHOW ALL SLAVES STATUS": "REPLICA MONITOR",
    "SHOW REPLICA STATUS": "REPLICATION CLIENT",
    "SHOW SLAVE STATUS": "REPLICATION CLIENT",
}
_LAG_CHECK_SECONDS = 1  # sessions that follow each other more quickly share one check


class MysqlSession(Session):
    def __init__(self, source: Source, link: PooledConnection) -> None:
        super().__init__(source)
        self.link = link
        self.servers = {
            source.address.server: self
        }  # the sessions on all servers that hold the wiki's tables
        self._connection = link.connection
        self._indexes: dict[str, dict[tuple[str, str], str]] = {}

    def holding(self, table: str) -> "MysqlSession":
        return self.servers[self.source.server_of(table)]

    def qualify(self, database: str, name: str) -> str:
        return f"{quote(database)}.{quote(name)}"

    def stream(self, sql: str) -> Generator[Row, None, None]:
        with explained(self.source), self.link.reading():
            cursor = self._connection.cursor(pymysql.cursors.SSCursor)
            try:
                cursor.execute(sql)
                yield from iter(cursor.read_next, None)
            finally:
                self._end(cursor)

    def _end(self, cursor: Any) -> None:
        """Drain a result that was left unread. After a lost connection there is nothing to drain."""
        if not self._connection.open and cursor._result:
            cursor._result.unbuffered_active = False
        cursor.close()

    def _catalog(self, columns: str, view: str, database: str, names: Collection[str]) -> list[Row]:
        text = self._connection.escape
        return self.rows(
            f"SELECT {columns} FROM information_schema.{view} "
            f"WHERE table_schema = {text(database)} AND table_name IN ({', '.join(map(text, names))})"
        )

    def describe(self, tables: Collection[str]) -> dict[str, SourceTable]:
        found: dict[str, SourceTable] = {}
        for session in self.servers.values():
            found |= session._describe([table for table in tables if self.holding(table) is session])
        return found

    def _describe(self, tables: Collection[str]) -> dict[str, SourceTable]:
        places = {self.source.locate(table): table for table in tables}
        found: dict[str, SourceTable] = {}
        for database in {database for database, _ in places}:
            names = [name for place, name in places if place == database]
            kinds = {
                row[0]: row[1] for row in self._catalog("table_name, table_type", "tables", database, names)
            }
            facts = "table_name, column_name, data_type, character_octet_length, is_nullable"
            for name, column, kind, width, nullable in self._catalog(facts, "columns", database, names):
                # The catalog compares names without regard to case; we do not.
                if table := places.get((database, name.decode())):
                    entry = found.setdefault(table, SourceTable({}, kinds.get(name) == b"VIEW"))
                    entry.columns[column.decode()] = SourceColumn(kind.decode(), width, nullable == b"YES")
        return found

    def is_denied(self, table: str, column: str | None = None) -> bool:
        session = self.holding(table)
        if session.source.locate(table)[0] == session.source.address.database and session._sees_everything:
            return False
        return session._refuses(
            f"SELECT {quote(column) if column else 1} FROM {session.table(table)} LIMIT 0"
        )

    @cached_property
    def _sees_everything(self) -> bool:
        """Only an account with a grant on the whole database is told that a table does not exist."""
        missing = self.qualify(self.source.address.database, "no such table")
        return not self._refuses(f"SELECT 1 FROM {missing} LIMIT 0")

    def _refuses(self, sql: str) -> bool:
        try:
            self.rows(sql)
        except Transient:
            raise
        except Fault as fault:
            return isinstance(fault, Denied)
        return False

    def index_hint(self, table: str, column: str) -> str:
        database, name = self.source.locate(table)
        index = self.holding(table)._leading_indexes(database).get((name, column))
        return f" FORCE INDEX ({index if index == 'PRIMARY' else quote(index)})" if index else ""

    def _leading_indexes(self, database: str) -> dict[tuple[str, str], str]:
        """For each table and column, an index that starts with it: the primary key, if that does."""
        if database not in self._indexes:
            rows = self.rows(
                "SELECT table_name, column_name, index_name FROM information_schema.statistics "
                f"WHERE table_schema = {self._connection.escape(database)} AND seq_in_index = 1"
            )
            found = self._indexes[database] = {}
            for table, column, index in ([(name or b"").decode() for name in row] for row in rows):
                if index == "PRIMARY" or (table, column) not in found:
                    found[table, column] = index
        return self._indexes[database]

    def lag(self) -> float | None:
        """Seconds behind the primary: infinite if replication has stopped, None if this is no replica."""
        if query := self.source.limits.lag_query:
            lags = [self.value(query)]
        else:
            status = self._replica_status()
            lags = [row.get("Seconds_Behind_Source", row.get("Seconds_Behind_Master")) for row in status]
        return max((float("inf") if lag is None else float(lag) for lag in lags), default=None)

    def _replica_status(self) -> list[dict[str, Any]]:
        forms = [self.link.status_query] if self.link.status_query else list(STATUS_QUERIES)
        with explained(self.source), self._connection.cursor(pymysql.cursors.DictCursor) as cursor:
            for form in forms:
                self.link.status_query = form
                try:
                    cursor.execute(form)
                    break
                except pymysql.MySQLError as error:
                    if error.args[0] != BAD_SYNTAX or form == forms[-1]:
                        raise
            return list(cursor)


def _wait_for_replica(session: MysqlSession) -> None:
    limits, server = session.source.limits, session.source.address.server
    told = False
    while (lag := session.lag()) is not None and lag > limits.max_lag:
        state = "has stopped replicating" if lag == float("inf") else f"lags {lag:.0f} s"
        # All pieces share one wait, or a farm would wait once for each of its wikis.
        if waited_together(limits.slots, server) >= limits.max_lag_wait:
            raise Fault(
                f"{server}: the replica {state} after a wait of {limits.max_lag_wait:g} s; "
                f"the limit is max_lag = {limits.max_lag:g}"
            )
        if not told:
            session.link.end_transaction()
            logging.getLogger(__name__).warning(f"{server}: the replica {state}, so reads pause")
            told = True
        time.sleep(min(5, limits.max_lag_wait / 20))
    if lag is not None:
        end_wait(limits.slots, server)


def _begin(source: Source, link: PooledConnection, wait: bool) -> MysqlSession:
    session = MysqlSession(source, link)
    if link.database != source.address.database:
        with explained(source):
            link.connection.select_db(source.address.database)
        link.database = source.address.database
    if wait and time.monotonic() - link.lag_checked_at > _LAG_CHECK_SECONDS:
        if source.limits.lag_query:
            link.end_transaction()  # or the query would see the heartbeat as the last session did
        # Most accounts may not ask for the replica's status; `doctor` says so.
        with suppress(*([] if source.limits.lag_query else [Denied])):
            _wait_for_replica(session)
        link.lag_checked_at = time.monotonic()
    link.in_transaction = True
    session.rows("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
    return session


@contextmanager
def _session(source: Source, wait: bool) -> Iterator[MysqlSession]:
    while True:
        with linked(source) as (link, kept):
            try:
                session = _begin(source, link, wait)
            except Transient:
                if not kept:
                    raise
                link.close()  # the server dropped it while it was idle
                continue
            yield session
            return


@contextmanager
def connect(source: Source, wait: bool = True) -> Iterator[MysqlSession]:
    """A session, once the server has a free connection and, with `wait`, the replica has caught up."""
    with ExitStack() as stack:
        # Every process takes its servers in the same order, so no two wait for each other's slots.
        sessions = {
            server: stack.enter_context(_session(part, wait))
            for server, part in sorted(source.by_server().items())
        }
        for session in sessions.values():
            session.servers = sessions
        yield sessions[source.address.server]
