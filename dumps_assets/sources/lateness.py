"""No false months: a live database holds only today's rows, so it cannot stand for a month long past."""

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.sources.session import Session

_TIMES = {"revision": "rev_timestamp", "logging": "log_timestamp"}


class TooLate(Fault):
    """The database has moved on from the month that was asked for."""


def _newest_activity(session: Session) -> str:
    """The time of the wiki's newest edit or log entry."""
    times = [
        session.value(f"SELECT MAX({_TIMES[name]}) FROM {session.table(name)}")
        for name, table in session.describe(_TIMES).items()
        if _TIMES[name] in table.columns
    ]
    return max(
        (t.decode(errors="replace") if isinstance(t, bytes) else str(t) for t in times if t), default=""
    )


def lateness(session: Session, snapshot: str, allow_late: bool) -> str | None:
    """Refuses a wiki with activity after the month that follows `snapshot`, or returns a mark for it."""
    newest = _newest_activity(session)
    if newest < months.start(months.shift(snapshot, 2)):
        return None
    late = f"the database has edits of {newest[:4]}-{newest[4:6]}-{newest[6:8]}"
    if not allow_late:
        raise TooLate(
            f"{late}, too late to stand for {snapshot}; take a newer month, read a restored backup "
            "through {snapshot} in `database`, or pass --allow-late"
        )
    return f"taken late: {late}"
