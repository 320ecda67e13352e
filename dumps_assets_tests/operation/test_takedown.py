"""`redact`, and `redact --withdraw`."""

from dumps_assets.operations.accept import accept
from dumps_assets.tables.catalog import TABLES
from dumps_assets_tests.reconciliation.test_reconcile import result
from dumps_assets_tests.support.farm import GROUPS
from dumps_assets_tests.support.jobs import build_history, redact_wiki
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, canaries_in, contents, file_bytes

MAY_CHANGE = {"revision", "archive", "logging", "slots", "content", "comment", "actor", "user", "user_groups"}
MAY_CHANGE |= {"user_properties", "ipblocks", "ipblocks_restrictions", "block", "block_target"}
# In November, jawiki has suppressed a page.
WITH_A_PAGE = {
    "page",
    "pagelinks",
    "categorylinks",
    "templatelinks",
    "externallinks",
    "imagelinks",
    "linktarget",
}
WITH_A_PAGE |= {"page_props", "redirect", "iwlinks", "langlinks", "category"}


def test_novembers_hiding_reaches_october_and_nothing_else_changes(farm_copy, farm):
    lake = farm_copy.folder / "lake"
    build_history(farm_copy.task(OCTOBER))
    assert canaries_in(lake / "history", "canaries-2026-11.txt")
    november = {path: data for path, data in file_bytes(lake / "tables").items() if NOVEMBER in str(path)}
    listed = []
    for wiki in GROUPS:
        listed += redact_wiki(farm_copy.task(NOVEMBER, wikis=[wiki])).lines()
    assert canaries_in(lake, "canaries.txt", "canaries-2026-11.txt") == []
    assert {line.split()[0] for line in listed} == {OCTOBER, "what"}
    assert november.items() < file_bytes(lake / "tables").items()
    assert farm_copy.snapshot(OCTOBER) == {}
    assert file_bytes(farm_copy.folder / "private" / "_work") == {}

    changed = 0
    for wiki in GROUPS:
        assert farm_copy.rows("history/mediawiki_history", OCTOBER, wiki)
        for table in (name for name, each in TABLES.items() if not each.private_only):
            partition = farm_copy.partition(table, OCTOBER, wiki)
            assert partition.damage(partition.manifest()) == []
            before, after, later = (
                {
                    tuple(row[name] for name in TABLES[table].key): row
                    for row in project.rows(table, month, wiki)
                }
                for project, month in ((farm, OCTOBER), (farm_copy, OCTOBER), (farm, NOVEMBER))
            )
            assert after.keys() <= before.keys()
            for key, row in before.items():
                if after.get(key) != row:
                    # Only what November no longer shows in that form may go or change.
                    assert table in MAY_CHANGE or (wiki == "jawiki" and table in WITH_A_PAGE)
                    assert later.get(key) != row, (wiki, table, key)
                    changed += 1
    assert changed > 20

    # Against November's databases, nothing is left to find.
    farm_copy.config["defaults"]["database"] = farm_copy.config["defaults"]["database"].replace(
        "{snapshot}", NOVEMBER
    )
    farm_copy.config["wikis"]["simplewiki"]["database"] = f"sqlite:///{NOVEMBER}.sqlite"
    assert all(not status.manifest.errors for _, status in result(farm_copy).values())


def test_it_asks_first(farm_copy):
    before = file_bytes(farm_copy.folder / "lake")
    declined = farm_copy.cli("redact", "--wiki", "enwiki", input="n\n")
    assert declined.returncode == 1
    assert f"{OCTOBER} revision: " in declined.stdout
    assert file_bytes(farm_copy.folder / "lake") == before
    assert farm_copy.cli("redact", "--wiki", "enwiki", input="y\n").returncode == 0
    assert "nothing to change" in farm_copy.cli("redact", "--wiki", "enwiki", input="").stderr


def test_a_held_copy_cannot_bring_hidden_rows_back(one_wiki):
    project = one_wiki(defaults={"checks": {"revision": {"min_rows": 10**6}}})
    assert project.snapshot(OCTOBER)["wiki:revision"].state == "held"
    project.sql("UPDATE revision SET rev_deleted = 6")
    task = project.task(OCTOBER)
    redact_wiki(task)
    assert "tables/comment" in accept(task, task.wikis[0], "small", "Ada")
    assert {
        (row["rev_actor"], row["rev_comment_id"]) for row in project.rows("revision", OCTOBER, "wiki")
    } == {(None, None)}


def test_it_takes_no_more_than_what_is_hidden(one_wiki):
    project = one_wiki(defaults={"exclude_tables": ["user"], "checks": {"logging": {"max_fall": 1}}})
    for month in (OCTOBER, NOVEMBER):
        assert project.snapshot(month) == {}
        build_history(task := project.task(month))
        project.sql("DELETE FROM logging WHERE log_id % 2")
    assert "history/mediawiki_history" in accept(task, task.wikis[0], "real", "Ada")
    project.wikis["newwiki"] = "1"
    before = file_bytes(project.folder / "lake")
    assert redact_wiki(project.task(NOVEMBER, wikis=["wiki"])).lines() == []
    assert before.items() <= file_bytes(project.folder / "lake").items()

    project.sql("UPDATE revision SET rev_deleted = 2 WHERE NOT rev_deleted LIMIT 1")
    redact_wiki(project.task(NOVEMBER, wikis=["wiki"]))
    assert before.keys() <= file_bytes(project.folder / "lake").keys()
    assert project.partition(
        "history/mediawiki_history", NOVEMBER, "wiki"
    ).manifest().version.encode() not in b"".join(before.values())


def test_withdrawing_loses_nothing_and_leaves_no_public_trace(farm_copy):
    task = farm_copy.task(OCTOBER, wikis=["jawiki"])
    build_history(task)
    lake = farm_copy.folder / "lake"
    own = {name: rows for name, rows in contents(lake).items() if "jawiki" in name}
    farm_copy.config["wikis"]["jawiki"]["visibility"] = "internal"
    assert (
        "redact --withdraw --wiki jawiki"
        in farm_copy.cli("doctor", "--snapshot", OCTOBER, "--wiki", "jawiki").stdout
    )
    assert farm_copy.cli("redact", "--wiki", "jawiki", "--withdraw", "--yes").returncode == 0
    assert not [path for path in lake.rglob("*") if "jawiki" in path.name]
    assert (lake / "tables" / "page" / f"snapshot={OCTOBER}" / "_SUCCESS").exists()
    assert contents(farm_copy.folder / "private" / "internal") == own
    farm_copy.engine.ran.clear()
    assert farm_copy.snapshot(OCTOBER) == {}
    assert farm_copy.engine.ran == []
