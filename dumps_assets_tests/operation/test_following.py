"""Stored months follow their wiki by themselves: its hiding, its settings and its API."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from dumps_assets.datasets.status import wiki_statuses
from dumps_assets.datasets.takedown import WikiTakedown
from dumps_assets.lake.locks import locked
from dumps_assets.operations.run import run_month
from dumps_assets.operations.takedown import follow_wikis
from dumps_assets.privacy.inquiry import AskHiding
from dumps_assets.tables.catalog import TABLES_JOB
from dumps_assets.tables.first_piece import FirstPiece
from dumps_assets_tests.support.api import scripted_api
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, Project, contents, file_bytes

DECEMBER = "2026-12"
SITEINFO = json.loads((FARM / "siteinfo" / "simplewiki.json").read_text())
DENIED = {"error": {"code": "readapidenied"}}
EVENTS = "history/mediawiki_history"


class Site(Project):
    """One SQLite wiki under the default settings, whose API is a saved reply."""

    def __init__(self, folder):
        super().__init__(
            folder, "sqlite:///simplewiki.sqlite", {"simplewiki": "1"}, defaults={"api": "api.json"}
        )
        del self.config["defaults"]["policy"], self.config["defaults"]["ignore_doubts"]
        self.database, self.lake = self.folder / "simplewiki.sqlite", self.folder / "lake"

    def answer(self, reply):
        (self.folder / "api.json").write_text(json.dumps(reply))

    def sql(self, script):
        with closing(sqlite3.connect(self.database)) as database:
            database.executescript(script)

    def run(self, month, **options):
        """What is not published afterwards, by dataset."""
        task = self.task(month, **options)
        self.engine.ran.clear()
        monthly = [
            each.name
            for each in task.scope.registry.datasets()
            if each.has_asset and each.layout != "private"
        ]
        self.takedowns = run_month(task, monthly).takedowns
        found = (each for wiki in task.wikis for each in wiki_statuses(task.scope, wiki))
        return {each.dataset: each for each in found if each.state != "published"}

    def follow(self):
        self.engine.ran.clear()
        [report] = follow_wikis(self.task(NOVEMBER))
        return report

    def authors(self, month):
        return {row["rev_id"] for row in self.rows("revision", month, "simplewiki") if row["rev_actor"]}


@pytest.fixture
def new(tmp_path):
    site = Site(tmp_path / "site")
    site.database.write_bytes(gzip.decompress((FARM / OCTOBER / "simplewiki.sqlite.gz").read_bytes()))
    site.answer(SITEINFO)
    return site


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("following") / "site")
    site.database.write_bytes(gzip.decompress((FARM / OCTOBER / "simplewiki.sqlite.gz").read_bytes()))
    site.answer(SITEINFO)
    assert site.run(OCTOBER) == site.run(NOVEMBER) == {}
    return site


@pytest.fixture
def site(template, tmp_path):
    shutil.copytree(template.folder, tmp_path / "site")
    return Site(tmp_path / "site")


def hide_author(site, revision):
    site.sql(f"UPDATE revision SET rev_deleted = 4 WHERE rev_id = {revision}")


def with_general(**facts):
    return {"query": SITEINFO["query"] | {"general": SITEINFO["query"]["general"] | facts}}


@pytest.mark.parametrize(
    ("reply", "cause", "overruled_by"),
    [
        (with_general(wikiid="otherwiki"), "wiki", "wiki_id"),
        ({"query": SITEINFO["query"] | {"extensions": [{"name": "Lockdown"}]}}, "Lockdown", "Lockdown"),
        (None, "HTTP 503", None),
    ],
)
def test_in_doubt_a_wiki_is_read_but_held_and_then_published_without_another_read(
    new, reply, cause, overruled_by
):
    with scripted_api((200, {}, json.dumps(reply).encode()) if reply else (503, {}, b"")) as (url, _):
        new.config["defaults"]["api"] = url
        for _ in range(2):
            held = new.run(OCTOBER)["tables/revision"]
            assert (held.state, cause in held.cause, held.is_acceptable) == ("held", True, False)
            assert file_bytes(new.lake) == {}
        assert not any(isinstance(piece, FirstPiece) for piece in new.engine.ran)
        new.database.unlink()
        new.config["defaults"] |= {"ignore_doubts": [overruled_by]} if overruled_by else {"api": "api.json"}
        assert new.run(OCTOBER) == {}
    assert new.rows(EVENTS, OCTOBER, "simplewiki")


def test_the_end_of_a_run_reaches_every_month_and_a_quiet_day_reads_no_data(site):
    revision = max(site.authors(OCTOBER))
    hide_author(site, revision)
    assert site.run(NOVEMBER) == {}
    for month in (OCTOBER, NOVEMBER):
        assert revision not in site.authors(month)
        [event] = [row for row in site.rows(EVENTS, month, "simplewiki") if row["revision_id"] == revision]
        assert event["event_user_text"] is None
        assert site.partition(EVENTS, month, "simplewiki").folder.with_name("_SUCCESS").exists()
    for path in site.lake.rglob("*.parquet"):
        path.write_bytes(b"?" * path.stat().st_size)
    for _ in range(2):
        report = site.follow()
        assert (report.lines(), report.faults()) == ([], [])
        assert [type(piece) for piece in site.engine.ran] == [AskHiding]


def test_without_auto_redact_a_run_leaves_stored_months_alone(site):
    before = file_bytes(site.lake)
    hide_author(site, max(site.authors(OCTOBER)))
    site.config["auto_redact"] = False
    assert site.run(NOVEMBER) == {}
    assert file_bytes(site.lake) == before


def test_a_backup_unhides_nothing_and_the_live_wiki_does_so_for_later_months(site):
    backup, revision = shutil.copy(site.database, site.folder / "backup.sqlite"), max(site.authors(OCTOBER))
    log = "INSERT INTO logging (log_type, log_action, log_timestamp, log_actor, log_comment_id, log_params) VALUES ('delete', 'revision', '20261101000000', 1, 1, '')"
    hide_author(site, revision)
    site.sql(log)
    site.follow()
    site.config |= {"auto_redact": False, "wikis": {"simplewiki": {"database": f"sqlite:///{backup}"}}}
    for month in (OCTOBER, DECEMBER):
        assert site.run(month, refresh=True) == {}
        assert revision not in site.authors(month)

    site.config |= {"auto_redact": True, "wikis": {}}
    site.sql(f"UPDATE revision SET rev_deleted = 0 WHERE rev_id = {revision}; {log}")
    for month in (NOVEMBER, DECEMBER):
        assert site.run(month, refresh=True) == {}
    assert [revision in site.authors(month) for month in (OCTOBER, NOVEMBER, DECEMBER)] == [
        False,
        False,
        True,
    ]


def test_another_wikis_database_erases_nothing(site):
    before = file_bytes(site.lake)
    site.sql("UPDATE revision SET rev_deleted = 7, rev_timestamp = '2001' || substr(rev_timestamp, 5)")
    assert "is not the wiki that 2026-10 was read from" in site.follow().faults()[0]
    assert file_bytes(site.lake) == before


def test_a_wiki_that_has_left_the_list_is_still_followed(site):
    site.config["wikis"] = {"simplewiki": {"database": "sqlite:///simplewiki.sqlite"}}
    site.config["defaults"]["database"] = "sqlite:///elsewhere.sqlite"
    site.follow()
    revision, folder = max(site.authors(OCTOBER)), site.partition("revision", OCTOBER, "simplewiki").folder
    before = file_bytes(folder)
    hide_author(site, revision)
    site.wikis, site.config["wikis"] = {"other": "1"}, {}
    report = site.follow()
    assert (report.wiki.name, report.faults(), report.unbuilt) == ("simplewiki", [], [])
    assert file_bytes(folder) != before
    assert "simplewiki: nothing to change" in site.cli("redact", "--yes").stderr


def test_a_wiki_that_goes_private_is_withdrawn_and_comes_back(site):
    before, revision = contents(site.lake), max(site.authors(OCTOBER))
    site.answer(DENIED)
    assert "moved out of the public roots" in site.follow().lines()[-1]
    assert not [path for root in (site.lake, site.folder / "dumps") for path in root.rglob("*simplewiki*")]
    assert contents(site.folder / "private" / "internal") == before
    assert "refuses anonymous readers" in site.run(NOVEMBER)["tables/page"].cause
    assert file_bytes(site.lake) == {}

    hide_author(site, revision)
    site.answer(SITEINFO)
    assert site.run(NOVEMBER) == {}
    assert not any(isinstance(piece, FirstPiece) for piece in site.engine.ran)
    assert contents(site.lake).keys() == before.keys()
    assert revision not in site.authors(OCTOBER)
    assert contents(site.folder / "private" / "internal") == {}
    assert site.cli("verify").returncode == 0


def test_a_firewall_or_an_outage_withdraws_nothing(site):
    before = file_bytes(site.lake)
    for status in (403, 503):
        with scripted_api((status, {}, b"")) as (url, _):
            site.config["defaults"]["api"] = url
            assert site.run(NOVEMBER) == {}
    assert file_bytes(site.lake) == before


def test_a_month_that_another_run_holds_keeps_no_other_waiting(site):
    revision = max(site.authors(OCTOBER))
    hide_author(site, revision)
    with locked([TABLES_JOB.lock_of(site.partition("page", NOVEMBER, "simplewiki").wiki_month)]):
        site.follow()
    assert [revision in site.authors(month) for month in (OCTOBER, NOVEMBER)] == [False, True]
    site.follow()
    assert revision not in site.authors(NOVEMBER)


def test_links_from_a_text_that_is_hidden_later_go_with_it(site):
    page = site.rows("externallinks", OCTOBER, "simplewiki")[0]["el_from"]
    site.sql(
        f"""UPDATE revision SET rev_deleted = 9 WHERE rev_id = (SELECT page_latest FROM page WHERE page_id = {page});
        UPDATE page SET page_latest = 99999 WHERE page_id = {page}"""
    )
    site.follow()
    assert page not in {row["el_from"] for row in site.rows("externallinks", OCTOBER, "simplewiki")}
    assert [
        row["page_len"] for row in site.rows("page", OCTOBER, "simplewiki") if row["page_id"] == page
    ] == [None]


def test_a_tighter_policy_narrows_stored_months(new):
    new.config["defaults"]["policy"] = "wikimedia"
    assert new.run(OCTOBER) == {}
    assert any(row["revision_is_deleted_by_page_deletion"] for row in new.rows(EVENTS, OCTOBER, "simplewiki"))
    new.config["defaults"]["policy"] = "stock"
    assert new.run(NOVEMBER) == {}
    assert not any(
        row["revision_is_deleted_by_page_deletion"] for row in new.rows(EVENTS, OCTOBER, "simplewiki")
    )
    october, november = (
        {name: rows for name, rows in contents(new.lake / "tables").items() if month in name}
        for month in (OCTOBER, NOVEMBER)
    )
    assert {name.replace(OCTOBER, NOVEMBER): rows for name, rows in october.items()} == november
    shown = [json.loads(path.read_text())["stats"] for path in new.lake.glob("tables/**/_manifest.json")]
    assert shown
    assert not any("rows_read" in stats for stats in shown)


def log_entry(site, time):
    site.sql(
        "INSERT INTO logging (log_type, log_action, log_timestamp, log_actor, log_comment_id, log_params) "
        f"VALUES ('delete', 'revision', '{time}', 1, 1, '')"
    )


def test_a_backup_erases_nothing_in_a_later_month_but_a_restored_wiki_does(site):
    revision, live = max(site.authors(OCTOBER)), site.database.read_bytes()
    log_entry(site, "20261102000000")
    log_entry(site, "20261103000000")
    assert site.run(NOVEMBER, refresh=True) == {}
    site.database.write_bytes(live)
    hide_author(site, revision)  # as the wiki did for a time, before November was read
    for _ in range(2):
        site.follow()
        assert [revision in site.authors(month) for month in (OCTOBER, NOVEMBER)] == [False, True]
    log_entry(site, "29990101000000")
    site.follow()
    assert revision not in site.authors(NOVEMBER)


def test_a_small_wiki_from_the_same_template_erases_nothing(site):
    before, first = file_bytes(site.lake), min(site.authors(OCTOBER))
    site.sql(f"DELETE FROM revision WHERE rev_id > {first + 5}; DELETE FROM archive")
    hide_author(site, first)
    assert "is not the wiki" in site.follow().faults()[0]
    assert file_bytes(site.lake) == before


def test_what_a_run_commits_while_a_takedown_searches_is_searched_by_the_next(site, monkeypatch):
    revision, search = max(site.authors(OCTOBER)), WikiTakedown._on_its_own
    unsearched = shutil.copytree(site.folder, site.folder.with_name("before"))
    hide_author(site, revision)
    site.follow()

    def then_commit(self, wiki_month, job):
        yield from search(self, wiki_month, job)
        if wiki_month.snapshot == NOVEMBER:
            for root in (site.lake, wiki_month.lake.commits):
                shutil.copytree(unsearched / root.relative_to(site.folder), root, dirs_exist_ok=True)

    with monkeypatch.context() as patch:
        patch.setattr(WikiTakedown, "_on_its_own", then_commit)
        site.follow()
    assert revision in site.authors(NOVEMBER)
    site.follow()
    assert revision not in site.authors(NOVEMBER)


def test_a_neighbour_that_is_down_stops_no_takedown_of_a_wikis_own(site):
    revision = max(site.authors(OCTOBER))
    site.wikis |= {"down": "1"}
    site.config["wikis"] = {
        "down": {
            "database": "sqlite:///missing.sqlite",
            "shared_database": "simplewiki.sqlite",
            "shared_tables": ["user"],
        }
    }
    hide_author(site, revision)
    assert "cannot learn whom down hides" in site.follow().faults()[0]
    assert revision not in site.authors(OCTOBER)


def test_a_withdrawn_wiki_that_is_set_to_internal_keeps_what_internal_wikis_have(site):
    site.answer(DENIED)
    site.follow()
    (site.folder / "saved.json").write_text(json.dumps(SITEINFO))
    site.config["defaults"] |= {"visibility": "internal", "api": "saved.json"}
    assert site.run(NOVEMBER, refresh=True) == {}
    archive = site.folder / "private" / "internal" / "tables" / "archive"
    assert any(rows for name, rows in contents(archive).items() if NOVEMBER in name)

    site.config["defaults"]["visibility"] = "public"
    assert "back in the public roots" in site.follow().lines()[-1]
    assert site.rows("archive", NOVEMBER, "simplewiki") == []


def test_a_withdrawal_waits_for_no_run_and_the_next_one_finishes_it(site):
    before = contents(site.lake)
    site.answer(DENIED)
    with locked([TABLES_JOB.lock_of(site.partition("page", NOVEMBER, "simplewiki").wiki_month)]):
        assert "still public" in site.follow().lines()[-1]
    assert contents(site.lake).keys() == {name for name in before if NOVEMBER in name}
    assert "still public" not in site.follow().lines()[-1]
    assert contents(site.lake) == {}
    assert contents(site.folder / "private" / "internal") == before


@pytest.mark.parametrize("unloaded", [["page"], ["page", "revision"]])
def test_a_database_that_is_half_restored_erases_nothing(site, unloaded):
    before = file_bytes(site.lake)
    site.sql(
        """UPDATE archive SET ar_page_id = (SELECT MIN(page_id) FROM page);
        INSERT INTO archive (ar_rev_id, ar_page_id, ar_timestamp, ar_actor, ar_comment_id)
        SELECT rev_id, rev_page, rev_timestamp, rev_actor, rev_comment_id FROM revision ORDER BY rev_id DESC LIMIT 1;"""
        + "".join(f"DELETE FROM {table};" for table in unloaded)
    )
    assert "is not the wiki" in site.follow().faults()[0]
    assert file_bytes(site.lake) == before


def test_the_run_that_withdraws_a_wiki_says_why_its_month_is_missing(site):
    site.answer(DENIED)
    assert "refuses anonymous readers" in site.run(NOVEMBER)["tables/page"].cause
    assert file_bytes(site.lake) == {}
