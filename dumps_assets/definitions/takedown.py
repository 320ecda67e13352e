"""The daily takedown, and what any takedown leaves in Dagster's record and in the mail."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import dagster as dg

from dumps_assets.datasets.status import listed, wiki_statuses
from dumps_assets.datasets.takedown import TakedownReport
from dumps_assets.datasets.task import Task
from dumps_assets.definitions.farm_status import update_farm_status
from dumps_assets.definitions.names import SUMMARY
from dumps_assets.definitions.partitions import partition_key
from dumps_assets.definitions.report import as_event, materialization
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.schemas import lineage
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
    already_told: tuple[str, str, Collection[str]] = ("", "", ()),
) -> None:
    """`already_told` is a month, a group and the datasets that the run reports by itself."""
    settings, reporter = task.settings, task.runner.reporter
    lines = [f"{each.wiki.name}: {line}" for each in reports for line in each.lines()]
    for each in reports:
        if summary := each.summary():
            reporter.info(f"{each.wiki.name}: takedown: {summary}")
        for fault in (*each.faults(), *each.unbuilt):
            reporter.warning(f"{each.wiki.name}: takedown: {fault}")
        for note in each.notes:  # a wiki's withdrawal or return, which is of all its months
            context.log_event(dg.AssetObservation(deployment.names.key(SUMMARY), f"{each.wiki.name}: {note}"))
    changed: dict[tuple[str, str], set[str]] = {}
    for each in (report for report in reports if report.wiki.name in settings.wikis):
        for month in {*each.changes, *each.rebuilt}:
            names = changed.setdefault((month.snapshot, each.wiki.group), set())
            names.update(
                [change.dataset for change in each.changes.get(month, ())], each.rebuilt.get(month, ())
            )
    for (snapshot, group), names in sorted(changed.items()):
        if settings.first_snapshot <= snapshot <= settings.latest_snapshot:
            told = already_told[2] if already_told[:2] == (snapshot, group) else ()
            _log_events(deployment, context, task, snapshot, group, names.difference(told))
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


def _log_events(
    deployment: Deployment,
    context: dg.OpExecutionContext,
    task: Task,
    snapshot: str,
    group: str,
    names: set[str],
) -> None:
    """A partition that is whole is materialized anew, with its new data version.

    Any other gets an observation.
    """
    scope, partition = (
        replace(task.scope, snapshot=snapshot, as_recorded=True),
        partition_key(snapshot, group),
    )
    found = [each for wiki in scope.wikis(group) for each in wiki_statuses(scope, wiki, names)]
    for dataset in (scope.registry[name] for name in lineage(deployment, False) if name in names):
        key, own = (
            deployment.names.key(dataset.name),
            [each for each in found if each.dataset == dataset.name],
        )
        if all(each.state == "published" for each in own):
            context.log_event(
                as_event(
                    materialization(key, dataset, own, scope, group), partition, "Changed by a takedown."
                )
            )
        else:
            context.log_event(dg.AssetObservation(key, "Changed by a takedown.", partition=partition))
