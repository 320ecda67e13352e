"""How the checks allow for what a dump lacks."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from dumps_assets.lake.manifest import DataFile, Manifest
from dumps_assets.privacy.deletions import Deleted
from dumps_assets.privacy.newest_dump import WHOLE_DUMP
from dumps_assets.tables.checks import Measured
from dumps_assets.tables.declaration import STEADY
from dumps_assets.tables.delivery import Tally
from dumps_assets.tables.plan import ReadPlan, ReadTable

# In a database these keep the rows of deleted pages. In a dump they lose them, and most have invented ids.
_FOLLOW_REVISIONS = ("slots", "content", "comment", "actor", "user")


@dataclass
class FilesPlan(ReadPlan):
    deleted: Deleted = field(default_factory=Deleted)
    is_current_only: bool = False
    is_whole: bool = False  # the files are a run's, and hold every revision that the wiki showed

    def _read_before(self, table: str) -> int:
        before = self.baselines[table].manifest if table in self.baselines else None
        return int(before.stat("rows_read", before.rows)) if before else 0

    @property
    def _deleted_revisions(self) -> int:
        """With those that a takedown has removed from the baseline."""
        before = self.baselines["revision"].manifest
        return self.deleted.revisions + (self._read_before("revision") - before.rows if before else 0)

    def archive(self) -> ReadTable:
        """No rows, and a count of the revisions that we have seen deleted, which the checks go by."""
        count = self._read_before("archive") + self._deleted_revisions
        return ReadTable(self.read_at, Tally(read=count, through=count), [])

    def gather(
        self, table: str, read_at: str, parts: Iterable[tuple[Tally, DataFile | None]], source: Path
    ) -> ReadTable:
        """Accounts that went with deleted pages count as read and left out, as where wikis share `user`."""
        if table == "user" and (before := self.baselines[table].manifest):
            left_out = self._read_before(table) - before.rows + self.deleted.accounts
            parts = [*parts, (Tally(read=left_out), None)]
        return super().gather(table, read_at, parts, source)

    def _manifest(self, table: str, result: ReadTable, measured: dict[str, Measured]) -> Manifest:
        manifest = super()._manifest(table, result, measured)
        return (
            replace(manifest, stats=manifest.stats | {WHOLE_DUMP: self.is_whole})
            if table == "revision"
            else manifest
        )

    def _measure(self, table: str, result: ReadTable) -> Measured:
        measured = super()._measure(table, result)
        if table not in _FOLLOW_REVISIONS and not (table == "revision" and self.is_current_only):
            return measured
        # A revision may have several slots.
        each = (
            -(-self._read_before(table) // max(1, self._read_before("revision")))
            if table in ("slots", "content")
            else 1
        )
        thresholds = replace(measured.thresholds, cumulative=False)
        if table != "revision":  # its rows also go when their value is hidden
            thresholds = replace(thresholds, max_fall=max(thresholds.max_fall, STEADY.max_fall))
        return replace(measured, thresholds=thresholds, deleted_since=lambda: each * self._deleted_revisions)
