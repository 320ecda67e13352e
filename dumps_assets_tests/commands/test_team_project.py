"""The farm inside a team's own Dagster project, on Postgres storage and under the real daemon."""

import json
import shutil
import sys
from pathlib import Path

import dagster as dg

from dumps_assets.cli.instance import open_instance
from dumps_assets_tests.commands.sample import Sample
from dumps_assets_tests.support.inboxes import TOKEN, chat_server, mail_server
from dumps_assets_tests.support.postgres import postgres
from dumps_assets_tests.support.project import FARM, OCTOBER
from dumps_assets_tests.support.ui import service, wait_until


def test_their_asset_runs_once_the_month_is_whole_and_alerts_reach_them(tmp_path, monkeypatch):
    project = Sample(tmp_path, {"simplewiki": "1", "jawiki": "2"}, last_snapshot=OCTOBER, metrics=False)
    shutil.copy(FARM.parent / "team_project.py", tmp_path / "team.py")
    home, database = tmp_path / "their_home", project.database("jawiki")
    home.mkdir()
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    away = database.rename(database.with_suffix(".away"))

    with postgres() as url, mail_server() as (port, mails), chat_server() as chat:
        storage = {"storage": {"postgres": {"postgres_url": url}}, "telemetry": {"enabled": False}}
        (home / "dagster.yaml").write_text(json.dumps(storage))
        (tmp_path / "chat.url").write_text(chat.url)
        project.config |= {
            "dagster": {"key_prefix": "raw/wikis"},
            "mail": {"to": "ops@wikis.example", "host": "127.0.0.1", "port": port},
            "webhook": {"url_file": "chat.url"},
        }
        assert project.run("+snapshot_complete", OCTOBER, "--group", "1") == 0
        daemon = [Path(sys.executable).with_name("dagster-daemon"), "run", "-f", "team.py"]
        with open_instance(project.settings) as instance, service(daemon, tmp_path / "daemon.log"):
            assert "Postgres" in type(instance.event_log_storage).__name__

            def ticks():
                states = (
                    each for each in instance.all_instigator_state() if each.instigator_name == "automation"
                )
                return sum(
                    len(instance.get_ticks(each.instigator_origin_id, each.selector_id)) for each in states
                )

            def their_runs():
                return [
                    run for run in instance.get_runs() if dg.AssetKey("edits") in (run.asset_selection or ())
                ]

            # Their own job fails on the farm's asset, in a code location that is none of ours.
            wait_until(lambda: mails and chat.received)
            # One group is whole, and the month has the table that their asset loads. That is not enough.
            away.rename(database)
            assert project.run("tables/revision", OCTOBER, "--group", "2") == 0
            before = ticks()
            wait_until(lambda: ticks() >= before + 2)
            assert their_runs() == []

            assert project.run("+snapshot_complete", OCTOBER, "--group", "2") == 0
            event = wait_until(lambda: instance.get_latest_materialization_event(dg.AssetKey("edits")))
            assert len(their_runs()) == 1
            logged = repr([instance.all_logs(run.run_id) for run in instance.get_runs()])
            totals = instance.get_latest_materialization_event(dg.AssetKey(["raw", "wikis", "month_totals"]))

    made = event.asset_materialization
    assert (made.partition, made.metadata["engine"].value) == (OCTOBER, "the team's")
    assert made.metadata["edits"].value == {
        wiki: len(project.rows("revision", OCTOBER, wiki)) for wiki in project.wikis
    }
    assert totals.asset_materialization.partition == OCTOBER
    [mail], [message] = mails, chat.received
    assert mail["Subject"] == f"[dumps-assets] {OCTOBER}, group 2: look at jawiki"
    assert message["text"].startswith(mail["Subject"]) and "jawiki:category failed" in message["text"]
    assert TOKEN not in logged + (tmp_path / "daemon.log").read_text()
