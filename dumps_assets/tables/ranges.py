"""Cuts a table's keys into ranges of about equal rows, with a few index look-ups and no statistics."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from dumps_assets.sources.session import Session
from dumps_assets.tables.query import Key, Query, Range

_SAMPLE_ROWS = 2000
# Ranges are planned below the limit, as density varies. One that still overflows plans its own rest.
_FILL = 0.85

# The key that lies `offset` rows into a range; with `after`, the range's own low key is skipped.
NthKey = Callable[[Range, int, bool], Key | None]


def on_index(session: Session, query: Query, column: str | None = None) -> Query:
    """Left alone, the optimizer may scan and sort a whole table for each range of its key, or of `column`."""
    hint = session.index_hint(query.base, column or query.key.bare.strip("`"))
    return replace(query, base_sql=query.base_sql + hint)


def split(session: Session, queries: Sequence[Query], keys: Range, rows: int) -> list[Range]:
    """Ranges that cover `keys` exactly, and suit each of these queries."""
    found = [bounds(partial(nth_key, session, query), keys, rows) for query in queries]
    # Only the server knows the order of text keys, and only tables with integer keys are read in pairs.
    cuts = found[0] if len(found) == 1 else sorted({cut for each in found for cut in each})
    return [Range(low, high) for low, high in pairwise([keys.low, *cuts, keys.high])]


def nth_key(session: Session, query: Query, keys: Range, offset: int, after: bool) -> Key | None:
    conditions = query.within(keys)
    if after and keys.low is not None:
        conditions[0] = f"{query.key.bare} > {session.literal(keys.low)}"
    key: Key | None = session.holding(query.base).value(query.nth_key(conditions, offset))
    return key


def bounds(nth: NthKey, keys: Range, rows: int) -> list[Key]:
    """Where to cut. Each step measures the density of the next rows, and jumps over any gap that follows."""
    cuts: list[Key] = []
    target = max(1, int(rows * _FILL))
    start = nth(keys, 0, False)
    while start is not None:
        sample = min(target, max(_SAMPLE_ROWS, target // 100)) if isinstance(start, int) else target
        end = nth(Range(start, keys.high), sample, False)
        if end is None:
            break
        if isinstance(start, int) and isinstance(end, int):
            end = min(start + (end - start) * target // sample, 2**63 - 1)
        start = nth(Range(end, keys.high), 0, end == start)
        if start is not None:
            cuts.append(start)
    return cuts
