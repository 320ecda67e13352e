"""Turns what the lake says of a group's wikis into a materialization and its check results."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import dagster as dg

from dumps_assets.datasets.registry import Dataset
from dumps_assets.datasets.status import Status, status_lines
from dumps_assets.datasets.task import Scope, Task
from dumps_assets.lake.manifest import Finding
from dumps_assets.operations.accept import accept_command
from dumps_assets.work.receipts import digest

FAILING = "failing wikis in full"
ERRORS = "errors"
NEXT_STEP = "next step"
_IF_HELD = (
    "If rows were lost, mend the database and materialize again. If a change is real, open the launchpad and "
    "set `wikis` and `accept_reason` under resources.farm.config, or run:"
)
_WORST = 20
_LINES = 30
_RANK = {"error": 0, "warning": 1, "ok": 2}


def data_version(found: Sequence[Status]) -> dg.DataVersion:
    return dg.DataVersion(
        digest(sorted((each.wiki, each.manifest.version) for each in found if each.manifest))[:32]
    )


def materialization(
    key: dg.AssetKey, dataset: Dataset, found: Sequence[Status], scope: Scope
) -> dg.MaterializeResult[None]:
    """Of a dataset that every wiki of the group has.

    Dagster's database gets no wiki text: a takedown cannot reach it.
    """
    manifests = [each.manifest for each in found if each.manifest]
    metadata: dict[str, Any] = {
        "dagster/row_count": sum(each.rows for each in manifests),
        "bytes": sum(each.bytes for each in manifests),
        "published wikis": len(manifests),
        **{
            label: sum(each.stats.get(name, 0) for each in manifests)
            for label, name in dataset.figures.items()
        },
    }
    if absent := sum(not each.applicable for each in manifests):
        metadata["wikis without this"] = absent
    if folders := [each.folder for each in found if each.folder]:
        metadata["path"] = dg.MetadataValue.path(str(folders[0].parent if dataset.is_parquet else folders[0]))
    else:
        metadata["note"] = "No wiki of this group has anything to do here."
    if dataset.is_parquet:
        label = scope.settings.lake.month("private" if scope.private else "public", scope.snapshot).label
        view = f"{'private.' if scope.private else ''}{dataset.short_name}"
        query = f"SELECT * FROM {view} WHERE snapshot = '{label}' LIMIT 20"
        metadata["preview"] = dg.MetadataValue.md(f'`dumps-assets sql "{query}"`')
    elif files := [(file.name, file.bytes, file.sha256) for each in manifests for file in each.files]:
        metadata["files"] = table(("file", "bytes", "sha256"), files[:200])
    return dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=data_version(found))


def as_event(
    result: dg.MaterializeResult[None], partition: str, description: str | None = None
) -> dg.AssetMaterialization:
    """For an op that is not the asset's own."""
    assert result.asset_key and result.data_version, "`materialization` sets both"
    tags = {
        "dagster/data_version": result.data_version.value,
        "dagster/data_version_is_user_provided": "true",
    }
    return dg.AssetMaterialization(result.asset_key, description, result.metadata, partition, tags)


def failure(errors: list[str], lacking: Sequence[Status], task: Task) -> dg.Failure:
    lines = [*errors, *status_lines(lacking)]
    more = [f"and {len(lines) - _LINES} more; see `dumps-assets status`"] if len(lines) > _LINES else []
    failing = [_in_full(each, each.cause, task) for each in lacking]
    metadata: dict[str, Any] = {
        ERRORS: dg.MetadataValue.json(errors),
        FAILING: dg.MetadataValue.json(failing),
        **_next_step(lacking, task),
    }
    return dg.Failure("\n".join(lines[:_LINES] + more), metadata, allow_retries=False)


def check_results(
    key: dg.AssetKey, dataset: Dataset, found: Sequence[Status], task: Task
) -> Iterator[dg.AssetCheckResult]:
    """No check passes while a wiki lacks the data, and one that has nothing to look at is skipped."""
    asked = {wiki.name for wiki in task.wikis}
    has_data = any(each.manifest and each.manifest.applicable for each in found)
    for place, name in enumerate(dataset.checks):
        findings = [
            (each, one) for each in found for one in _findings(each, name, not place, each.wiki in asked)
        ]
        compared_nothing = dataset.is_report and {(one.now, one.before) for _, one in findings} == {(0, 0)}
        if (has_data and not compared_nothing) or any(finding.level != "ok" for _, finding in findings):
            yield _check(key, name, findings, len(found), task)


def _findings(status: Status, check: str, first: bool, asked: bool) -> list[Finding]:
    manifest = status.manifest
    found = [each for each in manifest.findings if each.check == check] if manifest else []
    if manifest and (accepted := manifest.accepted):
        note = f"accepted by {accepted.by} on {accepted.at[:10]}: {accepted.reason}"
        found = [
            replace(f, level="ok", message=f"{f.message} ({note})") if f.level == "error" else f
            for f in found
        ]
    if status.state != "published" and (not manifest or (first and not manifest.errors)):
        # What waits has no fault of its own, and a wiki that this run left alone may simply come later.
        blameless = status.state == "waiting" or (not asked and status.state not in ("failed", "held"))
        found.append(Finding(check, "warning" if blameless else "error", f"{status.state}: {status.cause}"))
    return found


def _check(
    key: dg.AssetKey, name: str, found: list[tuple[Status, Finding]], wikis: int, task: Task
) -> dg.AssetCheckResult:
    found.sort(key=lambda pair: (_RANK[pair[1].level], -abs(pair[1].change or 0), pair[0].wiki))
    faults = [(status, finding) for status, finding in found if finding.level != "ok"]
    failing = [(status, finding) for status, finding in faults if finding.level == "error"]
    metadata: dict[str, Any] = {"wikis": wikis, "failing wikis": len({status.wiki for status, _ in failing})}
    # Other checks compare with a limit, another table or the wiki's own figures.
    against = "baseline" if name == "growth" else "compared with"
    if rows := [_row(*pair, against) for pair in found[:_WORST]]:
        metadata["worst wikis"] = table(list(rows[0]), [list(row.values()) for row in rows])
    if counted := [finding for _, finding in found if finding.now is not None and finding.before is not None]:
        metadata["this month"] = sum(finding.now or 0 for finding in counted)
        metadata[against] = sum(finding.before or 0 for finding in counted)
    if failing:
        metadata[FAILING] = [
            _in_full(status, finding.message if status.state == "published" else status.cause, task)
            for status, finding in failing
        ]
    if faults:
        metadata |= _next_step([status for status, _ in faults], task)
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=name,
        passed=not faults,
        severity=dg.AssetCheckSeverity.WARN if faults and not failing else dg.AssetCheckSeverity.ERROR,
        description=f"{faults[0][0].wiki}: {faults[0][1].message}{more}" if faults else None,
        metadata=metadata,
    )


def _row(status: Status, finding: Finding, against: str) -> dict[str, Any]:
    month = status.manifest and status.manifest.baseline
    return {
        "wiki": status.wiki,
        "result": finding.level,
        **({"baseline month": month} if against == "baseline" else {}),
        against: finding.before,
        "this month": finding.now,
        "change": None if finding.change is None else f"{finding.change:+.1%}",
        "finding": finding.message,
    }


def _in_full(status: Status, cause: str, task: Task) -> dict[str, Any]:
    """The paths are those of the data, and of the reports that its job makes about it."""
    paths = [status.folder] if status.folder else []
    if status.manifest and status.partition:
        reports = (
            each
            for each in task.scope.registry.job_of(status.dataset).datasets
            if status.dataset in each.inputs
        )
        partitions = (each.of(status.partition.wiki_month) for each in reports if each.is_report)
        paths += [
            each.folder / file.name
            for each in partitions
            if (manifest := each.manifest())
            for file in manifest.files
        ]
    state = "failed" if status.state == "published" else status.state
    return {
        "wiki": status.wiki,
        "dataset": status.dataset,
        "state": state,
        "cause": cause,
        "paths": list(map(str, paths)),
    }


def _next_step(found: Sequence[Status], task: Task) -> dict[str, str]:
    """A line for each thing to do."""
    scope, remedies, held, lacking = task.scope, [], [], None
    for each in found:
        remedies += [
            error.remedy for error in (each.manifest.errors if each.manifest else ()) if error.remedy
        ]
        if each.is_acceptable:
            held.append(f"`{accept_command(scope, each.wiki)}`")
        elif each.state != "published" and not (each.state == "waiting" and held):
            lacking = lacking or each
    steps = [*remedies, *([_IF_HELD, *held] if held else [])]
    if lacking:
        month = f"{'--private ' if scope.private else ''}--snapshot {scope.snapshot}"
        group = shlex.quote(task.settings.wikis[lacking.wiki].group)
        again = f"dumps-assets {scope.registry.job_of(lacking.dataset).command} {month} --group {group}"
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
