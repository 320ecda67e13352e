"""One wiki's read: what is asked, how each table is read, and how finished tables are checked."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from dumps_assets.datasets.build import Built
from dumps_assets.errors import Fault, Transient, Unsafe, describe
from dumps_assets.lake.commit import Failure
from dumps_assets.lake.files import fresh_folder, move_file
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Baseline, DataFile, Manifest, part_name
from dumps_assets.lake.parquet import read_batches, stored_rows, write_parquet
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.writer import partition_in
from dumps_assets.privacy.hiding import Hiding, Kind
from dumps_assets.privacy.redact import RuleContext, redact
from dumps_assets.privacy.rules import HideById, HideByName, Rule
from dumps_assets.settings.model import Pieces
from dumps_assets.tables import checks
from dumps_assets.tables.delivery import Reading, Tally
from dumps_assets.tables.policy import TablePolicy, unit_of
from dumps_assets.tables.values import lake_schema

DELETIONS: tuple[Kind, ...] = ("deleted_pages", "deleted_files")
_BATCH_ROWS = 500_000


@dataclass(frozen=True)
class ReadRequest:
    policy: TablePolicy
    wiki_month: WikiMonth
    wanted: frozenset[str]  # the tables to publish
    limits: Pieces
    refresh: bool
    allow_late: bool
    hidden_elsewhere: Hiding | Fault = field(
        default_factory=Hiding
    )  # on wikis that share this one's accounts

    def partition(self, table: str) -> Partition:
        declared = self.policy.tables[table]
        return partition_in(self.wiki_month, declared.dataset, declared.layout)


@dataclass(frozen=True)
class ReadTable:
    """A table whose files are all in its partition's work folder."""

    read_at: str
    tally: Tally
    files: list[DataFile]
    counted: int | None = None


@dataclass
class ReadPlan:
    request: ReadRequest
    read_at: str
    lateness: str | None = None
    has_pages: bool = True
    has_archive: bool = False
    hiding: Hiding = field(default_factory=Hiding)  # what the rules look rows up in
    all_hidden: Hiding | None = None  # all that the wiki hid, if it was read in one transaction
    readings: dict[str, Reading | None] = field(default_factory=dict)  # None: the wiki has no such table
    baselines: dict[str, Baseline] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    checked: set[str] = field(default_factory=set)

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
        policy = self.request.policy
        cause = error if isinstance(error, str) else describe(error)
        self.failures[table] = Failure(cause, "held" if isinstance(error, Unsafe) else "failed")
        stopped = policy.with_inputs(self.request.wanted) - self.checked
        if not isinstance(error, Unsafe):
            stopped = policy.with_dependants([table], stopped)
        for name in stopped:
            self.failures.setdefault(name, Failure(f"waits for {table}: {cause}", "waiting"))

    def gather(
        self, table: str, read_at: str, parts: Iterable[tuple[Tally, DataFile | None]], source: Path
    ) -> ReadTable:
        """Move the files of a table's pieces into its partition's work folder."""
        folder = fresh_folder(self.request.partition(table).work)
        total = Tally()
        files: list[DataFile] = []
        for tally, file in parts:
            total.add(tally)
            if file and file.rows:
                files.append(replace(file, name=part_name(len(files))))
                move_file(source / file.name, folder / files[-1].name)
        return ReadTable(read_at, total, files)

    def check(self, tables: list[str], read: dict[str, ReadTable]) -> list[Built]:
        """The wanted ones of these tables that have not failed, each with its manifest."""
        request, policy = self.request, self.request.policy
        names = [name for name in tables if name in request.wanted and name not in self.failures]
        self.checked.update(tables)
        results = {name: self._completed(name, read.get(name)) for name in names}
        measured = {name: self._measure(name, result) for name, result in results.items()}
        return [
            Built(
                policy.tables[name].dataset,
                request.partition(name).work,
                self._manifest(name, result, measured),
                [policy.tables[source].dataset for source in policy.inputs(name)],
                "" if self.all_hidden is None else policy.redacted_for(name, self.all_hidden),
            )
            for name, result in results.items()
        ]

    def _completed(self, table: str, result: ReadTable | None) -> ReadTable:
        """Every partition has a file, so that a folder without rows still opens with its schema."""
        if result and result.files:
            return result
        folder = fresh_folder(self.request.partition(table).work)
        empty = write_parquet(
            folder / part_name(0), lake_schema(self.request.policy.tables[table]).empty_table()
        )
        return replace(result or ReadTable(self.read_at, Tally(), []), files=[empty])

    def _measure(self, table: str, result: ReadTable) -> checks.Measured:
        policy, folder, baseline = (
            self.request.policy,
            self.request.partition(table).work,
            self.baselines[table],
        )
        deleting: list[Rule] = [
            rule
            for rule in policy.rules[table]
            if isinstance(rule, HideById | HideByName) and rule.kind in DELETIONS
        ]
        return checks.Measured(
            table,
            policy.snapshot,
            result.tally,
            sum(stored_rows(folder / file.name) for file in result.files),
            sum(file.bytes for file in result.files),
            policy.thresholds(table),
            baseline,
            not self.has_pages and (self.has_archive or not (baseline.manifest and baseline.manifest.rows)),
            partial(self._deleted_since, table, deleting) if deleting else None,
        )

    def _deleted_since(self, table: str, rules: list[Rule]) -> int:
        """How many of the baseline's rows belong to pages and files that are deleted now."""
        baseline, count = self.baselines[table], 0
        if baseline.manifest:
            with suppress(Fault):  # a damaged baseline explains no fall
                for path in self.request.partition(table).sound_files(baseline.manifest, baseline.folder):
                    for rows in read_batches(path, _BATCH_ROWS):
                        count += rows.num_rows - redact(rows, rules, RuleContext(self.hiding, ())).num_rows
        return count

    def _manifest(self, table: str, result: ReadTable, measured: dict[str, checks.Measured]) -> Manifest:
        policy, reading, now = self.request.policy, self.readings[table], measured[table]
        excluded = policy.excludes(table)
        warnings = [*(reading.query.drift if reading else ()), *filter(None, [self.lateness])]
        columns = [name for name in reading.query.expressions if name[0] != "_"] if reading else []
        month, before = now.baseline.month, now.baseline.manifest
        earlier = before.stats["columns"] if before and not excluded else []
        if gone := [name for name in earlier if name not in columns and name != "user_real_name"]:
            warnings.append(f"gone since {month}: {', '.join(gone) if reading else 'the table'}")
        elif policy.tables[table].is_own and not (
            reading or excluded or policy.wiki.dump_files or table in policy.wiki.absent_tables
        ):
            warnings.append(f"the wiki has no table {table}; if that is right, list it in absent_tables")
        findings = checks.integrity(now, result.counted, warnings)
        if not excluded:
            findings.append(checks.size(now))
        if reading or not excluded:
            findings.append(checks.growth(now, measured.get(policy.tables[table].moves_to or "")))
            findings += now.baseline.warnings("growth")
        stats = now.stats() | {"columns": columns} | ({"until": policy.until} if policy.until else {})
        # Under "stock", even the number of rows that are left out is more than the wiki shows.
        counts = now.counts_before_redaction()
        return Manifest(
            read_at=result.read_at,
            files=result.files,
            findings=findings,
            baseline=month,
            stats=stats if policy.is_stock else counts | stats,
            applicable=reading is not None and not excluded,
            rules=None if policy.private else policy.privacy.as_rules(),
            private_stats=counts if policy.is_stock else {},
        )

    def watermark(self, table: str) -> int | None:
        """The baseline's highest key. If that is lost, all rows count."""
        baselines = [self.baselines[name].manifest for name in unit_of(table)]
        return max((int(each.stat("highest_key", 2**62)) for each in baselines if each), default=None)
