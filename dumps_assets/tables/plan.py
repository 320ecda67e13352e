"""One wiki's read: what is asked, what the survey found, and how finished tables reach the lake."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from dumps_assets.errors import Fault, Transient, describe
from dumps_assets.lake.files import fresh_folder, move_file
from dumps_assets.lake.layout import Partition, Shelf
from dumps_assets.lake.manifest import Baseline, DataFile, Manifest, part_name
from dumps_assets.lake.parquet import stored_rows, write_parquet
from dumps_assets.lake.publish import Staged, settle
from dumps_assets.lake.state import Setback
from dumps_assets.settings.model import Pieces
from dumps_assets.tables import checks
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.delivery import Reading, Tally
from dumps_assets.tables.hidden import Hidden
from dumps_assets.tables.id_sets import Ids
from dumps_assets.tables.policy import Policy, unit_of
from dumps_assets.tables.selection import Unsafe
from dumps_assets.tables.values import lake_schema


@dataclass(frozen=True)
class Order:
    policy: Policy
    shelf: Shelf
    wanted: frozenset[str]  # the tables to publish
    limits: Pieces
    refresh: bool
    allow_late: bool
    hidden_elsewhere: Ids | Fault | None = None  # on the wikis that share this one's accounts

    def partition(self, table: str) -> Partition:
        return self.shelf.partition(TABLES[table].dataset)


@dataclass(frozen=True)
class Finished:
    """A table whose files are all in its partition's work folder."""

    read_at: str
    tally: Tally
    files: list[DataFile]
    counted: int | None = None


@dataclass
class Plan:
    order: Order
    read_at: str
    lateness: str | None = None
    hidden: Hidden = field(default_factory=Hidden)
    readings: dict[str, Reading | None] = field(default_factory=dict)  # None: the wiki has no such table
    baselines: dict[str, Baseline] = field(default_factory=dict)
    setbacks: dict[str, Setback] = field(default_factory=dict)
    settled: set[str] = field(default_factory=set)

    @contextmanager
    def trying(self, *tables: str) -> Iterator[None]:
        """A lasting fault costs these tables, and the others go on. The piece retries a passing one."""
        try:
            yield
        except Transient:
            raise
        except (Fault, OSError) as fault:
            for table in tables:
                self.fail(table, fault)

    def fail(self, table: str, error: BaseException | str) -> None:
        """Give up a table, and what cannot be redacted without it. An unsafe wiki is given up whole."""
        policy = self.order.policy
        cause = error if isinstance(error, str) else describe(error)
        self.setbacks[table] = Setback(cause, "held" if isinstance(error, Unsafe) else "failed")
        stopped = policy.with_inputs(self.order.wanted) - self.settled
        if not isinstance(error, Unsafe):
            stopped = policy.with_dependants([table], stopped)
        for name in stopped:
            self.setbacks.setdefault(name, Setback(f"waits for {table}: {cause}", "waiting"))

    def gather(
        self, table: str, read_at: str, parts: Iterable[tuple[Tally, DataFile | None]], source: Path
    ) -> Finished:
        """Move the files of a table's pieces into its partition's work folder."""
        folder = fresh_folder(self.order.partition(table).work)
        total = Tally()
        files: list[DataFile] = []
        for tally, file in parts:
            total.add(tally)
            if file and file.rows:
                files.append(replace(file, name=part_name(len(files))))
                move_file(source / file.name, folder / files[-1].name)
        return Finished(read_at, total, files)

    def publish(self, tables: list[str], finished: dict[str, Finished]) -> None:
        """Check the wanted ones of these tables, which are in reading order, and publish or hold each."""
        names = [name for name in tables if name in self.order.wanted and name not in self.setbacks]
        try:
            results = {name: self._completed(name, finished.get(name)) for name in names}
            measured = {name: self._measure(name, result) for name, result in results.items()}
            manifests = {name: self._manifest(name, result, measured) for name, result in results.items()}
            settle([self._staged(name, manifests) for name in names])
        except (Fault, OSError) as error:
            for name in names:
                published = self.order.partition(name).sound_manifest()
                if not published or published.read_at < (
                    finished[name].read_at if name in finished else self.read_at
                ):
                    self.setbacks[name] = Setback(describe(error))
        self.settled.update(tables)

    def _completed(self, table: str, result: Finished | None) -> Finished:
        """Every partition has a file, so that a folder without rows still opens with its schema."""
        if result and result.files:
            return result
        folder = fresh_folder(self.order.partition(table).work)
        empty = write_parquet(folder / part_name(0), lake_schema(table).empty_table())
        return replace(result or Finished(self.read_at, Tally(), []), files=[empty])

    def _measure(self, table: str, result: Finished) -> checks.Measured:
        folder = self.order.partition(table).work
        return checks.Measured(
            table,
            self.order.policy.snapshot,
            result.tally,
            sum(stored_rows(folder / file.name) for file in result.files),
            sum(file.bytes for file in result.files),
            self.order.policy.thresholds(table),
            self.baselines[table],
        )

    def _manifest(self, table: str, result: Finished, measured: dict[str, checks.Measured]) -> Manifest:
        policy, reading, now = self.order.policy, self.readings[table], measured[table]
        excluded = policy.excludes(table)
        warnings = [*(reading.query.drift if reading else ()), *filter(None, [self.lateness])]
        columns = [name for name in reading.query.expressions if name[0] != "_"] if reading else []
        month, before = now.baseline.month, now.baseline.manifest
        earlier = before.stats["columns"] if before and not excluded else []
        if gone := [name for name in earlier if name not in columns]:
            warnings.append(f"gone since {month}: {', '.join(gone) if reading else 'the table'}")
        findings = checks.integrity(now, result.counted, warnings)
        if not excluded:
            findings.append(checks.size(now))
        if reading or not excluded:
            findings.append(checks.growth(now, measured.get(TABLES[table].moves_to or "")))
            findings += now.baseline.warnings("growth")
        return Manifest(
            read_at=result.read_at,
            files=result.files,
            findings=findings,
            baseline=month,
            stats=now.stats() | {"columns": columns} | ({"until": policy.until} if policy.until else {}),
            applicable=reading is not None and not excluded,
        )

    def _staged(self, table: str, manifests: dict[str, Manifest]) -> Staged:
        inputs = {}
        for source in self.order.policy.inputs(table):
            manifest = manifests.get(source) or self.order.partition(source).manifest()
            inputs[TABLES[source].dataset] = manifest.version if manifest else ""
        partition = self.order.partition(table)
        return Staged(partition, partition.work, replace(manifests[table], inputs=inputs))

    def watermark(self, table: str) -> int | None:
        baselines = [self.baselines[name].manifest for name in unit_of(table)]
        return max((int(each.stats["highest_key"]) for each in baselines if each), default=None)
