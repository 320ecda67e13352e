"""`[tables.NAME]`: a table that the settings declare."""

import re
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

from dumps_assets.api import open_project
from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.datasets.status import wiki_statuses
from dumps_assets.errors import Fault, UsageError
from dumps_assets.lake.roster import months_by_wiki
from dumps_assets.operations.export import export_avro
from dumps_assets.operations.retention import keep_house
from dumps_assets.operations.run import run_month
from dumps_assets.operations.status_page.board import update_pages
from dumps_assets.operations.takedown import withdraw
from dumps_assets_tests.commands.sample import Sample
from dumps_assets_tests.support.jobs import redact_wiki, statuses_of
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, Project, file_bytes

WIKI, NAME = "simplewiki", "tables/ratings"
RATINGS = {"key": ["id"], "columns": {"id": "bigint", "page": "bigint", "rater": "int", "note": "string"}}
CREATE = """
    CREATE TABLE ratings (id INTEGER PRIMARY KEY, page INTEGER, rater INTEGER, note TEXT, secret_address TEXT);
    INSERT INTO ratings SELECT page_id, page_id, 0, 'café', '192.0.2.7' FROM page;
    INSERT INTO ratings VALUES (9001, 999999, 0, 'of no page', ''), (9002, 2, 3, 'signed', '');
"""
HIDE_RATER = """
    INSERT INTO ipblocks (ipb_address, ipb_user, ipb_by_actor, ipb_reason_id, ipb_timestamp, ipb_expiry,
        ipb_range_start, ipb_range_end, ipb_deleted)
    SELECT user_name, 3, 1, 1, '20261101000000', 'infinity', '', '', 1 FROM user WHERE user_id = 3
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    made = Sample(tmp_path, {WIKI: "1"}, tables={"ratings": dict(RATINGS)})
    for month in (OCTOBER, NOVEMBER):
        made.change(WIKI, month, CREATE)
    return made


def declare(project, **changes):
    project.config["tables"]["ratings"] |= changes


def take(project, month=OCTOBER, name=NAME, **options):
    task = project.task(month, **options)
    materialize(task, [name])
    [status] = statuses_of(task, [name])
    return status


def public_files(project):
    return [str(path) for path in file_bytes(project.folder / "lake") if "ratings" in str(path)]


def test_it_has_an_asset_checks_and_a_view_and_is_not_public(project, capsys):
    assert project.run(NAME) == 0
    assert project.shown(NAME) == "MATERIALIZED"
    assert project.last_checks() == {(NAME, check): True for check in ("integrity", "size", "growth")}
    folder = project.folder / f"private/internal/{NAME}/snapshot={OCTOBER}/wiki_db={WIKI}"
    assert project.partition(NAME, OCTOBER, WIKI).folder == folder
    assert project.rows(NAME, OCTOBER, WIKI)[-1] == {"id": 9002, "page": 2, "rater": 3, "note": "signed"}
    task = project.task(OCTOBER)
    update_pages(task.scope, task.wikis)
    assert not public_files(project)
    assert b"ratings" not in b"".join(file_bytes(project.folder / "dumps").values())
    assert b"secret_address" not in b"".join(file_bytes(project.folder / "private").values())
    capsys.readouterr()
    assert (
        project.main(
            "sql", "SELECT note FROM ratings JOIN wmf_raw.mediawiki_ratings USING (id, note) WHERE id = 2"
        )
        == 0
    )
    assert capsys.readouterr().out == "note\ncafé\n"
    assert project.main("sql", "FROM public.ratings") == 2
    assert project.main("verify") == 0
    assert [each.zone for each in months_by_wiki(project.settings.lake)[WIKI]] == ["public"]

    project.change(WIKI, NOVEMBER, "DELETE FROM ratings WHERE id > 5")
    project.config["defaults"]["checks"] = {"ratings": {"min_fall_rows": 5}}
    assert re.match(r"rows fell .* in 2026-10 to \d;", take(project, NOVEMBER).cause)
    assert (
        take(project, private=True).folder
        == project.folder / f"private/{NAME}/snapshot={OCTOBER}_private/wiki_db={WIKI}"
    )


def test_stored_months_follow_the_declaration(project):
    declare(project, public=True)
    assert take(project).state == "published" and public_files(project)
    before = project.rows(NAME, OCTOBER, WIKI)
    assert not redact_wiki(project.task(OCTOBER), "automatic").lines()

    declare(project, public=False, columns={"id": "bigint", "note": "string"})
    lines = redact_wiki(project.task(OCTOBER), "dry run").lines()
    assert f"{OCTOBER} ratings: moves out of the public lake" in lines and public_files(project)
    assert not redact_wiki(project.task(OCTOBER), "automatic").faults()
    assert not public_files(project)
    assert project.rows(NAME, OCTOBER, WIKI) == [row | {"page": None, "rater": None} for row in before]

    withdraw(task := project.task(OCTOBER), task.wikis[0])
    project.config["defaults"]["visibility"] = "internal"
    assert open_project(project.write()).arrow("ratings").num_rows == len(before)


def exported(project, zone):
    """The datasets in the zone's export, once it has been repeated."""
    task, folder = project.task(OCTOBER), project.folder / f"{zone}-export"
    with suppress(Fault):  # if the zone has nothing
        export_avro(task.scope.registry, task.settings.lake.month(zone, OCTOBER), [], folder, task.runner)
    return {path.parents[2].name for path in folder.rglob("*.avro")}


def test_export_and_ddl_have_it_with_the_root_that_it_lies_in(project, capsys):
    def declared(*options):
        assert project.main("ddl", *options) == 0
        return re.findall(r"LOCATION '(.*ratings)'", capsys.readouterr().out)

    declare(project, public=True)
    take(project), take(project, name="tables/user_groups")
    assert "ratings" in exported(project, "public") and not exported(project, "internal")
    declare(project, public=False)
    redact_wiki(project.task(OCTOBER))
    assert {"ratings", "user_groups"} & exported(project, "public") == {"user_groups"}
    assert exported(project, "internal") == {"ratings"}
    assert declared() == []
    assert declared("--internal") == [f"file://{project.folder}/private/internal/{NAME}"]


def test_what_is_no_longer_declared_is_not_public_and_not_lost(project):
    def stored(root):
        return {path.parents[2].name for path in (project.folder / root).rglob("*.parquet")} & set(own)

    own = {"ratings": NAME, "edits_by_namespace": "reports/edits_by_namespace"}
    shutil.copy(FARM.parent / "own_dataset.py", project.folder)
    declare(project, public=True, refers_to={"page": "page"})
    declarations = {"tables": project.config["tables"], "dataset_files": ["own_dataset.py"]}
    project.config |= declarations
    run_month(project.task(OCTOBER), ["tables/revision", *own.values()])
    assert stored("lake") == set(own)
    before = project.rows(NAME, OCTOBER, WIKI)

    project.config |= {"tables": {}, "dataset_files": []}
    summary = redact_wiki(project.task(OCTOBER), "automatic").summary()
    assert summary.startswith("ratings: is no longer declared, and moves out of the public lake; edits_by")
    assert (stored("lake"), stored("private/internal")) == (set(), set(own))
    assert not redact_wiki(project.task(OCTOBER), "automatic").lines()

    project.change(WIKI, OCTOBER, "DELETE FROM ratings")  # so they can only come from the lake
    project.config |= declarations
    run_month(project.task(OCTOBER), list(own.values()))
    assert (stored("lake"), stored("private/internal")) == (set(own), set())
    assert project.rows(NAME, OCTOBER, WIKI) == before

    project.config |= {"tables": {}, "dataset_files": []}
    withdraw(task := project.task(OCTOBER), task.wikis[0])
    assert (stored("lake"), stored("private/internal")) == (set(), set(own))


def test_retention_deletes_what_is_no_longer_declared(project, monkeypatch):
    shutil.copy(FARM.parent / "own_dataset.py", project.folder)
    project.config["dataset_files"] = ["own_dataset.py"]
    materialize(project.task(OCTOBER), ["tables/page", "tables/revision", NAME, "reports/edits_by_namespace"])
    assert list(project.folder.glob("lake/reports/*/*/*/*.parquet"))
    project.config |= {"tables": {}, "dataset_files": [], "keep_snapshots": 1}
    monkeypatch.setattr("dumps_assets.operations.retention._superseded", lambda _, stored, __: stored)
    keep_house(project.task(OCTOBER))
    assert not list(project.folder.rglob("*.parquet"))


def test_rows_go_with_what_they_refer_to(project):
    declare(project, public=True, refers_to={"page": "page", "rater": "user"})
    assert take(project).state == "published"
    pages = {row["page_id"] for row in project.rows("page", OCTOBER, WIKI)}
    assert {row["id"] for row in project.rows(NAME, OCTOBER, WIKI)} == pages | {9002}

    project.change(WIKI, OCTOBER, HIDE_RATER)
    assert f"{OCTOBER} ratings: 1 row removed" in redact_wiki(project.task(OCTOBER)).lines()
    assert {row["id"] for row in project.rows(NAME, OCTOBER, WIKI)} == pages


@pytest.mark.parametrize("command", [["discard"], ["accept", "--reason", "spam was removed"]])
def test_ending_a_hold_brings_a_table_back_redacted(project, command):
    declare(project, public=True, refers_to={"rater": "user"})
    project.config["defaults"]["checks"] = {"ratings": {"min_fall_rows": 5}}
    take(project), take(project, NOVEMBER)
    project.change(WIKI, NOVEMBER, "DELETE FROM ratings WHERE id BETWEEN 5 AND 9000")
    assert take(project, NOVEMBER, refresh=True).is_acceptable

    kept = project.config["tables"], project.config["defaults"].pop("checks")
    project.config["tables"] = {}
    project.change(WIKI, NOVEMBER, HIDE_RATER)
    redact_wiki(project.task(NOVEMBER), "automatic")
    assert not public_files(project)

    project.config["tables"], project.config["defaults"]["checks"] = kept
    assert project.main(*command, "--snapshot", NOVEMBER, "--wiki", WIKI) == 0
    assert {row["rater"] for row in project.rows(NAME, NOVEMBER, WIKI)} == {0}


def test_earlier_months_stay_complete(project):
    def plain_run(month):
        task = project.task(month)
        materialize(task, names := [each.name for each in task.scope.registry.jobs["tables"].datasets])
        return states(month, names)

    def states(month, names):
        task = project.task(month)
        return {each.dataset: each.state for each in wiki_statuses(task.scope, task.wikis[0], names)}

    declared, project.config["tables"] = project.config["tables"], {}
    complete = plain_run(OCTOBER)
    project.config["tables"] = declared
    assert set(complete.values()) == {"published"}
    assert states(OCTOBER, [*complete, NAME]) == complete
    assert states(NOVEMBER, [NAME]) == {NAME: "missing"}
    assert plain_run(NOVEMBER) == complete | {NAME: "published"}
    assert plain_run(OCTOBER) == complete
    assert take(project).state == "published"


def test_the_manuals_examples_run(project):
    page = (Path(__file__).parents[2] / "docs" / "own-tables.md").read_text()
    project.config |= tomllib.loads("\n".join(re.findall(r"```toml\n(.*?)```", page, re.S)))
    project.change(
        WIKI,
        OCTOBER,
        "DELETE FROM protected_titles; INSERT INTO protected_titles VALUES (0, 'Spam', 1, 1, '20260101000000', 'infinity', 'sysop')",
    )
    for name in ("site_stats", "protected_titles"):
        status = take(project, name=f"tables/{name}")
        assert (status.state, status.manifest.rows) == ("published", 1)
        assert {each.level for each in status.manifest.findings} == {"ok"}


def test_a_wiki_without_the_table_is_named_unless_the_settings_expect_that(project):
    project.change(WIKI, OCTOBER, "DROP TABLE ratings")
    manifest = take(project).manifest
    assert not manifest.applicable and "the wiki has no table ratings" in manifest.findings[0].message
    project.config["defaults"]["absent_tables"] = ["ratings"]
    assert {each.level for each in take(project, refresh=True).manifest.findings} == {"ok"}


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"id": "bigint", "note": "int"}, 'note is int, and the database has text; write "string"'),
        ({"id": "string"}, 'id is string, and the database has integer; write "bigint"'),
        ({"id": "bigint", "rater": "boolean", "Note": "string"}, ""),
    ],
)
def test_a_type_that_would_misread_is_refused(project, columns, cause):
    declare(project, columns=columns)
    status = take(project)
    assert status.state == ("failed" if cause else "published") and cause in status.cause


def test_every_type_and_a_text_key_on_a_server(one_wiki, pieces):
    kinds = {
        "name": "string",
        "n": "int",
        "flag": "boolean",
        "share": "double",
        "raw": "binary",
        "at": "string",
    }
    project = one_wiki(pieces=pieces, tables={"ratings": {"key": ["name", "n"], "columns": kinds}})
    project.sql(
        """CREATE TABLE ratings (name VARCHAR(20) COLLATE utf8mb4_general_ci, n INT, flag TINYINT(1), share DECIMAL(5, 2),
            raw BLOB, at DATETIME, PRIMARY KEY (name, n));
        INSERT INTO ratings SELECT CONCAT(ELT(seq % 2 + 1, 'é', 'E'), seq % 3), seq, seq % 2, seq / 4, x'ff00',
            '2026-01-02 03:04:05' FROM seq_1_to_900"""
    )
    assert take(project).state == "published"
    rows = sorted(project.rows(NAME, OCTOBER, "wiki"), key=lambda row: row["n"])
    assert [tuple(row.values()) for row in rows] == [
        (f"{'éE'[n % 2]}{n % 3}", n, bool(n % 2), n / 4, b"\xff\0", "2026-01-02 03:04:05")
        for n in range(1, 901)
    ]


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("user", {}, "tables.user: this table is read already"),
        ("wiki_month", {}, "this name is taken"),
        ("../up", {}, "tables.../up: write the table's name without its prefix"),
        ("recentchanges", {"public": True}, "cannot be public"),
        ("ratings", {"public": "no"}, "tables.ratings.public: Input should be a valid boolean"),
        ("ratings", {"pubic": True}, "did you mean public?"),
        ("ratings", {"key": ["idd"]}, "key: idd is not in columns; did you mean id?"),
        ("ratings", {"key": []}, "tables.ratings.key"),
        ("ratings", {"key": "id"}, 'write a list, such as ["id"]'),
        ("ratings", {"columns": {"id": "varchar"}}, "tables.ratings.columns.id: Input should be 'bigint'"),
        ("ratings", {"columns": {"id": "double"}}, "must be an integer or text"),
        ("ratings", {"columns": {"id": "int", "a`b": "int"}}, "'a`b' is no name"),
        ("ratings", {"columns": {"id": "int", "wiki_db": "string"}}, "comes from the folder's name"),
        ("ratings", {"refers_to": {"note": "page"}}, "its type is bigint or int"),
        ("ratings", {"refers_to": {"note": "title"}}, "one namespace and one title go together"),
    ],
)
def test_a_faulty_declaration_is_refused(tmp_path, name, changes, message):
    project = Project(tmp_path, "sqlite:///wiki.sqlite", {"wiki": "1"}, tables={name: RATINGS | changes})
    with pytest.raises(UsageError, match=re.escape(message)):
        open_project(project.write())
