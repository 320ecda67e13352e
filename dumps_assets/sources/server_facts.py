"""What `doctor` wants to know of a database server and its account."""

import re
from collections.abc import Iterator

from dumps_assets.sources.mysql import STATUS_QUERIES, MysqlSession
from dumps_assets.sources.session import Denied

_READ_ONLY = {
    "USAGE", "SELECT", "SHOW VIEW", "SHOW DATABASES", "PROCESS", "REPLICATION CLIENT", "BINLOG MONITOR",
    "SLAVE MONITOR", "REPLICA MONITOR", "REPLICATION SLAVE", "SHOW_ROUTINE",
}  # fmt: skip


def server_warnings(session: MysqlSession) -> Iterator[str]:
    source = session.source
    server, account = source.address.server, source.address.user
    # Only the names of privileges are kept: a grant's text can hold a password hash.
    granted: set[str] = set()
    for (grant,) in session.rows("SHOW GRANTS"):
        if match := re.match(r"GRANT (.*?) ON ", re.sub(r"\s*\([^)]*\)", "", grant.decode(errors="replace"))):
            granted.update(match[1].split(", "))
    if powers := sorted(granted - _READ_ONLY):
        listed = ", ".join(powers[:5])
        yield f"{account} on {server} can write ({listed}); use an account that may only SELECT"

    # Some hosted replicas, such as Aurora's, set only the second.
    switches = session.rows("SHOW GLOBAL VARIABLES WHERE variable_name IN ('read_only', 'innodb_read_only')")
    writable = all(value == b"OFF" for _, value in switches)
    try:
        lag = session.lag()
    except Denied:
        if source.limits.lag_query:
            raise
        lag = None
        if not writable:
            needed = STATUS_QUERIES[session.link.status_query or ""]
            yield f"{account} cannot see the lag of {server}, so reads will not pause; grant {needed}"
    if lag is None and writable:
        yield f"{server} takes writes, so it looks like a primary; read from a replica if there is one"
    elif lag == float("inf"):
        yield f"{server} has stopped replicating; runs will wait for it, then fail"
    elif lag is not None and lag > source.limits.max_lag:
        yield f"{server} lags {lag:.0f} s; runs will pause until it is within max_lag"
