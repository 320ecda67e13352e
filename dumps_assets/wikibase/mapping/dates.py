"""Stored times as xsd:dateTime. Years reach 16 digits, so all arithmetic is on integers."""

import re
from calendar import isleap
from datetime import datetime

from dumps_assets.wikibase.mapping.vocabulary import DATE_TIME, GREGORIAN, JULIAN

YEAR, MONTH, DAY = 9, 10, 11

TIME = re.compile(r"([-+])(\d{1,16})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)Z", re.ASCII)
# A day of the common era that every month has.
_is_plain = re.compile(r"\+(?!0000)\d+-\d\d-(?!00|29|3)").match
_MONTH_DAYS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
# The years that PHP's calendar functions convert.
_FIRST_YEAR, _LAST_YEAR = -4713, 1465072


def is_timestamp(stored: str) -> bool:
    """Whether a MediaWiki timestamp, YYYYMMDDHHMMSS, is a moment that exists."""
    try:
        datetime.fromisoformat(f"{stored[:8]}T{stored[8:]}")
    except ValueError:
        return False
    return len(stored) == 14 and stored.isdigit() and stored[8:10] != "24"


def normalise(stored: str) -> str:
    """The time with its year padded to four digits. Raises ValueError where Wikibase refuses it."""
    match = TIME.fullmatch(stored)
    if not match:
        raise ValueError("not a time")
    sign, year, month, day, hour, minute, second = match.groups()
    if month > "12" or day > "31" or hour > "23" or minute > "59" or second > "61":
        raise ValueError("a part of the time is out of range")
    if (month == "00" and day != "00") or (day == "00" and not stored.endswith("T00:00:00Z")):
        raise ValueError("a part of the time is finer than one that is missing")
    return sign + year.lstrip("0").zfill(4) + stored[-16:]


def _julian_day_number(year: int, month: int, day: int) -> int:
    year, month = divmod((year + 4800) * 12 + month - 3, 12)  # years that start in March
    return day + (153 * month + 2) // 5 + 365 * year + year // 4 - 32083


def _gregorian_date(day_number: int) -> tuple[int, int, int]:
    century, rest = divmod(4 * (day_number + 32044) + 3, 146097)
    year, rest = divmod(rest // 4 * 4 + 3, 1461)
    month, rest = divmod(rest // 4 * 5 + 2, 153)
    year, month = divmod((100 * century + year - 4800) * 12 + month + 2, 12)
    return year, month + 1, rest // 5 + 1


def _date(year: int, month: int, day: int, precision: int, julian: bool) -> tuple[int, int, int]:
    astronomical = year + 1 if year < 0 else year
    if julian and precision >= DAY and _FIRST_YEAR <= year <= _LAST_YEAR:
        day_number = _julian_day_number(astronomical, month, day)
        if day_number > 0:
            return _gregorian_date(day_number)
    if precision <= YEAR:
        month = 1
    if precision <= MONTH:
        day = 1
    leap_day = month == 2 and isleap(max(astronomical, _FIRST_YEAR + 1))
    return astronomical if precision >= YEAR else year, month, min(day, _MONTH_DAYS[month - 1] + leap_day)


def time_literal(time: str, precision: int, calendar: str) -> str:
    """The literal for a normalised time: a plain one where no Gregorian date can be given."""
    if precision >= DAY and calendar == GREGORIAN and _is_plain(time):
        return f'"{time[1:]}"{DATE_TIME}'
    year, month, day = int(time[:-16]), int(time[-15:-13]), int(time[-12:-10])
    if year == 0 or (precision >= DAY and calendar not in (GREGORIAN, JULIAN)):
        return f'"{time}"'
    year, month, day = _date(year, month or 1, day or 1, precision, calendar == JULIAN)
    sign = "-" if year < 0 else ""
    return f'"{sign}{abs(year):04}-{month:02}-{day:02}{time[-10:]}"{DATE_TIME}'
