"""A month's wiki list, `_SUCCESS`, and runs that overlap."""

import gzip
import subprocess
import sys

import pytest

from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, Project, contents, file_bytes


@pytest.fixture
def project(tmp_path):
    (tmp_path / "wiki.sqlite").write_bytes(
        gzip.decompress((FARM / OCTOBER / "simplewiki.sqlite.gz").read_bytes())
    )
    return Project(tmp_path, "sqlite:///wiki.sqlite", {"a": "1", "b": "2"})


def names(project, month):
    return sorted(path.name for path in project.partition("page", month, "a").folder.parent.iterdir())


def test_success_waits_for_every_group_and_a_new_wiki_leaves_earlier_months_alone(project):
    project.snapshot(OCTOBER, ["page"], group="1")
    assert names(project, OCTOBER) == ["wiki_db=a"]
    project.snapshot(OCTOBER, ["page"], group="2")
    project.snapshot(NOVEMBER, ["page"])
    project.wikis["new"] = "2"
    assert project.snapshot(OCTOBER, ["page"]) == {}
    assert names(project, OCTOBER) == ["_SUCCESS", "wiki_db=a", "wiki_db=b"]
    project.snapshot(NOVEMBER, ["page"], group="1")
    assert names(project, NOVEMBER) == ["wiki_db=a", "wiki_db=b"]
    project.snapshot(NOVEMBER, ["page"], group="2")
    assert names(project, NOVEMBER) == ["_SUCCESS", "wiki_db=a", "wiki_db=b", "wiki_db=new"]
    project.snapshot(OCTOBER, ["page"], wikis=["new"])
    assert names(project, OCTOBER) == names(project, NOVEMBER)


def test_wikis_removed_and_moved_after_a_failure(project):
    project.wikis |= {"typo": "1", "c": "1"}
    project.config["wikis"] = {name: {"database": "sqlite:///none.sqlite"} for name in ("typo", "c")}
    assert project.snapshot(OCTOBER, ["page"]).keys() == {
        f"{wiki}:{name}" for wiki in ("typo", "c") for name in ("page", "namespace_mapping")
    }
    before = file_bytes(project.folder / "lake")
    project.config["wikis"] = {}
    project.wikis = {"a": "2", "c": "2"}
    assert project.snapshot(OCTOBER, ["page"]) == {}
    assert names(project, OCTOBER) == ["_SUCCESS", "wiki_db=a", "wiki_db=b", "wiki_db=c"]
    assert before.items() < file_bytes(project.folder / "lake").items()


RACER = """
import sys
from dumps_assets_tests.support.project import Project
project = Project(sys.argv[1], "sqlite:///wiki.sqlite", {"a": "1", "b": "2"}, pieces={"batch_rows": 300})
project.write = lambda: project.folder / "dumps.toml"
print(flush=True)
sys.stdin.read()
assert project.snapshot("2026-10", group=sys.argv[2]) == {}
print(len(project.engine.ran))
"""


def test_runs_of_one_partition_and_of_two_groups_at_once(project):
    project.config["pieces"]["batch_rows"] = 300
    project.write()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": FARM.parents[2]}
    racers = [
        subprocess.Popen([sys.executable, "-c", RACER, project.folder, group], **pipes) for group in "112"
    ]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    ran = [int(racer.stdout.read()) for racer in racers]
    assert [racer.wait() for racer in racers] == [0, 0, 0]
    assert sorted(ran[:2]) == [0, ran[2]]
    lake = project.folder / "lake"
    assert all((folder / "_SUCCESS").exists() for folder in lake.glob("tables/*/snapshot=*"))
    found = contents(lake / "tables")
    assert all(rows == found[name.replace("wiki_db=a", "wiki_db=b")] for name, rows in found.items())


def test_a_refresh_takes_along_what_was_redacted_by_it(project):
    def manifests():
        return {
            table: project.partition(table, OCTOBER, "a").manifest()
            for table in ("logging", "comment", "page")
        }

    project.snapshot(OCTOBER)
    before = manifests()
    assert project.snapshot(OCTOBER, ["logging"], refresh=True) == {}
    after = manifests()
    assert [table for table in after if after[table].read_at != before[table].read_at] == [
        "logging",
        "comment",
    ]
    assert [each.version for each in after.values()] == [each.version for each in before.values()]


def test_a_job_leaves_the_empty_work_folders_of_another_that_is_running(project):
    task = project.task(OCTOBER)
    wiki_month = task.scope.wiki_month(task.wikis[0])
    other = next(job for job in task.scope.registry.jobs.values() if job.lock == "own")
    with wiki_month.lake.store.try_lock(other.lock_of(wiki_month)):
        (folder := other.datasets[0].of(wiki_month).work).mkdir(parents=True)
        assert project.snapshot(OCTOBER, ["page"]) == {}
        assert folder.exists()
    project.snapshot(OCTOBER, ["page"])
    assert not wiki_month.work.exists()
