"""When a block ends, from the duration that its log row holds."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from email.utils import parsedate_to_datetime

MAX_LENGTH = 255

_FOREVER = {"", "infinite", "indefinite", "infinity", "never"}
# Months and days move the wall clock; seconds are elapsed time, also across a change of summer time.
_UNITS = {
    "second": (0, 0, 1),
    "sec": (0, 0, 1),
    "minute": (0, 0, 60),
    "min": (0, 0, 60),
    "hour": (0, 0, 3600),
    "day": (0, 1, 0),
    "week": (0, 7, 0),
    "fortnight": (0, 14, 0),
    "month": (1, 0, 0),
    "year": (12, 0, 0),
}
_TERM = re.compile(rf"([-+]?\d{{1,10}}) *({'|'.join(_UNITS)})s?[ ,]*", re.ASCII)
_TERMS = re.compile(f"(?:{_TERM.pattern})+", re.ASCII)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([t ]\d\d:\d\d(:\d\d(\.\d+)?)?(z|[-+]\d\d(:?\d\d)?)?)?", re.ASCII)
_WORDED = re.compile(
    r"(?:[a-z]{3,9},? )?(\d\d? [a-z]{3,9} \d{4})( \d\d?:\d\d(?::\d\d)?(?: (?:gmt|utc?|z|[-+]\d{4}))?)?",
    re.ASCII,
)
_DIGITS = re.compile(r"\d{14}", re.ASCII)
_CLOCK = re.compile(r"(\d\d?):(\d\d)", re.ASCII)


class UnreadableError(ValueError):
    """A log row's text fits none of its forms. The message names the cause and quotes no wiki text."""


def from_digits(text: str) -> datetime:
    """Read MediaWiki's 14-digit timestamp."""
    return datetime.fromisoformat(f"{text[:8]}T{text[8:]}Z")


def block_expiry(duration: str, logged: int, zone: tzinfo) -> datetime | None:
    """The end, in UTC, of a block placed at the Unix time `logged`; None if it has none."""
    if len(duration) > MAX_LENGTH:
        raise UnreadableError(f"the block's duration is longer than {MAX_LENGTH} characters")
    text = " ".join(duration.lower().split())
    if text in _FOREVER:
        return None
    try:
        start = datetime.fromtimestamp(logged, UTC)
        end = _relative(text, start.astimezone(zone)) if _TERMS.fullmatch(text) else _absolute(text, start)
        return end.astimezone(UTC) if end.tzinfo else end.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise UnreadableError("the block's duration is neither a length of time nor a date") from None


def _relative(text: str, start: datetime) -> datetime:
    terms = [[int(count) * part for part in _UNITS[unit]] for count, unit in _TERM.findall(text)]
    months, days, seconds = map(sum, zip(*terms, strict=True))
    if months or days:
        year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
        # Counting from the first of the month lets 31 February run on into March, as PHP does.
        start = start.replace(year=year, month=month + 1, day=1) + timedelta(days=start.day - 1 + days)
    return start.astimezone(UTC) + timedelta(seconds=seconds)


def _absolute(text: str, start: datetime) -> datetime:
    if _DIGITS.fullmatch(text):
        return from_digits(text)
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text.upper()).replace(microsecond=0)
    if worded := _WORDED.fullmatch(text):
        return parsedate_to_datetime(worded[1] + (worded[2] or " 00:00"))
    if clock := _CLOCK.fullmatch(text):
        return start.replace(hour=int(clock[1]), minute=int(clock[2]), second=0)
    raise ValueError(text)
