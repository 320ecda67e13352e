from dumps_assets_tests.history.conftest import story
from dumps_assets_tests.history.sketch import written

MOVED_BACK = {
    1: "create Oak [1,4) original-live-state; move Elm [4,6); move Oak [6,-)",
    (2, "deleted"): "create Oak [4,6) move-conflict; delete Oak [6,-)",
    3: "create Elm [6,-) move-conflict",
}


@story
def test_a_move_leaves_a_redirect(w):
    w.page(1, "Elm", 1, 3, 4)
    w.page(2, "Oak", 4)
    w.create(1, "Oak", 1)
    w.move(4, "Oak", "Elm", 1)
    h = yield
    assert h.page_lines() == {
        1: "create Oak [1,1) original-live-state; create-page Oak [1,4); move Elm [4,-)",
        2: "create Oak [4,-) move-conflict",
    }
    assert {row["page_title"] for row in h.page(1)} == {"Elm"}
    assert [h.revisions[id]["page_title_historical"] for id in (1, 2, 3)] == ["Oak", "Oak", "Elm"]
    assert [row["source_log_id"] for row in h.page(1) + h.page(2)] == [None, 1, 2, 2]
    assert h.page(1)[1]["source_log_params"] == [("associated_rev_id", "1")]


def moved_back(w, ids, delete_first=True):
    w.page(1, "Oak", 1)
    w.page(3, "Elm", 6)
    w.buried(2, "Oak", 4)
    w.move(4, "Oak", "Elm", 1)
    steps = [
        lambda: w.delete(6, "Oak", 2 * ids, "delete_redir"),
        lambda: w.move(6, "Elm", "Oak", ids, "move_redir"),
    ]
    for step in steps if delete_first else reversed(steps):
        step()
    h = yield
    assert h.page_lines() == MOVED_BACK


test_moving_back_over_the_redirect = story(lambda w: moved_back(w, 1))
test_moving_back_without_ids = story(lambda w: moved_back(w, 0))
test_moving_back_without_ids_and_the_move_logged_first = story(lambda w: moved_back(w, 0, False))


@story
def test_delete_and_partial_restore(w):
    w.buried(1, "Oak", 1)
    w.page(1, "Oak", 2, 3)
    w.delete(5, "Oak", 1)
    w.restore(7, "Oak", 1)
    w.restore(9, "Oak", 1)
    h = yield
    assert h.page_lines() == {
        1: "create Oak [1,5) original-live-state; delete Oak [5,7); restore Oak [7,9); restore Oak [9,-)"
    }
    first = h.revisions[1]
    assert (first["page_is_deleted"], first["revision_is_deleted_by_page_deletion"]) == (False, True)
    assert (first["revision_deleted_by_page_deletion_timestamp"], first["page_revision_count"]) == (
        written(5),
        1,
    )


@story
def test_one_title_three_pages(w):
    w.page(3, "Oak", 12)
    w.buried(1, "Oak", 1, 2)
    w.buried(2, "Oak", 6, 7)
    w.delete(3, "Oak", 1)
    w.delete(8, "Oak", 2)
    w.create(12, "Oak", 3)
    h = yield
    assert h.page_lines() == {
        (1, "deleted"): "create Oak [1,3) original-deleted-state; delete Oak [3,-)",
        (2, "deleted"): "create Oak [6,8) delete-conflict; delete Oak [8,-)",
        3: "create Oak [12,12) original-live-state; create-page Oak [12,-)",
    }
    assert [h.page(id)[1]["page_creation_timestamp"] for id in (1, 2, 3)] == [
        written(1),
        written(6),
        written(12),
    ]
    assert [h.page(id)[1]["page_is_redirect"] for id in (1, 3)] == [None, False]


@story
def test_an_old_restore_makes_a_new_id(w):
    w.page(5, "Oak", 1)
    w.delete(4, "Oak", 0)
    w.restore(6, "Oak", 5)
    h = yield
    assert h.page_lines() == {
        5: "create Oak [6,6) delete-conflict; restore Oak [6,-)",
        ("elmwiki:1", "deleted"): "create Oak [-,4) delete; delete Oak [4,-)",
    }
    edit = h.revisions[1]
    assert (edit["page_creation_timestamp"], edit["page_first_edit_timestamp"]) == (written(6), written(1))
    assert (edit["page_title_historical"], edit["revision_is_from_before_page_creation"]) == ("Oak", True)


@story
def test_restoring_onto_a_recreated_page(w):
    w.page(2, "Oak", 1)
    w.create(1, "Oak", 1)
    w.delete(3, "Oak", 1)
    w.create(5, "Oak", 2)
    w.restore(7, "Oak", 2)
    h = yield
    assert h.page_lines() == {
        (1, "deleted"): "create Oak [1,1) delete; create-page Oak [1,3); delete Oak [3,-)",
        2: "create Oak [5,5) original-live-state; create-page Oak [5,7); restore Oak [7,-)",
    }
    assert h.revisions[1]["revision_is_from_before_page_creation"]
    assert [h.page(id)[0]["caused_by_user_text"] for id in (1, 2)] == [None, "Maintenance script"]
    assert h.page(1)[0]["source_log_id"] == 2


@story
def test_old_moves_pass_a_title_between_pages(w):
    w.options["move_log_page_since"] = "20220101000000"
    w.page(1, "Fir", 1)
    w.page(2, "Elm", 2)
    w.move(3, "Oak", "Elm", 0)
    w.move(4, "Elm", "Fir", 9)
    w.delete(5, "Elm", 0)
    w.move(6, "Ash", "Elm", 0)
    h = yield
    assert h.page_lines() == {
        1: "create Oak [1,3) original-live-state; move Elm [3,4); move Fir [4,-)",
        2: "create Ash [2,6) original-live-state; move Elm [6,-)",
        ("elmwiki:3", "deleted"): "create Elm [4,5) move-conflict; delete Elm [5,-)",
    }
    assert h.totals["pageHistory.eventsMatching.OK.byTitle"] == 4


@story
def test_namespaces_and_colons(w):
    w.page(1, "Saga:_Elm", 1)
    w.page(2, "Talk:Oak", 1)
    w.move(3, "Draft:Oak", "Oak", 0)
    w.move(4, "Talk:Ash", "Talk:Oak", 0)
    w.move(5, "Oak", "Saga: Elm", 0)
    h = yield
    assert h.page_lines() == {
        1: "create Draft:Oak [1,3) original-live-state; move Oak [3,5); move Saga:_Elm [5,-)",
        2: "create Talk:Ash [1,4) original-live-state; move Talk:Oak [4,-)",
    }
    assert [row["page_namespace_is_content_historical"] for row in h.page(1)] == [False, True, True]


@story
def test_a_history_merge(w):
    w.page(2, "Elm", 1, 4)
    w.page(1, "Oak", 8)
    w.create(1, "Oak", 1)
    w.create(4, "Elm", 2)
    w.log(8, "merge", "Oak", {"4::dest": "Elm"}, 1)
    h = yield
    assert h.page_lines() == {
        1: "create Oak [1,1) original-live-state; create-page Oak [1,8); merge Oak [8,-)",
        2: "create Elm [4,4) original-live-state; create-page Elm [4,-)",
    }
    edit = h.revisions[1]
    assert (edit["page_title_historical"], edit["revision_is_from_before_page_creation"]) == ("Elm", True)


@story
def test_merging_by_delete_move_restore_and_move_back(w):
    w.page(1, "Oak", 1)
    w.page(4, "Elm", 8)
    w.buried(3, "Oak", 5)
    w.delete(5, "Elm", 2)
    w.move(5, "Oak", "Elm", 1)
    w.restore(6, "Elm", 1)
    w.delete(8, "Oak", 3)
    w.move(8, "Elm", "Oak", 1)
    h = yield
    assert h.page_lines() == {
        1: "create Oak [1,5) original-live-state; move Elm [5,6); restore Elm [6,8); move Oak [8,-)",
        (2, "deleted"): "create Elm [-,5) delete; delete Elm [5,-)",
        (3, "deleted"): "create Oak [5,8) move-conflict; delete Oak [8,-)",
        4: "create Elm [8,-) move-conflict",
    }


@story
def test_a_title_is_borrowed_while_its_page_is_deleted(w):
    w.page(1, "Oak", 1)
    w.page(2, "Fir", 2)
    w.delete(3, "Oak", 1)
    w.move(4, "Elm", "Oak", 2)
    w.move(5, "Oak", "Fir", 2)
    w.restore(7, "Oak", 1)
    h = yield
    assert h.page_lines() == {
        1: "create Oak [1,3) original-live-state; delete Oak [3,7); restore Oak [7,-)",
        2: "create Elm [2,4) original-live-state; move Oak [4,5); move Fir [5,-)",
    }


@story
def test_rows_that_match_nothing(w):
    w.page(1, "Elm", 1)
    w.buried(2, "Ash", 2)
    w.move(3, "Oak", "Elm", 1)
    w.move(4, "Fir", "Elm", 8)
    w.restore(5, "Yew", 9)
    h = yield
    assert h.page_lines() == {
        1: "create Oak [1,3) original-live-state; move Elm [3,-)",
        (2, "deleted"): "create Ash [2,-) unclosed",
    }
    assert h.errors("page_history_errors") == [("matching", 2), ("matching", 3)]


@story
def test_a_repeated_move_and_a_deleted_file_version_change_nothing(w):
    w.page(1, "Elm", 1)
    w.move(3, "Oak", "Elm", 1)
    w.move(4, "Oak", "Elm", 1)
    w.delete(5, "Elm", 1)
    h = yield
    assert h.page_lines() == {1: "create Oak [1,4) original-live-state; move Elm [4,-)"}
    assert h.errors("page_history_errors") == [("matching", 1), ("matching", 3)]


@story
def test_a_move_with_an_id_needs_no_target(w):
    w.page(1, "Elm", 1)
    w.page(2, "Fir", 1)
    w.log(3, "move", "Oak", {"4::target": "Elm"}, 1, bits=2)
    w.log(3, "move", "Ash", {"4::target": "Fir"}, 0, bits=2)
    h = yield
    assert h.page_lines() == {
        1: "create Oak [1,3) original-live-state; move Elm [3,-)",
        2: "create Fir [1,-) unclosed",
    }
    assert h.errors("page_history_errors") == [("parsing", 2)]
    assert h.page(1)[1]["source_log_params"] == []


@story
def test_a_delete_without_an_id_takes_the_page_edited_last(w):
    w.buried(1, "Oak", 1)
    w.buried(2, "Oak", 2)
    w.buried(3, "Oak", 5)
    w.delete(3, "Oak", 0)
    w.delete(5, "Oak", 0)
    h = yield
    assert h.page_lines() == {
        (1, "deleted"): "create Oak [1,-) unclosed",
        (2, "deleted"): "create Oak [2,3) original-deleted-state; delete Oak [3,-)",
        (3, "deleted"): "create Oak [5,5) delete-conflict; delete Oak [5,-)",
    }
    times = [h.revisions[id]["revision_deleted_by_page_deletion_timestamp"] for id in (1, 2, 3)]
    assert times == [written(1), written(3), written(5)]
