"""Which ranges of a large wiki's table are read, so that a later run continues from there."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from dumps_assets.lake.files import fresh_folder
from dumps_assets.lake.manifest import DataFile, is_intact
from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.tables.delivery import Tally
from dumps_assets.tables.query import Range
from dumps_assets.work.receipts import Receipts

_PLAN = "plan"


@dataclass(frozen=True)
class Part:
    tally: Tally
    file: DataFile | None
    id_files: dict[str, str]  # by the name of their reference


@dataclass(frozen=True)
class RangeResult:
    parts: dict[str, Part]  # by table
    rest: list[Range]  # what the piece left of its range


@dataclass(frozen=True)
class _RangePlan:
    read_at: str
    ranges: list[Range]
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # tables that this one filters depend on it


class RangeReads:
    """The ranges of one unit. Only the run that holds the wiki's lock writes their receipts."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.folder = folder
        self.plan = _RangePlan("", [])
        self._plans = Receipts(WorkFolder(folder), _RangePlan, fingerprint)
        self._receipts = Receipts(WorkFolder(folder), RangeResult, fingerprint)
        self._results: dict[str, RangeResult] = {}

    def begin(self, read_at: str, ranges: list[Range]) -> None:
        fresh_folder(self.folder)
        self.plan, self._results = _RangePlan(read_at, ranges), {}
        self._plans.save(_PLAN, self.plan)

    def resume(self, wanted: bool) -> bool:
        """Take up an earlier run's read, if it is recent, was made the same way, and still has its files."""
        if not (plan := self._plans.load(_PLAN)):
            return False
        self.plan, written = plan, set(self._receipts.names())
        for name, _ in self.walk():
            if result := self._receipts.load(name):
                self._results[name] = result
            elif name in written:  # damaged, and other tables may have been filtered by what it said
                return False
        files = (part.file for result in self._results.values() for part in result.parts.values())
        return not wanted or all(file and is_intact(self.folder / file.name, file) for file in files)

    def keep_only(self, still_right: Callable[[Range, RangeResult], bool]) -> None:
        """Forget the other pieces. A new token then makes what was filtered by them be read again."""
        for name, keys in self.walk():
            result = self._results.get(name)
            if result and not still_right(
                Range(keys.low, result.rest[0].low) if result.rest else keys, result
            ):
                self.plan = replace(self.plan, token=uuid.uuid4().hex)
                self._plans.save(_PLAN, self.plan)
                self._receipts.remove(name)
                del self._results[name]

    def record(self, name: str, result: RangeResult) -> None:
        self._receipts.save(name, result)
        self._results[name] = result

    def walk(self, ranges: list[Range] | None = None) -> Iterator[tuple[str, Range]]:
        """Every range, in key order. Together they cover all keys exactly once."""
        for keys in self.plan.ranges if ranges is None else ranges:
            name = uuid.uuid5(uuid.NAMESPACE_OID, repr(keys)).hex[:16]
            yield name, keys
            if name in self._results:
                yield from self.walk(self._results[name].rest)

    def pending(self, among: list[Range] | None = None) -> list[tuple[str, Range]]:
        return [(name, keys) for name, keys in self.walk(among) if name not in self._results]

    def parts(self, table: str) -> list[Part]:
        return [self._results[name].parts[table] for name, _ in self.walk()]
