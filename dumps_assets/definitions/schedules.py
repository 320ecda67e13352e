"""The schedules. Each says what it does, and why it is off if it is."""

from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg

from dumps_assets import months
from dumps_assets.definitions.partitions import partition_key
from dumps_assets.definitions.timetable import Routine, cron_of
from dumps_assets.errors import UsageError
from dumps_assets.lake.roster import taken_months
from dumps_assets.settings.model import Settings

# From the month that has just ended, the runs to start.
Requests = Callable[[str], list[dg.RunRequest] | dg.SkipReason]


def why_unscheduled(settings: Settings, setting: str, obstacle: str = "") -> str:
    """A sentence for the description of a job that has no schedule. Empty if it has one."""
    cause = obstacle or ("" if cron_of(settings, setting) else f'schedules.{setting} is ""')
    return cause and f" It has no schedule, as {cause}."


def routine_schedule(settings: Settings, routine: Routine, job: Any) -> dg.ScheduleDefinition:
    def requests(ended: str) -> list[dg.RunRequest] | dg.SkipReason:
        if routine.takes_newest:
            if not (month := max((each.snapshot for each in taken_months(settings.lake)), default="")):
                return dg.SkipReason("No month has been run yet.")
        elif (month := min(ended, settings.last_snapshot or ended)) < settings.first_snapshot:
            return dg.SkipReason(f"first_snapshot, {settings.first_snapshot}, has not ended yet.")
        return [dg.RunRequest(group, partition_key=partition_key(month, group)) for group in routine.groups]

    month = "the newest month in the lake" if routine.takes_newest else "the month that has ended"
    return schedule(settings, routine.setting, job, f" Starts a run for each group, for {month}.", requests)


def schedule(
    settings: Settings,
    setting: str,
    job: Any,
    scope: str = "",
    requests: Requests = lambda _: [dg.RunRequest()],
) -> dg.ScheduleDefinition:
    def tick(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest | dg.SkipReason]:
        found = requests(months.shift(f"{context.scheduled_execution_time:%Y-%m}", -1))
        yield from [found] if isinstance(found, dg.SkipReason) else found  # Dagster takes no list here

    description = f"{job.description}{scope} Its time is `{setting}` under `[schedules]`."
    # A farm whose months have come to an end, like the sample, has nothing to wait for.
    if stopped := settings.last_snapshot is not None and not settings.schedules.model_fields_set:
        description += (
            f" It starts off, as `last_snapshot` ends the farm's months at {settings.last_snapshot}."
        )
    cron = cron_of(settings, setting)
    try:
        return dg.ScheduleDefinition(
            name=f"{job.name}_schedule",
            job=job,
            description=description,
            cron_schedule=cron,
            execution_timezone="UTC",
            execution_fn=tick,
            default_status=dg.DefaultScheduleStatus.STOPPED if stopped else dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise UsageError(f"{settings.file}: schedules: {cron!r} is not a cron line") from None
