"""Reviewing a hold: accepting it, following the advice, and what the UI's record shows meanwhile."""

import re
import shlex
import shutil
from dataclasses import replace

import dagster as dg
import pytest

from dumps_assets.cli.instance import open_instance
from dumps_assets.datasets.status import Status, wiki_statuses
from dumps_assets.definitions.checks import check_results
from dumps_assets.errors import UsageError
from dumps_assets.lake.manifest import Acceptance, Finding, Manifest
from dumps_assets.operations.accept import accept, build_what_waited
from dumps_assets.operations.advice import next_steps
from dumps_assets.operations.open_faults import open_faults
from dumps_assets.operations.run import run_month
from dumps_assets_tests.commands.sample import Sample
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER

WIKI, REVISION, HISTORY = "simplewiki", "tables/revision", "history/mediawiki_history"
LOSS = "DELETE FROM revision WHERE rev_id % 3 = 0"


def sample(folder):
    project = Sample(folder, {WIKI: "1", "jawiki": "2"}, auto_redact=False, xml={"growth_slack": 0})
    project.config["defaults"]["xml"] = ["stubs"]
    return project


def run(project, month, **options):
    """As a plain `run` of the wiki, without Dagster. Returns what is not published."""
    task = project.task(month, "1", **options)
    run_month(task, [each.name for each in task.scope.registry.datasets() if not each.is_report])
    return lacking(project, month)


def lacking(project, month=NOVEMBER):
    task = project.task(month, "1")
    return {
        each.dataset: each for each in wiki_statuses(task.scope, task.wikis[0]) if each.state != "published"
    }


@pytest.fixture(scope="module")
def october(tmp_path_factory):
    project = sample(tmp_path_factory.mktemp("holds"))
    assert run(project, OCTOBER) == {}
    return project.folder


@pytest.fixture
def project(october, tmp_path):
    project = sample(tmp_path)
    shutil.copytree(october, tmp_path, symlinks=True, dirs_exist_ok=True)
    return project


def mend(project, october):
    shutil.copy(october / "wikis" / NOVEMBER / f"{WIKI}.sqlite", project.database(WIKI, NOVEMBER))


def advised(project, start):
    """The arguments of the command in the advice that starts so."""
    steps = next_steps(project.task(NOVEMBER).scope, lacking(project).values())
    [step] = [each for each in steps if each.startswith(start)]
    return shlex.split(re.search("`dumps-assets (.*?)`", step)[1])


def farm_status(project):
    latest = project.materializations("farm_status")[-1].metadata
    return {label: each.value for label, each in latest.items() if label[0].isdigit()}


def test_one_acceptance_covers_what_follows_and_the_record_says_so(project):
    project.change(WIKI, NOVEMBER, LOSS)
    assert run(project, NOVEMBER)[REVISION].state == "held"
    # Another group's run does not hide the hold.
    assert project.run("tables/category", OCTOBER, "--group", "2") == 0
    [(label, text)] = farm_status(project).items()
    assert label == f"{NOVEMBER} {WIKI} (group 1)" and text.startswith("revision held: rows of revision")

    # What the wiki hides while the hold lasts is not published with it.
    project.config["auto_redact"] = True
    project.change(WIKI, NOVEMBER, "UPDATE revision SET rev_deleted = 4 WHERE rev_id = 13")
    command = [*advised(project, "If the change is real")[:-1], "a purge", "--by", "Ada"]
    assert project.main(*command) == 0
    assert (lacking(project), farm_status(project)) == ({}, {})
    [hidden] = (row for row in project.rows(REVISION, NOVEMBER, WIKI) if row["rev_id"] == 13)
    assert (hidden["rev_deleted"], hidden["rev_actor"]) == (4, None)
    accepted = project.partition(REVISION, NOVEMBER, WIKI).manifest().accepted
    for name in (HISTORY, "xml/stubs"):
        manifest = project.partition(name, NOVEMBER, WIKI).manifest()
        assert manifest.accepted == accepted and "error" in {each.level for each in manifest.findings}, name
    for asset in (REVISION, HISTORY, "history/tsv", "metrics/wiki_month", "snapshot_complete"):
        assert project.shown(asset, NOVEMBER) == "MATERIALIZED", asset
    with open_instance(project.settings) as instance:
        key = dg.AssetCheckKey(dg.AssetKey.from_user_string(HISTORY), "growth")
        check = instance.get_latest_asset_check_evaluation_record(key).evaluation
    assert (check.passed, check.partition) == (True, f"{NOVEMBER}|1")
    assert re.search(r"accepted by Ada on 20\d\d-\d\d-\d\d \d\d:\d\d UTC: a purge", check.description)
    summary = project.materializations("snapshot_complete")[-1].metadata
    assert {label for label, each in summary.items() if isinstance(each.value, int)} == {
        "rows, group 1",
        "bytes, group 1",
    }

    assert project.main(*command) == 1
    with open_instance(project.settings) as instance:
        assert instance.get_runs(limit=1)[0].is_failure


def test_another_loss_is_held_by_itself_and_its_advice_reads_the_database_again(project, october):
    # The table's own check lets the log's loss pass, so only history can find it.
    project.config["wikis"][WIKI] = {"checks": {"logging": {"max_fall": 1}}}
    project.change(
        WIKI, NOVEMBER, "DELETE FROM revision WHERE rev_id % 25 = 0; DELETE FROM logging WHERE log_id % 2"
    )
    run(project, NOVEMBER)
    task = project.task(NOVEMBER, "1")
    build_what_waited(task, task.wikis[0], accept(task, task.wikis[0], "a purge"))
    assert "create-page" in lacking(project)[HISTORY].cause

    mend(project, october)
    assert project.main(*advised(project, f"If {WIKI} has lost rows")) == 0
    assert lacking(project) == {} and project.shown("snapshot_complete", NOVEMBER) == "MATERIALIZED"
    assert project.partition(HISTORY, NOVEMBER, WIKI).manifest().accepted is None
    assert (
        "none of the 1 with" in project.materializations("history_check_errors")[-1].metadata["result"].value
    )


def test_a_held_refresh_stays_until_it_is_read_again_or_discarded(project, october):
    def rows():
        return len(project.rows(REVISION, NOVEMBER, WIKI))

    assert project.snapshot(NOVEMBER, group="1") == {}
    before = rows()
    project.change(WIKI, NOVEMBER, LOSS)
    for refresh in (True, False):
        assert (
            project.snapshot(NOVEMBER, ["revision"], group="1", refresh=refresh)[f"{WIKI}:revision"].state
            == "held"
        )
    scope = project.task(NOVEMBER).scope
    *_, growth = check_results(
        dg.AssetKey("a"), scope.registry[REVISION], [(scope, lacking(project)[REVISION])], ()
    )
    assert list(growth.metadata["still published"].records[0].data.values()) == [WIKI, before]

    assert project.main(*advised(project, "To keep the earlier copy")) == 0
    assert (lacking(project), rows()) == ({}, before)

    assert project.snapshot(NOVEMBER, ["revision"], group="1", refresh=True)
    mend(project, october)
    project.change(WIKI, NOVEMBER, "DELETE FROM revision WHERE rev_id = (SELECT max(rev_id) FROM revision)")
    assert project.snapshot(NOVEMBER, group="1") == {}
    assert rows() == before - 1


def test_open_faults_are_found_in_every_month_and_without_their_list(project):
    def found():
        faults = open_faults(project.settings, project.task(OCTOBER).scope.registry)
        return [(each.scope.snapshot, each.statuses[0].wiki) for each in faults]

    for wiki, month, group in (("jawiki", OCTOBER, "2"), (WIKI, NOVEMBER, "1")):
        project.database(wiki, month).unlink()
        assert project.snapshot(month, ["page"], group=group)
    assert found() == found() == [(NOVEMBER, WIKI), (OCTOBER, "jawiki")]
    (project.folder / "private" / "_watched.json").write_text("[tru")
    assert len(found()) == 2


def test_what_a_single_tables_refresh_leaves_stale_is_open(project):
    project.change(WIKI, OCTOBER, "UPDATE page SET page_len = page_len + 1")
    assert project.snapshot(OCTOBER, ["page"], group="1", refresh=True) == {}
    [faults] = open_faults(project.settings, project.task(OCTOBER).scope.registry, search=True)
    assert {each.dataset: each.state for each in faults.statuses}[HISTORY] == "stale"
    [step] = next_steps(faults.scope, faults.statuses)
    assert step.startswith("Materialize what is stale")


def test_an_account_without_a_name_must_say_who_accepts(project, monkeypatch):
    monkeypatch.setattr("getpass.getuser", lambda: {}["uid not found"])
    task = project.task(OCTOBER, "1")
    with pytest.raises(UsageError, match="say who accepts"):
        accept(task, task.wikis[0], "a purge")


def test_in_a_large_group_an_acceptance_shows_and_others_growth_hides_no_fall(project):
    scope = project.task(NOVEMBER).scope
    why = "<b>spam_bot</b>\n![a](b) _c_"
    rose = Manifest("", [], [Finding("growth", "ok", "", 150, 100)])
    fell = Manifest("", [], [Finding("growth", "error", "fell", 95, 100, True)])

    def growth(state, manifest):
        found = [Status(f"wiki{number}", REVISION, "published", "", rose) for number in range(30)]
        found.append(Status(WIKI, REVISION, state, "", manifest))
        *_, result = check_results(
            dg.AssetKey("a"), scope.registry[REVISION], [(scope, s) for s in found], ()
        )
        return result

    assert growth("held", fell).metadata["totals"].value.startswith("baseline 100; this month 95;")
    accepted = growth(
        "published", replace(fell, accepted=Acceptance("Ada", "2026-12-02T09:30:00+00:00", why))
    )
    assert accepted.passed and accepted.metadata["worst wikis"].records[0].data["result"] == "accepted"
    [row] = accepted.metadata["accepted"].records
    assert row.data == {"wiki": WIKI, "by": "Ada", "when": "2026-12-02 09:30 UTC", "why": why}
    assert accepted.description.endswith(r"UTC: \<b\>spam_bot\</b\> !\[a\](b) \_c\_)")
