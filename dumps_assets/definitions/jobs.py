"""The jobs that a person or a schedule launches."""

from dataclasses import replace
from typing import Any

import dagster as dg

from dumps_assets.definitions.assets import run_step
from dumps_assets.definitions.farm_status import update_farm_status
from dumps_assets.definitions.report import Events, as_events
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.review import review_jobs
from dumps_assets.definitions.schedules import routine_schedule, schedule, why_unscheduled
from dumps_assets.definitions.takedown import takedown_job
from dumps_assets.definitions.timetable import Routine, routines
from dumps_assets.operations.retention import keep_house

# What guards privacy goes before the monthly runs that wait in the queue.
_FIRST = {"dagster/priority": "1"}


def jobs_and_schedules(
    deployment: Deployment, private: bool
) -> tuple[list[Any], list[dg.ScheduleDefinition]]:
    """`private` says whether the private assets can be materialized by themselves."""
    settings = deployment.settings
    jobs: list[Any] = review_jobs(deployment)
    schedules = []
    for setting, build, obstacle in (
        ("housekeeping", _housekeeping_job, ""),
        ("takedown", takedown_job, "" if settings.auto_redact else "auto_redact is false"),
    ):
        jobs.append(build(deployment, note := why_unscheduled(settings, setting, obstacle)))
        if not note:
            schedules.append(schedule(settings, setting, jobs[-1]))
    for routine in routines(settings, deployment.registry):
        note = why_unscheduled(settings, routine.setting, "" if routine.groups else routine.why_no_groups)
        jobs.append(
            (_private_job if routine.private and not private else _asset_job)(deployment, routine, note)
        )
        if not note:
            schedules.append(routine_schedule(settings, routine, jobs[-1]))
    return jobs, schedules


def _asset_job(deployment: Deployment, routine: Routine, note: str) -> Any:
    """Assets are selected by key, as another project may have groups of the same names."""
    names = deployment.names
    return dg.define_asset_job(
        names.of(routine.name),
        dg.AssetSelection.assets(*(names.key(each, routine.private) for each in routine.assets)),
        description=routine.description + note,
        run_tags=_FIRST if routine.takes_newest else None,
        executor_def=dg.in_process_executor,
    )


def _private_job(deployment: Deployment, routine: Routine, note: str) -> Any:
    """While private snapshots are off, this job alone takes one, so that none is taken by accident."""

    @deployment.op("farm")
    def take_private_snapshot(context: dg.OpExecutionContext) -> Events:
        keys = {deployment.names.key(each, True) for each in routine.assets}
        partition = context.partition_key if context.has_partition_key else None
        yield from as_events(run_step(deployment, context, True, keys, ()), partition)

    return deployment.job(
        routine.name, routine.description + note, take_private_snapshot, partitions_def=deployment.partitions
    )


def _housekeeping_job(deployment: Deployment, note: str) -> dg.JobDefinition:
    @deployment.op()
    def delete_expired(context: dg.OpExecutionContext) -> None:
        with deployment.task(context, deployment.settings.latest_snapshot) as (task, _):
            try:
                keep_house(replace(task, wikis=list(task.settings.wikis.values())))
            finally:
                update_farm_status(deployment, context, search=True)

    description = "Deletes CheckUser data after 90 days, and months past keep_snapshots."
    return deployment.job("housekeeping", description + note, delete_expired)
