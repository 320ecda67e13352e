"""Turns the findings in the lake into a dataset's check results."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import dagster as dg

from dumps_assets.datasets.registry import Dataset
from dumps_assets.datasets.status import Status
from dumps_assets.datasets.task import Scope
from dumps_assets.definitions.metadata import (
    FAILING,
    NEXT_STEP,
    acceptances,
    as_markdown,
    in_full,
    table,
    worded,
)
from dumps_assets.lake.manifest import Finding, Manifest
from dumps_assets.operations.advice import next_steps, published_copy

_WORST = 20
_RANK = {"error": 0, "warning": 1, "accepted": 2, "ok": 3}


class _Line(NamedTuple):
    status: Status
    finding: Finding
    result: str  # the finding's level, or "accepted"
    scope: Scope


def check_results(
    key: dg.AssetKey, dataset: Dataset, found: Sequence[tuple[Scope, Status]], asked: Collection[str]
) -> Iterator[dg.AssetCheckResult]:
    """No check passes while a wiki lacks the data, and one that has nothing to look at is skipped.

    `asked` are the wikis that the run worked on.
    """
    has_data = any(each.manifest and each.manifest.applicable for _, each in found)
    wikis = len({each.wiki for _, each in found})
    for place, name in enumerate(dataset.checks):
        lines = [
            _Line(each, finding, result, scope)
            for scope, each in found
            for finding, result in _findings(each, name, not place, each.wiki in asked)
        ]
        counts = {(each.finding.now, each.finding.before) for each in lines}
        compared_nothing = dataset.is_report and counts == {(0, 0)}
        if (has_data and not compared_nothing) or any(each.result != "ok" for each in lines):
            yield _check(key, name, lines, wikis)


def _findings(status: Status, check: str, first: bool, asked: bool) -> Iterator[tuple[Finding, str]]:
    manifest = status.manifest
    for each in (each for each in manifest.findings if each.check == check) if manifest else ():
        if manifest and manifest.accepted and each.level == "error":
            yield replace(each, message=f"{each.message} ({worded(manifest.accepted)})"), "accepted"
        else:
            yield each, each.level
    if status.state != "published" and (not manifest or (first and not manifest.errors)):
        # What waits has no fault of its own, and a wiki that this run left alone may simply come later.
        blameless = status.state == "waiting" or (not asked and status.state not in ("failed", "held"))
        lack = Finding(check, "warning" if blameless else "error", f"{status.state}: {status.cause}")
        yield lack, lack.level


def _check(key: dg.AssetKey, name: str, lines: list[_Line], wikis: int) -> dg.AssetCheckResult:
    lines.sort(key=lambda each: (_RANK[each.result], -abs(each.finding.change or 0), each.status.wiki))
    notable = [each for each in lines if each.result != "ok"]
    faults = [each for each in notable if each.result != "accepted"]
    failing = [each for each in faults if each.result == "error"]
    # Counts are text, as Dagster would plot numbers in one line through all groups.
    metadata: dict[str, Any] = {
        "failing wikis": f"{len({each.status.wiki for each in failing}):,} of {wikis:,}"
    }
    # Other checks compare with a limit, another table or the wiki's own figures.
    against = "baseline" if name == "growth" else "compared with"
    several_months = len({each.scope.snapshot for each in lines}) > 1
    if rows := [_row(each, against, several_months) for each in lines[:_WORST]]:
        metadata["worst wikis"] = table(list(rows[0]), [list(row.values()) for row in rows])
    metadata |= _totals(lines, against)
    metadata |= acceptances(each.status for each in notable if each.result == "accepted")
    copies = {each.status.wiki: copy.rows for each in failing if (copy := _earlier_copy(each.status))}
    if copies:
        metadata["still published"] = table(("wiki", "rows of its earlier copy"), list(copies.items()))
    if failing:
        metadata[FAILING] = [
            in_full(status, finding.message if status.state == "published" else status.cause, scope)
            for status, finding, _, scope in failing
        ]
    if steps := [step for each in faults for step in next_steps(each.scope, [each.status])]:
        metadata[NEXT_STEP] = "\n".join(dict.fromkeys(steps))
    more = f" (and {len(notable) - 1} more)" if len(notable) > 1 else ""
    worst = notable and as_markdown(f"{notable[0].status.wiki}: {notable[0].finding.message}{more}")
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=name,
        passed=not faults,
        severity=dg.AssetCheckSeverity.WARN if faults and not failing else dg.AssetCheckSeverity.ERROR,
        description=worst or None,
        metadata=metadata,
    )


def _earlier_copy(status: Status) -> Manifest | None:
    return published_copy(status) if status.state == "held" else None


def _totals(lines: Sequence[_Line], against: str) -> dict[str, str]:
    """Over the wikis with the worst result alone, since the others' growth would hide a loss."""
    worst = [each for each in lines if each.result == lines[0].result]
    counted = [each for each in worst if each.finding.change is not None]
    wikis = len({each.status.wiki for each in counted})
    if not counted or wikis < len(counted):  # a wiki's several findings are in different units
        return {}
    now = sum(each.finding.now or 0 for each in counted)
    before = sum(each.finding.before or 0 for each in counted)
    which = f"{wikis:,} {'wiki' if wikis == 1 else 'wikis'} with the result {lines[0].result}"
    return {"totals": f"{against} {before:,}; this month {now:,}; over {which}"}


def _row(line: _Line, against: str, with_month: bool) -> dict[str, Any]:
    status, finding = line.status, line.finding
    baseline = status.manifest and status.manifest.baseline
    return {
        "wiki": status.wiki,
        "result": line.result,
        **({"month": line.scope.snapshot} if with_month else {}),
        **({"baseline month": baseline} if against == "baseline" else {}),
        against: finding.before,
        "this month": finding.now,
        "change": None if finding.change is None else f"{finding.change:+.1%}",
        "finding": finding.message,
    }
