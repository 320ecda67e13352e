"""Integrity, size and growth of one table of one wiki."""

from collections.abc import Callable
from dataclasses import dataclass

from dumps_assets import months
from dumps_assets.lake.manifest import Baseline, Finding
from dumps_assets.tables.declaration import Thresholds
from dumps_assets.tables.delivery import Tally

LISTED_RISE = 0.01
COUNTS_BEFORE_REDACTION = ("rows_read", "highest_key")
TREND_MONTHS = 6
TREND_FACTOR = 3
FIRST_RISE = 1.0  # what warns while a wiki has no trend
MIN_RISE_ROWS = 100
MIN_FALL_BYTES = 100_000


@dataclass(frozen=True)
class Measured:
    """A table as it was read, beside its baseline."""

    table: str
    snapshot: str
    tally: Tally
    rows: int  # as the files themselves count them
    bytes: int
    thresholds: Thresholds
    baseline: Baseline
    may_be_empty: bool = False  # the wiki has no pages
    # For a table that loses rows with deleted pages or files: counts those of the baseline's rows.
    deleted_since: Callable[[], int] | None = None

    @property
    def read_before(self) -> int:
        return int(before.stat("rows_read", before.rows)) if (before := self.baseline.manifest) else 0

    @property
    def monthly_rise(self) -> float | None:
        month, before = self.baseline.month, self.baseline.manifest
        if not month or not before or not before.rows:
            return None
        return (self.rows - before.rows) / before.rows / months.between(month, self.snapshot)

    @property
    def trend(self) -> list[float]:
        return list(before.stats["rises"]) if (before := self.baseline.manifest) else []

    def stats(self) -> dict[str, object]:
        """What next month's checks need."""
        rises = self.trend if self.monthly_rise is None else [*self.trend, round(self.monthly_rise, 6)]
        return {"rises": rises[-TREND_MONTHS:]}

    def counts_before_redaction(self) -> dict[str, object]:
        return dict(zip(COUNTS_BEFORE_REDACTION, (self.tally.read, self.tally.highest), strict=True))


def integrity(now: Measured, counted: int | None, warnings: list[str]) -> list[Finding]:
    """`counted` is the database's own count, where the whole table was read in one transaction."""
    errors = []
    if counted is not None and counted != now.tally.read:
        errors.append(f"the database counts {counted:,} rows, but {now.tally.read:,} arrived")
    if now.rows != now.tally.kept:
        errors.append(f"{now.tally.kept:,} rows were to be written, but the files hold {now.rows:,}")
    if now.tally.repeated:
        errors.append(f"{now.tally.repeated:,} rows repeat the key of another")
    if count := now.tally.impossible_times:
        examples = ", ".join(map(str, now.tally.first_impossible))
        warnings = [
            *warnings,
            f"rows whose time is junk or in the future: {count:,}, with ids such as {examples}",
        ]
    notes = [f"{count:,} values of {name} are not UTF-8" for name, count in now.tally.replaced.items()]
    return [
        *(Finding("integrity", "error", message) for message in errors),
        *(Finding("integrity", "warning", message) for message in warnings),
        *(Finding("integrity", "ok", f"{note}, and hold U+FFFD") for note in notes),
    ]


def size(now: Measured) -> Finding:
    limits = now.thresholds
    before = now.baseline.manifest.bytes if now.baseline.manifest else None
    fault = None
    # Fewer rows are for the growth check to judge, so the bytes are held against the rows that are left.
    rows_before = now.baseline.manifest.rows if now.baseline.manifest else 0
    expected = before and rows_before and int(before * min(1, now.rows / rows_before))
    if limits.never_empty and not now.tally.read and not now.may_be_empty:
        fault = "0 rows, although the wiki has or had pages"
    elif now.rows < limits.min_rows:
        fault = f"{now.rows:,} rows, below min_rows = {limits.min_rows:,}"
    elif now.bytes < limits.min_bytes:
        fault = f"{now.bytes:,} bytes, below min_bytes = {limits.min_bytes:,}"
    elif before and expected and _falls(now.bytes, expected, limits.max_bytes_fall, MIN_FALL_BYTES):
        fault = _fall("bytes", now.bytes, before, limits.max_bytes_fall, now)
    if fault:
        return Finding("size", "error", fault, now.bytes, before, acceptable=True)
    return Finding("size", "ok", "", now.bytes, before)


def growth(now: Measured, partner: Measured | None = None) -> Finding:
    """Rows that merely moved to the `partner` table are not lost."""
    if not now.baseline.manifest:
        return Finding("growth", "ok", "no earlier month to compare with", now.rows)
    limits = now.thresholds
    before = now.baseline.manifest.rows
    if limits.cumulative:
        tables = [now, partner] if partner else [now]
        left, had = sum(each.tally.through for each in tables), sum(each.read_before for each in tables)
        worst = max(tables, key=lambda each: each.read_before - each.tally.through)
        what = (
            f"rows of {' and '.join(each.table for each in tables)}, counted up to the baseline's highest id,"
        )
        if worst is now and _falls(left, had, limits.max_fall, limits.min_fall_rows):
            return Finding("growth", "error", _fall(what, left, had, limits.max_fall, now), left, had, True)
    else:
        # Redaction is no loss, so rows count as they were read, except where deletion takes them from the
        # database.
        left, had = (now.rows, before) if now.deleted_since else (now.tally.read, now.read_before)
        if now.deleted_since and _falls(left, had, limits.max_fall, limits.min_fall_rows):
            had -= now.deleted_since()
        if _falls(left, had, limits.max_fall, limits.min_fall_rows):
            return Finding("growth", "error", _fall("rows", left, had, limits.max_fall, now), left, had, True)
    return _rise(now, before)


def _rise(now: Measured, before: int) -> Finding:
    rise = now.monthly_rise
    if rise is None or rise <= LISTED_RISE:
        return Finding("growth", "ok", "", now.rows, before)
    limits = now.thresholds
    usual = max(TREND_FACTOR * max(now.trend), limits.max_fall) if now.trend else FIRST_RISE
    limit = usual if limits.max_rise is None else limits.max_rise
    message = f"rose {rise:.1%} a month"
    if rise > limit and now.rows - before >= max(MIN_RISE_ROWS, limits.min_fall_rows):
        trend = f"; its earlier months rose at most {max(now.trend):.1%}" if now.trend else ""
        return Finding("growth", "warning", f"{message}, past {limit:.1%}{trend}", now.rows, before)
    return Finding("growth", "ok", message, now.rows, before)


def _falls(now: int, before: int, share: float, at_least: int) -> bool:
    return before - now >= at_least and before - now > share * before


def _fall(what: str, now: int, before: int, limit: float, measured: Measured) -> str:
    figures = f"from {before:,} in {measured.baseline.month} to {now:,}"
    return f"{what} fell {1 - now / before:.1%}, {figures}; the limit is {limit * 100:g}%"
