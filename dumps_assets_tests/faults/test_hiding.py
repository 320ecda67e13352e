"""Damage must keep nothing public that a wiki has hidden, and cost no sound month."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from dumps_assets.lake.manifest import MANIFEST
from dumps_assets.operations.retention import keep_house
from dumps_assets.reconciliation.catalog import RECENT
from dumps_assets_tests.faults.conftest import cut
from dumps_assets_tests.rdf.support import lose_commits
from dumps_assets_tests.support.jobs import build_history, reconcile
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER


@pytest.fixture
def hidden(finished):
    """Two months of a wiki that has hidden every author since."""
    assert list(finished.snapshot(NOVEMBER, wikis=["enwiki"])) == []
    finished.change(
        "enwiki", "UPDATE revision SET rev_deleted = 4; UPDATE archive SET ar_deleted = 4", NOVEMBER
    )
    return finished


def authors(project, month):
    return {row["rev_actor"] for row in project.rows("revision", month, "enwiki")}


@pytest.mark.parametrize("harm", [cut, Path.unlink])
def test_a_takedown_finishes_the_sound_months_and_names_the_other(hidden, harm):
    harm(path := hidden.partition("logging", OCTOBER, "enwiki").folder / MANIFEST)
    lose_commits(hidden)
    result = hidden.cli("redact", "--wiki", "enwiki", "--yes")
    assert result.returncode == 1
    assert f"{OCTOBER} is NOT redacted: {path}" in result.stderr
    assert authors(hidden, NOVEMBER) == {None}


def test_damage_to_what_is_not_published_stops_no_takedown(hidden):
    partition = hidden.partition("revision", OCTOBER, "enwiki")
    cut(shutil.copytree(partition.folder, partition.held) / MANIFEST)
    commit = partition.wiki_month.commit_folder / "tables.json"
    for path in (commit, hidden.folder / f"private/_months/public/{OCTOBER}.json"):
        path.write_text("[")
    assert hidden.cli("redact", "--wiki", "enwiki", "--yes").returncode == 0
    assert authors(hidden, OCTOBER) == {None}
    assert hidden.rows("history/mediawiki_history", OCTOBER, "enwiki")


@pytest.mark.parametrize(
    "harm", [shutil.rmtree, lambda folder: cut(next(folder.glob("*.parquet")))], ids=["gone", "cut"]
)
def test_the_daily_search_names_a_damaged_month_and_reports_the_others(hidden, harm):
    harm(folder := hidden.partition("revision", OCTOBER, "enwiki").folder)
    reconcile(hidden.task(NOVEMBER, wikis=["enwiki"]), timedelta(days=1))
    shown, unsearched = hidden.partition(RECENT.name, NOVEMBER, "enwiki").manifest().errors
    assert shown.message.startswith(f"{NOVEMBER} shows")
    assert unsearched.message.startswith(f"{OCTOBER} was not searched") and str(folder) in unsearched.message


def with_october(project):
    return [wiki for wiki in project.wikis if project.partition("revision", OCTOBER, wiki).folder.exists()]


def test_a_damaged_month_supersedes_no_other(finished):
    assert list(finished.snapshot(NOVEMBER)) == []
    build_history(finished.task(NOVEMBER))
    path = cut(next(finished.partition("revision", NOVEMBER, "enwiki").folder.glob("*.parquet")))
    finished.config["keep_snapshots"] = 1
    keep_house(finished.task(NOVEMBER))
    assert with_october(finished) == ["enwiki"]
    assert any(str(path) in line for line in finished.messages.lines)


def test_a_month_that_is_stale_supersedes_no_other(finished):
    assert list(finished.snapshot(NOVEMBER)) == []
    build_history(finished.task(NOVEMBER))
    finished.change("enwiki", "UPDATE page SET page_len = page_len + 1", NOVEMBER)
    finished.snapshot(NOVEMBER, ["page"], wikis=["enwiki"], refresh=True)
    finished.config["keep_snapshots"] = 1
    keep_house(finished.task(NOVEMBER))
    assert with_october(finished) == ["enwiki"]
