"""No false months: a live database holds only today's rows, so it cannot stand for a month long past."""

from bisect import bisect_left
from datetime import UTC, datetime

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.sources.session import Session

_TIMES = {"revision": "rev_timestamp", "logging": "log_timestamp"}
_ROWS_PER_LOOKUP = 500


class TooLate(Fault):
    """The database has moved on from the month that was asked for."""


def lateness(session: Session, snapshot: str, allow_late: bool) -> str | None:
    """Refuses a wiki with activity after the month that follows `snapshot`, or returns a mark for it.

    A time that is junk, or that lies after now, is a bad row and proves nothing.
    """
    start = datetime.fromisoformat(f"{months.shift(snapshot, 2)}-01T00:00:00Z")
    late_seconds = range(int(start.timestamp()), int(months.now().timestamp()) + 1)
    times = [
        _newest_time(session, name, late_seconds)
        for name, table in session.describe(_TIMES).items()
        if _TIMES[name] in table.columns
    ]
    newest = max(filter(None, times), default=None)
    return None if newest is None else judge_lateness(newest, snapshot, allow_late, "database")


def judge_lateness(newest: datetime, snapshot: str, allow_late: bool, setting: str) -> str | None:
    """The same, from the time of the newest edit in what this setting names."""
    if f"{newest:%Y-%m}" < months.shift(snapshot, 2):
        return None
    late = f"the {'database' if setting == 'database' else 'file'} has edits of {newest:%Y-%m-%d}"
    if not allow_late:
        raise TooLate(
            f"{late}, too late to stand for {snapshot}; take a newer month, read a restored backup "
            f"through {{snapshot}} in `{setting}`, or pass --allow-late"
        )
    return f"taken late: {late}"


def _newest_time(session: Session, table: str, seconds: range) -> datetime | None:
    """The table's newest real time within a range of Unix times, read backwards along the column's index."""
    column = _TIMES[table]
    while seconds:
        first, last = (session.literal(_stamp(second)) for second in (seconds[0], seconds[-1]))
        rows = session.rows(
            f"SELECT {column} FROM {session.table(table)} WHERE {column} BETWEEN {first} AND {last} "
            f"ORDER BY {column} DESC LIMIT {_ROWS_PER_LOOKUP}"
        )
        values = [value if isinstance(value, bytes) else str(value).encode() for (value,) in rows]
        newest = next(filter(None, map(_time, values)), None)
        if newest or len(values) < _ROWS_PER_LOOKUP:
            return newest
        # All were junk that sorts between real times. Go on from the last real time below them.
        seconds = seconds[: bisect_left(seconds[:-1], values[-1], key=_stamp)]
    return None


def _stamp(second: int) -> bytes:
    return months.stamp(datetime.fromtimestamp(second, UTC)).encode()


def _time(value: bytes) -> datetime | None:
    try:
        is_stamp = len(value) == 14 and value.isdigit()
        return datetime.strptime(value.decode(), "%Y%m%d%H%M%S") if is_stamp else None
    except ValueError:
        return None
