"""The project's Dagster instance, and runs in it that the command line starts."""

import glob
import os
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg

from dumps_assets.cli.scaffold import upgrade_instance, write_instance
from dumps_assets.datasets.takedown import TakedownReport
from dumps_assets.datasets.task import Task
from dumps_assets.definitions.event_log import keep_event_log_open
from dumps_assets.definitions.names import Names
from dumps_assets.definitions.partitions import partition_key
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.takedown_events import takedown_events
from dumps_assets.lake.files import remove
from dumps_assets.lake.locks import is_locked, locked
from dumps_assets.settings.model import Settings

_LOCK_TAG = "dumps-assets/command"
_UNFINISHED = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]


def dagster_home(settings: Settings) -> Path:
    """`$DAGSTER_HOME` if it is set, or else the project's own."""
    home = os.environ.get("DAGSTER_HOME")
    return Path(home).expanduser().absolute() if home else write_instance(settings.root)


def _lock(settings: Settings, name: str) -> Path:
    return settings.lake.local / "_locks" / "commands" / name


@contextmanager
def open_instance(settings: Settings) -> Iterator[dg.DagsterInstance]:
    settings.lake.prepare()
    home = dagster_home(settings)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Two first runs would both try to create Dagster's tables.
    with locked([_lock(settings, "instance")]):
        upgrade_instance(home)
        # Dagster takes this path for a glob pattern, and so would miss the file in a folder named `a[1]`.
        instance = dg.DagsterInstance.from_config(str(home), glob.escape(str(home / "dagster.yaml")))
    with instance, keep_event_log_open(instance):
        # A killed command's run would stay "started", and keep the UI's queue waiting for ever.
        for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)):
            if (name := run.tags.get(_LOCK_TAG)) and not is_locked(_lock(settings, name)):
                instance.report_run_failed(run, "The command that started this run was killed.")
                remove(_lock(settings, name))
        yield instance


def execute(
    settings: Settings,
    instance: dg.DagsterInstance,
    job: dg.JobDefinition,
    keys: Collection[dg.AssetKey],
    partition: tuple[str, str],
    options: dict[str, Any],
    verbose: bool,
) -> dg.ExecuteInProcessResult:
    farm = Names(settings.dagster.key_prefix).resource("farm")
    config = {"resources": {farm: {"config": options}}, **_console(verbose)}
    with _command_tags(settings) as tags:
        return job.execute_in_process(
            config, instance, partition_key(*partition), False, asset_selection=list(keys), tags=tags
        )


def execute_form(
    settings: Settings,
    instance: dg.DagsterInstance,
    job: dg.JobDefinition,
    form: dict[str, Any],
    verbose: bool,
) -> dg.ExecuteInProcessResult:
    """For a job whose launchpad is a form. That has no field for the console, so it is mapped here."""
    assert job.config_mapping, "the job has a form"
    config = job.config_mapping.config_fn(form) | _console(verbose)
    unmapped = job.graph.to_job(job.name, resource_defs=job.resource_defs, run_tags=job.run_tags)
    with _command_tags(settings) as tags:
        return unmapped.execute_in_process(config, instance, raise_on_error=False, tags=tags)


def record_takedowns(task: Task, reports: Sequence[TakedownReport]) -> None:
    """For takedowns outside a run. They are done, so a fault of Dagster's storage only warns."""
    deployment = Deployment(task.settings, task.scope.registry, task.runner.reporter)
    try:
        with open_instance(task.settings) as instance:
            for event in takedown_events(deployment, instance, task, reports):
                instance.report_runless_asset_event(event)
    except Exception as error:  # each storage has its own errors, whose words may quote its address
        task.runner.reporter.warning(
            f"Dagster has no record of this takedown ({type(error).__name__}); materialize those months again"
        )


def _console(verbose: bool) -> dict[str, Any]:
    return {"loggers": {"console": {"config": {"log_level": "DEBUG" if verbose else "CRITICAL"}}}}


@contextmanager
def _command_tags(settings: Settings) -> Iterator[dict[str, str]]:
    """They name a lock that is held while the command lives."""
    name = uuid.uuid4().hex
    try:
        with locked([_lock(settings, name)]):
            yield {_LOCK_TAG: name}
    finally:
        remove(_lock(settings, name))
