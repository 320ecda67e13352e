"""Disks that are full, read-only or separate, and files that were damaged or written by another release."""

import json
import shlex
import tarfile
import tempfile
from pathlib import Path

import pytest

from dumps_assets_tests.rdf.support import lose_commits
from dumps_assets_tests.support.jobs import build_history, statuses_of
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, file_bytes


def mounted(folder, options):
    """Runs a command with a tmpfs over a folder, in a mount namespace that ends with it."""
    folder.mkdir(parents=True, exist_ok=True)
    mount = f"mount -t tmpfs -o {options} none {shlex.quote(str(folder))}"
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh"]


@pytest.mark.parametrize(
    ("folder", "options", "cause"),
    [
        ("private/_work", "size=2500k,mode=700", "No space left on device"),
        ("lake/history", "size=100k", "No space left on device"),
        ("lake", "ro", "Read-only file system"),
    ],
)
def test_a_full_or_read_only_disk_is_named(clean, sample, folder, options, cause):
    assert cause in sample.finish(*mounted(sample.folder / folder, options))[1]
    sample.assert_nothing_partial()
    assert sample.finish()[1] == ""
    assert sample.data() == clean.expected
    sample.assert_tidy()


def test_temp_on_another_mount(clean, sample):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        assert Path(other).stat().st_dev != sample.folder.stat().st_dev
        sample.config["paths"] = {"temp": other}
        assert sample.finish()[1] == ""
        assert sample.data() == clean.expected
        sample.assert_tidy()


def test_verify_names_damage_and_later_steps_refuse_it(finished):
    assert finished.cli("verify").returncode == 0
    truncated, altered = (
        next(finished.partition(table, OCTOBER, "enwiki").folder.glob("*.parquet"))
        for table in ("page", "logging")
    )
    truncated.write_bytes(truncated.read_bytes()[:-9])
    altered.write_bytes(altered.read_bytes().replace(b"log_id", b"log_ID"))
    dump = next((finished.folder / "dumps").rglob("latest-truthy*")).resolve()
    dump.unlink()
    report = finished.cli("verify")
    assert report.returncode == 1
    assert {line.split()[0] for line in report.stderr.splitlines()[:-1]} == {
        str(truncated),
        str(altered),
        str(dump),
    }

    before = file_bytes(finished.folder / "lake" / "history")
    task = finished.task(OCTOBER, wikis=["enwiki"], refresh=True)
    build_history(task)
    assert "damaged input" in statuses_of(task, ["history/mediawiki_history"])[0].cause
    assert file_bytes(finished.folder / "lake" / "history") == before


@pytest.mark.parametrize("record", ["commit", "manifest"])
def test_a_newer_format_is_refused_by_name(finished, record):
    partition = finished.partition("page", OCTOBER, "enwiki")
    path = partition.wiki_month.commit_folder / "tables.json"
    if record == "manifest":
        lose_commits(finished)
        path = partition.folder / "_manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 3, "novelty": 1}))
    before = file_bytes(finished.folder / "lake" / "tables")
    for month, refresh in ((OCTOBER, True), (NOVEMBER, False)):
        cause = finished.snapshot(month, ["page"], wikis=["enwiki"], refresh=refresh)["enwiki:page"].cause
        assert "is in lake format 3, and this release reads format 2" in cause
    assert file_bytes(finished.folder / "lake" / "tables") == before


def test_a_lake_of_format_1_opens_whole_and_serves_as_a_baseline(sample):
    """The archive is what the first release stored. Never write it anew."""
    with tarfile.open(FARM.parent / "lake-format-1.tar.gz") as archive:
        archive.extractall(sample.folder, filter="data")
    sample.wikis = {"wikidatawiki": "1", "simplewiki": "1"}
    status = json.loads(sample.cli("status", "--json").stdout)
    assert (status["snapshot"], status["complete"]) == (OCTOBER, True)
    assert sample.cli("verify").returncode == 0
    counts = "SELECT (SELECT count(*) FROM revision WHERE wiki_db = 'simplewiki'), (SELECT count(*) FROM mediawiki_history)"
    assert sample.cli("sql", counts).stdout.splitlines()[1] == "323,1143"
    assert sample.snapshot(NOVEMBER) == {}
    build_history(sample.task(NOVEMBER))
    for dataset in ("revision", "history/mediawiki_history"):
        assert sample.partition(dataset, NOVEMBER, "simplewiki").manifest().baseline == OCTOBER
