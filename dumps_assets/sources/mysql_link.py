"""One connection to MariaDB or MySQL: its slot of `max_connections`, its login, and its reuse."""

import math
import ssl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import pymysql
from pymysql.constants import CLIENT, FIELD_TYPE

from dumps_assets.errors import Fault, describe
from dumps_assets.lake.locks import slot, slot_is_wanted
from dumps_assets.settings.database import Source, Tls, on_this_machine, read_password
from dumps_assets.sources import keeper
from dumps_assets.sources.mysql_errors import ACCESS_DENIED, NEEDS_TLS, explained

# No conversion of text or time, and no limit that could cut a result short without an error.
_SESSION_SETTINGS = (
    "time_zone = '+00:00', character_set_results = binary, sql_mode = '', sql_big_selects = 1, "
    "sql_select_limit = 18446744073709551615"
)
# MariaDB's and MySQL's limit on the time of a query, each with its units in a second.
_TIME_LIMITS = {"max_statement_time": 1, "max_execution_time": 1000}
_GRACE_SECONDS = 2  # after `query_timeout`, for the server to say that it has stopped the query
_TURN_SECONDS = 2  # for which a busy process keeps its connection while others wait

_INTEGERS = (FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.LONGLONG)
_DECODERS: dict[Any, Any] = {
    **dict.fromkeys((*_INTEGERS, FIELD_TYPE.YEAR), int),
    FIELD_TYPE.NEWDECIMAL: lambda text: float(text) if b"." in text else int(text),
    FIELD_TYPE.FLOAT: float,
    FIELD_TYPE.DOUBLE: float,
}


class PooledConnection:
    """An open connection that holds a slot, with what has been learned about its server."""

    def __init__(self, source: Source) -> None:
        self.login = _login(source)
        self.database = source.address.database
        self.in_transaction = False
        self.open_results = 0
        self.status_query: str | None = None  # the form of SHOW REPLICA STATUS that the server accepts
        self.lag_checked_at = -math.inf
        self._slots = source.limits.slots, source.address.server
        with ExitStack() as stack, explained(source):
            stack.enter_context(slot(*self._slots, source.limits.max_connections))
            self.connection = stack.enter_context(_open(source))
            _configure(self.connection, source.limits.query_timeout)
            self._held = stack.pop_all()
        self.opened_at = time.monotonic()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Surrounds the reading of a result. A connection with rows still on their way is never kept."""
        self.open_results += 1
        try:
            yield
        finally:
            self.open_results -= 1

    def is_wanted(self) -> bool:
        try:
            return slot_is_wanted(*self._slots)
        except OSError:
            return True

    def end_transaction(self) -> None:
        if self.in_transaction:
            self.in_transaction = False
            try:
                self.connection.rollback()
            except pymysql.MySQLError:
                self.close()

    def close(self) -> None:
        with suppress(pymysql.MySQLError, OSError):
            self._held.close()


def _login(source: Source) -> object:
    """Equal for two sources on one server if one connection can serve both."""
    return source.address.user, read_password(source.password_file), source.tls, source.limits


@contextmanager
def linked(source: Source) -> Iterator[tuple[PooledConnection, bool]]:
    """A connection, and whether it was kept from an earlier session. It is kept again if all goes well."""
    login, kept = _login(source), keeper.take(source.address.server)
    if isinstance(kept, PooledConnection) and kept.login == login and kept.connection.open:
        link = kept
    else:
        if kept:
            kept.close()
        link = PooledConnection(source)
    try:
        yield link, link is kept
    except BaseException:
        link.close()
        raise
    turn_is_over = time.monotonic() - link.opened_at > _TURN_SECONDS and link.is_wanted()
    if turn_is_over or link.open_results or not link.connection.open:
        link.close()
    else:
        keeper.keep(source.address.server, link)


def _open(source: Source) -> "pymysql.Connection[Any]":
    connection = _unopened(source, source.tls)
    try:
        connection.connect()
    except pymysql.MySQLError as error:
        offers_tls = getattr(connection, "server_capabilities", 0) & CLIENT.SSL
        if error.args[0] == ACCESS_DENIED and offers_tls and not source.tls and _logs_in_with_tls(source):
            address = source.address
            raise Fault(f"{address.server}: the account {address.user} needs TLS; {NEEDS_TLS}") from None
        raise
    return connection


def _logs_in_with_tls(source: Source) -> bool:
    """Only a try tells: an account that needs TLS is refused in the same words as a wrong password."""
    try:
        with _unopened(source, Tls("required")) as connection:
            connection.connect()
    except pymysql.MySQLError:
        return False
    return True


def _unopened(source: Source, tls: Tls | None) -> "pymysql.Connection[Any]":
    address, timeout = source.address, source.limits.query_timeout
    return pymysql.connect(
        host=address.host,
        port=address.port,
        unix_socket=address.socket,
        user=address.user,
        password=read_password(source.password_file).encode(),
        database=address.database,
        ssl=_tls_context(tls) if tls else None,
        ssl_disabled=tls is None,
        connect_timeout=max(1, min(30, int(timeout))),
        read_timeout=timeout + _GRACE_SECONDS,
        write_timeout=timeout + _GRACE_SECONDS,
        use_unicode=False,
        conv=pymysql.converters.encoders | _DECODERS,
        autocommit=True,
        program_name="dumps-assets",
        defer_connect=True,
    )


def _tls_context(tls: Tls) -> ssl.SSLContext:
    ca, cert, key = (each and on_this_machine(each) for each in (tls.ca, tls.cert, tls.key))
    try:
        context = ssl.create_default_context(cafile=ca)
    except OSError as error:
        raise Fault(f"cannot use tls_ca {tls.ca}: {describe(error)}") from None
    # From Python 3.13 the default is strict, and rejects a private authority that lacks some extensions.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = tls.mode == "verify-identity"
    if tls.mode == "required" and not tls.ca:
        context.verify_mode = ssl.CERT_NONE
    if cert:
        try:
            context.load_cert_chain(cert, key, password="")  # never ask at the terminal
        except OSError as error:
            files = f"tls_cert {tls.cert}" + (f" with tls_key {tls.key}" if tls.key else "")
            raise Fault(f"cannot use {files}: {describe(error)}") from None
    return context


def _configure(connection: "pymysql.Connection[Any]", timeout: float) -> None:
    """The server itself stops a query at `timeout`, so none runs on after its slot is freed."""
    settings = [_SESSION_SETTINGS, f"net_write_timeout = {math.ceil(timeout)}"]
    with connection.cursor() as cursor:
        cursor.execute("SHOW SESSION VARIABLES WHERE variable_name IN %s", [tuple(_TIME_LIMITS)])
        for name, present in cursor.fetchall():
            limit = timeout * _TIME_LIMITS[name.decode()]
            if not 0 < float(present) < limit:  # an account's own lower limit stays
                settings.append(f"{name.decode()} = {math.ceil(limit)}")
        cursor.execute(f"SET {', '.join(settings)}")
        cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
