"""Which files a month reads, and what happens when they are late, missing or wrong."""

import gzip
import shutil

import pytest

from dumps_assets.operations.overview import missing_months
from dumps_assets.tables.from_files import read
from dumps_assets_tests.dump_files.support import (
    DUMPS,
    SINGLE,
    deletion,
    document,
    files_project,
    mirror,
    page,
    revision,
    set_job,
    write_run,
)
from dumps_assets_tests.support.jobs import build_history, redact_wiki, statuses_of
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER

OLD_SCHEMA = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.3/" version="0.3" xml:lang="de">
<siteinfo><sitename>Alt</sitename><namespaces><namespace key="0"/><namespace key="2">Benutzer</namespace></namespaces></siteinfo>
<page><title>Benutzer:A b</title><id>4</id><restrictions/>
<revision><id>7</id><timestamp>2004-01-01T00:00:00Z</timestamp><contributor><ip>192.0.2.1</ip></contributor><text/></revision>
<revision><id>9</id><timestamp>2005-01-01T00:00:00Z</timestamp><contributor><ip>Conversion script</ip></contributor>
<text xml:space="preserve">#REDIRECT [[Zä]]</text></revision></page></mediawiki>"""


def states(found):
    return {name: each.state for name, each in found.items()}


def single(folder, content):
    (folder / "wiki.xml").write_bytes(content)
    return files_project(folder, folder / "wiki.xml", "wiki")


def test_schema_0_3_gets_what_it_lacks_from_titles_and_text(tmp_path):
    project = single(tmp_path, OLD_SCHEMA.encode())
    assert project.snapshot(NOVEMBER) == {}

    def rows(table, names):
        return [tuple(map(row.get, names.split())) for row in project.rows(table, NOVEMBER, "wiki")]

    assert rows("revision", "rev_id rev_parent_id rev_len") == [(7, 0, 0), (9, 7, 17)]
    assert rows("revision", "rev_sha1")[0] == ("phoiac9h4m842xq45sp7s6u21eteeq1",)
    assert rows("page", "page_namespace page_title page_latest page_is_redirect") == [(2, "A_b", 9, True)]
    assert rows("redirect", "rd_from rd_title") == [(4, "Zä")]
    assert rows("actor", "actor_user actor_name") == [(None, "192.0.2.1"), (None, "Conversion script")]
    assert not project.partition("logging", NOVEMBER, "wiki").manifest().applicable


def test_further_slots_count_in_the_length(tmp_path):
    project = files_project(tmp_path, SINGLE / "commonswiki-stub.xml.gz", "commonswiki")
    assert project.snapshot(NOVEMBER, ["content", "slot_roles"]) == {}
    rows = {
        table: project.rows(table, NOVEMBER, "commonswiki") for table in ("revision", "slots", "slot_roles")
    }
    assert [row["role_name"] for row in rows["slot_roles"]] == ["main", "mediainfo"]
    assert (len(rows["revision"]), len(rows["slots"])) == (77, 115)
    assert next(row["rev_len"] for row in rows["revision"] if row["rev_id"] == 3) == 17 + 5836


def test_an_exact_repeat_is_left_out_and_a_conflict_holds_the_table(tmp_path):
    project = single(tmp_path, document([page(1, [revision(1), revision(2)]), page(1, [revision(2)])]))
    assert project.snapshot(NOVEMBER, ["revision", "page"]) == {}
    assert [len(project.rows(table, NOVEMBER, "wiki")) for table in ("revision", "page")] == [2, 1]
    single(tmp_path, document([page(1, [revision(1), revision(1, user=2)])]))
    assert "repeat the key" in project.snapshot(NOVEMBER, ["revision"], refresh=True)["wiki:revision"].cause


def test_one_file_cannot_stand_for_a_month_long_before_its_edits(tmp_path):
    project = single(tmp_path, document([page(1, [revision(1).replace("2020-01", "2026-12")])]))
    assert "too late to stand for 2026-10" in project.snapshot(OCTOBER, ["revision"])["wiki:revision"].cause
    assert project.snapshot(NOVEMBER, ["revision"]) == {}


def test_several_workers_share_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "SHARE_BYTES", 1000)
    long = f"<text>{'x' * 100_000}</text>"
    project = single(tmp_path, document(page(each, [revision(each, text=long)]) for each in range(1, 101)))
    assert project.snapshot(NOVEMBER, ["revision"]) == {}
    assert [each.share.number for each in project.engine.ran if hasattr(each, "share")] == [0, 1]
    assert [row["rev_id"] for row in project.rows("revision", NOVEMBER, "wiki")] == list(range(1, 101))


def test_an_unfinished_job_makes_only_its_own_tables_wait(tmp_path):
    run = mirror(tmp_path) / "enwiki" / "20261201"
    project, tables = files_project(tmp_path, run.parent, "enwiki"), ["revision", "langlinks"]
    set_job(run, "xmlstubsdump", "in-progress")
    set_job(run, "metahistorybz2dump", "waiting")
    found = project.snapshot(NOVEMBER, tables)
    assert states(found) == {"enwiki:revision": "waiting"}
    assert "has not finished stub-meta-history" in found["enwiki:revision"].cause
    set_job(run, "xmlstubsdump", "done")
    assert project.snapshot(NOVEMBER, tables) == {}


def test_a_month_without_a_run_reads_no_other(tmp_path):
    project = files_project(tmp_path, DUMPS, "enwiki")
    assert (
        "has no run for 2026-10, which would be dated 20261101"
        in project.snapshot(OCTOBER, ["page"])["enwiki:page"].cause
    )
    latest = project.settings.latest_snapshot
    assert set(states(project.snapshot(latest, ["page"])).values()) == {"waiting"}


@pytest.mark.parametrize(
    ("listed", "change", "cause"),
    [
        (True, lambda file: file.write_bytes(file.read_bytes()[:-9]), "is cut or wrong"),
        (True, lambda file: file.write_bytes(file.read_bytes()[::-1]), "does not have the sha1"),
        (True, lambda file: file.unlink(), "is missing"),
        (False, lambda file: file.write_bytes(file.read_bytes()[:-9]), "is cut or damaged"),
        (
            False,
            lambda file: shutil.copy(str(file).replace("langlinks", "iwlinks"), file),
            "holds the table iwlinks",
        ),
        (
            False,
            lambda file: file.write_bytes(
                gzip.decompress(file.read_bytes()).replace(b": enwiki", b": dewiki")
            ),
            "is of the wiki dewiki",
        ),
    ],
)
def test_a_bad_file_costs_its_table_alone(tmp_path, listed, change, cause):
    run = mirror(tmp_path) / "enwiki" / "20261201"
    for name in () if listed else ("dumpstatus.json", "enwiki-20261201-sha1sums.txt"):
        (run / name).unlink()
    change(file := run / "enwiki-20261201-langlinks.sql.gz")
    project = files_project(tmp_path, run.parents[1] / "{wiki}", "enwiki", "jawiki")
    found = project.snapshot(NOVEMBER, ["langlinks", "iwlinks"])
    assert states(found) == {"enwiki:langlinks": "failed"}
    assert file.name in found["enwiki:langlinks"].cause and cause in found["enwiki:langlinks"].cause
    assert not project.partition("langlinks", NOVEMBER, "enwiki").folder.exists()


def test_parts_or_their_joined_file_are_read_and_never_a_gap(tmp_path):
    run = mirror(tmp_path) / "jawiki" / "20261201"
    project = files_project(tmp_path, run, "jawiki")
    for name in ("stub-meta-history2.xml.gz", "stub-meta-history.xml.gz"):  # the 7z files are left then
        (run / f"jawiki-20261201-{name}").unlink()
        assert project.snapshot(NOVEMBER, ["revision"], refresh=True) == {}
        assert len(project.rows("revision", NOVEMBER, "jawiki")) == 497
    next(run.glob("*p18p30.7z")).unlink()
    assert (
        "history2.xml.gz is missing"
        in project.snapshot(NOVEMBER, ["revision"], refresh=True)["jawiki:revision"].cause
    )


@pytest.mark.parametrize(
    ("other", "cause"),
    [("enwiki/*/*history*", "is of the wiki enwiki"), ("jawiki/*/*logging.*", "holds a log")],
)
def test_the_wrong_xml_under_the_right_name(tmp_path, other, cause):
    (tmp_path / "20261201").mkdir()
    shutil.copy(next(DUMPS.glob(other)), tmp_path / "20261201" / "jawiki-20261201-stub-meta-history.xml.gz")
    assert (
        cause
        in files_project(tmp_path, tmp_path, "jawiki")
        .snapshot(NOVEMBER, ["revision"])["jawiki:revision"]
        .cause
    )


def two_months(folder, log_items):
    """In November, 150 of 400 pages are gone, and the summary of revision 4000 is hidden."""

    def pages(first, hidden):
        for number in range(first, 401):
            comment = (
                '<comment deleted="deleted" />' if number == hidden else f"<comment>about {number}</comment>"
            )
            yield page(
                number,
                [revision(number * 10, number, comment), revision(number * 10 + 1, parent=number * 10)],
            )

    write_run(folder / "wiki", "20261101", pages(1, None), [])
    write_run(folder / "wiki", "20261202", pages(151, 400), log_items)
    return files_project(folder, folder / "wiki", "wiki")


def test_deleted_pages_are_no_alarm_and_leave_the_earlier_month(tmp_path):
    project = two_months(tmp_path, map(deletion, range(1, 148)))  # three were suppressed
    for month in (OCTOBER, NOVEMBER):
        assert project.snapshot(month) == {}
        build_history(task := project.task(month))
        [history] = statuses_of(task, ["history/mediawiki_history"])
        assert history.state == "published", history.cause
        assert [each.message for each in history.manifest.findings if each.level != "ok"] == []
    assert history.manifest.baseline == OCTOBER
    assert redact_wiki(project.task(NOVEMBER), "automatic").faults() == []
    assert len(project.rows("revision", OCTOBER, "wiki")) == 500
    assert len(project.rows("user", OCTOBER, "wiki")) == 251
    summaries = {row["event_comment"] for row in project.rows("history/mediawiki_history", OCTOBER, "wiki")}
    assert "about 399" in summaries and summaries.isdisjoint({"about 400", "about 1"})
    assert project.snapshot(NOVEMBER, ["content"], refresh=True) == {}


def test_pages_that_vanish_without_a_log_entry_hold_the_month_and_erase_nothing(tmp_path):
    project = two_months(tmp_path, map(deletion, range(1, 50)))
    assert project.snapshot(OCTOBER, ["revision", "logging", "page"]) == {}
    found = project.snapshot(NOVEMBER, ["revision", "logging", "page"])
    assert found["wiki:revision"].state == "held" and "fell 25.2%" in found["wiki:revision"].cause
    redact_wiki(project.task(NOVEMBER))
    assert len(project.rows("revision", OCTOBER, "wiki")) == 800


@pytest.mark.parametrize(("logged", "left"), [(49, 800), (147, 500)])
def test_a_backfilled_month_loses_only_what_deletion_explains(tmp_path, logged, left):
    project = two_months(tmp_path, map(deletion, range(1, logged + 1)))
    for month in (NOVEMBER, OCTOBER):
        assert project.snapshot(month, ["revision", "logging", "page", "user"]) == {}
    assert redact_wiki(project.task(NOVEMBER), "automatic").faults() == []
    assert len(project.rows("revision", OCTOBER, "wiki")) == left
    assert len(project.rows("user", OCTOBER, "wiki")) == (400 if left == 800 else 251)


def test_a_later_dump_of_another_wiki_takes_nothing_down(tmp_path):
    ours = [page(each, [revision(each)]) for each in range(1, 21)]
    theirs = [page(each, [revision(each, comment='<comment deleted="deleted" />')]) for each in range(2, 30)]
    write_run(tmp_path / "wiki", "20261101", ours, [])
    write_run(tmp_path / "wiki", "20261201", [each.replace("2020-", "2021-") for each in theirs], [])
    project = files_project(tmp_path, tmp_path / "wiki", "wiki")
    for month in (OCTOBER, NOVEMBER):
        assert project.snapshot(month, ["revision"]) == {}
    [fault] = redact_wiki(project.task(NOVEMBER), "automatic").faults()
    assert "not of the same wiki" in fault
    assert [row["rev_deleted"] for row in project.rows("revision", OCTOBER, "wiki")] == [0] * 20


def test_a_backfilled_month_hides_what_a_later_dump_does(tmp_path):
    project = two_months(tmp_path, [])
    assert project.snapshot(NOVEMBER, ["revision"]) == {}
    redact_wiki(project.task(NOVEMBER), "automatic")
    assert project.snapshot(OCTOBER, ["revision"]) == {}
    assert [row["rev_id"] for row in project.rows("revision", OCTOBER, "wiki") if row["rev_deleted"]] == [
        4000
    ]


def test_months_before_the_first_that_was_run_are_not_due(tmp_path):
    two_months(tmp_path, [])
    span = {"first_snapshot": "2026-01", "last_snapshot": NOVEMBER}
    project = files_project(tmp_path, tmp_path / "wiki", "wiki", **span)
    due = [f"due and missing: {NOVEMBER}; run: dumps-assets run --snapshot {NOVEMBER}"]
    assert missing_months(project.task(NOVEMBER).scope) == due
    project.snapshot(OCTOBER, ["revision"])
    assert missing_months(project.task(NOVEMBER).scope) == due


def test_files_that_were_downloaded_by_hand_are_dated_by_their_names(tmp_path):
    write_run(tmp_path, "20261120", [page(1, [revision(1)])], [])
    folder = (tmp_path / "20261120").rename(tmp_path / "downloads")
    (folder / "otherwiki-20261101-page.sql.gz").touch()
    project = files_project(tmp_path, folder, "wiki")
    assert project.snapshot(OCTOBER, ["revision"]) == {}
    assert f"it has runs for {OCTOBER}" in project.snapshot(NOVEMBER, ["revision"])["wiki:revision"].cause


def test_a_private_snapshot_may_end_at_a_time(tmp_path):
    project = files_project(tmp_path, DUMPS, "enwiki")
    assert project.snapshot(NOVEMBER, ["revision", "watchlist"], private=True, until="20200310000000") == {}
    times = {row["rev_timestamp"][:8] for row in project.rows("revision", NOVEMBER, "enwiki", private=True)}
    assert max(times) == "20200309"
