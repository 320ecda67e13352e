"""The errors of MariaDB and MySQL in our words, classed by whether to try again."""

from collections.abc import Iterator
from contextlib import contextmanager

import pymysql

from dumps_assets.errors import Fault, Transient, describe
from dumps_assets.settings.database import Source
from dumps_assets.sources.session import Denied

ACCESS_DENIED = 1045
BAD_SYNTAX = 1064
NEEDS_TLS = 'set tls to true, "verify-ca" or "required"'

_DENIED = {1142, 1143, 1227}
# Login refused, no such database, table or column, bad SQL, a broken view, no common TLS or login.
_LASTING = {1044, 1045, 1046, 1049, 1054, 1064, 1102, 1103, 1130, 1146, 1356, 1698, 2026, 2059, 3159, 4151}
_TIMED_OUT = (
    "the query timed out: lower pieces.batch_rows, or raise query_timeout or the account's time limit"
)
_ADVICE = {
    1040: "lower max_connections, or raise the server's limit",
    1044: "the database does not exist, or the account has no grant on it",
    1045: "check the account and password_file, and tls_cert if the account needs a client certificate",
    1049: "check the wiki list and `database`",
    1969: _TIMED_OUT,
    3024: _TIMED_OUT,
    3159: NEEDS_TLS,
}


@contextmanager
def explained(source: Source) -> Iterator[None]:
    try:
        yield
    except pymysql.MySQLError as error:
        code, message = error.args if len(error.args) == 2 else (0, describe(error))
        text = f"{source.address.server}: {message or 'the connection is closed'}"
        text += f" (error {code})" if code else ""
        text += f"; {_ADVICE[code]}" if code in _ADVICE else ""
        if code in _DENIED:
            raise Denied(text) from None
        raise (Fault if code in _LASTING or "certificate" in message.lower() else Transient)(text) from None
