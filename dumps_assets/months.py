"""Snapshot labels (`YYYY-MM`) and the times that bound them."""

import re
from datetime import UTC, datetime, timedelta

from dumps_assets.errors import UsageError

MONTH = re.compile(r"[12]\d{3}-(0[1-9]|1[0-2])")


def now() -> datetime:
    return datetime.now(UTC)


def shift(month: str, by: int) -> str:
    year, number = divmod(_count(month) + by, 12)
    return f"{year:04}-{number + 1:02}"


def between(earlier: str, later: str) -> int:
    return _count(later) - _count(earlier)


def last_month() -> str:
    return shift(f"{now():%Y-%m}", -1)


def stamp(time: datetime) -> str:
    """As MediaWiki writes it."""
    return f"{time.year:04}{time:%m%d%H%M%S}"


def start(month: str) -> str:
    """The month's first second, as a MediaWiki timestamp."""
    return month.replace("-", "") + "01000000"


def timestamp(text: str) -> str:
    """A MediaWiki timestamp, from one or from ISO 8601. A time without a zone is in UTC."""
    try:
        time = datetime.fromisoformat(f"{text[:8]}T{text[8:]}" if re.fullmatch(r"\d{14}", text) else text)
    except ValueError:
        raise UsageError(f"{text!r} is not a time; write 20261130000000 or 2026-11-30T00:00:00Z") from None
    return stamp(time.astimezone(UTC) if time.tzinfo else time)


def duration(text: str) -> timedelta:
    units = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
    match = re.fullmatch(r"([1-9]\d{0,5}) ?([mhdw])", text.strip().lower())
    span = timedelta(**{units[match[2]]: int(match[1])}) if match else None
    if span is None or span.days > 36_500:
        raise UsageError(f"{text!r} is not a span of up to 100 years; write 90m, 24h, 7d or 2w")
    return span


def _count(month: str) -> int:
    return int(month[:4]) * 12 + int(month[5:7]) - 1
