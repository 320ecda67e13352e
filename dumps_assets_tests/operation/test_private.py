"""Private snapshots, and what housekeeping deletes."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from dumps_assets import months
from dumps_assets.operations.retention import keep_house
from dumps_assets_tests.support.jobs import build_history
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, canaries_in

CHECKUSER = """
CREATE TABLE cu_useragent (cuua_id BIGINT PRIMARY KEY, cuua_text VARBINARY(255)) SELECT 1 AS cuua_id, 'Lynx' AS cuua_text;
CREATE TABLE cu_changes (cuc_id INT PRIMARY KEY, cuc_namespace INT, cuc_title VARBINARY(255), cuc_actor BIGINT,
    cuc_comment_id BIGINT, cuc_minor TINYINT, cuc_page_id INT, cuc_this_oldid INT, cuc_last_oldid INT, cuc_type TINYINT,
    cuc_timestamp BINARY(14), cuc_ip VARBINARY(255), cuc_ip_hex VARBINARY(255), cuc_agent VARBINARY(255),
    cuc_agent_id BIGINT, cuc_private BLOB DEFAULT 'never leaves');
INSERT INTO cu_changes (cuc_id, cuc_actor, cuc_comment_id, cuc_timestamp, cuc_ip_hex, cuc_agent, cuc_agent_id) VALUES
    (1, 1, 1, '20260930235959', 'C0000201', '', 1), (2, 1, 1, '20261001000000', 'C0000202', '', 1),
    (3, 99999, 99999, '20261031235959', 'C0000203', 'Inline', 0), (4, 1, 1, '20261101000000', 'C0000204', '', 1);
"""


@pytest.fixture
def today(monkeypatch):
    def make(*date):
        monkeypatch.setattr(months, "now", lambda: datetime(*date, tzinfo=UTC))

    make(2026, 12, 2)
    return make


def test_a_private_run_is_unredacted_but_holds_no_credential(one_wiki, mariadb):
    project = one_wiki()
    mariadb.account("insider", f"SELECT ON {project.database}.*")
    project.config["defaults"] |= {
        "database": mariadb.url("elsewhere"),
        "private_database": mariadb.url(project.database, "insider"),
    }
    assert project.cli("run", "--snapshot", OCTOBER, "--private").returncode == 0
    assert not (project.folder / "lake").exists()
    assert not (project.folder / "dumps").exists()
    private = project.folder / "private"
    assert (private / "tables" / "watchlist" / f"snapshot={OCTOBER}_private" / "_SUCCESS").exists()
    assert project.rows("history/mediawiki_history", OCTOBER, "wiki", private=True)
    summaries = {
        row["comment_text"].encode() for row in project.rows("comment", OCTOBER, "wiki", private=True)
    }
    assert summaries == {text for (text,) in project.sql("SELECT comment_text FROM comment")}

    secrets = project.sql(
        "SELECT user_password FROM user UNION SELECT user_token FROM user UNION SELECT user_email FROM user "
        "UNION SELECT user_email_token FROM user UNION SELECT up_value FROM user_properties WHERE up_property = 'watchlisttoken'"
    )
    found = canaries_in(private, "canaries.txt")
    assert found
    assert [canary for canary in found if any(secret and canary in secret for (secret,) in secrets)] == []


def test_private_assets_are_not_taken_along(one_wiki):
    project = one_wiki()
    assert (
        project.cli("run", "--snapshot", OCTOBER, "--select", "tables/page,private/tables/page").returncode
        == 0
    )
    assert project.rows("page", OCTOBER, "wiki")
    assert not (project.folder / "private" / "tables").exists()


def test_until_cuts_time_stamped_tables_and_is_recorded(one_wiki, pieces):
    project = one_wiki(pieces=pieces)
    until = "20260101000000"
    assert project.snapshot(OCTOBER, private=True, until=until) == {}
    for table, column in (
        ("revision", "rev_timestamp"),
        ("logging", "log_timestamp"),
        ("categorylinks", "cl_timestamp"),
    ):
        ((before, total),) = project.sql(f"SELECT SUM({column} < '{until}'), COUNT(*) FROM {table}")
        assert 0 < len(project.rows(table, OCTOBER, "wiki", private=True)) == before < total
        assert project.partition(table, OCTOBER, "wiki", private=True).manifest().stats["until"] == until


def test_checkuser_data_holds_one_month_and_goes_after_90_days(one_wiki, pieces, today):
    project = one_wiki(pieces=pieces)
    project.sql(CHECKUSER)
    ((name,),) = project.sql("SELECT actor_name FROM actor WHERE actor_id = 1")

    def stored():
        rows = project.rows("cu_changes", OCTOBER, "wiki", private=True)
        return [(row["cuc_id"], row["cuc_user_text"], row["cuc_agent"], row["cuc_ip"]) for row in rows]

    assert project.snapshot(OCTOBER, ["cu_changes"], private=True) == {}
    today(2027, 1, 29)
    keep_house(project.task(OCTOBER))
    assert stored() == [(2, name.decode(), "Lynx", None), (3, None, "Inline", None)]
    today(2027, 1, 30)
    keep_house(project.task(OCTOBER))
    assert stored() == []
    assert project.snapshot(OCTOBER, ["cu_changes"], private=True, refresh=True) == {}
    assert stored() == []


@pytest.mark.parametrize("harm", [lambda path: path.write_text(""), Path.unlink])
def test_checkuser_data_goes_whatever_its_manifest_says(one_wiki, today, harm):
    project = one_wiki()
    project.sql(CHECKUSER)
    assert project.snapshot(OCTOBER, ["cu_changes"], private=True) == {}
    folder = project.partition("cu_changes", OCTOBER, "wiki", private=True).folder
    for path in (folder / "_manifest.json", project.folder / f"private/_months/private/{OCTOBER}.json"):
        harm(path)
    shutil.rmtree(project.folder / "private/_commits")
    today(2027, 1, 30)
    keep_house(project.task(OCTOBER))
    assert not folder.exists()


def test_old_months_go_only_once_newer_ones_are_complete(farm_copy):
    october = farm_copy.partition("page", OCTOBER, "jawiki").folder
    build_history(farm_copy.task(NOVEMBER, wikis=["jawiki"]))
    keep_house(farm_copy.task(NOVEMBER))
    assert october.exists()
    farm_copy.config["keep_snapshots"] = 1
    keep_house(farm_copy.task(NOVEMBER))
    assert not list((farm_copy.folder / "lake").glob(f"**/snapshot={OCTOBER}/wiki_db=jawiki"))
    assert not october.with_name("_SUCCESS").exists()
    assert october.with_name("wiki_db=enwiki").exists()
    assert farm_copy.rows("page", NOVEMBER, "jawiki")
