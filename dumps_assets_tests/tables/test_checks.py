"""What holds a table back, what does not, and what releases it."""

import pytest

from dumps_assets.lake.manifest import Baseline, DataFile, Manifest
from dumps_assets.operations.accept import accept as accept_held
from dumps_assets.tables import checks
from dumps_assets.tables.declaration import CUMULATIVE, VOLATILE
from dumps_assets.tables.delivery import Tally
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, file_bytes

LOSE_5_PERCENT = "DELETE FROM revision WHERE rev_id % 20 = 0"
ADD_REVISIONS = (
    "INSERT INTO revision (rev_id, rev_page, rev_actor, rev_timestamp) "
    "SELECT 10000 + seq, 1, 1, '20261115000000' FROM seq_1_to_200"
)
WAITING = {f"wiki:{table}" for table in ("archive", "slots", "content", "actor", "comment")}


def accept(project, reason="a purge that we asked for"):
    task = project.task(NOVEMBER)
    return accept_held(task, task.wikis[0], reason, "Ada")


@pytest.fixture
def october(one_wiki):
    project = one_wiki()
    assert project.snapshot(OCTOBER) == {}
    return project


def test_new_rows_do_not_mask_lost_ones_and_accept_needs_no_database(one_wiki, pieces):
    project = one_wiki(pieces=pieces)
    assert project.snapshot(OCTOBER) == {}
    project.sql(f"{LOSE_5_PERCENT}; {ADD_REVISIONS}")
    lacking = project.snapshot(NOVEMBER)
    assert {name for name, each in lacking.items() if each.state == "waiting"} == WAITING
    assert lacking["wiki:revision"].state == "held"
    assert "fell 4." in lacking["wiki:revision"].cause
    revision = project.partition("revision", NOVEMBER, "wiki")
    assert not revision.folder.exists()
    assert not (revision.folder.parent / "_SUCCESS").exists()
    assert revision.held.is_relative_to(project.folder / "private")

    project.sql(f"DROP DATABASE {project.database}")
    assert len(accept(project)) == 6
    assert (revision.manifest().accepted.by, revision.manifest().accepted.reason) == (
        "Ada",
        "a purge that we asked for",
    )
    assert (revision.folder.parent / "_SUCCESS").exists()
    assert project.snapshot(NOVEMBER) == {}


def test_a_rerun_mends_a_hold_and_leaves_the_rest_alone(october):
    october.sql(f"CREATE TABLE kept AS SELECT * FROM revision WHERE rev_id % 20 = 0; {LOSE_5_PERCENT}")
    assert october.snapshot(NOVEMBER).keys() == WAITING | {"wiki:revision"}
    before = file_bytes(october.folder / "lake")
    october.sql("INSERT INTO revision SELECT * FROM kept")
    assert october.snapshot(NOVEMBER) == {}
    assert before.items() < file_bytes(october.folder / "lake").items()
    assert file_bytes(october.folder / "private" / "_held") == {}


def test_a_later_hold_needs_its_own_reason_and_keeps_the_published_copy(october):
    october.sql(LOSE_5_PERCENT)
    october.snapshot(NOVEMBER)
    accept(october)
    before = file_bytes(october.partition("revision", NOVEMBER, "wiki").folder)
    assert october.snapshot(NOVEMBER, ["revision"], refresh=True)["wiki:revision"].state == "held"
    assert file_bytes(october.partition("revision", NOVEMBER, "wiki").folder) == before
    assert "tables/comment" in accept(october, "again")
    assert october.partition("revision", NOVEMBER, "wiki").manifest().accepted.reason == "again"


def test_deleting_pages_hiding_and_churn_are_no_loss(october):
    october.sql(
        """
        INSERT INTO archive (ar_rev_id, ar_title, ar_actor, ar_timestamp)
            SELECT rev_id, 'Gone', rev_actor, rev_timestamp FROM revision WHERE rev_id % 3 = 0;
        DELETE FROM revision WHERE rev_id % 3 = 0;
        UPDATE revision SET rev_deleted = 7 WHERE rev_id % 5 = 0;
        DELETE FROM logging ORDER BY log_id LIMIT 9;
        DELETE FROM pagelinks WHERE pl_from % 3 = 0;
        DELETE FROM ipblocks;
        """
    )
    assert october.snapshot(NOVEMBER) == {}


def test_thresholds_are_overridden_by_table_and_wiki(october):
    october.sql(LOSE_5_PERCENT)
    october.config["defaults"]["checks"] = {"revision": {"max_fall": 0.001}, "page": {"min_bytes": 10**7}}
    october.config["wikis"] = {"wiki": {"checks": {"revision": {"max_fall": 0.1}}}}
    lacking = october.snapshot(NOVEMBER)
    assert list(lacking) == ["wiki:page"]
    assert "below min_bytes = 10,000,000" in lacking["wiki:page"].cause


def test_repeated_keys_are_held_and_cannot_be_accepted(one_wiki, pieces):
    project = one_wiki(pieces=pieces)
    project.sql("ALTER TABLE redirect DROP PRIMARY KEY; INSERT INTO redirect SELECT * FROM redirect LIMIT 2")
    assert project.snapshot(NOVEMBER)["wiki:redirect"].cause == "2 rows repeat the key of another"
    assert accept(project) == []


def test_drift_warns_and_unknown_columns_stay_behind(one_wiki):
    project = one_wiki()
    project.sql("ALTER TABLE page DROP page_lang, ADD page_secret INT DEFAULT 7")
    assert project.snapshot(OCTOBER) == {}
    findings = project.partition("page", OCTOBER, "wiki").manifest().findings
    assert [each.message for each in findings if each.level == "warning"] == [
        "page_lang is missing, and left NULL",
        "page_secret is unknown, and not exported",
    ]
    assert "page_secret" not in project.rows("page", OCTOBER, "wiki")[0]


def test_no_false_months(one_wiki):
    project = one_wiki()
    project.sql("UPDATE logging SET log_timestamp = '20261130235959' LIMIT 1")
    assert project.snapshot(OCTOBER) == {}
    project.sql("UPDATE logging SET log_timestamp = '20261201000000' LIMIT 1")
    before = file_bytes(project.folder / "lake")
    assert "--allow-late" in project.snapshot(OCTOBER, refresh=True)["wiki:page"].cause
    assert file_bytes(project.folder / "lake") == before
    assert project.snapshot(OCTOBER) == {}

    assert project.snapshot(NOVEMBER) == {}
    assert project.snapshot(OCTOBER, refresh=True, allow_late=True) == {}
    late = project.partition("page", OCTOBER, "wiki").manifest()
    assert [each.level for each in late.findings if "taken late" in each.message] == ["warning"]
    november = project.partition("page", NOVEMBER, "wiki")
    assert november.baseline(november.manifest().read_at).month is None


def measured(before, now, thresholds=CUMULATIVE, rises=(), bytes_now=10**6):
    stats = {"rows_read": before, "highest_key": before, "rises": list(rises)}
    baseline = Baseline(OCTOBER, Manifest("", [DataFile("", before, 10**6, "")], stats=stats))
    tally = Tally(read=now, kept=now, through=min(before, now))
    return checks.Measured("logging", NOVEMBER, tally, now, bytes_now, thresholds, baseline)


@pytest.mark.parametrize(
    ("now", "level"),
    [
        (measured(10_000, 9_900), "ok"),
        (measured(10_000, 9_899), "error"),
        (measured(100, 91), "ok"),
        (measured(100, 90), "error"),
        (measured(10_000, 11_000), "ok"),
        (measured(10_000, 11_000, rises=[0.08, 0.05]), "ok"),
        (measured(10_000, 11_000, rises=[0.01, 0.02]), "warning"),
        (measured(10_000, 25_000), "warning"),
        (measured(20, 100, rises=[0.0]), "ok"),
        (measured(10_000, 13_000, VOLATILE, rises=[0.0]), "ok"),
        (measured(10_000, 6_000, VOLATILE), "ok"),
        (measured(10_000, 0, VOLATILE), "error"),
    ],
)
def test_growth(now, level):
    assert checks.growth(now).level == level


def test_bytes_and_counts():
    assert checks.size(measured(100, 100, bytes_now=600_000)).level == "ok"
    assert checks.size(measured(100, 100, bytes_now=400_000)).level == "error"
    assert checks.integrity(measured(100, 100), 100, []) == []
    assert [each.level for each in checks.integrity(measured(100, 100), 101, [])] == ["error"]
