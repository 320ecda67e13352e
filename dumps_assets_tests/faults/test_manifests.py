"""Manifests and folders that a power loss or a slip has damaged or removed."""

import shutil
from pathlib import Path

import pytest

from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.datasets.status import wiki_statuses
from dumps_assets.lake.commit import RUNNING
from dumps_assets.lake.manifest import MANIFEST
from dumps_assets.lake.roster import recorded, taken_months
from dumps_assets.lake.writer import Writer
from dumps_assets_tests.faults.conftest import alter, cut
from dumps_assets_tests.rdf.support import faults_of, lose_commits
from dumps_assets_tests.support.jobs import build_history, statuses_of
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, file_bytes

DATED = "dumps/wikibase/wikidatawiki/20261101"


def unpublished(project, month, wiki="enwiki"):
    found = wiki_statuses(project.task(month).scope, project.settings.wiki(wiki))
    return {each.dataset: each.cause for each in found if each.state != "published"}


def without_databases(project):
    project.config["defaults"]["database"] = "sqlite:///absent.sqlite"
    project.config["wikis"]["wikidatawiki"].pop("database", None)
    project.config["auto_redact"] = False


@pytest.mark.parametrize("harm", [cut, alter, Path.unlink])
def test_a_plain_run_writes_views_again_without_reading_the_wiki(finished, harm):
    def public():
        return file_bytes(finished.folder / "lake"), file_bytes(finished.folder / "dumps/wikibase")

    before = public()
    for path in (*finished.folder.glob(f"lake/**/{MANIFEST}"), finished.folder / DATED / MANIFEST):
        harm(path)
    for pattern in ("lake/**/_SUCCESS", "dumps/**/*sums.txt", "dumps/**/latest-*"):
        for path in list(finished.folder.glob(pattern)):
            path.unlink()
    without_databases(finished)
    assert finished.run() == {}
    assert (public(), finished.engine.ran) == (before, [])


@pytest.mark.parametrize("harm", [cut, alter, Path.unlink])
def test_a_lost_commit_is_made_again_from_the_manifests(finished, harm):
    commits = list(finished.settings.lake.commits.rglob("*.json"))
    before = file_bytes(finished.folder / "lake"), file_bytes(finished.folder / DATED)
    for path in commits:
        harm(path)
    without_databases(finished)
    assert finished.run() == {}
    assert (file_bytes(finished.folder / "lake"), file_bytes(finished.folder / DATED)) == before
    assert (faults_of(finished), [path for path in commits if not path.exists()]) == ([], [])


@pytest.mark.parametrize("harm", [cut, alter, Path.unlink])
@pytest.mark.parametrize("dataset", ["tables/redirect", "tables/revision"])
def test_a_refresh_alone_replaces_what_has_a_damaged_manifest(finished, clean, dataset, harm):
    harm(path := finished.partition(dataset, OCTOBER, "enwiki").folder / MANIFEST)
    lose_commits(finished)
    before = file_bytes(finished.folder / "lake")
    finished.finish()
    causes = unpublished(finished, OCTOBER)
    assert dataset in causes and "tables/pagelinks" not in causes
    assert all(str(path) in cause and "--refresh" in cause for cause in causes.values())
    assert file_bytes(finished.folder / "lake") == before

    finished.snapshot(OCTOBER, wikis=["enwiki"], refresh=True)
    build_history(finished.task(OCTOBER, wikis=["enwiki"], refresh=True))
    assert unpublished(finished, OCTOBER) == {}
    assert finished.data() == clean.expected


@pytest.mark.parametrize("harm", [cut, alter, Path.unlink])
def test_a_plain_run_rebuilds_derived_data_that_has_a_damaged_manifest(finished, clean, harm):
    harm(path := finished.partition("history/history_stats", OCTOBER, "enwiki").folder / MANIFEST)
    lose_commits(finished)
    assert str(path) in unpublished(finished, OCTOBER)["history/history_stats"]
    without_databases(finished)
    assert finished.run() == {}
    assert (finished.data(), faults_of(finished)) == (clean.expected, [])


@pytest.mark.parametrize("harm", [cut, alter, Path.unlink])
def test_a_damaged_month_does_not_stop_the_next_and_its_checks_say_so(finished, harm):
    for dataset in ("page", "namespace_mapping", "history/history_stats"):
        harm(finished.partition(dataset, OCTOBER, "enwiki").folder / MANIFEST)
    harm(finished.folder / DATED / MANIFEST)
    lose_commits(finished)
    assert list(finished.snapshot(NOVEMBER)) == []
    task = finished.task(NOVEMBER)
    build_history(task)
    dumps = ["rdf/all", "rdf/truthy", "rdf/lexemes"]
    for each in (task, finished.task(OCTOBER, refresh=True)):
        materialize(each, dumps)

    def said(partition):
        manifest = partition.manifest()
        warnings = [each for each in manifest.findings if each.level == "warning"]
        return manifest.baseline, [each.check for each in warnings if f"{OCTOBER} is no" in each.message]

    assert said(finished.partition("page", NOVEMBER, "enwiki")) == (None, ["growth"])
    assert said(finished.partition("namespace_mapping", NOVEMBER, "enwiki")) == (None, ["integrity"])
    assert said(finished.partition("history/mediawiki_history", NOVEMBER, "enwiki")) == (None, ["growth"])
    assert said(finished.partition("user", NOVEMBER, "enwiki")) == (OCTOBER, [])
    assert said(finished.partition("rdf/all", NOVEMBER, "wikidatawiki")) == (None, ["growth"])
    assert (finished.folder / DATED / "../latest-all.nt.gz").resolve().parent.name == "20261201"
    assert DATED not in finished.cli("verify").stderr


def test_a_dump_on_its_way_in_excuses_no_other_date(finished):
    (finished.folder / DATED / MANIFEST).unlink()
    lose_commits(finished)
    (outbox := finished.folder / DATED / "../.20261201-all").mkdir()
    (outbox / MANIFEST).touch()
    assert "20261101-all" in finished.cli("verify").stderr


@pytest.mark.parametrize("harm", [cut, alter, Path.unlink])
def test_an_export_names_a_damaged_manifest_and_copies_the_rest(finished, tmp_path, harm):
    harm(path := finished.partition("page", OCTOBER, "enwiki").folder / MANIFEST)
    lose_commits(finished)
    result = finished.cli("export", "--format", "avro", "--snapshot", OCTOBER, str(tmp_path / "copy"))
    assert (result.returncode, str(path) in result.stderr) == (1, True)
    pages = tmp_path / f"copy/tables/page/snapshot={OCTOBER}"
    assert [each.name for each in pages.iterdir()] == ["wiki_db=wikidatawiki"]


def test_verify_names_an_altered_manifest(finished):
    paths = [
        finished.folder / DATED / MANIFEST,
        finished.partition("page", OCTOBER, "enwiki").folder / MANIFEST,
    ]
    for path in paths:
        alter(path)
    assert faults_of(finished) == [
        f"{path} differs from its commit; a run without --refresh mends that" for path in paths
    ]
    lose_commits(finished)
    faults = finished.cli("verify").stderr.splitlines()[:-1]
    assert faults == [f"{path} is damaged: it does not match its own crc32" for path in paths]


def test_verify_names_what_has_vanished(finished):
    (finished.folder / DATED / MANIFEST).unlink()
    shutil.rmtree(folder := finished.partition("redirect", OCTOBER, "enwiki").folder)
    report = finished.cli("verify")
    *faults, summary = report.stderr.splitlines()
    assert [line.split()[0] for line in faults] == [str(finished.folder / DATED / MANIFEST), str(folder)]
    assert (report.returncode, "--refresh" in summary) == (1, True)
    assert finished.cli("verify", "--snapshot", "2020-01").returncode == 2


def test_a_query_of_a_damaged_file_is_no_usage_error(finished):
    cut(next(finished.partition("page", OCTOBER, "enwiki").folder.glob("*.parquet")))
    result = finished.cli("sql", "SELECT count(*) FROM page")
    assert (result.returncode, "verify" in result.stderr) == (1, True)


@pytest.mark.parametrize("harm", [cut, alter, Path.unlink])
def test_a_plain_run_leaves_dumps_with_a_damaged_manifest_alone(finished, harm):
    harm(path := finished.folder / DATED / MANIFEST)
    lose_commits(finished)
    before = file_bytes(path.parent)
    task = finished.task(OCTOBER)
    materialize(task, ["rdf/all"])
    assert file_bytes(path.parent) == before
    [status] = statuses_of(task, ["rdf/all"], [task.settings.wiki("wikidatawiki")])
    assert (status.state, str(path) in status.cause) == ("failed", True)


@pytest.mark.parametrize("harm", [cut, Path.unlink])
def test_verify_names_a_damaged_checksum_file_and_a_run_mends_it(finished, harm):
    before = file_bytes(finished.folder / DATED)
    harm(path := next((finished.folder / DATED).glob("*-md5sums.txt")))
    assert finished.cli("verify").stderr.startswith(str(path))
    task = finished.task(OCTOBER)
    materialize(task, ["rdf/all"])
    assert file_bytes(finished.folder / DATED) == before


def test_verify_names_a_dated_folder_that_links_point_into(finished):
    shutil.rmtree(finished.folder / DATED)
    assert finished.cli("verify").stderr.startswith(f"{finished.folder / DATED} is missing")


@pytest.mark.parametrize("has_commits", [True, False])
def test_an_export_names_a_vanished_wiki_and_claims_no_success(finished, tmp_path, has_commits):
    if not has_commits:
        lose_commits(finished)
    shutil.rmtree(folder := finished.partition("redirect", OCTOBER, "enwiki").folder)
    result = finished.cli("export", "--format", "avro", "--snapshot", OCTOBER, str(tmp_path / "copy"))
    assert (result.returncode, f"{folder} is missing" in result.stderr) == (1, True)
    assert list((tmp_path / "copy").rglob("_SUCCESS")) == []


@pytest.mark.parametrize("harm", [lambda path: path.write_text("["), Path.unlink])
def test_a_run_makes_its_own_records_again(finished, harm):
    before = file_bytes(finished.folder / "private/_months")
    wiki_month = finished.partition("page", OCTOBER, "enwiki").wiki_month
    Writer(wiki_month, "tables").update({}, {"tables/page": RUNNING})
    for path in (
        wiki_month.commit_folder / "tables.json",
        finished.folder / f"private/_months/public/{OCTOBER}.json",
    ):
        harm(path)
    assert [(month, recorded(month)) for month in taken_months(finished.settings.lake)] == [
        (wiki_month.month, ["enwiki", "wikidatawiki"])
    ]
    assert unpublished(finished, OCTOBER) == {}
    assert finished.finish()[1] == ""
    assert file_bytes(finished.folder / "private/_months") == before


def test_other_folders_in_the_lake_make_no_month(finished):
    for name in ("derived/editors/snapshot=2026-12/wiki_db=enwiki", "tables/page/snapshot=2027-01"):
        (finished.folder / "lake" / name).mkdir(parents=True)
    assert [month.snapshot for month in taken_months(finished.settings.lake)] == [OCTOBER]
