"""Dagster's record is true: what is not whole in the lake shows as failed, and what is whole does not."""

import dagster as dg
import pytest

from dumps_assets.cli.instance import execute, open_instance
from dumps_assets.definitions.graph import build_definitions
from dumps_assets.definitions.partitions import build_partitions
from dumps_assets.definitions.run_report import report_of
from dumps_assets_tests.commands.sample import Sample
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER

REVISION, HISTORY = "tables/revision", "history/mediawiki_history"


@pytest.fixture
def project(tmp_path):
    return Sample(tmp_path, {"simplewiki": "1"})


def move_away(database):
    return database.rename(database.with_suffix(".away"))


def assert_failed(project, asset, month=OCTOBER):
    assert project.shown(asset, month) == "FAILED"
    passed = [passed for (name, _), passed in project.last_checks().items() if name == asset]
    assert passed and not any(passed)


def test_a_moved_database_is_a_failed_partition_on_which_no_eager_asset_runs(tmp_path):
    project = Sample(tmp_path, {"simplewiki": "1"}, last_snapshot=OCTOBER)

    @dg.asset(
        deps=[dg.AssetKey.from_user_string(REVISION)],
        partitions_def=build_partitions(project.settings),
        automation_condition=dg.AutomationCondition.eager(),
    )
    def theirs():
        pass

    definitions = dg.Definitions.merge(build_definitions(project.settings), dg.Definitions([theirs]))
    cursor = None

    def requested():
        nonlocal cursor
        with open_instance(project.settings) as instance:
            result = dg.evaluate_automation_conditions(definitions, instance, cursor=cursor)
        cursor = result.cursor
        return result.get_requested_partitions(theirs.key)

    assert not requested()
    away = move_away(project.database("simplewiki"))
    assert project.run(REVISION) == 1
    assert_failed(project, REVISION)
    assert not requested()

    away.rename(project.database("simplewiki"))
    assert project.run(REVISION) == 0
    assert project.shown(REVISION) == "MATERIALIZED"
    assert requested() == {f"{OCTOBER}|1"}


def test_rdf_of_a_moved_database_fails(tmp_path):
    project = Sample(tmp_path, {"wikidatawiki": "1"})
    move_away(project.database("wikidatawiki"))
    assert project.run("rdf/all") == 1
    assert_failed(project, "rdf/all")


@pytest.mark.parametrize("asset", [HISTORY, "revision_mismatches", "recent_revision_mismatches"])
def test_what_comes_before_its_tables_fails(project, asset):
    assert project.run(asset) == 1
    assert_failed(project, asset)


def test_a_window_without_revisions_passes_no_comparison(project):
    recent = "recent_revision_mismatches"
    assert project.run(f"{REVISION},{recent},revision_mismatches") == 0
    checks = project.last_checks()
    assert checks["revision_mismatches", "revisions_match"] and checks[recent, "hidden_since"]
    assert (recent, "revisions_match") not in checks


def test_a_held_table_fails_alone_and_other_wikis_get_their_history_in_that_run(tmp_path):
    project = Sample(tmp_path, {"jawiki": "1", "simplewiki": "1"}, auto_redact=False)
    assert project.snapshot(OCTOBER) == {}
    project.change("jawiki", NOVEMBER, "DELETE FROM mw_revision WHERE rev_id % 5 = 0")
    assert project.run(f"+{HISTORY},tables/category,snapshot_complete", NOVEMBER) == 1
    assert project.partition("revision", NOVEMBER, "jawiki").held_manifest()
    for asset in (REVISION, HISTORY, "snapshot_complete"):
        assert project.shown(asset, NOVEMBER) == "FAILED", asset
    checks = project.last_checks()
    assert not checks[REVISION, "growth"]
    assert not any(passed for (asset, _), passed in checks.items() if asset == HISTORY)
    assert project.shown("tables/category", NOVEMBER) == "MATERIALIZED"
    assert project.rows(HISTORY, NOVEMBER, "simplewiki")


def test_a_mistake_in_the_launchpad_fails_its_run_and_no_healthy_asset(tmp_path):
    project = Sample(tmp_path, {"simplewiki": "1", "jawiki": "2"})
    assets = [REVISION, "tables/page", "rdf/all"]
    assert project.run(",".join(assets), OCTOBER, "--group", "1") == 0
    healthy = project.last_checks()
    job = build_definitions(project.settings).resolve_implicit_global_asset_job_def()
    keys = [dg.AssetKey.from_user_string(each) for each in assets]
    with open_instance(project.settings) as instance:
        result = execute(project.settings, instance, job, keys, (OCTOBER, "1"), {"wikis": ["jawiki"]}, False)
    assert not result.success
    assert report_of(result.all_events).errors == ["jawiki is in group 2, and this run is for group 1"]
    assert {project.shown(each) for each in assets} == {"MATERIALIZED"}
    assert project.last_checks() == healthy and all(healthy.values())


def test_a_data_version_changes_with_the_rows_and_not_with_the_run(project):
    assets = ("tables/category", "tables/change_tag_def")
    assert project.run(",".join(assets)) == 0
    project.change("simplewiki", OCTOBER, "UPDATE change_tag_def SET ctd_count = ctd_count + 1")
    assert project.run(",".join(assets), OCTOBER, "--refresh") == 0
    assert [(len(found), len(set(found))) for found in map(project.versions, assets)] == [(2, 1), (2, 2)]
