"""The project's dagster.yaml, as the real daemon applies it."""

import textwrap
from pathlib import Path

import dagster as dg
import httpx
import psutil

from dumps_assets.cli.instance import open_instance
from dumps_assets.cli.scaffold import TEMPLATES
from dumps_assets_tests.support.project import Project
from dumps_assets_tests.support.ui import running_ui, wait_until

EARLIER = (Path(__file__).parent.parent / "fixtures" / "dagster-0.2.0.yaml").read_text()

# Jobs of the product's shape, whose monthly runs last until the test ends them.
DEFINITIONS = """
    import pathlib, time
    import dagster as dg

    months = dg.StaticPartitionsDefinition(["09", "10", "11", "12"])
    partitions = dg.MultiPartitionsDefinition({"snapshot": months, "wiki_group": dg.StaticPartitionsDefinition(["1"])})

    @dg.asset(partitions_def=partitions)
    def table():
        deadline = time.monotonic() + 300
        while not pathlib.Path("end").exists() and time.monotonic() < deadline:
            time.sleep(0.1)

    @dg.op
    def hide():
        pass

    @dg.job
    def takedown():
        hide()

    monthly = dg.define_asset_job("monthly", [table])

    # A sensor's requests become runs as a schedule's do, without the wait for a full minute.
    @dg.sensor(job=monthly, default_status=dg.DefaultSensorStatus.RUNNING)
    def due():
        return dg.RunRequest(run_key="once", partition_key=dg.MultiPartitionKey({"snapshot": "09", "wiki_group": "1"}))

    defs = dg.Definitions([table], jobs=[monthly, takedown], sensors=[due], executor=dg.in_process_executor)
"""


def mutate(url, field, argument, kind, value):
    query = f"mutation($value: {kind}!) {{ {field}({argument}: $value) {{ __typename }} }}"
    reply = httpx.post(f"{url}/graphql", json={"query": query, "variables": {"value": value}}, timeout=120)
    assert reply.json()["data"][field]["__typename"].endswith("Success"), reply.text


def launch(url, job, **tags):
    selector = {"repositoryLocationName": "jobs", "repositoryName": "__repository__", "jobName": job}
    metadata = {"tags": [{"key": f"dagster/{key}", "value": value} for key, value in tags.items()]}
    mutate(
        url,
        "launchRun",
        "executionParams",
        "ExecutionParams",
        {"selector": selector, "executionMetadata": metadata},
    )


def test_a_takedown_passes_partitioned_runs_which_go_one_at_a_time(tmp_path):
    project = Project(tmp_path / "farm [1]", "sqlite:///wiki.sqlite", {"wiki": "1"})
    (project.folder / "dagster_home").mkdir()
    (project.folder / "dagster_home" / "dagster.yaml").write_text(EARLIER)
    (project.folder / "jobs.py").write_text(textwrap.dedent(DEFINITIONS))
    (project.folder / "workspace.yaml").write_text(
        "load_from: [python_file: {relative_path: jobs.py, location_name: jobs}]"
    )
    with running_ui(project) as url, open_instance(project.settings) as instance:

        def statuses():
            return sorted(run.status.value for run in instance.get_runs() if run.job_name != "takedown")

        backfill = {"assetSelection": [{"path": ["table"]}], "partitionNames": ["10|1", "11|1"]}
        mutate(url, "launchPartitionBackfill", "backfillParams", "LaunchBackfillParams", backfill)
        launch(url, "__ASSET_JOB", partition="12|1")  # as "Materialize" does
        wait_until(lambda: len(statuses()) == 4 and "STARTED" in statuses())
        launch(url, "takedown")
        wait_until(lambda: instance.get_runs(dg.RunsFilter(job_name="takedown"))[0].is_success, 120)
        assert statuses() == ["QUEUED", "QUEUED", "QUEUED", "STARTED"]
        (project.folder / "end").touch()
        wait_until(lambda: statuses() == ["SUCCESS"] * 4)

        services = psutil.Process(project.ui.pid).children(recursive=True)
        assert len(services) >= 3
        project.ui.terminate()
        assert project.ui.wait(180) == 0
        wait_until(lambda: not any(map(is_alive, services)), 90)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_only_an_unedited_dagster_yaml_is_brought_up_to_date(tmp_path, monkeypatch):
    settings = Project(tmp_path, "sqlite:///wiki.sqlite", {"wiki": "1"}).settings
    file = tmp_path / "elsewhere" / "dagster.yaml"
    file.parent.mkdir()
    monkeypatch.setenv("DAGSTER_HOME", str(file.parent))
    edited = EARLIER.replace("runs: 1", "runs: 4")
    for before, after in ((edited, edited), (EARLIER, (TEMPLATES / "dagster.yaml").read_text())):
        file.write_text(before)
        with open_instance(settings):
            assert file.read_text() == after
