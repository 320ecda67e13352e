"""What went wrong in a run, read from its events. The terminal and the mail both tell it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from dumps_assets.datasets.status import Status
from dumps_assets.definitions.metadata import ERRORS, FAILING, NEXT_STEP, RESULT
from dumps_assets.definitions.names import COVERAGE


@dataclass
class RunReport:
    failing: list[Status] = field(default_factory=list)  # of single wikis
    errors: list[str] = field(default_factory=list)  # of the run as a whole
    paths: list[str] = field(default_factory=list)  # where to look
    next_steps: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # about no single wiki

    def add(self, metadata: Mapping[str, dg.MetadataValue[Any]]) -> None:
        for each in metadata[FAILING].value if FAILING in metadata else ():
            self.failing.append(Status(each["wiki"], each["dataset"], each["state"], each["cause"]))
            self.paths += each["paths"]
        self.errors += metadata[ERRORS].value if ERRORS in metadata else ()
        self.next_steps += str(metadata[NEXT_STEP].value).splitlines() if NEXT_STEP in metadata else ()


def report_of(events: Iterable[dg.DagsterEvent]) -> RunReport:
    report = RunReport()
    for event in events:
        if event.event_type == dg.DagsterEventType.ASSET_CHECK_EVALUATION:
            check = event.asset_check_evaluation_data
            if not check.passed and check.check_name == COVERAGE:
                report.warnings.append(f"{COVERAGE}: {check.metadata[RESULT].value}")
            elif not check.passed and check.severity == dg.AssetCheckSeverity.ERROR:
                report.add(check.metadata)
        elif event.is_step_failure:
            told, error = event.step_failure_data.user_failure_data, event.step_failure_data.error
            while error and error.cause:
                error = error.cause
            if told and ERRORS in told.metadata:
                report.add(told.metadata)
            else:
                report.errors.append(
                    (told and told.description)
                    or f"{event.step_key}: {error.message.strip() if error else 'failed'}"
                )
    return report
