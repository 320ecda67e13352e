"""The daily takedown, and how any run tells of its takedowns."""

from collections.abc import Sequence
from dataclasses import replace

import dagster as dg

from dumps_assets.datasets.status import listed
from dumps_assets.datasets.takedown import TakedownReport
from dumps_assets.datasets.task import Task
from dumps_assets.definitions.farm_status import update_farm_status
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.takedown_events import NOTHING_TOLD, Told, takedown_events
from dumps_assets.errors import Fault
from dumps_assets.operations.alerts import alert
from dumps_assets.operations.takedown import follow_wikis


def takedown_job(deployment: Deployment, note: str) -> dg.JobDefinition:
    settings = deployment.settings

    @deployment.op()
    def follow_hiding(context: dg.OpExecutionContext) -> None:
        with deployment.task(context, settings.latest_snapshot) as (task, log):
            reports = follow_wikis(replace(task, wikis=list(settings.wikis.values())))
            tell_of_takedowns(deployment, context, task, reports)
            changed = (month for each in reports for month in (*each.changes, *each.rebuilt))
            update_farm_status(deployment, context, changed)
            log.info(
                f"wikis with public months: {len(reports)}; changed: "
                f"{sum(bool(each.lines()) for each in reports)}"
            )
            # A wiki that has left the list may well have lost its database too.
            known = (each for each in reports if each.wiki.name in settings.wikis or each.unfinished)
            if faults := [
                f"{each.wiki.name}: {fault}" for each in known for fault in (*each.faults(), *each.unbuilt)
            ]:
                raise Fault("; ".join(faults))

    description = "Applies each public wiki's hiding, and today's settings, to its stored months."
    return deployment.job("takedown", description + note, follow_hiding)


def tell_of_takedowns(
    deployment: Deployment,
    context: dg.OpExecutionContext,
    task: Task,
    reports: Sequence[TakedownReport],
    already_told: Told = NOTHING_TOLD,
) -> None:
    settings, reporter = task.settings, task.runner.reporter
    lines = [f"{each.wiki.name}: {line}" for each in reports for line in each.lines()]
    for each in reports:
        if summary := each.summary():
            reporter.info(f"{each.wiki.name}: takedown: {summary}")
        for fault in (*each.faults(), *each.unbuilt):
            reporter.warning(f"{each.wiki.name}: takedown: {fault}")
    for event in takedown_events(deployment, context.instance, task, reports, already_told):
        context.log_event(event)
    if lines:
        context.log.info("\n".join(lines))
        named = listed([each.wiki.name for each in reports if each.lines()], 3)
        body = "\n".join(
            [
                "What was changed in stored months:",
                *(f"  {line}" for line in lines),
                "",
                f"Run: {context.run_id}",
                "",
            ]
        )
        try:
            alert(settings, f"takedown: {named}", body)
        except Fault as fault:
            reporter.warning(str(fault))
