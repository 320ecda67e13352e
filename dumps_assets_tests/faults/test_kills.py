"""`kill -9` at seeded moments. `make soak` does it 100 times."""

import os
import random
import shutil
import subprocess
import time
from contextlib import suppress

import dagster as dg
import psutil
import pytest

from dumps_assets.lake.locks import locked
from dumps_assets.tables.catalog import TABLES_JOB
from dumps_assets_tests.support.project import OCTOBER, file_bytes
from dumps_assets_tests.support.ui import wait_until

KILLS = int(os.environ.get("KILLS", "4"))


def assert_gone(processes):
    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    wait_until(lambda: not any(map(alive, processes)), 30)


def is_worker(process):
    with suppress(psutil.NoSuchProcess):
        return "spawn_main" in " ".join(process.cmdline())


def published(project):
    return {path: data for path, data in file_bytes(project.folder / "lake").items() if "/." not in str(path)}


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_costs_only_time(clean, sample, seed):
    chance = random.Random(seed)
    stages = list(dict.fromkeys(clean.steps))
    stage = stages[seed % len(stages)]
    moment = chance.choice([place for place, step in enumerate(clean.steps) if step == stage])
    run = sample.start()
    for _ in range(moment):
        run.stdout.readline()
    time.sleep(chance.random() ** 3 * 0.3)
    family = psutil.Process(run.pid).children(recursive=True)
    workers = [each for each in family if is_worker(each)]
    if workers and seed % 3 == 1:
        with suppress(psutil.NoSuchProcess):
            chance.choice(workers).kill()
        assert run.communicate()[1] == ""
    else:
        run.kill()
        run.communicate()
    assert_gone(family)
    sample.assert_nothing_partial()
    before = published(sample)

    assert sample.finish()[1] == ""
    assert sample.data() == clean.expected
    sample.assert_nothing_partial()
    sample.assert_tidy()
    # Tables that are published as one are done again if the kill came between them.
    together = ("revision", "archive", "history")
    kept = {path: data for path, data in before.items() if not any(word in str(path) for word in together)}
    assert kept.items() <= published(sample).items()


def test_a_killed_command_blocks_no_later_run_and_dagsters_database_can_go(finished):
    command = ["run", "--snapshot", OCTOBER, "--select", "tables/page"]
    before = file_bytes(finished.folder / "lake")
    partition = finished.partition("page", OCTOBER, "enwiki")
    (partition.folder / "_manifest.json").unlink()  # a run with nothing to do takes no lock
    with locked([TABLES_JOB.lock_of(partition.wiki_month)]):
        run = subprocess.Popen(finished.command(*command), stderr=subprocess.PIPE, text=True)
        assert any("waiting for another run" in line for line in run.stderr)
        run.kill()
        run.wait()
    assert finished.cli(*command).returncode == 0
    home = finished.folder / "dagster_home"
    with dg.DagsterInstance.from_config(str(home)) as instance:
        assert [each.status.value for each in instance.get_runs(ascending=True)] == ["FAILURE", "SUCCESS"]
    shutil.rmtree(home)
    assert finished.cli(*command).returncode == 0
    assert file_bytes(finished.folder / "lake") == before
