"""How far deleting and restoring pages can move the counts of a history that is built without `archive`.

Such a history loses a page's revisions when the page is deleted. The archive's rows are still counted as
they are read, so a fall that the archive did not take up remains a loss.
"""

from dataclasses import replace
from typing import NamedTuple

from dumps_assets.history.counts import ARCHIVED, Counts

_REVISIONS = "revision/create"
_UNMATCHED = "pageHistory.eventsMatching.KO.byId", "pageHistory.eventsMatching.KO.byTitle"
_ARCHIVED_METRIC = "count_revision_deleted"


class Allowance(NamedTuple):
    """By how many rows a group may change without that being judged."""

    fall: int = 0
    rise: int = 0
    new_rows: int = 0
    """A further rise, in rows that are dated after the baseline's month."""


class Deletions:
    """Two months of one wiki. If either lacks the archive, `now` and `before` count live revisions only."""

    def __init__(self, now: Counts, before: Counts, baseline: str) -> None:
        self._baseline = baseline
        self._apply = _lacks_archive(now) or _lacks_archive(before)
        self._switched = _lacks_archive(now) != _lacks_archive(before)
        self._archived = _archive_rows(now) - _archive_rows(before)
        self.now, self.before = now, before
        if self._apply:
            self.now, self.before = _live(now, baseline), _live(before, baseline)

    def allowance(self, group: str) -> Allowance:
        if not self._apply:
            return Allowance()
        deleted, restored = max(self._archived, 0), max(-self._archived, 0)
        entity, event_type = group.split("/")
        if entity == "revision":
            # In one month, deletions can hide a restore in the archive's count, but not in the log.
            return Allowance(deleted, self.now.total("revisions") if self._logged("restore") else restored)
        if entity in ("user", "userHistory"):
            return Allowance(self.dropped_accounts)
        if event_type == "delete":
            return Allowance(new_rows=self._logged("delete"))
        if event_type == "create":
            # Only the archive tells of a page whose deletion is not in the public log.
            buried = max(map(_buried_pages, (self.now, self.before))) if self._switched else 0
            orphans = self.now.flaws.get("revision_page", 0) - self.before.flaws.get("revision_page", 0)
            # A deleted page with no logged creation loses its date, and so counts as a row of the past.
            undated = self._logged("delete") + self._logged("restore")
            return Allowance(buried + (0 if orphans > 0 else deleted), buried + undated + restored)
        # When such a page comes back, its log rows match again.
        unmatched = self.before.total(*_UNMATCHED) if self._switched or self._logged("restore") else 0
        return Allowance(self.unmatched_log_rows(event_type), unmatched)

    def is_comparable(self, group: str, metric: str) -> bool:
        """Only the archive gives a page id to a delete that was logged without one."""
        return not (self._switched and group.startswith("page/") and metric == "distinct_page_id")

    def unmatched_log_rows(self, event_type: str = "") -> int:
        """The log rows that lost their page to a deletion that is not in the public log."""
        if not self._apply or not (self._archived > 0 or self._switched):
            return 0
        prefix = f"log_rows_of_unknown_pages.{event_type}"
        now, before = (
            sum(rows for name, rows in counts.totals.items() if name.startswith(prefix))
            for counts in (self.now, self.before)
        )
        return max(now - before, 0)

    @property
    def dropped_accounts(self) -> int:
        """Where wikis share `user`, an account is published only while a published row refers to it."""
        if not self._apply:
            return 0
        most = _archive_rows(self.now) if self._switched else self._archived
        return max(min(most, self.now.left_out.get("user", 0) - self.before.left_out.get("user", 0)), 0)

    def _logged(self, event_type: str) -> int:
        """Page events since the baseline's month."""
        months = self.now.months.get(f"pageHistory/{event_type}", {})
        return sum(rows for month, rows in months.items() if month > self._baseline)


def _lacks_archive(counts: Counts) -> bool:
    if counts.left_out:
        return "archive" in counts.withheld
    # Release 0.2.0 did not record this. Deleted pages without one archived revision show it.
    return "pageHistory/delete" in counts.metrics and not _archive_rows(counts)


def _archive_rows(counts: Counts) -> int:
    return counts.total("denormalize.initialArchivedRevisions") + counts.left_out.get("archive", 0)


def _buried_pages(counts: Counts) -> int:
    return counts.total("pageHistory.initialStates") - counts.total("live_pages")


def _live(counts: Counts, baseline: str) -> Counts:
    if _REVISIONS not in counts.metrics:
        return counts
    metrics, months = dict(counts.metrics[_REVISIONS]), dict(counts.months.get(_REVISIONS, {}))
    archived = metrics.pop(_ARCHIVED_METRIC, 0)
    metrics["count_denorm_event"] -= archived
    # Release 0.2.0 kept only the sum through its own month, which is all that a baseline needs.
    for month, rows in counts.months.get(ARCHIVED, {baseline: archived}).items():
        months[month] = months.get(month, 0) - rows
    return replace(
        counts, metrics=counts.metrics | {_REVISIONS: metrics}, months=counts.months | {_REVISIONS: months}
    )
