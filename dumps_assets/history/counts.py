"""The figures of one wiki's history that the checks judge. They are kept in its manifests."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

ARCHIVED = "revision/archived"


@dataclass(frozen=True)
class Counts:
    """A group is an entity and an event type, as in `userHistory/rename` or `revision/create`."""

    metrics: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each group, its metrics over the rows dated through the snapshot's month."""
    months: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each group, its rows by month. Rows with no time are under ''. `ARCHIVED` is a part of a group."""
    totals: dict[str, int] = field(default_factory=dict)
    """The rows of `history_stats`, and what the integrity checks compare."""
    flaws: dict[str, int] = field(default_factory=dict)
    """The damaged input rows of each of `flaws.KINDS`."""
    flaw_examples: dict[str, list[int]] = field(default_factory=dict)
    """The lowest few of their ids."""
    withheld: list[str] = field(default_factory=list)
    """The input tables that were published empty, by policy or by the settings."""
    left_out: dict[str, int] = field(default_factory=dict)
    """The rows of `archive` and `user` that were read but not published."""

    def rows_through(self, group: str, month: str) -> int:
        return sum(rows for dated, rows in self.months.get(group, {}).items() if dated <= month)

    def total(self, *names: str) -> int:
        return sum(self.totals.get(name, 0) for name in names)


def gather_counts(
    inputs: Iterable[Counts], rows_of: Callable[[str], Iterable[Mapping[str, Any]]]
) -> list[Counts]:
    """Add the small relations that the last script leaves to what each wiki's input manifests tell."""
    counts = list(map(deepcopy, inputs))
    for relation in ("user_history_metrics", "page_history_metrics", "history_metrics", "history_distincts"):
        for row in rows_of(relation):
            metrics = {
                name: int(n or 0) for name, n in row.items() if name.startswith(("count_", "distinct_"))
            }
            counts[row["wiki"]].metrics.setdefault(_group(row), {}).update(metrics)
    for row in rows_of("rows_by_month"):
        counts[row["wiki"]].months.setdefault(_group(row), {})[row["month"]] = int(row["n"])
    for row in rows_of("totals"):
        wiki = counts[row["wiki"]]
        wiki.totals[row["total"]] = wiki.total(row["total"]) + int(row["n"] or 0)
    for row in rows_of("statistics"):
        counts[row["wiki"]].totals[row["statistic"]] = row["value"]
    for row in rows_of("flaw_counts"):
        counts[row["wiki"]].flaws[row["kind"]] = row["n"]
    for row in sorted(rows_of("flaw_examples"), key=itemgetter("id")):
        counts[row["wiki"]].flaw_examples.setdefault(row["kind"], []).append(row["id"])
    return counts


def _group(row: Mapping[str, Any]) -> str:
    return f"{row['entity']}/{row['event_type']}"
