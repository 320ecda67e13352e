"""Wikis on MariaDB or MySQL, through PyMySQL."""

import logging
import re
import ssl
import time
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE

from dumps_assets.errors import Fault, Transient, describe
from dumps_assets.lake.locks import end_wait, slot, waited_together
from dumps_assets.settings.database import Source, read_password
from dumps_assets.sources.session import Denied, Row, Session, SourceColumn, SourceTable, quote

# No conversion of text or time, and no limit that could cut a result short without an error.
SESSION_SETTINGS = (
    "SET time_zone = '+00:00', character_set_results = binary, sql_mode = '', sql_big_selects = 1, "
    "sql_select_limit = 18446744073709551615, net_write_timeout = 600"
)

_DENIED = {1142, 1143, 1227}
# Login refused, no such database, table or column, bad SQL, a broken view, an account that needs TLS.
_LASTING = {1044, 1045, 1046, 1049, 1054, 1064, 1102, 1103, 1130, 1146, 1356, 1698, 3159, 4151}
_ADVICE = {
    1045: "check the account and password_file",
    1044: "the database does not exist, or the account has no grant on it",
    1049: "check the wiki list and `database`",
    1040: "lower max_connections, or raise the server's limit",
    1969: "lower pieces.batch_rows, or raise the account's time limit",
    3024: "lower pieces.batch_rows, or raise the account's time limit",
}
_INTEGERS = (FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.LONGLONG)
_DECODERS: dict[Any, Any] = {
    **dict.fromkeys(_INTEGERS, int),
    FIELD_TYPE.NEWDECIMAL: lambda text: float(text) if b"." in text else int(text),
    FIELD_TYPE.FLOAT: float,
    FIELD_TYPE.DOUBLE: float,
}


def server_fault(source: Source, code: int, message: str) -> Fault:
    """A driver's error in our words, classed by whether to try again."""
    advice = f"; {_ADVICE[code]}" if code in _ADVICE else ""
    text = f"{source.address.server}: {message}{f' (error {code})' if code else ''}{advice}"
    if code in _DENIED:
        return Denied(text)
    return Fault(text) if code in _LASTING or "certificate" in message.lower() else Transient(text)


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except pymysql.MySQLError as error:
        code, message = error.args if len(error.args) == 2 else (0, describe(error))
        raise server_fault(source, code, message or "the connection is closed") from None


class MysqlSession(Session):
    def __init__(self, source: Source, connection: "pymysql.Connection[Any]") -> None:
        super().__init__(source)
        self._connection = connection

    def qualify(self, database: str, name: str) -> str:
        return f"{quote(database)}.{quote(name)}"

    def stream(self, sql: str) -> Generator[Row, None, None]:
        with _explained(self.source):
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
        if self._sees_everything and table not in self.source.shared_tables:
            return False
        return self._refuses(f"SELECT {quote(column) if column else 1} FROM {self.table(table)} LIMIT 0")

    @cached_property
    def _sees_everything(self) -> bool:
        """Only an account with a grant on the whole database is told that a table does not exist."""
        return not self._refuses(f"SELECT 1 FROM {self.table('no such table')} LIMIT 0")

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
        facts = self._catalog("index_name, column_name, seq_in_index", "statistics", database, [name])
        indexes = [index.decode() for index, first, place in facts if (first, place) == (column.encode(), 1)]
        if not indexes:
            return ""
        return f" FORCE INDEX ({'PRIMARY' if 'PRIMARY' in indexes else quote(indexes[0])})"

    def lag(self) -> float | None:
        """Seconds behind the primary: infinite if replication has stopped, None if this is no replica."""
        if query := self.source.limits.lag_query:
            seconds = self.value(query)
            return float("inf") if seconds is None else float(seconds)
        version = self._connection.get_server_info()
        renamed = "MariaDB" not in version and [*map(int, re.findall(r"\d+", version)[:3])] >= [8, 0, 22]
        status = "ALL SLAVES" if "MariaDB" in version else "REPLICA" if renamed else "SLAVE"
        with _explained(self.source), self._connection.cursor(pymysql.cursors.DictCursor) as cursor:
            cursor.execute(f"SHOW {status} STATUS")
            lags = [row["Seconds_Behind_Source" if renamed else "Seconds_Behind_Master"] for row in cursor]
        return max((float("inf") if lag is None else float(lag) for lag in lags), default=None)


def _open(source: Source) -> "pymysql.Connection[Any]":
    address = source.address
    try:
        context = ssl.create_default_context(cafile=source.tls_ca) if source.tls else None
    except OSError as error:
        raise Fault(f"cannot use tls_ca {source.tls_ca}: {describe(error)}") from None
    with _explained(source):
        return pymysql.connect(
            host=address.host,
            port=address.port,
            unix_socket=address.socket,
            user=address.user,
            password=read_password(source.password_file).encode(),
            database=address.database,
            ssl=context,
            ssl_disabled=context is None,
            connect_timeout=max(1, min(30, int(source.limits.query_timeout))),
            read_timeout=source.limits.query_timeout,
            write_timeout=source.limits.query_timeout,
            use_unicode=False,
            conv=pymysql.converters.encoders | _DECODERS,
            autocommit=True,
            init_command=SESSION_SETTINGS,
            program_name="dumps-assets",
        )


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
            logging.getLogger(__name__).warning(f"{server}: the replica {state}, so reads pause")
            told = True
        time.sleep(min(5, limits.max_lag_wait / 20))
    if lag is not None:
        end_wait(limits.slots, server)


@contextmanager
def connect(source: Source, wait: bool = True) -> Iterator[MysqlSession]:
    """A session, once the host has a free connection and, with `wait`, the replica has caught up."""
    limits = source.limits
    with slot(limits.slots, source.address.server, limits.max_connections):
        connection = _open(source)
        try:
            session = MysqlSession(source, connection)
            if wait:
                # Most accounts may not ask for the replica's status; `doctor` says so.
                with suppress(*([] if limits.lag_query else [Denied])):
                    _wait_for_replica(session)
            session.rows("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            session.rows("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
            yield session
        finally:
            with suppress(pymysql.MySQLError):
                connection.close()
