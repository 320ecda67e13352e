"""Power cuts, copies, retention and exports lose nothing, and keep nothing that was taken down."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fastavro
import pytest

from dumps_assets.errors import Fault
from dumps_assets.operations.export import export_avro
from dumps_assets.operations.run import run_month
from dumps_assets.operations.takedown import withdraw
from dumps_assets_tests.faults.conftest import SUPPRESSED_LEXEME
from dumps_assets_tests.faults.month import monthly_datasets
from dumps_assets_tests.rdf.support import about, faults_of, graph_of, tree
from dumps_assets_tests.rdf.test_publishing import age
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, file_bytes

WIKI = "wikidatawiki"


def test_files_are_synced_before_the_rename_that_publishes_them(sample, monkeypatch):
    lake, fsync, rename = sample.settings.lake, os.fsync, os.replace
    synced, published, unsynced_folders = set(), set(), set()

    def identity(found):
        return found.st_ino, found.st_size, found.st_mtime_ns

    def syncing(descriptor):
        synced.add(identity(found := os.fstat(descriptor)))
        unsynced_folders.discard(found.st_ino)
        fsync(descriptor)

    def renaming(source, target):
        source, target = Path(source), Path(target)
        if (
            any(map(target.is_relative_to, (lake.public, lake.dumps, lake.commits)))
            and not source.is_symlink()
        ):
            for path in source.iterdir() if source.is_dir() else [source]:
                assert identity(path.stat()) in synced, path
                published.add((path if source.is_dir() else target).suffix)
            unsynced_folders.add(target.parent.stat().st_ino)
        rename(source, target)

    monkeypatch.setattr(os, "fsync", syncing)
    monkeypatch.setattr(os, "replace", renaming)
    sample.wikis = {WIKI: "1"}
    for change in ("", SUPPRESSED_LEXEME):  # the takedown replaces the month's only copy
        published.clear()
        sample.change(WIKI, change)
        assert sample.run(datasets=["tables/page", "tables/revision", "rdf/lexemes"]) == {}
        assert published >= {".parquet", ".json", ".gz", ".txt"}
        assert unsynced_folders == set()


def test_a_copy_without_symlinks_keeps_its_aged_dumps_and_gets_its_links_back(finished, clean):
    for link in list(finished.folder.rglob("latest-*")):
        link.unlink()
    age(finished.folder / "dumps", 80)
    assert finished.run() == {}
    assert finished.data() == clean.expected
    assert faults_of(finished) == []


def test_a_takedown_reaches_a_copy_in_which_links_became_files(clean, sample):
    shutil.copytree(clean.folder, sample.folder, symlinks=False, dirs_exist_ok=True)  # as `rsync -aL` does
    latest = sample.folder / "dumps/wikibase" / WIKI / "latest-lexemes.nt.gz"
    assert about(graph_of(latest), "L1") and not latest.is_symlink()
    sample.change(WIKI, SUPPRESSED_LEXEME)
    assert sample.cli("redact", "--wiki", WIKI, "--yes").returncode == 0
    assert about(graph_of(latest), "L2") and not about(graph_of(latest), "L1")
    assert faults_of(sample) == []


def test_a_month_that_retention_would_delete_is_refused_before_the_work(sample):
    sample.wikis, sample.config["wikibase"], sample.config["wikis"] = {"enwiki": "1"}, {}, {}
    sample.config["keep_snapshots"] = 1
    assert sample.run(NOVEMBER) == {}
    before, task = file_bytes(sample.folder / "lake"), sample.task(OCTOBER)
    sample.engine.ran.clear()
    [refusal] = run_month(task, monthly_datasets(task.scope.registry)).refusals
    assert refusal.startswith(f"enwiki: {OCTOBER} is not built, as keep_snapshots = 1 would delete it")
    assert {type(piece).__name__ for piece in sample.engine.ran} <= {"AskHiding"}
    assert file_bytes(sample.folder / "lake") == before


def export(project, folder, wikis=()):
    task = project.task(OCTOBER)
    return export_avro(
        task.scope.registry, task.settings.lake.month("public", OCTOBER), wikis, folder, task.runner
    )


def test_two_exports_into_one_folder_at_once(finished, tmp_path):
    finished.settings  # noqa: B018 (it writes the settings file, which both threads then only read)
    finished.write = lambda: finished.folder / "dumps.toml"
    with ThreadPoolExecutor() as threads:
        results = list(threads.map(lambda wiki: export(finished, tmp_path / "copy", [wiki]), finished.wikis))
    assert [failures for _, failures in results] == [[], []]
    stored = (name for name in tree(finished.folder / "lake") if not name.startswith("history_check_errors"))
    assert tree(tmp_path / "copy") == sorted(name.replace(".parquet", ".avro") for name in stored)


def test_a_repeated_export_follows_a_takedown_and_a_withdrawal(finished, tmp_path):
    def titles():
        with next((copy / f"tables/page/snapshot={OCTOBER}/wiki_db={WIKI}").glob("*.avro")).open(
            "rb"
        ) as file:
            return {row["page_title"] for row in fastavro.reader(file)}

    export(finished, copy := tmp_path / "copy")
    before = titles()
    finished.change(WIKI, SUPPRESSED_LEXEME)
    assert finished.run() == {}
    assert export(finished, copy)[1] == []
    assert before - titles() == {"L1"}

    withdraw(finished.task(OCTOBER), finished.settings.wiki(WIKI))
    assert export(finished, copy)[1] == []
    assert {path.name for path in copy.rglob("wiki_db=*")} == {"wiki_db=enwiki"}
    assert (copy / f"tables/page/snapshot={OCTOBER}/_SUCCESS").exists()
    withdraw(finished.task(OCTOBER), finished.settings.wiki("enwiki"))
    with pytest.raises(Fault, match=f"nothing of {OCTOBER} is published"):
        export(finished, copy)
    assert tree(copy) == []


def test_status_and_doctor_call_no_empty_file_complete(finished):
    paths = [
        next(finished.partition("page", OCTOBER, "enwiki").folder.glob("*.parquet")),
        next(finished.partition("rdf/all", OCTOBER, WIKI).folder.glob("*-all-*")),
    ]
    for path in paths:
        path.write_bytes(b"")
    status = finished.cli("status", "--json").stdout
    assert json.loads(status)["complete"] is False
    for text in (status, finished.cli("doctor", "--snapshot", OCTOBER).stdout):
        assert [f"{path} has 0 bytes" in text for path in paths] == [True, True]


def test_an_empty_new_wikibase_wiki_is_no_failure_month_after_month(sample):
    sample.wikis = {WIKI: "1"}
    tables = "page revision archive slots content text logging redirect wb_property_info"
    sample.change(WIKI, ";".join(f"DELETE FROM {table}" for table in tables.split()))
    for month in (OCTOBER, NOVEMBER):
        assert sample.run(month) == {}
        assert sample.partition("rdf/all", month, WIKI).manifest().stats["entities"] == 0
