"""The daemon and the mail."""

import sqlite3
import tomllib
from datetime import UTC, datetime

import dagster as dg
import pytest

from dumps_assets.cli import main
from dumps_assets.cli.instance import open_instance
from dumps_assets.definitions.graph import build_definitions
from dumps_assets.definitions.run_report import report_of
from dumps_assets.errors import Fault
from dumps_assets.operations.mail import send_mail, send_waiting
from dumps_assets.project import load_settings
from dumps_assets.settings.operations import Mail
from dumps_assets_tests.commands.sample import Sample
from dumps_assets_tests.support.inboxes import mail_server
from dumps_assets_tests.support.mariadb import free_port
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, Project, file_bytes
from dumps_assets_tests.support.ui import running_ui, wait_until


def test_a_tick_takes_the_sample_through_a_month_and_a_fault_sends_one_mail(tmp_path):
    assert main(["init", str(tmp_path), "--sample", "--quiet"]) == 0
    sample = tomllib.loads((tmp_path / "dumps.toml").read_text())["defaults"]
    project = Project(
        tmp_path,
        sample["database"],
        {"simplewiki": "1", "dewiki": "1"},
        last_snapshot=NOVEMBER,
        defaults=sample,
        auto_redact=False,  # a takedown would send a mail of its own
    )
    assert project.snapshot(OCTOBER) == {}
    with sqlite3.connect(tmp_path / "wikis" / NOVEMBER / "dewiki.sqlite") as database:
        database.execute("DELETE FROM revision WHERE rev_id % 20 = 0")

    with mail_server() as (port, received):
        quiet = dict.fromkeys(
            ["rdf", "reconciliation", "recent_reconciliation", "takedown", "housekeeping"], ""
        )
        project.config["schedules"] = quiet | {"snapshot": "* * * * *"}
        project.config["mail"] = {"to": "ops@wikis.example", "host": "127.0.0.1", "port": port}
        with running_ui(project), dg.DagsterInstance.from_config(str(tmp_path / "dagster_home")) as instance:
            (run,) = wait_until(instance.get_runs)
            (schedule,) = (
                each for each in instance.all_instigator_state() if "schedule" in each.instigator_name
            )
            instance.stop_schedule(schedule.instigator_origin_id, schedule.selector_id, None)
            wait_until(lambda: received)
            sensor = next(
                each for each in instance.all_instigator_state() if each.instigator_name == "mail_on_failure"
            )
            ticks = len(instance.get_ticks(sensor.instigator_origin_id, sensor.selector_id))
            wait_until(
                lambda: len(instance.get_ticks(sensor.instigator_origin_id, sensor.selector_id)) > ticks
            )
            assert len(instance.get_runs()) == 1

    assert run.tags["dagster/partition"] == f"{NOVEMBER}|1"
    assert project.rows("history/mediawiki_history", NOVEMBER, "simplewiki")
    (mail,) = received
    revision = project.partition("revision", NOVEMBER, "dewiki")
    (finding,) = revision.held_manifest().errors
    assert (mail["To"], mail.get_content_type()) == ("ops@wikis.example", "text/plain")
    assert mail["Subject"] == f"[dumps-assets] {NOVEMBER}, group 1: look at dewiki"
    for part in (
        f"from {finding.before:,} in {OCTOBER} to {finding.now:,}",
        str(revision.held),
        f"dumps-assets accept --snapshot {NOVEMBER} --wiki dewiki",
    ):
        assert part in mail.get_content()
    assert 'class="state held"' in (tmp_path / "dumps" / "index.html").read_text()


def test_the_daily_takedown_leaves_events_and_mails_what_it_did(tmp_path, monkeypatch):
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    project, secret = Sample(tmp_path, {"simplewiki": "1"}), "Ada lives at 12 Quill Lane"
    assets = ("tables/comment", "history/mediawiki_history", "snapshot_complete", "tables/page")
    project.change(
        "simplewiki",
        OCTOBER,
        f"INSERT INTO comment VALUES (99999, 0, '{secret}', NULL);"
        "UPDATE revision SET rev_comment_id = 99999 WHERE rev_id = 12",
    )
    assert project.run("+snapshot_complete") == 0
    assert secret in repr(project.rows(assets[1], OCTOBER, "simplewiki"))

    def takedown():
        job = build_definitions(project.settings).resolve_job_def("takedown")
        with open_instance(project.settings) as instance:
            return job.execute_in_process(instance=instance, raise_on_error=False)

    with mail_server() as (port, received):
        project.config["mail"] = {"to": "ops@wikis.example", "host": "127.0.0.1", "port": port}
        project.change("simplewiki", OCTOBER, "UPDATE revision SET rev_deleted = 2 WHERE rev_id = 12")
        first, second = takedown(), takedown()
        project.database("simplewiki").unlink()
        blind = takedown()
    assert (first.success, second.success, blind.success) == (True, True, False)
    assert "simplewiki: cannot learn what it hides" in report_of(blind.all_events).errors[0]
    assert secret not in repr(project.rows(assets[1], OCTOBER, "simplewiki"))
    assert [(len(found), len(set(found))) for found in map(project.versions, assets)] == [
        (2, 2),
        (2, 2),
        (2, 2),
        (1, 1),
    ]
    event = project.materializations(assets[1])[-1]
    assert (event.partition, event.description) == (f"{OCTOBER}|1", "Changed by a takedown.")
    assert {project.shown(asset) for asset in assets} == {"MATERIALIZED"}
    totals, summary = (project.materializations(each)[-1].metadata for each in ("month_totals", assets[2]))
    assert totals["bytes"] == summary["bytes"]
    (mail,) = received
    assert mail["Subject"] == "[dumps-assets] takedown: simplewiki"
    assert (
        f"simplewiki: {OCTOBER} revision: 1 revision blanked" in mail.get_content()
        and first.run_id in mail.get_content()
    )
    assert secret not in mail.get_content()
    assert not any(secret.encode() in each for each in file_bytes(tmp_path / "dagster_home").values())


def test_a_takedown_by_hand_is_recorded_and_does_not_depend_on_dagster(tmp_path, monkeypatch, capsys):
    project = Sample(tmp_path, {"simplewiki": "1"})
    assert project.snapshot(OCTOBER, tables=["revision"]) == {}
    (tmp_path / "no_folder").touch()
    for revision, home in ((12, "no_folder"), (13, "dagster_home")):
        monkeypatch.setenv("DAGSTER_HOME", str(tmp_path / home))
        project.change(
            "simplewiki", OCTOBER, f"UPDATE revision SET rev_deleted = 2 WHERE rev_id = {revision}"
        )
        assert project.main("redact", "--snapshot", OCTOBER, "--yes") == 0
    assert capsys.readouterr().err.count("Dagster has no record of this takedown") == 1
    [event] = project.materializations("tables/revision")
    assert (event.partition, event.description) == (f"{OCTOBER}|1", "Changed by a takedown.")


def test_the_daily_takedown_records_that_it_withdrew_a_wiki(tmp_path, monkeypatch):
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    project = Sample(tmp_path, {"simplewiki": "1"})
    assert project.snapshot(OCTOBER, tables=["page"]) == {}
    (tmp_path / "siteinfo" / "simplewiki.json").write_text('{"error": {"code": "readapidenied"}}')
    with open_instance(project.settings) as instance:
        build_definitions(project.settings).resolve_job_def("takedown").execute_in_process(instance=instance)
        [record] = instance.fetch_observations(dg.AssetKey("snapshot_complete"), 10).records
    assert record.asset_observation.description.startswith("simplewiki: its API refuses anonymous readers")
    assert list(tmp_path.glob("lake/**/*.parquet")) == []


def test_text_stays_text_and_a_refused_mail_is_kept(tmp_path):
    text = '<script>alert("ü")</script>\r\n.\r\nBcc: spy@example.org'
    settings = Project(tmp_path, "sqlite:///none", {"wiki": "1"}).settings
    with pytest.raises(Fault, match="cannot send mail"):
        send_mail(settings, Mail(to="ops@wikis.example", host="127.0.0.1", port=free_port()), text, text)
    with mail_server() as (port, received):
        for _ in range(2):
            send_waiting(settings, Mail(to="ops@wikis.example", host="127.0.0.1", port=port))
    (mail,) = received
    assert (mail["Bcc"], mail.get_content_type()) == (None, "text/plain")
    assert mail.get_content().strip() == text


def test_schedules_ask_for_the_month_that_ended_and_the_sample_starts_none(farm, tmp_path):
    definitions = build_definitions(farm.settings).get_repository_def()
    assert {each.name: each.default_status.value for each in definitions.schedule_defs} == {
        f"{job}_schedule": "RUNNING"
        for job in (
            "monthly_snapshot",
            "full_reconciliation",
            "recent_reconciliation",
            "takedown",
            "housekeeping",
        )
    }
    with dg.build_schedule_context(
        None, datetime(2027, 1, 1, 3, tzinfo=UTC), repository_def=definitions
    ) as context:
        for job, month in (("monthly_snapshot", "2026-12"), ("recent_reconciliation", NOVEMBER)):
            requests = definitions.get_schedule_def(f"{job}_schedule").evaluate_tick(context).run_requests
            assert [request.partition_key for request in requests] == [f"{month}|{group}" for group in "123"]
    main(["init", str(tmp_path), "--sample", "--quiet"])
    sample = build_definitions(load_settings(tmp_path / "dumps.toml")).get_repository_def()
    assert {each.default_status.value for each in sample.schedule_defs} == {"STOPPED"}


def test_every_schedule_ticks(tmp_path):
    changes = {"private_snapshots": True, "dagster": {"key_prefix": "wikis"}}
    project = Sample(tmp_path, {"simplewiki": "1", "wikidatawiki": "2"}, **changes)
    definitions = build_definitions(project.settings).get_repository_def()
    with dg.build_schedule_context(
        None, datetime(2026, 11, 1, tzinfo=UTC), repository_def=definitions
    ) as context:
        ticks = {each.job_name: each.evaluate_tick(context) for each in definitions.schedule_defs}
    both = [f"{OCTOBER}|1", f"{OCTOBER}|2"]
    assert {
        job.removeprefix("wikis_"): tick.skip_message or [each.partition_key for each in tick.run_requests]
        for job, tick in ticks.items()
    } == {
        "monthly_snapshot": both,
        "private_snapshot": both,
        "monthly_rdf": both[1:],
        "full_reconciliation": "No month has been run yet.",
        "recent_reconciliation": "No month has been run yet.",
        "takedown": [None],
        "housekeeping": [None],
    }
