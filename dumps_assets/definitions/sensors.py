"""One alert for each run of the farm that fails, or that ends with a failed error-level check."""

import dagster as dg

from dumps_assets.datasets.status import listed, status_lines
from dumps_assets.definitions.metadata import first_lines
from dumps_assets.definitions.names import FARM_STATUS, SUMMARY
from dumps_assets.definitions.partitions import snapshot_and_group
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.run_report import RunReport, report_of
from dumps_assets.operations.alerts import alert, alert_again

_LINES = 200
_TYPES = dg.DagsterEventType
_PLANNED = {_TYPES.ASSET_MATERIALIZATION_PLANNED, _TYPES.ASSET_CHECK_EVALUATION_PLANNED}
_OUTCOMES = {_TYPES.ASSET_CHECK_EVALUATION, _TYPES.STEP_FAILURE, _TYPES.STEP_SUCCESS}


def alert_sensors(deployment: Deployment) -> list[dg.SensorDefinition]:
    settings, names = deployment.settings, deployment.names
    if not (settings.mail or settings.webhook):
        return []

    def sensor(name: str, status: dg.DagsterRunStatus, description: str) -> dg.SensorDefinition:
        @dg.run_status_sensor(
            run_status=status,
            name=names.of(name),
            description=description,
            monitor_all_code_locations=True,  # runs from the command line have no location
            default_status=dg.DefaultSensorStatus.RUNNING,
            minimum_interval_seconds=15,
        )
        def tell(context: dg.RunStatusSensorContext) -> None:
            run = context.dagster_run
            events, failed = _own_part(deployment, context.instance, run)
            found = report_of(events)
            if failed or found.failing:
                alert(settings, *compose(run, found, context.dagster_event.message or ""))

        return tell

    @dg.sensor(
        name=names.of("mail_again"),
        default_status=dg.DefaultSensorStatus.RUNNING,
        minimum_interval_seconds=300,
    )
    def mail_again() -> None:
        """Sends what the mail server or the webhook did not take at first."""
        alert_again(settings)

    return [
        mail_again,
        sensor("mail_on_failure", dg.DagsterRunStatus.FAILURE, "Tells the causes of a failed run."),
        sensor(
            "mail_on_failed_check", dg.DagsterRunStatus.SUCCESS, "Tells a run's failed error-level checks."
        ),
    ]


def _own_part(
    deployment: Deployment, instance: dg.DagsterInstance, run: dg.DagsterRun
) -> tuple[list[dg.DagsterEvent], bool]:
    """The outcomes of the farm's steps in a run, and whether any of them has not succeeded.

    A step is known by the assets that it was to make, so it does not matter which module or job started it.
    """

    def events(types: set[dg.DagsterEventType]) -> list[dg.DagsterEvent]:
        records = instance.get_records_for_run(run.run_id, of_type=types).records
        return [event for each in records if (event := each.event_log_entry.dagster_event)]

    names = deployment.names
    if names.tags.items() <= run.tags.items():
        return events(_OUTCOMES), run.is_failure
    assets = [
        SUMMARY,
        FARM_STATUS,
        *(each.name for job in deployment.registry.jobs.values() for each in job.datasets),
    ]
    keys = {names.key(each, private) for each in assets for private in (False, True)}
    planned = (
        each for each in events(_PLANNED) if getattr(each.event_specific_data, "asset_key", None) in keys
    )
    if not (steps := {each.step_key for each in planned}):
        return [], False
    own = [each for each in events(_OUTCOMES) if each.step_key in steps]
    return own, run.is_failure and bool(steps - {each.step_key for each in own if each.is_step_success})


def compose(run: dg.DagsterRun, found: RunReport, ending: str) -> tuple[str, str]:
    """Subject and body."""
    key = run.tags.get("dagster/partition")
    job = "the farm" if run.job_name.startswith("__") else run.job_name  # as Dagster names its own jobs
    place = "{}, group {}".format(*snapshot_and_group(key)) if key and key.count("|") == 1 else job
    wikis = list(dict.fromkeys(each.wiki for each in found.failing))
    # A killed run has no step that could tell why.
    causes = [*status_lines(found.failing), *found.errors] or [ending]
    sections = {
        "What happened": causes,
        "Files to look at": found.paths,
        "What to do": found.next_steps
        or ["Mend the cause, and launch the run again. It continues where it stopped."],
        "Run": [run.run_id],
    }
    body = "\n\n".join(
        "\n".join([f"{title}:", *(f"  {line}" for line in first_lines(lines, _LINES))])
        for title, lines in sections.items()
        if lines
    )
    return f"{place}: {f'look at {listed(wikis, 3)}' if wikis else 'the run failed'}", body + "\n"
