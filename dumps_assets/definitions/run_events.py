"""What went wrong in a run, read from its events. The terminal and the mail both tell it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import dagster as dg

from dumps_assets.definitions.report import FAILING, NEXT_STEP
from dumps_assets.work.problems import Problem

SUMMARY = "snapshot_complete"


@dataclass
class Troubles:
    problems: list[Problem] = field(default_factory=list)  # of single wikis, from error-level checks
    paths: list[str] = field(default_factory=list)  # where to look
    next_steps: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    step_errors: list[str] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)  # what `snapshot_complete` says


def troubles_in(events: Iterable[dg.DagsterEvent]) -> Troubles:
    found = Troubles()
    for event in events:
        if event.event_type == dg.DagsterEventType.ASSET_CHECK_EVALUATION:
            _add_check(found, event.asset_check_evaluation_data)
        elif event.is_step_failure:
            failure = event.step_failure_data
            error = failure.error
            while error and error.cause:
                error = error.cause
            told = failure.user_failure_data and failure.user_failure_data.description
            text = told or f"{event.step_key}: {error.message.strip() if error else 'failed'}"
            (
                found.incomplete if told and (event.step_key or "").endswith(SUMMARY) else found.step_errors
            ).append(text)
    return found


def _add_check(found: Troubles, check: dg.AssetCheckEvaluation) -> None:
    if check.passed:
        return
    dataset = check.asset_key.to_user_string()
    if check.severity == dg.AssetCheckSeverity.WARN:
        found.warnings.append(f"{dataset} {check.check_name}: {check.description}")
        return
    failing = check.metadata[FAILING].value
    for each in failing if isinstance(failing, list) else ():
        found.problems.append(Problem(each["wiki"], dataset, each["state"], each["cause"]))
        found.paths += each["paths"]
    if step := check.metadata.get(NEXT_STEP):
        found.next_steps += str(step.value).splitlines()
