"""The figures of one wiki's history that the checks judge. They are kept in its manifests."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Counts:
    """A group is an entity and an event type, as in `userHistory/rename` or `revision/create`."""

    metrics: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each group, its metrics over the rows dated through the snapshot's month."""
    months: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each group, its rows by month. Rows with no time are under ''."""
    totals: dict[str, int] = field(default_factory=dict)
    """The rows of `history_stats`, and what the integrity checks compare."""

    def rows_through(self, group: str, month: str) -> int:
        return sum(rows for dated, rows in self.months.get(group, {}).items() if dated <= month)

    def total(self, *names: str) -> int:
        return sum(self.totals.get(name, 0) for name in names)


def gather_counts(wikis: int, rows_of: Callable[[str], Iterable[Mapping[str, Any]]]) -> list[Counts]:
    """Collect the small relations that the last script leaves, given a way to read one."""
    counts = [Counts() for _ in range(wikis)]
    for relation in ("user_history_metrics", "page_history_metrics", "history_metrics", "history_distincts"):
        for row in rows_of(relation):
            metrics = {
                name: int(n or 0) for name, n in row.items() if name.startswith(("count_", "distinct_"))
            }
            counts[row["wiki"]].metrics.setdefault(_group(row), {}).update(metrics)
    for row in rows_of("rows_by_month"):
        counts[row["wiki"]].months.setdefault(_group(row), {})[row["month"]] = row["n"]
    for row in rows_of("totals"):
        wiki = counts[row["wiki"]]
        wiki.totals[row["total"]] = wiki.total(row["total"]) + int(row["n"] or 0)
    for row in rows_of("statistics"):
        counts[row["wiki"]].totals[row["statistic"]] = row["value"]
    return counts


def _group(row: Mapping[str, Any]) -> str:
    return f"{row['entity']}/{row['event_type']}"
