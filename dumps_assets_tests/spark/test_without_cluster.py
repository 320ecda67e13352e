"""What needs no JVM: settings, sealed messages, DDL, and that the local engine starts none."""

import os
import subprocess
import sys

import pytest

from dumps_assets.cli import main
from dumps_assets.errors import Fault, UsageError
from dumps_assets.lake.sandbox import is_open_to_all
from dumps_assets.lake.transit import transit_of
from dumps_assets.spark.config import spark_config
from dumps_assets_tests.support.project import OCTOBER, Project

MASTER = {"spark.master": "spark://127.0.0.1:7077"}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "it's", "sqlite:///wiki.sqlite", {"wiki": "1"})


@pytest.mark.parametrize(
    ("spark", "message"),
    [
        ({}, 'needs "spark.master"'),
        ({"master": "local"}, "write the whole name"),
        (MASTER | {"spark.authenticate.secret": "hunter2"}, "would show in a command line"),
        (MASTER | {"spark.sql.ansi.enabled": False}, "must be true"),
        (MASTER | {"spark.dumps_assets.executor_wait": "5m"}, "whole number of seconds"),
        (MASTER | {"spark.dumps_assets.executor_wiat": 5}, "did you mean"),
        (MASTER | {"spark.executorEnv.AWS_SECRET_ACCESS_KEY": "hunter2"}, "would show in a command line"),
        (
            MASTER
            | {"spark.kubernetes.executor.secrets.db-password": "/run", "spark.driver.memory": "4 gigs"},
            "a size",
        ),
        ({"spark.master": "locl"}, "write spark://host:7077"),
    ],
)
def test_unsafe_and_wrong_properties_are_refused(project, spark, message):
    project.config["spark"] = spark
    with pytest.raises(UsageError, match=message) as refusal:
        spark_config(project.settings)
    assert "hunter2" not in str(refusal.value)


def test_properties_may_be_written_without_quotes(project):
    project.config["spark"] = {"spark": {"master": "yarn", "ui": {"enabled": True}}}
    config = spark_config(project.settings)
    assert (config["spark.master"], config["spark.ui.enabled"]) == ("yarn", "true")
    assert "spark.driver.host" not in config


def test_a_message_is_sealed_for_one_run_and_cannot_be_changed(project):
    lake = project.settings.lake
    with transit_of(lake) as transit, transit_of(lake) as other:
        sealed = transit.key().seal(b"hunter2")
        assert b"hunter2" not in sealed and transit.key().unseal(sealed) == b"hunter2"
        for key, message in ((other.key(), sealed), (transit.key(), sealed[:-1] + bytes([sealed[-1] ^ 1]))):
            with pytest.raises(Fault, match="was changed on its way"):
                key.unseal(message)
    with pytest.raises(Fault, match="or its run has ended"):
        transit.key()


def test_only_the_folders_of_dead_drivers_are_swept(project):
    lake = project.settings.lake
    with transit_of(lake) as living:
        lake.store.write((dead := living.folder.with_name("dead")) / "key", b"old")
        with transit_of(lake):
            assert living.folder.exists() and not dead.exists()
        assert not is_open_to_all(living.folder) and is_open_to_all(living.folder.parents[-1])
    assert os.listdir(living.folder.parent) == os.listdir(lake.locks / "transit") == []


def test_ddl_names_and_places(project, capsys):
    command = ["--config", str(project.write()), "ddl"]
    assert main([*command, "--private"]) == 0
    text = capsys.readouterr().out
    assert "`wmf_raw`.`mediawiki_private_user_history`" in text and "`mediawiki_private_revision`" in text
    assert f"LOCATION 'file://{project.folder.parent}/it\\'s/private/tables/revision';" in text
    assert main([*command, "--database", "a b"]) == 2


def test_the_local_engine_needs_no_java_and_the_spark_engine_says_that_it_does(tmp_path):
    assert main(["init", str(tmp_path), "--sample", "--quiet"]) == 0
    environment = os.environ | {"JAVA_HOME": str(tmp_path / "no-java"), "DAGSTER_HOME": ""}

    def run(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "dumps_assets", "run", "--snapshot", OCTOBER]
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        return subprocess.run([*command, "--wiki", "jawiki", *arguments], **options)

    local = run("--select", "tables/category")
    assert local.returncode == 0 and "dagster" in local.stderr and "pyspark" not in local.stderr

    file = tmp_path / "dumps.toml"
    file.write_text(f'engine = "spark"\nspark."spark.master" = "local"\n{file.read_text()}')
    assert run("--select", "group:tables").returncode == 0  # a SQLite wiki is read on the driver
    spark = run("--select", "group:history")
    assert spark.returncode == 1 and "cannot start Spark, which needs Java 17" in spark.stderr
    assert "Traceback" not in spark.stderr
