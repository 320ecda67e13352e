"""Rows of a query, as Arrow tables of raw values."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from dumps_assets.settings.database import Source
from dumps_assets.sources.bulk import read_arrow
from dumps_assets.sources.database import connect
from dumps_assets.sources.session import Session
from dumps_assets.tables.query import Key, Query
from dumps_assets.tables.values import raw_batches, raw_empty, raw_table


def fetch(source: Source, query: Query, conditions: list[str], limit: int | None = None) -> pa.Table:
    """The fast way, for a bounded result. The caller holds no session."""
    sql = query.select(conditions, limit)
    # Opening a session also waits for a replica that lags.
    with connect(source) as session:
        if source.address.engine == "sqlite":
            return pa.concat_tables([raw_empty(query), *raw_batches(query, session.stream(sql))])
    return raw_table(query, read_arrow(source, sql))


def fetch_keys(session: Session, query: Query, keys: Sequence[Key]) -> Iterator[pa.Table]:
    """All rows with these keys, with nothing clipped."""
    for condition in query.among(keys):
        yield from raw_batches(query, session.stream(query.select([condition])))
