"""The project's Dagster instance, and runs in it that the command line starts."""

import glob
import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.instance import config as instance_config
from dagster_shared.yaml_utils import load_yaml_from_globs

from dumps_assets.cli.scaffold import write_instance
from dumps_assets.definitions.event_log import kept_connections
from dumps_assets.definitions.partitions import partition_key
from dumps_assets.lake.files import remove
from dumps_assets.lake.locks import is_locked, locked
from dumps_assets.settings.model import Settings

_LOCK_TAG = "dumps-assets/command"
_UNFINISHED = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]

# Dagster takes the path of dagster.yaml for a glob pattern, and so would miss it in a folder named `a[1]`.
vars(instance_config)["load_yaml_from_globs"] = lambda path: load_yaml_from_globs(glob.escape(path))


def dagster_home(settings: Settings) -> Path:
    """`$DAGSTER_HOME` if it is set, or else the project's own."""
    home = os.environ.get("DAGSTER_HOME")
    return Path(home).expanduser().absolute() if home else write_instance(settings.root)


def _lock(settings: Settings, name: str) -> Path:
    return settings.lake.private / "_locks" / "commands" / name


@contextmanager
def open_instance(settings: Settings) -> Iterator[dg.DagsterInstance]:
    settings.lake.prepare()
    home = dagster_home(settings)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Two first runs would both try to create Dagster's tables.
    with locked([_lock(settings, "instance")]):
        instance = dg.DagsterInstance.from_config(str(home))
    with instance:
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
    name = uuid.uuid4().hex
    config = {
        "resources": {"farm": {"config": options}},
        "loggers": {"console": {"config": {"log_level": "DEBUG" if verbose else "CRITICAL"}}},
    }
    try:
        with locked([_lock(settings, name)]), kept_connections():
            return job.execute_in_process(
                config,
                instance,
                partition_key(*partition),
                raise_on_error=False,
                asset_selection=list(keys),
                tags={_LOCK_TAG: name},
            )
    finally:
        remove(_lock(settings, name))
