"""Compares each wiki's history with its month before."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

from dumps_assets.history.columns import HISTORY, PAGE_HISTORY, TABLES, USER_HISTORY
from dumps_assets.history.counts import Counts
from dumps_assets.history.deletions import Deletions
from dumps_assets.settings.history import HistorySettings

_USER_METRICS = {
    "distinct_user_id",
    "distinct_user_text",
    "count_user_group_bot",
    "count_user_anonymous",
    "count_user_temporary",
    "count_user_permanent",
    "count_user_self_created",
}
_PAGE_METRICS = {"distinct_page_title", "distinct_page_namespace", "count_page_redirect"}
_PAGE_IDS = "distinct_page_id", "distinct_page_artificial_id"
_ALL_PAGE_IDS = "distinct_all_page_id"
_VARIABLE = "count_page_redirect"


class _Entity(NamedTuple):
    table: str
    row_count: str
    judged: set[str]  # besides the row count; other metrics are only reported
    tables: tuple[str, ...]  # whose rows its own come from


_OF_USERS = ("tables/user", "tables/logging")
_OF_REVISIONS = ("tables/revision", "tables/archive", "tables/page")
_OF_PAGES = (*_OF_REVISIONS, "tables/logging")
_ENTITIES = {
    "userHistory": _Entity(USER_HISTORY.name, "count_user_event", _USER_METRICS, _OF_USERS),
    "pageHistory": _Entity(PAGE_HISTORY.name, "count_page_event", {_ALL_PAGE_IDS, *_PAGE_METRICS}, _OF_PAGES),
    "user": _Entity(HISTORY.name, "count_denorm_event", _USER_METRICS, _OF_USERS),
    "page": _Entity(HISTORY.name, "count_denorm_event", {"distinct_page_id", *_PAGE_METRICS}, _OF_PAGES),
    "revision": _Entity(HISTORY.name, "count_denorm_event", {"count_revision_deleted"}, _OF_REVISIONS),
}


class Pair(NamedTuple):
    """One wiki's counts, and those of the month that it is compared with."""

    now: Counts
    before: Counts
    baseline: str
    excused: Mapping[str, int] = MappingProxyType({})
    """The rows that each input table is known to have lost."""


class MetricChange(NamedTuple):
    group: str
    metric: str
    now: int
    before: int
    divisor: int

    @property
    def growth(self) -> float:
        return (self.now - self.before) / self.divisor

    def beyond(self, fall: int, rise: int) -> "MetricChange":
        """The part of this change that an allowed fall or rise does not explain."""
        return self._replace(now=self.now - max(-fall, min(rise, self.now - self.before)))

    @property
    def key(self) -> str:
        return f"{'variability' if self.metric == _VARIABLE else 'growth'}_{self.metric}"

    def __str__(self) -> str:
        return f"{self.group} {self.metric} went from {self.before:,} to {self.now:,} ({self.growth:+.1%})"


@dataclass
class Verdict:
    """How one table of one wiki changed."""

    baseline: str
    wrong: list[MetricChange] = field(default_factory=list)
    lost: list[MetricChange] = field(default_factory=list)
    """Row counts, through the baseline's month, that fell."""
    risen: list[MetricChange] = field(default_factory=list)
    """And those that rose."""
    lines: list[dict[str, Any]] = field(default_factory=list)
    """For `history_check_errors`."""
    groups: int = 0
    too_many_wrong: bool = False
    """Whether the wrong groups of all compared wikis passed the ratio."""

    @property
    def fails(self) -> bool:
        return bool(self.lost or (self.wrong and self.too_many_wrong))


def compare(wikis: Mapping[str, Pair], settings: HistorySettings) -> dict[str, dict[str, Verdict]]:
    """For each wiki of one wiki group, a verdict on each of the three tables."""
    verdicts: dict[str, dict[str, Verdict]] = {wiki: {} for wiki in wikis}
    for table in (output.name for output in TABLES):
        sizes = {wiki: _size(pair.now, table) for wiki, pair in wikis.items()}
        top = set(sorted(wikis, key=lambda wiki: (-sizes[wiki], wiki))[: settings.top_wikis])
        found = {wiki: _judge(wiki, pair, table, wiki in top, settings) for wiki, pair in wikis.items()}
        wrong = sum(len({change.group for change in verdict.wrong}) for verdict in found.values())
        compared = sum(found[wiki].groups for wiki in top)
        for wiki, verdict in found.items():
            verdict.too_many_wrong = wrong / max(compared, 1) > settings.wrong_row_ratio
            verdicts[wiki][table] = verdict
    return verdicts


def _groups(table: str, *counts: Counts) -> Iterator[tuple[str, _Entity]]:
    for group in sorted({group for each in counts for group in each.metrics}):
        if (entity := _ENTITIES[group.partition("/")[0]]).table == table:
            yield group, entity


def _size(counts: Counts, table: str) -> int:
    return sum(counts.metrics[group][entity.row_count] for group, entity in _groups(table, counts))


def _judge(wiki: str, pair: Pair, table: str, in_top: bool, settings: HistorySettings) -> Verdict:
    verdict = Verdict(pair.baseline)
    deletions = Deletions(pair.now, pair.before, pair.baseline)
    sides = deletions.now, deletions.before
    for group, entity in _groups(table, *sides):
        verdict.groups += 1
        fall, rise, new_rows = deletions.allowance(group)
        fall += sum(pair.excused.get(name, 0) for name in entity.tables)
        changes = list(_changes(group, *(counts.metrics.get(group, {}) for counts in sides)))
        wrong = [
            change
            for change in changes
            if in_top
            and deletions.is_comparable(group, change.metric)
            and _is_wrong(change.beyond(fall, rise + new_rows), entity, settings)
        ]
        verdict.wrong += wrong
        # A month's new rows would mask lost ones, so both sides stop at the baseline's month.
        now, before = (counts.rows_through(group, pair.baseline) for counts in sides)
        past = MetricChange(group, entity.row_count, now, before, max(before, 1))
        unexplained = past.beyond(fall, rise)
        lost = [past] if _fell(unexplained, settings.lower_bound, settings) else []
        verdict.lost += lost
        if unexplained.growth > settings.past_rise and unexplained.now - before >= settings.minimum_fall:
            verdict.risen.append(past)
        if wrong or lost:
            event_entity, event_type = group.split("/")
            growths = {change.key: change.growth for change in (*changes, *lost)}
            verdict.lines.append(
                {"wiki_db": wiki, "event_entity": event_entity, "event_type": event_type, "growths": growths}
            )
    return verdict


def _changes(group: str, now: Mapping[str, int], before: Mapping[str, int]) -> Iterator[MetricChange]:
    for metric in {**now, **before}:
        yield MetricChange(group, metric, now.get(metric, 0), before.get(metric, 0), before.get(metric) or 1)
    if group.startswith("pageHistory/"):
        sums = [sum(side.get(part, 0) for part in _PAGE_IDS) for side in (now, before)]
        yield MetricChange(
            group, _ALL_PAGE_IDS, sums[0], sums[1], sum(before.get(part) or 1 for part in _PAGE_IDS)
        )


def _fell(change: MetricChange, bound: float, settings: HistorySettings) -> bool:
    return change.growth < bound and change.before - change.now >= settings.minimum_fall


def _is_wrong(change: MetricChange, entity: _Entity, settings: HistorySettings) -> bool:
    lower, upper = settings.lower_bound, settings.upper_bound
    if change.metric == _VARIABLE:
        lower, upper = -settings.variability_bound, settings.variability_bound
    is_row_count = change.metric == entity.row_count
    if change.before < settings.minimum_base:
        return is_row_count and _fell(change, lower, settings)
    return (is_row_count or change.metric in entity.judged) and (
        change.growth > upper or _fell(change, lower, settings)
    )
