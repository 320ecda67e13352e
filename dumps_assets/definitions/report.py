"""Turns what the lake says of a group's wikis into a materialization and its check results."""

import shlex
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import dagster as dg

from dumps_assets.history.catalog import CHECK_ERRORS
from dumps_assets.lake.manifest import Finding
from dumps_assets.lake.state import Standing
from dumps_assets.operations.accept import accept_command
from dumps_assets.reconciliation.catalog import ALL_TIME, RECENT
from dumps_assets.work.task import Task

FAILING = "failing wikis in full"
NEXT_STEP = "next step"
_IF_HELD = (
    "If rows were lost, mend the database and materialize again. If a change is real, open the launchpad and "
    "set `wikis` and `accept_reason` under resources.farm.config, or run:"
)
_WORST = 20
_RANK = {"error": 0, "warning": 1, "ok": 2}


def materialization(
    key: dg.AssetKey,
    checks: Collection[str],
    group: Sequence[Standing],
    task: Task,
    selected_checks: Collection[dg.AssetCheckKey],
    metadata: Mapping[str, Any] | None = None,
) -> dg.MaterializeResult[None]:
    """`group` holds one standing for each wiki of the partition, whether or not this run worked on it."""
    asked = {wiki.name for wiki in task.wikis}
    for each in group:
        if each.wiki in asked and each.state != "published":
            task.runner.reporter.problem(each.wiki, key.to_user_string(), each.state, each.cause)
    states = Counter(each.state for each in group)
    published = [each.manifest for each in group if each.state == "published" and each.manifest]
    absent = sum(not manifest.applicable for manifest in published)
    return dg.MaterializeResult(
        asset_key=key,
        metadata={
            "dagster/row_count": sum(manifest.rows for manifest in published),
            "bytes": sum(manifest.bytes for manifest in published),
            "published wikis": states["published"],
            "held wikis": states["held"] + states["waiting"],
            "failed wikis": states["failed"],
            **({"wikis without this": absent} if absent else {}),
            **({} if group else {"note": "No wiki of this group has anything to do here."}),
            **_next_step(group, task),
            **(metadata or {}),
        },
        check_results=[
            _check(key, name, group, asked, task, first=not place)
            for place, name in enumerate(checks)
            if dg.AssetCheckKey(key, name) in selected_checks
        ],
    )


def _findings(standing: Standing, check: str, first: bool, asked: bool) -> list[Finding]:
    manifest = standing.manifest
    found = [each for each in manifest.findings if each.check == check] if manifest else []
    if manifest and (accepted := manifest.accepted):
        note = f"accepted by {accepted.by} on {accepted.at[:10]}: {accepted.reason}"
        found = [
            replace(f, level="ok", message=f"{f.message} ({note})") if f.level == "error" else f
            for f in found
        ]
    if first and standing.state != "published" and not (manifest and manifest.errors):
        # What waits has no fault of its own, and a wiki that this run left alone may simply come later.
        blameless = standing.state == "waiting" or (not asked and standing.state != "failed")
        found.append(
            Finding(check, "warning" if blameless else "error", f"{standing.state}: {standing.cause}")
        )
    return found


def _check(
    key: dg.AssetKey, name: str, group: Sequence[Standing], asked: set[str], task: Task, first: bool
) -> dg.AssetCheckResult:
    found = [
        (each, finding) for each in group for finding in _findings(each, name, first, each.wiki in asked)
    ]
    found.sort(key=lambda pair: (_RANK[pair[1].level], -abs(pair[1].change or 0), pair[0].wiki))
    faults = [(standing, finding) for standing, finding in found if finding.level != "ok"]
    failing = {standing.wiki for standing, finding in faults if finding.level == "error"}
    metadata: dict[str, Any] = {"wikis": len(group), "failing wikis": len(failing)}
    # Other checks compare with a limit, another table or the wiki's own figures.
    against = "baseline" if name == "growth" else "compared with"
    if rows := [_row(*pair, against) for pair in found[:_WORST]]:
        metadata["worst wikis"] = table(list(rows[0]), [list(row.values()) for row in rows])
    if counted := [finding for _, finding in found if finding.now is not None and finding.before is not None]:
        metadata["this month"] = sum(finding.now or 0 for finding in counted)
        metadata[against] = sum(finding.before or 0 for finding in counted)
    if failing:
        metadata[FAILING] = [_in_full(*pair, task) for pair in faults if pair[1].level == "error"]
    if faults:
        metadata |= _next_step([standing for standing, _ in faults], task)
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=name,
        passed=not faults,
        severity=dg.AssetCheckSeverity.WARN if faults and not failing else dg.AssetCheckSeverity.ERROR,
        description=f"{faults[0][0].wiki}: {faults[0][1].message}{more}" if faults else None,
        metadata=metadata,
    )


def _row(standing: Standing, finding: Finding, against: str) -> dict[str, Any]:
    month = standing.manifest and standing.manifest.baseline
    return {
        "wiki": standing.wiki,
        "result": finding.level,
        **({"baseline month": month} if against == "baseline" else {}),
        against: finding.before,
        "this month": finding.now,
        "change": None if finding.change is None else f"{finding.change:+.1%}",
        "finding": finding.message,
    }


def _in_full(standing: Standing, finding: Finding, task: Task) -> dict[str, Any]:
    paths = [standing.folder] if standing.folder else []
    if standing.manifest and standing.dataset.startswith("history/"):
        month = task.scope.shelf(task.settings.wikis[standing.wiki]).month
        paths.append(month.folder(CHECK_ERRORS) / f"{standing.wiki}.json")
    return {
        "wiki": standing.wiki,
        "state": "failed its check" if standing.state == "published" else standing.state,
        "cause": standing.cause if not standing.manifest else finding.message,
        "paths": list(map(str, paths)),
    }


def _next_step(group: Sequence[Standing], task: Task) -> dict[str, str]:
    """A line for each thing to do."""
    month = f"{'--private ' if task.scope.private else ''}--snapshot {task.scope.snapshot}"
    remedies, held, lacking = [], [], None
    for each in group:
        errors = each.manifest.errors if each.manifest else []
        if errors and each.state == "published":
            remedies.append(errors[0].message.rpartition("run: ")[2])
        elif errors and all(error.acceptable for error in errors):
            held.append(f"`{accept_command(task.scope, each.wiki)}`")
        elif each.state != "published":
            lacking = lacking or each
    steps = [*remedies, *([_IF_HELD, *held] if held else [])]
    if lacking:
        command = {ALL_TIME.name: "reconcile", RECENT.name: "reconcile --since 24h"}.get(
            lacking.dataset, "run"
        )
        again = (
            f"dumps-assets {command} {month} --group {shlex.quote(task.settings.wikis[lacking.wiki].group)}"
        )
        steps.insert(0, f"Mend the cause, then materialize again or run `{again}`. What is done stays.")
    return {NEXT_STEP: "\n".join(dict.fromkeys(steps))} if steps else {}


def table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> dg.TableMetadataValue:
    """A table for the UI, in which text stays text."""

    def cell(value: Any) -> Any:
        return value if isinstance(value, int) else "" if value is None else str(value)[:400]

    return dg.MetadataValue.table(
        [dg.TableRecord(dict(zip(columns, map(cell, row), strict=True))) for row in rows],
        dg.TableSchema([dg.TableColumn(name) for name in columns]),
    )
