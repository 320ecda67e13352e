"""A dataset that a project declares for itself, in one short file."""

import json
import shutil
from collections import Counter

import fastavro
import pytest

from dumps_assets.datasets.life_cycle import materialize
from dumps_assets_tests.commands.sample import Sample
from dumps_assets_tests.support.jobs import redact_wiki, statuses_of
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, file_bytes

FILE, NAME, WIKI = FARM.parent / "own_dataset.py", "reports/edits_by_namespace", "simplewiki"


@pytest.fixture
def project(tmp_path):
    made = Sample(tmp_path, {WIKI: "1"}, dataset_files=[FILE.name], auto_redact=False)
    shutil.copy(FILE, tmp_path)
    return made


def edit(project, old, new):
    file = project.folder / FILE.name
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def build(project):
    """The dataset's status, after a run without Dagster."""
    task = project.task(OCTOBER)
    materialize(task, ["tables/page", "tables/revision", NAME])
    [status] = statuses_of(task, [NAME])
    return status


def test_the_manual_shows_this_file_of_under_40_lines():
    assert len(FILE.read_text().splitlines()) < 40
    assert FILE.read_text() in (FARM.parents[2] / "docs" / "own-datasets.md").read_text()


def test_it_has_an_asset_a_check_a_view_an_export_and_a_place_in_status_and_verify(project, capsys):
    def said(*arguments, status=0):
        capsys.readouterr()
        assert project.main(*arguments) == status
        return "".join(capsys.readouterr())

    assert project.run(f"+{NAME}") == 0
    assert project.shown(NAME) == "MATERIALIZED"
    assert project.last_checks()[NAME, "known_pages"]
    namespaces = {row["page_id"]: row["page_namespace"] for row in project.rows("page", OCTOBER, WIKI)}
    edits = sorted(
        Counter(namespaces[row["rev_page"]] for row in project.rows("revision", OCTOBER, WIKI)).items()
    )
    assert len(edits) > 1

    shown = said("sql", "SELECT namespace, edits FROM edits_by_namespace ORDER BY ALL")
    assert shown.split()[1:] == [f"{namespace},{count}" for namespace, count in edits]
    said("export", "--format", "avro", "--snapshot", OCTOBER, str(project.folder / "avro"))
    [exported] = (project.folder / "avro" / NAME).rglob("*.avro")
    with exported.open("rb") as file:
        assert [tuple(row.values()) for row in fastavro.reader(file)] == edits
    assert json.loads(said("status", "--json"))["wikis"][WIKI][NAME]["rows"] == len(edits)
    [stored] = project.partition(NAME, OCTOBER, WIKI).folder.glob("*.parquet")
    stored.write_bytes(stored.read_bytes()[::-1])
    assert f"{stored} does not match the checksum" in said("verify", status=1)

    project.change(WIKI, NOVEMBER, "UPDATE revision SET rev_page = 999999 WHERE rev_id = 12")
    failed = said("run", "--snapshot", NOVEMBER, "--select", f"+{NAME}", status=1)
    assert f"{WIKI}:edits_by_namespace held: 1 row breaks the check known_pages" in failed
    assert (project.shown(NAME, NOVEMBER), project.last_checks()[NAME, "known_pages"]) == ("FAILED", False)


def test_a_takedown_rebuilds_it(project):
    edit(project, "count(*)", "count(rev_actor)")
    assert build(project).state == "published"
    before = sum(row["edits"] for row in project.rows(NAME, OCTOBER, WIKI))
    project.change(WIKI, OCTOBER, "UPDATE revision SET rev_deleted = 4 WHERE rev_id = 12")
    assert not redact_wiki(project.task(OCTOBER)).faults()
    assert sum(row["edits"] for row in project.rows(NAME, OCTOBER, WIKI)) == before - 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("LEFT JOIN page", "LEFT JOIN pages", "pages does not exist"),
        ("AS edits", "AS total", 'column "edits" not found'),
        ("WHERE namespace IS NULL", "WHERE", "the check known_pages: Parser Error"),
        ("page_namespace AS", "page_title AS", "Conversion Error"),
        ("page_namespace AS", "error(page_title) AS", "Invalid Input"),
    ],
)
def test_a_faulty_query_fails_with_a_cause_that_quotes_no_row(project, old, new, cause):
    edit(project, old, new)
    status = build(project)
    assert status.state == "failed" and cause in status.cause, status.cause
    commits = b"".join(file_bytes(project.settings.lake.commits).values()).decode()
    assert status.cause.partition('"')[0] in commits
    assert not [row for row in project.rows("page", OCTOBER, WIKI) if row["page_title"] in status.cause]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"reports/edits_by_namespace"', '"../edits"', "is no name for a dataset"),
        ('"reports/edits_by_namespace"', '"private/edits"', "private is taken"),
        ('"reports/edits_by_namespace"', '"reports/revision"', "tables/revision has that view"),
        ('("int",', '("integer",', "did you mean int?"),
        ('"edits": (', '"wiki_db": (', "wiki_db"),
        ('"known_pages"', '"known pages"', "known pages"),
        ('("tables/page", "tables/revision")', "()", "needs an input"),
        ('"tables/page"', '"tables/pages"', "tables/pages"),
        ('"tables/page"', '"rdf/all"', "rdf/all"),
        ('"tables/page"', '"tables/cu_changes"', "tables/cu_changes"),
        ('"tables/page"', '"history_errors/page_history_errors"', "history_errors/page_history_errors"),
    ],
)
def test_a_faulty_declaration_is_refused(project, capsys, old, new, message):
    edit(project, old, new)
    assert project.main("status") == 2
    assert message in capsys.readouterr().err
