"""Takes rows from the database to a file: counts them, redacts them, and notes the ids that they refer to."""

from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dumps_assets import months
from dumps_assets.lake.id_sets import Ids, distinct, numbers
from dumps_assets.lake.manifest import DataFile
from dumps_assets.lake.parquet import ParquetFile
from dumps_assets.privacy.redact import RuleContext, redact, referenced
from dumps_assets.privacy.rules import ForeignKey, KnownBits, Rule
from dumps_assets.sources.session import Session
from dumps_assets.tables.query import Query, Range
from dumps_assets.tables.values import lake_schema, to_lake

_WEIGHTS = 1_000_003
_EXAMPLES = 5
_EARLIEST = b"19700101000000"


@dataclass(frozen=True)
class Reading:
    """How one table of one wiki is read in this run."""

    query: Query
    rules: tuple[Rule, ...]
    references: tuple[ForeignKey, ...]  # the id sets that other tables need from it
    watermark: int | None  # the baseline's highest key, for cumulative tables
    wanted: bool  # false if it is published already, and read only for its id sets

    @property
    def bits(self) -> str | None:
        """The column of visibility bits, if redaction looks at one."""
        return next((rule.column for rule in self.rules if isinstance(rule, KnownBits)), None)

    def is_unchanged(self, session: Session, keys: Range, tally: "Tally") -> bool:
        """Whether a range that was read earlier has had no row hidden, deleted or restored since."""
        if not self.bits:
            return True
        totals = f"COUNT(*), COALESCE(SUM(({self.query.key.bare} % {_WEIGHTS} + 1) * {self.bits}), 0)"
        return session.rows(self.query.totals(totals, self.query.within(keys))) == [
            (tally.read, tally.hiding)
        ]


@dataclass
class Tally:
    """Counts of the rows that the database gave, before redaction."""

    read: int = 0
    kept: int = 0
    through: int = 0  # with a key up to the watermark
    highest: int = 0
    repeated: int = 0
    hiding: int = 0  # a checksum of the visibility bits, which the database can work out too
    replaced: dict[str, int] = field(default_factory=dict)  # values that were not UTF-8, by column
    impossible_times: int = 0  # among the kept rows
    first_impossible: list[int] = field(default_factory=list)  # their ids

    def add(self, other: "Tally") -> None:
        self.read += other.read
        self.kept += other.kept
        self.through += other.through
        self.highest = max(self.highest, other.highest)
        self.repeated += other.repeated
        self.impossible_times += other.impossible_times
        self.first_impossible = (self.first_impossible + other.first_impossible)[:_EXAMPLES]
        self.replaced = dict(Counter(self.replaced) + Counter(other.replaced))


@dataclass(frozen=True)
class Delivered:
    tally: Tally
    file: DataFile | None
    ids: dict[ForeignKey, Ids]


def deliver(reading: Reading, batches: Iterable[pa.Table], context: RuleContext, path: Path) -> Delivered:
    table = reading.query.declared
    key_names = [name for name in table.key if name in reading.query.expressions]
    tally = Tally()
    replaced: Counter[str] = Counter()
    keys = []
    ids: dict[ForeignKey, list[Ids]] = {reference: [] for reference in reading.references}
    with ParquetFile(path, lake_schema(table), table.indexed) if reading.wanted else nullcontext() as file:
        for batch in batches:
            tally.read += batch.num_rows
            keys.append(batch.select(key_names))
            if table.thresholds.cumulative and batch.num_rows:
                numbered = numbers(batch[table.split])
                tally.highest = max(tally.highest, int(numbered.max()))
                tally.through += int(np.count_nonzero(numbered <= (reading.watermark or 0)))
            if reading.bits:
                weights = numbers(batch[table.split]) % _WEIGHTS + 1
                tally.hiding += int(weights @ numbers(batch[reading.bits]))
            public = redact(batch, reading.rules, context) if reading.rules else batch
            tally.kept += public.num_rows
            if table.thresholds.cumulative and table.timestamp in public.column_names and public.num_rows:
                tally.add(_impossible_times(public[table.timestamp], public[table.split]))
            for reference, parts in ids.items():
                parts.append(referenced(public, reference))
            if file:
                file.write(to_lake(reading.query, public, replaced))
    tally.replaced = dict(replaced)
    tally.repeated = repeated_keys(pa.concat_tables(keys)) if keys and key_names else 0
    return Delivered(
        tally,
        file.entry() if file else None,
        {reference: distinct(parts) for reference, parts in ids.items()},
    )


def _impossible_times(times: pa.ChunkedArray, ids: pa.ChunkedArray) -> Tally:
    """Times that sort before 1970 or after tomorrow, as junk does.

    History's check also knows the calendar.
    """
    latest = months.stamp(months.now() + timedelta(days=1)).encode()
    low, high = (each.as_py() for each in pc.min_max(times).values())
    if low is None or _EARLIEST <= low <= high <= latest:
        return Tally()
    first, last = (pa.scalar(each, times.type) for each in (_EARLIEST, latest))
    found = ids.filter(pc.or_(pc.less(times, first), pc.greater(times, last)))
    return Tally(impossible_times=len(found), first_impossible=found[:_EXAMPLES].drop_null().to_pylist())


def repeated_keys(keys: pa.Table) -> int:
    """How many rows repeat an earlier row's key. Rows mostly arrive in key order, which is quick to prove."""
    if keys.num_rows < 2:
        return 0
    rising = None
    for column in reversed(keys.columns):
        before, after = column[:-1], column[1:]
        greater = pc.greater(after, before)
        rising = (
            greater
            if rising is None
            else pc.or_kleene(greater, pc.and_kleene(pc.equal(after, before), rising))
        )
    if pc.all(rising, skip_nulls=False).as_py():
        return 0
    return int(keys.num_rows - keys.group_by(keys.column_names, use_threads=False).aggregate([]).num_rows)
