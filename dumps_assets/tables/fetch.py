"""Rows of a query, as Arrow tables of raw values."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

import pyarrow as pa

from dumps_assets.sources.bulk import read_arrow
from dumps_assets.sources.mysql import MysqlSession
from dumps_assets.sources.session import Session
from dumps_assets.tables.query import Key, Query
from dumps_assets.tables.values import raw_batches, raw_empty, raw_table


def fetch_batches(
    session: Session, query: Query, conditions: list[str], limit: int | None = None
) -> Generator[pa.Table, None, None]:
    """In batches of bounded size. Finish with them, or close them, before the session's next query."""
    session, sql = session.holding(query.base), query.select(conditions, limit)
    if query.large and isinstance(session, MysqlSession):
        with closing(read_arrow(session, sql)) as results:
            yield from (raw_table(query, result) for result in results)
    else:
        with closing(session.stream(sql)) as rows:
            yield from raw_batches(query, rows)


def fetch(session: Session, query: Query, conditions: list[str], limit: int | None = None) -> pa.Table:
    """All at once, so the conditions or the limit must bound the result."""
    return pa.concat_tables([raw_empty(query), *fetch_batches(session, query, conditions, limit)])


def fetch_keys(session: Session, query: Query, keys: Sequence[Key]) -> Iterator[pa.Table]:
    """All rows with these keys."""
    for condition in query.among(keys):
        yield from fetch_batches(session, query, [condition])
