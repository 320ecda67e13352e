"""One mail for each run that fails, or that ends with a failed error-level check."""

import dagster as dg

from dumps_assets.datasets.status import status_lines
from dumps_assets.definitions.partitions import snapshot_and_group
from dumps_assets.definitions.run_report import RunReport, report_of
from dumps_assets.operations.mail import send_mail, send_waiting
from dumps_assets.settings.model import Settings

_LINES = 200
_EVENTS = {dg.DagsterEventType.ASSET_CHECK_EVALUATION, dg.DagsterEventType.STEP_FAILURE}


def mail_sensors(settings: Settings) -> list[dg.SensorDefinition]:
    if not (mail := settings.mail):
        return []

    def sensor(name: str, status: dg.DagsterRunStatus, description: str) -> dg.SensorDefinition:
        @dg.run_status_sensor(
            run_status=status,
            name=name,
            description=description,
            monitor_all_code_locations=True,  # runs from the command line have no location
            default_status=dg.DefaultSensorStatus.RUNNING,
            minimum_interval_seconds=15,
        )
        def tell(context: dg.RunStatusSensorContext) -> None:
            run = context.dagster_run
            if (
                origin := run.job_code_origin
            ) and "dumps_assets" not in origin.repository_origin.code_pointer.describe():
                return  # another project's, in the same Dagster instance
            records = context.instance.get_records_for_run(run.run_id, of_type=_EVENTS).records
            found = report_of(event for each in records if (event := each.event_log_entry.dagster_event))
            if status == dg.DagsterRunStatus.FAILURE or found.failing:
                send_mail(settings, mail, *compose(run, found, context.dagster_event.message or ""))

        return tell

    @dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=300)
    def mail_again() -> None:
        """Sends what the mail server did not take at first."""
        send_waiting(settings, mail)

    return [
        mail_again,
        sensor("mail_on_failure", dg.DagsterRunStatus.FAILURE, "Mails the causes of a failed run."),
        sensor(
            "mail_on_failed_check", dg.DagsterRunStatus.SUCCESS, "Mails a run's failed error-level checks."
        ),
    ]


def compose(run: dg.DagsterRun, found: RunReport, ending: str) -> tuple[str, str]:
    """Subject and body."""
    key = run.tags.get("dagster/partition")
    place = "{}, group {}".format(*snapshot_and_group(key)) if key else run.job_name
    wikis = list(dict.fromkeys(each.wiki for each in found.failing))
    named = ", ".join(wikis[:3]) + (f" and {len(wikis) - 3} more" if len(wikis) > 3 else "")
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
        "\n".join([f"{title}:", *(f"  {line}" for line in list(dict.fromkeys(lines))[:_LINES])])
        for title, lines in sections.items()
        if lines
    )
    return f"[dumps-assets] {place}: {f'look at {named}' if wikis else 'the run failed'}", body + "\n"
