"""Backfills from the UI, carried out by the real daemon."""

import re

import dagster as dg
import httpx

from dumps_assets.cli.instance import open_instance
from dumps_assets_tests.commands.sample import Sample
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER
from dumps_assets_tests.support.ui import browser_page, choose_partitions, running_ui, wait_until

REPOSITORY = {"repositoryLocationName": "dumps_assets", "repositoryName": "__repository__"}


def ask(url, query, **variables):
    reply = httpx.post(f"{url}/graphql", json={"query": query, "variables": variables}, timeout=120).json()
    assert "errors" not in reply, reply
    [answer] = reply["data"].values()
    return answer


def backfill(url, **parameters):
    launch = """mutation($p: LaunchBackfillParams!) {
        launchPartitionBackfill(backfillParams: $p) { ... on LaunchBackfillSuccess { backfillId } }
    }"""
    return ask(url, launch, p=parameters)["backfillId"]


def ending(url, backfill_id):
    query = "query($id: String!) { partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"
    status = ask(url, query, id=backfill_id)["status"]
    return status != "REQUESTED" and status


def test_materialize_all_ends_green_and_only_its_own_job_takes_a_private_snapshot(tmp_path):
    project = Sample(tmp_path, {"wikidatawiki": "1"})
    partitions = [(OCTOBER, "1"), (NOVEMBER, "1")]
    with running_ui(project) as url, open_instance(project.settings) as instance:
        nodes = ask(url, "{ assetNodes { assetKey { path } groupName isMaterializable } }")
        assert {node["isMaterializable"] for node in nodes if node["groupName"] == "private"} == {False}
        with browser_page() as page:
            page.goto(f"{url}/asset-groups")
            dialog = choose_partitions(page, "Materialize all", f"{OCTOBER}, {NOVEMBER}")
            dialog.get_by_role("button", name=re.compile("Launch.*backfill")).click()
            [everything] = wait_until(instance.get_backfills)
        backfills = [
            everything.backfill_id,
            # As the job's Partitions tab does.
            backfill(
                url,
                selector={
                    "partitionSetName": "private_snapshot_partition_set",
                    "repositorySelector": REPOSITORY,
                },
                partitionNames=[f"{OCTOBER}|1"],
            ),
        ]
        # One for each partition, one for `farm_status` and one for the private snapshot.
        wait_until(lambda: sum(run.is_finished for run in instance.get_runs()) == 4, 600)
        for each in backfills:
            assert wait_until(lambda each=each: ending(url, each)) == "COMPLETED_SUCCESS"
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.SUCCESS] * 4

    for asset in ("tables/revision", "rdf/all", "revision_mismatches", "snapshot_complete"):
        assert {project.shown(asset, *each) for each in partitions} == {"MATERIALIZED"}, asset
    for asset in ("private/tables/revision", "private/snapshot_complete"):
        assert [project.shown(asset, *each) for each in partitions] == ["MATERIALIZED", "MISSING"]
    assert project.rows("history/mediawiki_history", OCTOBER, "wikidatawiki", private=True)
    assert not project.partition("revision", NOVEMBER, "wikidatawiki", private=True).is_present()
    totals = {
        each.partition: each.metadata["dagster/row_count"].value
        for each in project.materializations("month_totals")
    }
    assert totals == {
        each.partition[:7]: each.metadata["rows"].value
        for each in project.materializations("snapshot_complete")
    }
    assert totals.keys() == {OCTOBER, NOVEMBER}
