"""What each policy publishes, and the checks that must not mistake that for a loss."""

import pytest

from dumps_assets.tables.catalog import table_names
from dumps_assets_tests.support import editor
from dumps_assets_tests.support.farm import GROUPS, farm_project
from dumps_assets_tests.support.jobs import build_history, redact_wiki, statuses_of
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, canaries_in

EVENTS = "history/mediawiki_history"
STOCK = {"policy": "stock"}
LEAKS = """
INSERT INTO logging (log_id, log_type, log_action, log_actor, log_title, log_comment_id, log_params)
    VALUES (90000, 'spamblacklist', 'hit', 1, 'Unsaved', 1, 'https://spam.example');
REPLACE INTO user_properties VALUES (1, 'nickname', 'A raw signature');
INSERT INTO change_tag_def VALUES (900, 'mw-private-personal-info', 0, 1);
INSERT INTO change_tag (ct_rev_id, ct_tag_id) SELECT MAX(rev_id), 900 FROM revision;
INSERT INTO externallinks (el_from, el_to, el_index, el_index_60)
    SELECT MAX(ar_page_id), 'http://left.example', 'http://example.left./', '' FROM archive
    WHERE ar_page_id NOT IN (SELECT page_id FROM page)
"""


def alarms(project, month):
    task = project.task(month)
    names = [each.name for each in task.scope.registry.tabular() if not each.name.startswith("metrics/")]
    return [
        (each.wiki, each.dataset, each.state, each.cause, finding.message)
        for each in statuses_of(task, names)
        for finding in (each.manifest.findings if each.manifest else [None])
        if each.state != "published" or finding.level != "ok"
    ]


def test_the_farm_under_stock_has_no_deleted_revision_and_raises_no_alarm(farm, farm_server, tmp_path):
    project = farm_project(farm_server, tmp_path, defaults=STOCK)
    for month in (OCTOBER, NOVEMBER):
        assert project.snapshot(month) == {}
        build_history(project.task(month))
    assert alarms(project, NOVEMBER) == []
    assert canaries_in(project.folder / "lake", "canaries.txt") == []
    for wiki in GROUPS:

        def values(table, column, source=project, wiki=wiki):
            return {row[column] for row in source.rows(table, NOVEMBER, wiki)} - {None}

        live = values("revision", "rev_id")
        assert values("archive", "ar_rev_id", farm) and not values("archive", "ar_rev_id")
        assert (
            live
            == values("revision", "rev_id", farm)
            == values("slots", "slot_revision_id")
            == values(EVENTS, "revision_id")
        )
        assert values("content", "content_id") == values("slots", "slot_content_id")
        assert values("change_tag", "ct_rev_id") <= live
        assert values("change_tag", "ct_log_id") <= values("logging", "log_id")
        acting = (
            values("revision", "rev_actor") | values("logging", "log_actor") | values("image", "img_actor")
        )
        assert {
            row["actor_id"] for row in project.rows("actor", NOVEMBER, wiki) if not row["actor_user"]
        } <= acting
        assert (
            "rows_read"
            not in (project.partition("archive", NOVEMBER, wiki).folder / "_manifest.json").read_text()
        )


@pytest.mark.parametrize(
    ("defaults", "shown"),
    [
        (STOCK, set()),
        ({"policy": "wikimedia"}, {"Unsaved", "A raw signature", "example.left"}),
        (STOCK | {"visibility": "internal"}, {"Unsaved", "A raw signature", "example.left", "mw-private-"}),
    ],
)
def test_restricted_logs_preferences_private_tags_and_leftover_links(one_wiki, pieces, defaults, shown):
    project = one_wiki(defaults=defaults, pieces=pieces)
    project.sql(LEAKS)
    assert project.snapshot(OCTOBER) == {}
    build_history(project.task(OCTOBER))
    text = repr([project.rows(name, OCTOBER, "wiki") for name in (*table_names(), EVENTS)])
    assert {
        each for each in ("Unsaved", "A raw signature", "example.left", "mw-private-") if each in text
    } == shown
    assert (900 in {row["ct_tag_id"] for row in project.rows("change_tag", OCTOBER, "wiki")}) == (
        "mw-private-" in shown
    )


def test_a_hidden_block_hides_its_user_only_if_it_says_so(one_wiki):
    project = one_wiki("arwiki")
    [(block, target, user)] = project.sql(
        "SELECT bl_id, bt_id, bt_user FROM block JOIN block_target ON bt_id = bl_target "
        "WHERE bt_user AND NOT bl_deleted AND bt_count = 1 LIMIT 1"
    )
    for month, value in ((OCTOBER, 2), (NOVEMBER, 1)):
        project.sql(f"UPDATE block SET bl_deleted = {value} WHERE bl_id = {block}")
        assert project.snapshot(month) == {}
        pairs = (
            ("block", "bl_id", block),
            ("ipblocks", "ipb_id", block),
            ("block_target", "bt_id", target),
            ("user", "user_id", user),
        )
        shown = [
            table
            for table, column, key in pairs
            if key in {row[column] for row in project.rows(table, month, "wiki")}
        ]
        assert shown == (["user"] if value == 2 else [])


@pytest.mark.parametrize(
    ("first", "daily_takedown"), [("stock", False), ("stock", True), ("wikimedia", False)]
)
def test_deleting_most_pages_is_no_loss_under_stock_but_losing_them_is(one_wiki, first, daily_takedown):
    project = one_wiki("enwiki", defaults={"policy": first})
    assert project.snapshot(OCTOBER) == {}
    build_history(project.task(OCTOBER))
    project.config["defaults"] |= STOCK
    project.sql("CREATE TABLE kept SELECT * FROM page; DELETE FROM page WHERE page_id % 5")
    assert "rows fell" in project.snapshot(NOVEMBER, ["page"])["wiki:page"].cause
    project.sql(
        ";".join(editor.delete(page) for (page,) in project.sql("SELECT page_id FROM kept WHERE page_id % 5"))
    )
    project.sql(
        """UPDATE archive JOIN kept ON page_id = ar_page_id AND page_id % 5
            SET ar_namespace = page_namespace, ar_title = page_title;
        INSERT INTO logging (log_type, log_action, log_timestamp, log_actor, log_namespace, log_title, log_page, log_comment_id, log_params)
            SELECT 'delete', 'delete', '20261120000000', 1, page_namespace, page_title, page_id, 1, 'a:0:{}' FROM kept WHERE page_id % 5"""
    )
    for table, column in (
        ("pagelinks", "pl_from"),
        ("categorylinks", "cl_from"),
        ("templatelinks", "tl_from"),
    ):
        project.sql(f"DELETE FROM {table} WHERE {column} % 5")
    if daily_takedown:
        assert redact_wiki(project.task(NOVEMBER), "automatic").changes
    assert project.snapshot(NOVEMBER) == {}
    build_history(project.task(NOVEMBER))
    for month in (OCTOBER, NOVEMBER):  # the saved statistics are from before the deletions
        assert [each for each in alarms(project, month) if "the wiki's" not in each[-1]] == []


@pytest.mark.parametrize("policy", ["stock", "wikimedia"])
def test_an_empty_wiki_is_no_failure_but_an_emptied_one_is(one_wiki, policy):
    project = one_wiki(defaults={"policy": policy})
    assert project.snapshot(OCTOBER) == {}
    project.sql(";".join(f"DELETE FROM `{name}`" for (name,) in project.sql("SHOW TABLES")))
    assert "0 rows" in project.snapshot(NOVEMBER)["wiki:page"].cause
    project.wikis = {"new": "1"}
    for month in (NOVEMBER, "2026-12"):
        assert project.snapshot(month) == {}
        build_history(project.task(month))
        assert project.rows(EVENTS, month, "new") == []


@pytest.mark.parametrize("time", ["20380119031407", "Array", ""])
def test_an_impossible_time_is_published_with_a_warning(one_wiki, time):
    project = one_wiki()
    project.sql(f"UPDATE revision SET rev_timestamp = '{time}' WHERE rev_id = 12")
    assert project.snapshot(OCTOBER, ["revision"]) == {}
    findings = project.partition("revision", OCTOBER, "wiki").manifest().findings
    assert [each.message for each in findings if each.level == "warning"] == [
        "rows whose time is junk or in the future: 1, with ids such as 12"
    ]
