"""Where the metrics go, and when they are made."""

import tarfile
from collections import Counter

import pytest

from dumps_assets.api import open_project
from dumps_assets.cli.made import unmade_lines
from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.datasets.status import short_names, wiki_statuses
from dumps_assets.history.catalog import HISTORY_JOB, INPUT_DATASETS
from dumps_assets.metrics.catalog import METRICS_JOB
from dumps_assets_tests.analysis.conftest import METRICS
from dumps_assets_tests.commands.sample import Sample
from dumps_assets_tests.support.jobs import redact_wiki
from dumps_assets_tests.support.project import FARM, OCTOBER, Project, canaries_in

WIKI = "simplewiki"


def build(project):
    task = project.task(OCTOBER)
    materialize(task, [*INPUT_DATASETS, *(each.name for each in HISTORY_JOB.datasets), *METRICS])
    return [each.state for each in wiki_statuses(task.scope, task.wikis[0], METRICS)]


@pytest.fixture
def project(tmp_path):
    made = Sample(tmp_path, {WIKI: "1"})
    del made.config["metrics"]
    return made


def test_they_hold_nothing_private(measured_farm):
    folder = measured_farm.settings.lake.public / "metrics"
    assert len(list(folder.glob("*/*/_SUCCESS"))) == 2
    assert canaries_in(folder, "canaries.txt", "canaries-2026-11.txt") == []


def test_a_new_lake_has_them_and_a_takedown_rebuilds_them(project):
    assert build(project) == ["published"] * 2
    before = project.rows("metrics/editor_month", OCTOBER, WIKI)
    [actor] = [row["actor_id"] for row in project.rows("actor", OCTOBER, WIKI) if row["actor_user"] == 3]
    edits = [row["edits"] for row in project.rows("metrics/wiki_month", OCTOBER, WIKI)]
    for table, prefix in (("revision", "rev"), ("archive", "ar")):
        project.change(
            WIKI, OCTOBER, f"UPDATE {table} SET {prefix}_deleted = 4 WHERE {prefix}_actor = {actor}"
        )
    assert not redact_wiki(project.task(OCTOBER)).faults()
    after = project.rows("metrics/editor_month", OCTOBER, WIKI)
    assert after == [row for row in before if row["user_id"] != 3] != before
    assert [row["edits"] for row in project.rows("metrics/wiki_month", OCTOBER, WIKI)] == edits


def test_each_tag_is_counted_in_its_own_column(project):
    tags = {
        "mobile_web_edits": "mobile web edit",
        "mobile_app_edits": "mobile app edit",
        "visual_edits": "visualeditor",
        "wikitext_2017_edits": "visualeditor-wikitext",
    }
    for count, tag in enumerate(tags.values(), 1):
        project.change(
            WIKI,
            OCTOBER,
            f"""INSERT INTO change_tag_def (ctd_id, ctd_name, ctd_user_defined) VALUES ({900 + count}, '{tag}', 0);
            INSERT INTO change_tag (ct_rev_id, ct_tag_id)
            SELECT rev_id, {900 + count} FROM revision JOIN actor ON actor_id = rev_actor
            WHERE actor_user = 3 AND rev_deleted = 0 ORDER BY rev_id LIMIT {count}""",
        )
    assert build(project) == ["published"] * 2
    counts = Counter()
    for row in project.rows("metrics/editor_month", OCTOBER, WIKI):
        counts.update({(row["user_id"], column): row[column] for column in tags})
    assert +counts == {(3, column): count for count, column in enumerate(tags, 1)}


def test_an_internal_wiki_has_them_under_the_private_root(project):
    project.config["defaults"]["visibility"] = "internal"
    assert build(project) == ["published"] * 2
    assert not list(project.folder.glob("lake/*"))
    assert len(list(project.folder.glob("private/internal/metrics/*/*/*/*.parquet"))) == 2
    wikis = open_project(project.folder).sql("SELECT database_code, visibility FROM canonical_data.wikis")
    assert wikis.to_pylist() == [{"database_code": WIKI, "visibility": "private"}]


def test_an_upgraded_lake_gets_them_only_when_asked(tmp_path):
    with tarfile.open(FARM.parent / "lake-format-1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    [lake] = tmp_path.rglob("lake")
    project = Project(lake.parent, "sqlite:///gone.sqlite", {WIKI: "1"})
    del project.config["metrics"]

    def made():
        task = project.task(OCTOBER)
        task.scope.enrol()
        materialize(task, METRICS)
        said = unmade_lines(task.scope.registry, METRICS, wiki_statuses(task.scope, task.wikis[0]))
        return METRICS_JOB.has_stored(task.scope.wiki_month(task.wikis[0])), said

    advice = "wiki_month, editor_month: not made, as the settings do not ask for it; set metrics = true"
    assert made() == (False, [advice])
    project.config["metrics"] = True
    assert made() == (True, [])


def test_the_manual_has_every_column():
    page = (FARM.parents[2] / "docs" / "metrics.md").read_text()
    for dataset in METRICS_JOB.datasets:
        for name, kind in dataset.columns.items():
            assert f"| `{name}` | `{kind}` | {dataset.meanings[name]} |" in page


def test_a_dump_is_named_with_its_group():
    names = ["tables/page", "metrics/wiki_month", "rdf/all", "json/all", "xml/history"]
    assert short_names(names) == "page, wiki_month, rdf/all, json/all, xml/history"
