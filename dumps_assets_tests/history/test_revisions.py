import random
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from dumps_assets.errors import Fault
from dumps_assets.history import columns, local
from dumps_assets_tests.history.conftest import story
from dumps_assets_tests.history.sketch import Sketch, second, written

REVERT = "is_identity_revert", "first_identity_reverting_revision_id", "seconds_to_identity_revert"


def values(history, *names):
    return [tuple(row[name] for name in names) for _, row in sorted(history.revisions.items())]


def reverts(w, edits, expected):
    w.page(1, "Oak")
    for parent, (at, sha1) in enumerate(edits):
        w.edit(1, second(at), parent=parent, sha1=sha1)
    h = yield
    assert values(h, *(f"revision_{name}" for name in REVERT)) == expected
    assert values(h, "revision_is_identity_reverted") == [(by is not None,) for _, by, _ in expected]


test_overlapping_and_null_reverts = story(
    lambda w: reverts(
        w,
        zip([0, 10, 20, 30, 45, 60, 90], "aabcbac", strict=True),
        [
            *[(False, None, None)] * 2,
            (False, 6, 40),
            (False, 5, 15),
            (True, 6, 15),
            (True, 7, 30),
            (True, None, None),
        ],
    )
)
test_an_edit_war = story(
    lambda w: reverts(
        w,
        zip([0, 5, 7, 20, 21], "ababa", strict=True),
        [(False, None, None), (False, 3, 2), (True, 4, 13), (True, 5, 1), (True, None, None)],
    )
)


@story
def test_reverts_follow_their_definition_on_random_pages(w):
    dice, expected = random.Random(5), {}
    for page in range(1, 41):
        w.page(page, f"Page_{page}")
        texts, edits = [None, *map(str, range(dice.choice([2, 5, 60])))], []
        for at in range(dice.randrange(1, 150)):
            sha1, parent = dice.choice(texts), dice.choice(edits[-3:])[0] if edits else 0
            id = w.edit(page, second(at), parent=parent, sha1=sha1)
            same = [other for other, text, _ in edits if sha1 and text == sha1]
            edits.append((id, sha1, same[0] if same and same[-1] != parent else None))
        for id, sha1, restores in edits:
            undoing = (by for by, text, first in edits if first and first < id < by and text != sha1)
            expected[id] = (restores is not None, next(undoing, None))
    h = yield
    assert values(h, *(f"revision_{name}" for name in REVERT[:2])) == list(expected.values())


def six_edits(w):
    w.user(1, "Ada", 1)
    w.add("actor", actor_id=2, actor_name="192.0.2.1")
    w.add("actor", actor_id=3, actor_name="de>Bea")
    w.page(1, "Oak")
    w.page(2, "Elm")
    rows = (
        (0, 1, 0, 100, 0),
        (10, 2, 1, 70, 0),
        (10, 1, 2, 90, 13),
        (40, 1, 3, 95, 2),
        (50, 3, 99, 20, 0),
        (65, 1, 50, 55, 0),
    )
    for at, actor, parent, size, bits in rows:
        w.edit(1, second(at), actor, parent=parent, size=size, bits=bits, sha1=f"h{size}", summary=f"s{size}")
    w.edit(2, second(1), id=50, size=40)


@story
def test_diffs_counts_and_hidden_parts(w):
    six_edits(w)
    h = yield
    counts = [
        f"{whose}_{what}"
        for whose in ("page", "event_user")
        for what in ("revision_count", "seconds_since_previous_revision")
    ]
    assert values(h, "revision_text_bytes", "revision_text_bytes_diff", *counts)[:6] == [
        (100, 100, 1, None, 1, None),
        (70, -30, 2, 10, None, None),
        (None, None, 3, 0, None, None),
        (95, None, 4, 30, 2, 40),
        (20, None, 5, 10, None, None),
        (55, 15, 6, 15, 3, 25),
    ]
    hidden = h.revisions[3]
    assert (hidden["revision_deleted_parts"], hidden["revision_deleted_parts_are_suppressed"]) == (
        ["text", "user"],
        True,
    )
    assert {
        name: value for name, value in hidden.items() if name.startswith("event_user") and value is not None
    } == {"event_user_is_cross_wiki": False}
    assert values(h, "revision_text_sha1", "event_comment")[1:4] == [
        ("h70", "s70"),
        (None, "s90"),
        ("h95", None),
    ]
    assert h.revisions[4]["revision_deleted_parts"] == ["comment"]
    who = values(
        h,
        "event_user_text_historical",
        "event_user_text",
        "event_user_is_anonymous",
        "event_user_is_cross_wiki",
    )
    assert [who[1], who[4]] == [("192.0.2.1", "192.0.2.1", True, False), ("de>Bea", "de>Bea", True, True)]


@story
def test_a_private_snapshot_is_not_masked(w):
    w.options["masked"] = False
    six_edits(w)
    h = yield
    names = "event_user_text", "event_comment", "revision_text_bytes_diff", "revision_deleted_parts"
    assert values(h, *names)[2:4] == [("Ada", "s90", 20, ["text", "user"]), ("Ada", "s95", 5, ["comment"])]


@story
def test_duplicates_and_slots(w):
    w.page(1, "Oak")
    w.edit(1, 1, id=7, sha1="gbv2y292ogwjtt437m70r91ld3d5a5m")
    w.slot(7, "pfo8vpnd3m5c5mv7lhgodk4r2kgt297", role=2)
    w.edit(1, 1, id=7, archived="Oak")
    w.edit(1, 3, id=8, size=None, archived="Oak")
    w.edit(1, 3, id=8, size=3, archived="Oak")
    for id in 32, 31:
        w.log(4, "move", "Elm", "Oak", 1, id=id)
    h = yield
    assert len([row for row in h.events if row["event_entity"] == "revision"]) == 2
    names = "is_deleted_by_page_deletion", "text_bytes", "text_sha1", "content_model"
    assert values(h, *(f"revision_{name}" for name in names)) == [
        (False, 1, "2vgbje727bzqwycukhknj383ti94f1l", "wikitext"),
        (True, 3, None, None),
    ]
    assert [row["source_log_id"] for row in h.pages] == [None, 31]
    assert h.errors("page_history_errors") == []


@story
def test_revisions_without_a_user_or_page_history(w):
    w.add("actor", actor_id=5, actor_user=5, actor_name="Lost bot")
    w.edit(9, 1, actor=5)
    w.edit(None, 2, actor=77, archived="Talk:Oak")
    w.edit(8, 3, bits=15, archived="Secret")
    h = yield
    names = "event_user_id", "event_user_text_historical", "event_user_text", "event_user_is_permanent"
    assert values(h, *names, "event_user_is_bot_by_historical")[:2] == [
        (5, "Lost bot", None, True, ["name"]),
        (None,) * 5,
    ]
    assert values(
        h, "page_id", "page_namespace_historical", "page_title_historical", "page_revision_count"
    ) == [
        (9, None, None, 1),
        (None, 1, "Oak", None),
        (8, None, None, 1),
    ]
    assert h.revisions[2]["revision_deleted_by_page_deletion_timestamp"] == written(2)
    assert h.pages == []
    assert h.errors("history_errors") == [("zipping", 1), ("zipping", 3)]


@story
def test_rows_with_no_valid_time_or_page_are_left_out(w):
    w.page(1, "Oak", 1)
    w.page(2, "Never_edited")
    for id, stamp in enumerate(["19891231235959", "2021", "20210231000000", None], 2):
        w.add("revision", rev_id=id, rev_page=1, rev_timestamp=stamp)
    w.edit(0, 1, id=6)
    w.edit(None, 1, id=7, archived="")
    w.add(
        "logging",
        log_id=1,
        log_type="delete",
        log_action="delete",
        log_timestamp="0",
        log_namespace=0,
        log_title="Oak",
    )
    h = yield
    assert list(h.revisions) == [1]
    assert h.page_lines() == {1: "create Oak [1,-) unclosed"}
    assert h.errors("history_errors") == [("parsing", id) for id in range(2, 8)]


@story
def test_tags_are_distinct_defined_and_sorted(w):
    w.page(1, "Oak", 1, 2)
    w.add("change_tag_def", ctd_id=1, ctd_name="visual")
    w.add("change_tag_def", ctd_id=2, ctd_name="mobile")
    for revision, tag in (1, 1), (1, 2), (1, 1), (1, 3), (2, 3), (None, 1):
        w.add("change_tag", ct_rev_id=revision, ct_tag_id=tag)
    h = yield
    assert values(h, "revision_tags") == [(["mobile", "visual"],), (None,)]


@story
def test_an_empty_wiki_has_files_with_every_column(w):
    h = yield
    assert h.events == []
    for output, count in zip(columns.PUBLISHED, (33, 25, 78, 2), strict=True):
        [path] = h.built.files[output.name]
        assert pq.read_schema(path).names == [column.name for column in output.columns]
        assert len(set(output.columns)) == count


def test_odd_characters_in_paths_stay_text(tmp_path):
    wiki = Sketch()
    wiki.page(1, "Oak", 1)
    folder = tmp_path / "it's [a] *wiki?" / "wiki_db=x"
    [built] = local.build([wiki.source(folder, "o'wiki")], folder / "spill", large=True)
    assert built.counts.total("revisions") == 1
    assert not (folder / "spill").exists()


def test_a_bad_namespace_mapping_is_named(tmp_path):
    source = Sketch(zone="Middle/Earth").source(tmp_path)
    with pytest.raises(Fault, match="time zone of elmwiki, 'Middle/Earth'"):
        local.build([source], tmp_path / "spill")
    with pytest.raises(Fault, match="namespace mapping of elmwiki has no rows"):
        local.build([replace(source, namespace_mapping=[])], tmp_path / "spill")


@story
def test_an_empty_hash_is_no_hash(w):
    w.page(1, "Elm")
    for number, sha1 in enumerate(["", "b", ""], 1):
        w.slot(w.edit(1, number, parent=number - 1), sha1)
    h = yield
    assert values(h, "revision_text_sha1", "revision_is_identity_revert") == [
        (None, False),
        ("b", False),
        (None, False),
    ]


def test_a_superseded_archive_row_is_no_anonymous_edit_to_look_for(tmp_path):
    totals = []
    for archived_id in (1, 2):
        w = Sketch()
        w.page(1, "Elm")
        w.user(1, "Ada", 1)
        w.edit(1, 1, actor=1, id=1)
        w.edit(1, 1, id=archived_id, archived="Elm")
        [built] = local.build([w.source(tmp_path / str(archived_id))], tmp_path / "spill")
        totals.append(built.counts.totals.get("snapshot_anonymous_edits", 0))
    assert totals == [0, 1]


@story
def test_a_user_and_a_page_with_many_states(w):
    w.user(1, "Name 50", 1)
    w.page(1, "Title_50")
    w.edit(1, second(-5), actor=1)
    for number in range(1, 51):
        at = number // 2 * 10  # two changes share each second
        w.rename(second(at), f"Name {number - 1}", f"Name {number}")
        w.log(second(at), "move", f"Title_{number - 1}", {"4::target": f"Title_{number}"}, 1, actor=1)
        w.rows["logging"][-2]["log_actor"] = 1
        w.edit(1, second(at + number % 2 * 5), actor=1)
    h = yield
    states = [0, *(min(number | 1, 50) for number in range(1, 51))]
    assert values(h, "event_user_text_historical", "page_title_historical") == [
        (f"Name {state}", f"Title_{state}") for state in states
    ]
    for type in "rename", "move":
        rows = sorted(
            (row for row in h.events if row["event_type"] == type), key=lambda row: row["event_log_id"]
        )
        assert [row["event_user_text_historical"] for row in rows] == [
            f"Name {state}" for state in states[1:]
        ]
