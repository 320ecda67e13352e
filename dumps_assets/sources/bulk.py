"""The way to read a large result from MariaDB or MySQL: as Arrow batches, with no Python object for a row."""

from collections.abc import Generator

import pyarrow as pa

from dumps_assets.sources.mysql import MysqlSession
from dumps_assets.sources.mysql_errors import explained


def read_arrow(session: MysqlSession, sql: str) -> Generator[pa.Table, None, None]:
    """Batches of bounded size, in the session's transaction. Finish with them before the next query."""
    from dumps_assets.sources.binary_rows import read_batches  # loads Numba

    with explained(session.source), session.link.reading():
        yield from read_batches(session.link.connection, sql)
