"""The sample with internal and held wikis: what the UI, the mail and the terminal show of it."""

import csv
import io
import json
import shlex
import sqlite3
import tomllib
from types import SimpleNamespace

import pytest

from dumps_assets.cli import main
from dumps_assets.cli.instance import open_instance
from dumps_assets.definitions.graph import build_definitions
from dumps_assets.definitions.run_report import report_of
from dumps_assets.definitions.sensors import compose
from dumps_assets.history.catalog import CHECK_ERRORS, COUNTS
from dumps_assets_tests.support.jobs import recommit
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, Project, file_bytes

INTERNAL, HELD = ("simplewiki", "commonswiki"), ("dewiki", "arwiki")


def latest(project):
    """Each asset's newest metadata, by name."""
    keys = build_definitions(project.settings).resolve_asset_graph().get_all_asset_keys()
    with open_instance(project.settings) as instance:
        events = instance.get_latest_materialization_events(keys)
    return {key.to_user_string(): event.asset_materialization.metadata for key, event in events.items()}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """Every asset in October. Then November, in which two wikis have lost revisions."""
    folder = tmp_path_factory.mktemp("assets") / "farm [1]"
    assert main(["init", str(folder), "--sample", "--quiet"]) == 0
    config = tomllib.loads((folder / "dumps.toml").read_text())
    overrides = config.pop("wikis")
    for wiki in INTERNAL:
        overrides.setdefault(wiki, {})["visibility"] = "internal"
    # Those that must not show come first.
    wikis = dict.fromkeys([*INTERNAL, *HELD, "wikidatawiki"], "all")
    overrides = {wiki: each for wiki, each in overrides.items() if wiki in wikis}
    project = Project(folder, "", wikis, overrides=overrides, **config)
    everything = project.cli("run", "--snapshot", OCTOBER, "--select", "*")
    assert everything.returncode == 0, everything.stderr
    assert project.cli("run", "--snapshot", OCTOBER, "--private").returncode == 0
    october = latest(project)
    for wiki in HELD:
        with sqlite3.connect(folder / "wikis" / NOVEMBER / f"{wiki}.sqlite") as database:
            database.execute("DELETE FROM revision WHERE rev_id % 10 = 0")
    run = project.cli("run", "--snapshot", NOVEMBER, "--select", "tables/revision")
    with open_instance(project.settings) as instance:
        held_run = instance.get_runs(limit=1)[0].run_id
    return SimpleNamespace(project=project, october=october, told=run.stderr, held_run=held_run)


def test_every_asset_describes_itself(sample):
    graph = build_definitions(sample.project.settings).resolve_asset_graph()
    for node in (each for each in graph.asset_nodes if each.group_name != "overview"):
        name, columns = node.key.to_user_string(), node.metadata["dagster/column_schema"].columns
        assert node.description and columns, name
        assert [column.name for column in columns if len(column.description.strip(". ")) < 3] == [], name
        assert sample.october[name].keys() & {"dagster/row_count", "rows"}, name
        assert [label for label in node.metadata if label.endswith(" files")], name
    page = sample.october["tables/page"]
    assert (
        "/lake/tables/" in page["public files"].path and "/private/internal/" in page["internal files"].path
    )
    summed_up = {record.data["wiki_db"] for record in sample.october["snapshot_complete"]["preview"].records}
    assert summed_up == {*HELD, "wikidatawiki"}
    assert sample.october["rdf/mediainfo"]["dagster/row_count"].value > 0


@pytest.mark.parametrize("name", ["tables/page", "private/history/mediawiki_history", "revision_mismatches"])
def test_a_preview_is_a_command_that_works(sample, capsys, name):
    _, *arguments = shlex.split(sample.october[name]["preview"].md_str.strip("`"))
    assert main(["--config", str(sample.project.write()), *arguments]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert len(rows) == min(20, sample.october[name]["dagster/row_count"].value)


def test_dagsters_database_holds_no_wiki_text(sample):
    stored = b"".join(file_bytes(sample.project.folder / "dagster_home").values())
    assert b"dagster/row_count" in stored
    texts = {
        row[column]
        for table, column in (("page", "page_title"), ("actor", "actor_name"), ("comment", "comment_text"))
        for wiki in sample.project.wikis
        for row in sample.project.rows(table, OCTOBER, wiki, private=True)
    }
    # Shorter ones are also words of the descriptions. JSON escapes what is not ASCII.
    long = [json.dumps(text)[1:-1].encode() for text in sorted(texts) if len(text) > 12]
    assert len(long) > 500
    assert [text for text in long[::5] if text in stored] == []


def test_check_errors_are_worded(sample):
    assert sample.october[CHECK_ERRORS]["result"].value.startswith("Nothing was compared")
    line = {
        "event_entity": "revision",
        "event_type": "create",
        "growths": {"growth_count_denorm_event": -0.043},
    }
    for wiki in (INTERNAL[0], HELD[0]):
        counts = sample.project.partition(COUNTS, OCTOBER, wiki)
        recommit(
            counts, "history", stats=counts.manifest().stats | {"check_errors": [line | {"wiki_db": wiki}]}
        )
    assert (
        sample.project.cli("run", "--snapshot", OCTOBER, "--select", CHECK_ERRORS, "--refresh").returncode
        == 0
    )
    metadata = latest(sample.project)[CHECK_ERRORS]
    assert metadata["result"].value.endswith(": 2 of the 2 with an earlier month to compare.")
    assert [(each.data["wiki"], each.data["changes"]) for each in metadata["groups of rows"].records] == [
        (wiki, "count_denorm_event -4.3%") for wiki in (INTERNAL[0], HELD[0])
    ]


def test_the_terminal_and_the_mail_give_the_command_for_each_held_wiki(sample):
    with open_instance(sample.project.settings) as instance:
        run = instance.get_run_by_id(sample.held_run)
        events = [each.dagster_event for each in instance.all_logs(run.run_id) if each.dagster_event]
    _, body = compose(run, report_of(events), "")
    for wiki in HELD:
        assert sample.project.partition("revision", NOVEMBER, wiki).held_manifest().errors
        command = f"dumps-assets accept --snapshot {NOVEMBER} --wiki {wiki} --reason TEXT"
        assert (body.count(command), sample.told.count(command)) == (1, 1)


def test_dagster_reads_its_settings_in_a_folder_with_brackets(sample):
    with open_instance(sample.project.settings) as instance:
        assert instance.get_concurrency_config().run_queue_config.tag_concurrency_limits == [
            {"key": "dagster/partition", "limit": 1}
        ]
        assert not instance.telemetry_enabled


def test_verify_reads_the_month_that_it_is_given(sample):
    november = list(sample.project.folder.rglob(f"snapshot={NOVEMBER}/wiki_db=*/*.parquet"))
    assert (
        sample.project.cli("verify", "--snapshot", NOVEMBER).stderr
        == f"{len(november)} files read, 0 faults\n"
    )


def test_only_a_growth_check_names_a_baseline_month(sample):
    with open_instance(sample.project.settings) as instance:
        events = (each.dagster_event for each in instance.all_logs(sample.held_run))
        checks = [
            each.event_specific_data
            for each in events
            if each and each.event_type_value == "ASSET_CHECK_EVALUATION"
        ]
    named = {
        (check.check_name, "baseline month" in check.metadata["worst wikis"].records[0].data)
        for check in checks
        if "worst wikis" in check.metadata
    }
    assert named >= {("growth", True), ("size", False)}
    assert {name for name, has_month in named if has_month} == {"growth"}
