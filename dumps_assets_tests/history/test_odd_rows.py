"""Reused ids, references that point nowhere, and impossible times."""

from dumps_assets.history.catalog import HISTORY_DATASETS
from dumps_assets.history.columns import INPUTS
from dumps_assets.history.counts import Counts
from dumps_assets.history.flaws import FLAW_CHECKS, flaw_finding
from dumps_assets_tests.history.conftest import run_history, story
from dumps_assets_tests.history.sketch import written
from dumps_assets_tests.history.test_revisions import values
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER

EVENTS = "history/mediawiki_history"
FUTURE = 6000


def edits(events, *names):
    rows = [row for row in events if row["event_entity"] == "revision"]
    return [
        tuple(row[name] for name in names) for row in sorted(rows, key=lambda row: row["event_timestamp"])
    ]


@story
def test_edits_that_share_an_id_keep_their_own_texts_and_children(w):
    w.page(3, "Fir")
    for page, title, size in (1, "Oak", 10), (2, "Elm", 20), (3, None, 30):
        w.edit(page, page * 2, id=5, size=size, archived=title, sha1=None if title else "fir")
        w.edit(page, page * 2 + 1, id=10 + page, parent=5, size=100, archived=title)
    w.rows["archive"][0]["ar_sha1"] = "oak"
    w.add("change_tag_def", ctd_id=1, ctd_name="mobile")
    w.add("change_tag", ct_rev_id=5, ct_tag_id=1)
    h = yield
    names = "id", "text_bytes_diff", "text_sha1", "content_model", "tags"
    assert edits(h.events, "page_title", *(f"revision_{name}" for name in names)) == [
        ("Oak", 5, 10, "oak", None, None),
        ("Oak", 11, 90, None, None, None),
        ("Elm", 5, 20, None, None, None),
        ("Elm", 12, 80, None, None, None),
        ("Fir", 5, 30, "fir", "wikitext", ["mobile"]),
        ("Fir", 13, 70, None, None, None),
    ]
    assert h.built.counts.flaw_examples["shared_revision_id"] == [5]
    assert (h.totals["snapshot_revisions"], h.totals["repeated_revisions"]) == (6, 0)


def three_pages_with_one_id(w, titles, creations=False, deletes=None):
    w.page(7, titles[2])
    for number, title in enumerate(titles):
        day, archived = 1 + number * 5, title if number < 2 else None
        first = w.edit(7, day, sha1="a", archived=archived)
        w.edit(7, day + 1, parent=first, sha1="b", archived=archived)
        if creations:
            w.create(day, title, 7)
        if archived and deletes is not None:
            w.delete(day + 2, title, deletes)
    h = yield
    assert values(
        h, "page_title", "page_revision_count", "page_is_deleted", "revision_is_identity_revert"
    ) == [(title, count, number < 2, False) for number, title in enumerate(titles) for count in (1, 2)]
    ids = [(7, "elmwiki:7.1"), (7, "elmwiki:7.2"), (7, None)]
    assert values(h, "page_id", "page_artificial_id")[::2] == ids
    for type, expected in ("create", ids), ("delete", ids[:2] if deletes is not None else []):
        rows = [row for row in h.pages if row["caused_by_event_type"] == type]
        assert [(row["page_id"], row["page_artificial_id"]) for row in rows] == expected
    assert h.errors("page_history_errors") == []
    assert (h.totals["broken_page_states"], h.built.counts.flaw_examples["shared_page_id"]) == (0, [7])


TITLES = "Oak", "Elm", "Fir"
test_a_reused_page_id = story(lambda w: three_pages_with_one_id(w, TITLES, True, 7))
test_a_reused_page_id_and_title = story(lambda w: three_pages_with_one_id(w, ["Oak"] * 3, False, 7))
test_a_reused_page_id_in_an_old_log = story(lambda w: three_pages_with_one_id(w, TITLES, False, 0))
test_a_reused_page_id_with_no_log = story(lambda w: three_pages_with_one_id(w, TITLES))


@story
def test_a_reused_page_id_without_the_archive(w):
    w.delete(3, "Oak", 7)
    w.page(7, "Elm", 5)
    h = yield
    assert h.page_lines() == {
        (7, "deleted"): "create Oak [-,3) delete; delete Oak [3,-)",
        7: "create Elm [5,-) unclosed",
    }


@story
def test_an_unknown_parent_makes_no_revert_and_no_diff(w):
    w.page(1, "Oak")
    for day, (parent, sha1) in enumerate([(None, "a"), (None, "a"), (99, "a"), (3, "b"), (None, "a")], 1):
        w.edit(1, day, parent=parent, sha1=sha1, size=5)
    h = yield
    assert values(h, "revision_is_identity_revert", "revision_text_bytes_diff") == [
        (False, 5),
        (False, None),
        (False, None),
        (False, 0),
        (True, None),
    ]
    assert h.built.counts.flaw_examples["revision_parent"] == [2, 3, 5]


@story
def test_nothing_is_derived_from_a_future_time(w):
    w.user(1, "Ada", FUTURE)
    w.page(1, "Oak")
    w.page(2, "Elm")
    for parent, (day, sha1) in enumerate([(1, "a"), (2, "b"), (FUTURE, "a"), (4, "a")]):
        w.edit(1, day, actor=1, parent=parent, sha1=sha1)
    w.edit(2, FUTURE)
    w.move(FUTURE, "Ash", "Oak", 1)
    h = yield
    names = "page_revision_count", "event_user_revision_count", "revision_is_identity_revert"
    assert values(h, "event_timestamp", *names)[1:4] == [
        (written(2), 2, 2, False),
        (written(FUTURE), None, None, False),
        (written(4), 3, 3, False),
    ]
    assert h.page_lines() == {1: "create Oak [1,-) unclosed", 2: "create Elm [-,-) unclosed"}
    assert h.users[0]["user_registration_timestamp"] is None
    assert flaw_finding("times", h.built.counts).message == (
        "revisions dated in the future: 2 (ids 3, 5); log rows with an impossible time, left out: 1 (id 1); "
        "accounts with an impossible registration time: 1 (id 1)"
    )


@story
def test_what_is_hidden_or_newer_than_the_revisions_is_no_flaw(w):
    w.page(1, "Oak", 1)
    w.edit(1, 2, parent=1, bits=7, actor=None)
    w.log(3, "delete/revision", "Oak", bits=7, actor=0)
    w.complete()
    w.rows["revision"][1]["rev_comment_id"] = w.rows["slots"][1]["slot_content_id"] = None
    w.rows["page"][0] |= {"page_latest": 3, "page_touched": "20210202000001"}
    h = yield
    assert h.built.counts.flaws == {}


def test_odd_rows_in_a_real_wiki(one_wiki):
    project = one_wiki()
    for number, path in enumerate(sorted((FARM.parent / "odd_history").glob("*.sql"))):
        # The files use the same ids.
        script = "".join(line for line in path.read_text().splitlines() if not line.startswith("--"))
        script = (
            script.replace("50", f"{50 + number}").replace(",90", f",9{number}").replace("(90", f"(9{number}")
        )
        for statement in script.replace("_try", f"_try{number}").split(";")[:-1]:
            project.sql(statement)
    assert project.snapshot(OCTOBER) == {}
    assert run_history(project, OCTOBER) == {}
    names = "revision_id", "page_title", "page_revision_count", "revision_is_identity_revert"
    rows = edits(project.rows(EVENTS, OCTOBER, "wiki"), *names)
    assert sorted(row for row in rows if row[0] >= 5000) == [
        (5100, "Twice", 1, False),
        (5101, "Twice", 2, False),
        (5110, "Gone", 1, False),
        (5111, "Gone", 2, False),
        (5200, "First_try2", 1, False),
        (5201, "Second_try2", 1, False),
        (5300, "First_try3", 1, False),
        (5300, "Second_try3", 1, False),
    ]
    found = {each.check: each for each in project.partition(EVENTS, OCTOBER, "wiki").manifest().findings}
    assert [found[check].level for check in FLAW_CHECKS] == ["warning", "ok", "warning"]
    assert "revisions with no actor: 1,0" in found["references"].message
    assert found["reused_ids"].message == (
        "revision ids that different edits share: 1 (id 5300); page ids that different pages share: 1 (id 921)"
    )


def test_an_empty_wiki_passes_month_after_month(one_wiki):
    project = one_wiki(defaults={"checks": {"all": {"min_rows": 0, "min_bytes": 0}}})
    for table in INPUTS:
        project.sql(f"DELETE FROM `{table}`")
    for month in OCTOBER, NOVEMBER:
        assert project.snapshot(month) == {}
        assert run_history(project, month) == {}
        manifests = [project.partition(each.name, month, "wiki").manifest() for each in HISTORY_DATASETS]
        # The recorded API reply still gives the full wiki's statistics.
        assert [f.check for each in manifests for f in each.findings if f.level != "ok"] == [
            "site_statistics"
        ]


def test_the_check_of_reused_ids_says_what_a_withheld_archive_keeps_from_it():
    withheld = Counts(withheld=["archive"], left_out={"archive": 3})
    assert "not judged, as the archive is withheld" in flaw_finding("reused_ids", withheld).message
    assert flaw_finding("reused_ids", Counts()).message == "no id is reused"
