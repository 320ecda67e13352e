"""History against the record of what really happened on the fixture wikis."""

import gzip
import json
from itertools import takewhile

import pytest

from dumps_assets_tests.support.farm import GROUPS
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER


def written(timestamp):
    return timestamp.replace("T", " ").replace("Z", ".0")


class Truth:
    def __init__(self, project, snapshot, wiki):
        self.snapshot = snapshot
        with gzip.open(FARM / "truth" / f"{wiki}.jsonl.gz") as lines:
            self.events = list(
                takewhile(lambda event: event.get("snapshot") != snapshot, map(json.loads, lines))
            )
        self.users, self.pages, events = (
            project.rows(f"history/mediawiki_{name}", snapshot, wiki)
            for name in ("user_history", "page_history", "history")
        )
        self.revisions = {row["revision_id"]: row for row in events if row["event_entity"] == "revision"}
        self.hidden_users = {e["user_id"] for e in self.of("block", "reblock") if "hidename" in e["flags"]}
        # A merge or a restore can give a revision to another page.
        self.rehomed = {
            e["rev_id"] for e in self.of("revision") if e["page_id"] != self.revisions[e["rev_id"]]["page_id"]
        }
        self.imported = {e["rev_id"] for e in self.of("revision") if e["cause"] == "import"}

    def of(self, *kinds):
        return [event for event in self.events if event["kind"] in kinds]

    def hidden(self, event):
        return event.get("hidden", {}).get(self.snapshot, [])

    def logged(self, *kinds):
        """The events of these kinds whose log entry shows its action."""
        return [e for e in self.of(*kinds) if "log_id" in e and "content" not in self.hidden(e)]

    def row(self, rows, event, type):
        found = [
            row
            for row in rows
            if (row["source_log_id"], row["caused_by_event_type"], row["inferred_from"])
            == (event["log_id"], type, None)
        ]
        assert len(found) == 1, event
        return found[0]


@pytest.fixture(
    scope="module", params=[(month, wiki) for month in (OCTOBER, NOVEMBER) for wiki in GROUPS], ids="-".join
)
def truth(request, history_farm):
    return Truth(history_farm, *request.param)


def test_every_revision_is_there_with_its_visible_parts(truth):
    assert set(truth.revisions) == {event["rev_id"] for event in truth.of("revision")}
    for event in truth.of("revision"):
        row, hidden = truth.revisions[event["rev_id"]], truth.hidden(event)
        assert row["event_timestamp"] == written(event.get("rev_timestamp", event["timestamp"]))
        text = (None, None) if "content" in hidden else (event["bytes"], event["sha1"])
        assert (row["revision_text_bytes"], row["revision_text_sha1"]) == text
        withheld = "comment" in hidden or row["revision_is_deleted_by_page_deletion"]
        assert row["event_comment"] == (None if withheld else event["comment"])
        assert set(event.get("tags", ())) <= set(row["revision_tags"] or ())
        assert (row["event_user_text"] is None) == ("user" in hidden)


def test_the_authors_name_at_the_time(truth):
    renames = {(event["user_id"], event["timestamp"]) for event in truth.of("user_rename")}
    edits = [
        event
        for event in truth.of("revision")
        if "user" not in truth.hidden(event)
        and event["rev_id"] not in truth.imported
        and (event["actor_user_id"], event["timestamp"]) not in renames
    ]
    found = [truth.revisions[event["rev_id"]] for event in edits]
    assert [(row["event_user_id"] or 0, row["event_user_text_historical"]) for row in found] == [
        (event["actor_user_id"], event["actor_name"]) for event in edits
    ]
    assert len(edits) > 0.9 * len(truth.revisions)
    assert any(row["event_user_text_historical"] != row["event_user_text"] for row in found)


def test_the_title_at_the_time(truth):
    moves = {(event["page_id"], event["timestamp"]) for event in truth.of("page_move")}
    hidden_titles = {e["old_title"] for e in truth.of("page_move") if "content" in truth.hidden(e)}
    hidden_titles |= {e["title"] for e in truth.of("page_delete") if e["suppressed"]}
    edits = [
        event
        for event in truth.of("revision")
        if event["title"] not in hidden_titles
        and event["rev_id"] not in truth.imported | truth.rehomed
        and (event["cause"] == "move" or (event["page_id"], event["timestamp"]) not in moves)
    ]
    found = {event["rev_id"]: truth.revisions[event["rev_id"]] for event in edits}
    assert {
        id: (row["page_namespace_historical"], row["page_title_historical"]) for id, row in found.items()
    } == {event["rev_id"]: (event["namespace"], event["title"]) for event in edits}
    assert len(edits) > 0.7 * len(truth.revisions)
    assert any(row["page_title_historical"] != row["page_title"] for row in found.values())


def test_every_visible_user_event_is_found(truth):
    types = {"user_create": "create", "user_rename": "rename", "user_groups": "altergroups"}
    events = [
        event
        for event in truth.logged(*types, "block", "reblock", "unblock")
        if event["user_id"] and event["user_id"] not in truth.hidden_users
    ]
    assert {event["kind"] for event in events} >= {*types, "block"}
    for event in events:
        row = truth.row(truth.users, event, types.get(event["kind"], "alterblocks"))
        # An imported edit can start an account's first row before its creation.
        at = row["user_creation_timestamp" if event["kind"] == "user_create" else "start_timestamp"]
        assert (row["user_id"], at, row["user_text_historical"]) == (
            event["user_id"],
            written(event["timestamp"]),
            event.get("new_name") or event["user_name"],
        )
        if event["kind"] == "user_groups":
            assert row["user_groups_historical"] == sorted(event["new_groups"])
        elif "expiry" in event and not truth.hidden(event):
            expected = "".join(filter(str.isdigit, event["expiry"])) or "indefinite"
            assert row["caused_by_block_expiration"] == expected, event
    assert {row["user_id"] for row in truth.users} == {
        e["user_id"] for e in truth.of("user_create")
    } - truth.hidden_users


def test_every_visible_page_event_is_found(truth):
    types = {
        "page_create": "create-page",
        "page_move": "move",
        "page_delete": "delete",
        "page_restore": "restore",
    }
    events = truth.logged(*types, "page_merge")
    assert {event["kind"] for event in events} >= set(types)
    for event in events:
        row = truth.row(truth.pages, event, types.get(event["kind"], "merge"))
        side = "old_" if event["kind"] == "page_merge" else ""
        assert (
            row["page_id"],
            row["page_namespace_historical"],
            row["page_title_historical"],
            row["start_timestamp"],
        ) == (
            *(event[side + name] for name in ("page_id", "namespace", "title")),
            written(event["timestamp"]),
        )


def test_every_deliberate_revert_is_found(truth):
    untold = truth.rehomed | {e["rev_id"] for e in truth.of("revision") if "content" in truth.hidden(e)}
    reverts = [
        event
        for event in truth.of("revision")
        if "revert" in event and untold.isdisjoint([event["rev_id"], event["revert"]["restored_rev_id"]])
    ]
    assert reverts
    for event in reverts:
        row = truth.revisions[event["rev_id"]]
        assert row["revision_is_identity_revert"], event
        for id in set(event["revert"]["reverted_rev_ids"]) - truth.rehomed:
            undone = truth.revisions[id]
            if undone["revision_text_sha1"] != row["revision_text_sha1"]:
                assert undone["revision_first_identity_reverting_revision_id"] <= event["rev_id"], event
