"""The commands, as an operator types them."""

import json
import os
import pty
import re
import subprocess
import sys
from argparse import Namespace
from contextlib import suppress

import dagster as dg
import pytest

from dumps_assets.cli import main
from dumps_assets.cli.terminal import Terminal
from dumps_assets.definitions.graph import build_definitions
from dumps_assets.tables.catalog import table_names
from dumps_assets.work.progress import Progress
from dumps_assets_tests.support.farm import farm_project
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, file_bytes


def test_a_loss_is_named_held_and_accepted(farm_server, tmp_path):
    project = farm_project(farm_server, tmp_path, auto_redact=False)  # so that October stays as it is
    project.wikis = {"dewiki": "2", "arwiki": "2"}
    project.config["wikis"] = {}
    made = project.cli("run", "--snapshot", OCTOBER, cwd=tmp_path).stderr
    assert re.search(
        r"done\n +Tables +2 wikis +\d+ kB +lake/\n(.+\n)+ +Download site +dumps/index.html\n$", made
    )
    october = file_bytes(tmp_path / "lake")
    farm_server.copy(f"{NOVEMBER}_dewiki", "damaged")
    farm_server.sql("DELETE FROM revision WHERE rev_id % 20 = 0", "damaged")
    project.config["wikis"] = {"dewiki": {"database": farm_server.url("damaged")}}

    failed = project.cli("run", "--snapshot", NOVEMBER)
    assert failed.returncode == 1
    assert "dewiki:revision held: rows of revision and archive" in failed.stderr
    month = tmp_path / "lake" / "tables" / "revision" / f"snapshot={NOVEMBER}"
    assert [path.name for path in month.iterdir()] == ["wiki_db=arwiki"]
    assert october.items() < file_bytes(tmp_path / "lake").items()
    status = json.loads(project.cli("status", "--json").stdout)
    assert (status["snapshot"], status["complete"]) == (NOVEMBER, False)
    assert status["wikis"]["dewiki"]["tables/revision"]["state"] == "held"
    assert {each["state"] for each in status["wikis"]["arwiki"].values()} == {"published"}
    shown = project.cli("status").stdout
    assert "dewiki:revision held" in shown and f"accept --snapshot {NOVEMBER} --wiki dewiki" in shown

    farm_server.sql("DROP DATABASE damaged")
    accept = ["accept", "--snapshot", NOVEMBER, "--wiki", "dewiki", "--reason", "spam was purged"]
    assert project.cli(*accept).returncode == 0
    assert (month / "_SUCCESS").exists()
    assert project.cli(*accept).returncode == 1
    assert project.rows("history/mediawiki_history", NOVEMBER, "dewiki")

    with dg.DagsterInstance.from_config(str(tmp_path / "dagster_home")) as instance:
        assert [run.status.value for run in instance.get_runs(ascending=True)] == [
            "SUCCESS",
            "FAILURE",
            "SUCCESS",
            "FAILURE",  # nothing was left to accept
        ]
        event = instance.get_latest_materialization_event(dg.AssetKey(["tables", "revision"]))
        assert event.asset_materialization.partition == f"{NOVEMBER}|2"
        rows = sum(len(project.rows("revision", NOVEMBER, wiki)) for wiki in project.wikis)
        assert event.asset_materialization.metadata["dagster/row_count"].value == rows


@pytest.mark.parametrize(("seconds", "has_bar"), [(1, False), (3, True)])
def test_a_terminal_gets_a_bar_for_work_that_takes_a_while(capsys, monkeypatch, seconds, has_bar):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(Progress, "seconds", seconds)
    with Progress("tables", 2, Terminal(Namespace(quiet=False, verbose=False))) as progress:
        progress.advance()
    shown = capsys.readouterr().err
    assert ("%|" in shown, bool(shown), "took" in shown) == (has_bar, has_bar, False)


def test_a_terminal_gets_one_line_for_a_missing_wiki(farm_server, tmp_path):
    project = farm_project(farm_server, tmp_path)
    project.wikis["nosuchwiki"] = "3"
    ours, theirs = pty.openpty()
    command = project.command("run", "--snapshot", OCTOBER, "--group", "3", "--select", "tables/page")
    process = subprocess.Popen(
        command, stderr=theirs, env=os.environ | {"TQDM_NCOLS": "100", "TQDM_NROWS": "30"}
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    assert process.wait() == 1
    assert b"Traceback" not in shown
    (line,) = [line for line in shown.decode().splitlines() if "nosuchwiki" in line]
    assert line.startswith("nosuchwiki:page failed: ")
    assert "Unknown database" in line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--snapshot", "2026-13"], "is not a month"),
        (["run", "--snapshot", "2026-09"], "before first_snapshot"),
        (["run", "--snapshot", "2999-01"], "has not ended"),
        (["run", "--group", "9"], "the groups are 1, 2, 3"),
        (["run", "--wiki", "enwki"], "did you mean enwiki?"),
        (["run", "--wiki", "enwiki", "--group", "2"], "is in group 1"),
        (["run", "--select", "tables/revisions"], "did you mean tables/revision?"),
        (["run", "--until", "20261101000000"], "add --private"),
        (["accept", "--snapshot", OCTOBER, "--wiki", "../x", "--reason", "r"], "is not in wikis.csv"),
        (["accept", "--snapshot", OCTOBER, "--wiki", "enwiki", "--reason", " "], "give the reason"),
        (["sql", "SELECT nothing FROM page"], "nothing"),
        (["status", "--config", "nowhere.toml"], "no settings at"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(farm, capsys, arguments, message):
    with pytest.raises(SystemExit) as exited:
        sys.exit(main(["--config", str(farm.write()), *arguments]))
    (line,) = capsys.readouterr().err.splitlines()
    assert (exited.value.code, message in line) == (2, True), line


@pytest.mark.parametrize(
    "table", ["revision", "mediawiki_revision", "wmf_raw.mediawiki_revision", "public.revision"]
)
def test_sql(farm, capsys, monkeypatch, table):
    monkeypatch.setenv("DUMPS_ASSETS_CONFIG", str(farm.write()))
    assert (
        main(["sql", f"SELECT count(*) AS n FROM {table} WHERE snapshot = '2026-11' AND wiki_db = 'jawiki'"])
        == 0
    )
    assert capsys.readouterr().out == f"n\n{len(farm.rows('revision', NOVEMBER, 'jawiki'))}\n"


def test_sql_has_a_view_for_each_table(farm):
    assert set(farm.cli("sql", "SHOW TABLES").stdout.split()) >= {*table_names(), "namespace_mapping"}


def test_doctor_says_what_to_mend(farm_server, tmp_path):
    project = farm_project(farm_server, tmp_path)
    project.config["wikis"] |= {"jawiki": {}, "dewiki": {"api": "none.json"}}
    report = project.cli("doctor", "--snapshot", OCTOBER)
    errors = [line for line in report.stdout.splitlines() if line.startswith("error: ")]
    assert (report.returncode, len(errors)) == (1, 2)
    assert "dewiki: api: cannot read the saved API reply" in errors[0]
    assert "table_prefix" in errors[1]
    assert "ok: enwiki" in report.stdout
    assert not (tmp_path / "lake").exists()


def test_init_writes_a_project_that_is_internal_and_never_overwrites(tmp_path, capsys):
    assert main(["init", str(tmp_path)]) == 0
    assert main(["status", "--config", str(tmp_path / "dumps.toml")]) == 0
    assert "group main, internal" in capsys.readouterr().out
    assert (tmp_path / "db.pass").stat().st_mode & 0o777 == 0o600
    with dg.DagsterInstance.from_config(str(tmp_path / "dagster_home")) as instance:
        assert not instance.telemetry_enabled
        assert instance.get_concurrency_config().run_queue_config.tag_concurrency_limits == [
            {"key": "dagster/partition", "limit": 1}
        ]
    assert main(["init", str(tmp_path), "--sample"]) == 2


def test_the_graph_keeps_its_names_and_documents_itself(farm):
    definitions = build_definitions(farm.settings)
    graph = definitions.resolve_asset_graph()
    groups = {}
    for node in graph.asset_nodes:
        groups.setdefault(node.group_name, set()).add(node.key.to_user_string())
        assert node.description
        assert (
            node.group_name == "overview" or node.partitions_def.get_first_partition_key() == f"{OCTOBER}|1"
        )
    assert groups["tables"] == {"namespace_mapping", *(f"tables/{name}" for name in table_names())}
    assert groups["summary"] == {"snapshot_complete"}
    assert {key.name for key in graph.get(dg.AssetKey(["tables", "page"])).check_keys} == {
        "integrity",
        "size",
        "growth",
    }
    assert all(
        (spec.partitions_def or spec.name == "nothing_open") and not spec.blocking
        for each in graph.assets_defs
        for spec in each.check_specs
    )
