import json
import shutil
import sqlite3

import duckdb
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from dumps_assets.history import local, pieces
from dumps_assets.history.catalog import COUNTS, HISTORY_DATASETS
from dumps_assets.lake.manifest import describe_file
from dumps_assets.operations.accept import accept
from dumps_assets_tests.history.conftest import run_history
from dumps_assets_tests.support.farm import GROUPS, farm_project
from dumps_assets_tests.support.jobs import recommit
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, canaries_in, contents, file_bytes

NAMES = [dataset.short_name for dataset in HISTORY_DATASETS]
EVENTS = "history/mediawiki_history"


@pytest.fixture
def project(history_farm, farm_server, tmp_path):
    """A farm that has October's history, and November's tables."""
    shutil.copytree(history_farm.folder, tmp_path / "farm")
    for folder in list((tmp_path / "farm").glob(f"*/history*/**/snapshot={NOVEMBER}")):
        shutil.rmtree(folder)
    return farm_project(farm_server, tmp_path / "farm")


def thin_out(project, wiki, table, key, every):
    """Lose rows of a November table, unnoticed by that table's own checks."""
    partition = project.partition(table, NOVEMBER, wiki)
    [path] = partition.folder.glob("*.parquet")
    rows = pq.ParquetFile(path).read()
    rows = rows.take(pc.sort_indices(rows[key])).filter([number % every > 0 for number in range(len(rows))])
    pq.write_table(rows, path)
    recommit(partition, "tables", files=[describe_file(path, len(rows))])


def check_errors(project, wiki, root="lake"):
    path = project.folder / root / f"history_check_errors/snapshot={NOVEMBER}/{wiki}.json"
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_healthy_november_passes_every_check(history_farm):
    for wiki in GROUPS:
        for dataset in HISTORY_DATASETS:
            manifest = history_farm.partition(dataset.name, NOVEMBER, wiki).manifest()
            assert manifest.baseline == OCTOBER
            assert {each.check: each.level for each in manifest.findings} == dict.fromkeys(
                dataset.checks, "ok"
            )
        assert check_errors(history_farm, wiki) == []
    assert (history_farm.folder / f"lake/{EVENTS}/snapshot={NOVEMBER}/_SUCCESS").exists()
    assert not any((history_farm.folder / "private/_work").rglob("*.*"))


def test_no_canary_appears(history_farm):
    folders = list((history_farm.folder / "lake").glob("history*/**/snapshot=*"))
    assert len(folders) == 10
    for folder in folders:
        lists = ["canaries.txt", *(["canaries-2026-11.txt"] if folder.name.endswith(NOVEMBER) else [])]
        assert canaries_in(folder, *lists) == []
    october = history_farm.folder / f"lake/{EVENTS}/snapshot={OCTOBER}"
    assert canaries_in(october, "canaries-2026-11.txt")


@pytest.mark.parametrize(
    ("wiki", "table", "key", "every", "group"),
    [
        ("simplewiki", "revision", "rev_id", 20, "revision/create"),
        ("jawiki", "logging", "log_id", 2, "pageHistory/create-page"),
    ],
)
def test_a_wiki_that_lost_rows_is_held_alone_until_it_is_accepted(project, wiki, table, key, every, group):
    thin_out(project, wiki, table, key, every)
    held = run_history(project, NOVEMBER)
    assert set(held) == {f"{wiki}:{name}" for name in NAMES}
    assert any(group in status.cause and status.state == "held" for status in held.values())
    assert group in {f"{line['event_entity']}/{line['event_type']}" for line in check_errors(project, wiki)}
    assert not list((project.folder / "lake/history").glob(f"*/snapshot={NOVEMBER}/wiki_db={wiki}"))
    assert not (project.folder / f"lake/{EVENTS}/snapshot={NOVEMBER}/_SUCCESS").exists()
    assert list(
        (project.folder / "private").glob(f"history_errors/*/snapshot={NOVEMBER}/wiki_db={wiki}/*.parquet")
    )

    task = project.task(NOVEMBER)
    released = accept(task, task.settings.wiki(wiki), "a real purge", "Ada")
    assert sorted(released) == sorted(dataset.name for dataset in HISTORY_DATASETS)
    project.engine.ran.clear()
    assert run_history(project, NOVEMBER) == {}
    assert project.engine.ran == []


def test_running_again_changes_nothing_and_only_a_changed_table_rebuilds_its_wiki(project):
    before = file_bytes(project.folder / "lake/history")
    assert run_history(project, OCTOBER) == {}
    assert (project.engine.ran, file_bytes(project.folder / "lake/history")) == ([], before)

    with sqlite3.connect(project.folder / f"{OCTOBER}.sqlite") as database:
        database.execute("INSERT INTO user_groups (ug_user, ug_group) VALUES (1, 'new')")
    assert project.snapshot(OCTOBER, ["user_groups"], wikis=["dewiki", "simplewiki"], refresh=True) == {}
    project.engine.ran.clear()
    assert run_history(project, OCTOBER) == {}
    assert [piece.family for piece in project.engine.ran] == ["simplewiki:history"]


def test_a_damaged_or_missing_input_stops_only_its_wiki(project):
    [path] = project.partition("page", NOVEMBER, "jawiki").folder.glob("*.parquet")
    path.write_bytes(path.read_bytes()[:-1])
    shutil.rmtree(project.partition("slots", NOVEMBER, "enwiki").folder)
    left = run_history(project, NOVEMBER)
    assert {key.partition(":")[0]: each.state for key, each in left.items()} == {
        "jawiki": "failed",
        "enwiki": "waiting",
    }
    assert str(path) in left["jawiki:history_stats"].cause
    assert "slots" in left["enwiki:history_stats"].cause


def test_the_rows_do_not_depend_on_how_the_work_is_split(history_farm, project, monkeypatch):
    monkeypatch.setattr(local, "SLICE_ROWS", 150)
    monkeypatch.setattr(pieces, "_SHARED_ROWS", 1)
    monkeypatch.setattr(pieces, "_LARGE_ROWS", 1)
    project.config["workers"] = 8
    assert run_history(project, NOVEMBER) == {}
    assert [len(piece.requests) for piece in project.engine.ran] == [1] * 5
    assert project.engine.ran[0].threads > 1
    for dataset in (EVENTS, "history/mediawiki_page_history"):
        assert len(project.partition(dataset, NOVEMBER, "enwiki").manifest().files) > 1
    for dataset in HISTORY_DATASETS:
        # Arrow reads all files of a folder by the schema of the first.
        [schema] = set(map(pq.read_schema, (project.folder / "lake" / dataset.name).rglob("*.parquet")))
        assert all(column.nullable for column in schema)
    for root in "lake/history", "private/history_errors":
        assert contents(project.folder / root) == contents(history_farm.folder / root)


def test_a_build_that_runs_out_of_memory_starts_again_on_one_thread(history_farm, project, monkeypatch):
    write, failed = local.write_parquet, []

    def short_of_memory(database, query, path):
        [(threads,)] = database.execute("SELECT current_setting('threads')").fetchall()
        if threads > 1 and path.parent.name == "mediawiki_history":
            write(database, query, path.with_name("part-99999.parquet"))  # the next try may cut other slices
            failed.append(path)
            raise duckdb.OutOfMemoryException("Out of Memory Error: failed to pin block")
        return write(database, query, path)

    monkeypatch.setattr(local, "write_parquet", short_of_memory)
    monkeypatch.setattr(pieces, "_SHARED_ROWS", 1)
    monkeypatch.setattr(pieces, "_LARGE_ROWS", 1)
    project.config["workers"] = 8
    assert run_history(project, NOVEMBER) == {}
    assert failed and not list(project.folder.rglob("part-99999.parquet"))
    assert contents(project.folder / "lake/history") == contents(history_farm.folder / "lake/history")


def test_internal_and_private_history_stay_under_the_private_root(farm_server, tmp_path):
    project = farm_project(farm_server, tmp_path, defaults={"visibility": "internal"})
    project.wikis = {"dewiki": "1"}
    del project.config["wikis"]["jawiki"], project.config["wikis"]["simplewiki"]
    for private in False, True:
        assert project.snapshot(NOVEMBER, private=private) == {}
        assert run_history(project, NOVEMBER, private=private) == {}
    assert not (tmp_path / "lake").exists()
    assert check_errors(project, "dewiki", "private/internal") == []
    assert canaries_in(tmp_path / "private/internal/history", "canaries.txt") == []
    canaries = set((FARM / "canaries.txt").read_text().splitlines())
    summaries = [row["event_comment"] for row in project.rows(EVENTS, NOVEMBER, "dewiki", private=True)]
    assert any(canary in summary for summary in filter(None, summaries) for canary in canaries)


def test_the_command_holds_reports_and_accepts(project):
    thin_out(project, "jawiki", "revision", "rev_id", 20)
    run = project.cli("run", "--snapshot", NOVEMBER, "--wiki", "jawiki", "--select", "group:history")
    assert run.returncode == 1
    assert "jawiki" in run.stderr and "revision/create count_denorm_event went from" in run.stderr
    assert check_errors(project, "jawiki")
    errors = project.cli(
        "sql", f"SELECT DISTINCT wiki_db FROM page_history_errors WHERE snapshot = '{NOVEMBER}'"
    )
    assert errors.stdout.split() == ["wiki_db", "jawiki"]
    assert (
        project.cli("accept", "--snapshot", NOVEMBER, "--wiki", "jawiki", "--reason", "a purge").returncode
        == 0
    )
    assert project.partition(COUNTS, NOVEMBER, "jawiki").manifest()
