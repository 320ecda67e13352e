"""The jobs that a person or a schedule launches, and their schedules."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import dagster as dg

from dumps_assets import months
from dumps_assets.definitions.assets import run_step
from dumps_assets.definitions.partitions import build_partitions, partition_key
from dumps_assets.definitions.report import as_event
from dumps_assets.definitions.resources import RESOURCES, Deployment
from dumps_assets.definitions.schemas import asset_specs
from dumps_assets.definitions.takedown import takedown_job
from dumps_assets.errors import UsageError
from dumps_assets.lake.roster import taken_months
from dumps_assets.operations.retention import keep_house
from dumps_assets.reconciliation.catalog import ALL_TIME, RECENT
from dumps_assets.settings.model import Settings

# From the month that has just ended, the month to run, if there is one.
MonthOf = Callable[[str], str | None]
# What guards privacy goes before the monthly runs that wait in the queue.
_FIRST = {"dagster/priority": "1"}
_PRIVATE_SNAPSHOT = "Tables and history, unredacted, under the private root."


def jobs_and_schedules(
    deployment: Deployment, private: bool
) -> tuple[list[Any], list[dg.ScheduleDefinition]]:
    """`private` says whether the private assets can be materialized by themselves."""
    settings = deployment.settings
    monthly = {job.group for job in deployment.registry.jobs.values() if job.is_monthly} - {"rdf"}

    def ended(month: str) -> str | None:
        month = min(month, settings.last_snapshot or month)
        return month if month >= settings.first_snapshot else None

    def newest(_: str) -> str | None:
        return max((month.snapshot for month in taken_months(settings.lake)), default=None)

    groups, assets, crons = dg.AssetSelection.groups, dg.AssetSelection.assets, settings.schedules
    every = settings.groups
    with_wikibase = [
        group
        for group in every
        if any(settings.wikis[p.wiki].group == group for p in settings.wikibase.values())
    ]
    plan: list[tuple[str, dg.AssetSelection, str, str, MonthOf, list[str]]] = [
        (
            "monthly_snapshot",
            groups(*sorted(monthly), "summary"),
            "One group's tables, namespaces, history and XML dumps.",
            crons.snapshot,
            ended,
            every,
        ),
        (
            "monthly_rdf",
            groups("rdf", "json"),
            "One group's Wikibase dumps, as RDF and JSON.",
            crons.rdf,
            ended,
            with_wikibase,
        ),
        (
            "private_snapshot",
            groups("private"),
            _PRIVATE_SNAPSHOT,
            crons.private_snapshot,
            ended,
            every if settings.private_snapshots else [],
        ),
        (
            "full_reconciliation",
            assets(ALL_TIME.name),
            "Compares every revision with the database.",
            crons.reconciliation,
            newest,
            every,
        ),
        (
            "recent_reconciliation",
            assets(RECENT.name),
            "Compares the last day, and looks for what was hidden since.",
            crons.recent_reconciliation,
            newest,
            every,
        ),
    ]
    daily = [
        (_housekeeping_job(deployment), crons.housekeeping),
        (takedown_job(deployment), settings.auto_redact and crons.takedown),
    ]
    jobs: list[Any] = [job for job, _ in daily]
    schedules = [
        _schedule(settings, job, cron, lambda _: iter([dg.RunRequest()])) for job, cron in daily if cron
    ]
    for name, selection, description, cron, month_of, wiki_groups in plan:
        if name == "private_snapshot" and not private:
            jobs.append(_private_job(deployment))
            continue
        tags = _FIRST if month_of is newest else None
        jobs.append(dg.define_asset_job(name, selection, description=description, run_tags=tags))
        if cron and wiki_groups:
            schedules.append(_schedule(settings, jobs[-1], cron, _requests(month_of, wiki_groups)))
    return jobs, schedules


def _requests(month_of: MonthOf, groups: list[str]) -> Callable[[str], Iterator[dg.RunRequest]]:
    def requests(ended: str) -> Iterator[dg.RunRequest]:
        if snapshot := month_of(ended):
            for group in groups:
                yield dg.RunRequest(run_key=group, partition_key=partition_key(snapshot, group))

    return requests


def _schedule(
    settings: Settings, job: Any, cron: str, requests: Callable[[str], Iterator[dg.RunRequest]]
) -> dg.ScheduleDefinition:
    def tick(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest]:
        yield from requests(months.shift(f"{context.scheduled_execution_time:%Y-%m}", -1))

    # A farm whose months have come to an end, like the sample, has nothing to wait for.
    stopped = settings.last_snapshot is not None and not settings.schedules.model_fields_set
    try:
        return dg.ScheduleDefinition(
            name=f"{job.name}_schedule",
            job=job,
            cron_schedule=cron,
            execution_timezone="UTC",
            execution_fn=tick,
            default_status=dg.DefaultScheduleStatus.STOPPED if stopped else dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise UsageError(f"{settings.file}: schedules: {cron!r} is not a cron line") from None


def _housekeeping_job(deployment: Deployment) -> dg.JobDefinition:
    @dg.op(required_resource_keys={"engine"})
    def delete_expired(context: dg.OpExecutionContext) -> None:
        with deployment.task(context, deployment.settings.latest_snapshot) as (task, _):
            keep_house(replace(task, wikis=list(task.settings.wikis.values())))

    @dg.job(description="Deletes CheckUser data after 90 days, and months past keep_snapshots.")
    def housekeeping() -> None:
        delete_expired()

    return housekeeping


def _private_job(deployment: Deployment) -> dg.JobDefinition:
    """While private snapshots are off, this job alone takes one, so that none is taken by accident."""
    registry, partitions = deployment.registry, build_partitions(deployment.settings)

    @dg.op(required_resource_keys=RESOURCES)
    def take_private_snapshot(context: dg.OpExecutionContext) -> None:
        keys = {each.key for each in asset_specs(registry, partitions, True)}
        for result in run_step(deployment, context, True, keys, ()):
            if isinstance(result, dg.MaterializeResult):
                context.log_event(as_event(result, context.partition_key))

    @dg.job(description=_PRIVATE_SNAPSHOT, partitions_def=partitions)
    def private_snapshot() -> None:
        take_private_snapshot()

    return private_snapshot
