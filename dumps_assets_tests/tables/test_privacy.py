"""Redaction fails closed."""

import pytest

from dumps_assets_tests.support.api import scripted_api
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, canaries_in, file_bytes


def published_tables(project):
    return list((project.folder / "lake").glob("tables/*/*/wiki_db=*"))


@pytest.mark.parametrize(
    ("change", "table", "cause"),
    [
        (
            "UPDATE revision SET rev_deleted = 16 WHERE rev_id = 700",
            "revision",
            "rev_deleted holds a visibility bit",
        ),
        (
            "UPDATE logging SET log_deleted = 32 WHERE log_type = 'move'",
            "logging",
            "log_deleted holds a visibility",
        ),
        (
            "ALTER TABLE archive DROP ar_deleted",
            "archive",
            "archive.ar_deleted is missing, and redaction needs it",
        ),
        ("ALTER TABLE ipblocks DROP ipb_deleted", "ipblocks", "ipblocks.ipb_deleted is missing"),
        (
            "ALTER TABLE ipblocks DROP INDEX ipb_address_unique, DROP ipb_auto",
            "ipblocks",
            "ipblocks.ipb_auto is missing",
        ),
    ],
)
def test_what_we_cannot_judge_holds_the_wiki(one_wiki, pieces, change, table, cause):
    project = one_wiki(pieces=pieces)
    project.sql(change)
    held = [each for each in project.snapshot(OCTOBER).values() if each.state == "held"]
    assert any(each.dataset == f"tables/{table}" and cause in each.cause for each in held)
    assert published_tables(project) == []


def test_an_internal_wiki_is_redacted_too_and_leaves_no_public_trace(one_wiki):
    project = one_wiki(defaults={"visibility": "internal"})
    assert project.snapshot(OCTOBER) == {}
    assert not (project.folder / "lake").exists()
    internal = project.folder / "private" / "internal"
    assert (internal / "tables" / "revision" / f"snapshot={OCTOBER}" / "_SUCCESS").exists()
    assert canaries_in(internal, "canaries.txt") == []


def test_an_api_that_refuses_readers_vetoes_publishing(one_wiki):
    project = one_wiki(defaults={"api": "denied.json"})
    (project.folder / "denied.json").write_text('{"error": {"code": "readapidenied"}}')
    assert 'set visibility = "internal"' in project.snapshot(OCTOBER)["wiki:revision"].cause
    assert file_bytes(project.folder / "lake") == {}


def test_a_login_page_is_a_refusal_and_an_unasked_api_no_consent(one_wiki):
    with scripted_api((302, {"Location": "/login"}, b""), (200, {}, b"<html>Sign in")) as (url, _):
        project = one_wiki(defaults={"api": url})
        assert "as for a login" in project.snapshot(OCTOBER)["wiki:revision"].cause
    project.config["defaults"]["api"] = "https://wiki.invalid/w/api.php"
    assert "set contact" in project.snapshot(OCTOBER)["wiki:revision"].cause
    assert published_tables(project) == []


def test_a_change_of_visibility_doubles_nothing_and_keeps_the_baseline(one_wiki):
    project = one_wiki(defaults={"visibility": "internal"})
    project.snapshot(OCTOBER, ["page", "revision"])
    project.config["defaults"]["visibility"] = "public"
    project.snapshot(OCTOBER, ["page"])
    assert (
        project.cli("sql", "SELECT count(*) - count(DISTINCT page_id) AS doubled FROM page").stdout
        == "doubled\n0\n"
    )
    project.sql("DELETE FROM revision WHERE rev_id % 2")
    assert project.snapshot(NOVEMBER, ["revision"])["wiki:revision"].state == "held"


def test_a_table_read_later_is_judged_by_what_is_hidden_then(one_wiki, pieces):
    project = one_wiki(pieces=pieces)
    project.sql("RENAME TABLE comment TO away")
    assert list(project.snapshot(OCTOBER)) == ["wiki:comment"]
    project.sql(
        "RENAME TABLE away TO comment; UPDATE revision SET rev_deleted = 2; UPDATE logging SET log_deleted = 2"
    )
    assert project.snapshot(OCTOBER) == {}
    assert len(project.rows("comment", OCTOBER, "wiki")) < 20


def test_operators_narrow_and_widen_what_is_published(one_wiki):
    options = {
        "exclude_tables": ["archive", "langlinks"],
        "remove_log_types": ["move"],
        "add_log_types": ["local"],
    }
    project = one_wiki(defaults=options | {"publish_real_names": True})
    project.sql(
        "UPDATE logging SET log_type = 'local' WHERE log_id = 1; UPDATE user SET user_real_name = 'Ada'"
    )
    project.sql("DROP TABLE langlinks")
    assert project.snapshot(OCTOBER) == {}
    assert project.rows("archive", OCTOBER, "wiki") == []
    types = {row["log_type"] for row in project.rows("logging", OCTOBER, "wiki")}
    assert "local" in types
    assert types.isdisjoint({"move", "suppress"})
    assert {row["user_real_name"] for row in project.rows("user", OCTOBER, "wiki")} == {"Ada"}


def test_a_second_block_on_a_hidden_user_is_left_out_with_its_reason(one_wiki):
    project = one_wiki("arwiki")
    project.sql(
        """
        INSERT INTO comment (comment_id, comment_hash, comment_text) VALUES (90000, 0, 'names the user');
        INSERT INTO block (bl_id, bl_target, bl_by_actor, bl_reason_id, bl_timestamp, bl_expiry)
            SELECT 900, bl_target, 1, 90000, bl_timestamp, bl_expiry FROM block WHERE bl_deleted LIMIT 1;
        INSERT INTO ipblocks_restrictions VALUES (900, 1, 1);
        """
    )
    assert project.sql("SELECT COUNT(*) FROM block WHERE bl_id = 900") == [(1,)]
    assert project.snapshot(OCTOBER) == {}
    for table, column in (("block", "bl_id"), ("ipblocks", "ipb_id"), ("ipblocks_restrictions", "ir_ipb_id")):
        assert 900 not in {row[column] for row in project.rows(table, OCTOBER, "wiki")}
    assert 90000 not in {row["comment_id"] for row in project.rows("comment", OCTOBER, "wiki")}
