"""The metrics against a replay of what really happened on the fixture wikis."""

import gzip
import json
import re
from collections import Counter, defaultdict
from datetime import datetime
from itertools import takewhile

import pytest

from dumps_assets import months
from dumps_assets_tests.support.farm import GROUPS
from dumps_assets_tests.support.project import FARM, NOVEMBER

READ_AT = "2026-12-01T03:00:00Z"


def hides(event, part):
    return part in event.get("hidden", {}).get(NOVEMBER, [])


class Replay:
    """It reads no history. Only which pages are redirects comes from the lake, as the truth has no text."""

    def __init__(self, project, wiki):
        with gzip.open(FARM / "truth" / f"{wiki}.jsonl.gz") as lines:
            events = list(takewhile(lambda each: each.get("snapshot") != NOVEMBER, map(json.loads, lines)))
        self.stored = {
            name: project.rows(f"metrics/{name}", NOVEMBER, wiki) for name in ("wiki_month", "editor_month")
        }
        self.redirects = {r["page_id"] for r in project.rows("page", NOVEMBER, wiki) if r["page_is_redirect"]}
        namespaces = json.loads((FARM / "siteinfo" / f"{wiki}.json").read_text())["query"]["namespaces"]
        self.content = {each["id"] for each in namespaces.values() if each.get("content", False) is not False}
        self.accounts, self.pages, self.revisions, self.hidden_users = {}, {}, {}, set()
        for event in events:
            self._apply(event)
        self.edits = [each for each in self.revisions.values() if each["month"] <= NOVEMBER]
        self.live = [each for each in self.edits if each["is_live"]]

    def _apply(self, event):
        account = self.accounts.get(event.get("user_id"))
        match event["kind"]:
            case "user_create":
                self.accounts[event["user_id"]] = event
            case "user_rename":
                account["user_name"] = event["new_name"]
            case "user_groups":
                account |= {"groups": event["new_groups"], "expiries": event["expiries"]}
            case "block" | "reblock" if "hidename" in event["flags"]:
                self.hidden_users.add(event["user_id"])
            case "page_create":
                self.pages[event["page_id"]] = event
            case "page_move":
                self.pages[event["page_id"]]["namespace"] = event["namespace"]
            case "revision":
                time, author = event.get("rev_timestamp", event["timestamp"]), event["actor_user_id"]
                was_bot = author and self.is_bot(author, time)
                if event["cause"] == "import":  # such a page begins with its first imported edit
                    page = self.pages[event["page_id"]]
                    page["timestamp"] = (
                        min(page["timestamp"], time) if page["cause"] == "import" else page["timestamp"]
                    )
                more = {"time": time, "month": time[:7], "is_live": True, "was_bot": was_bot}
                self.revisions[event["rev_id"]] = event | more
            case "page_delete":
                for id in event["rev_ids"]:
                    self.revisions[id]["is_live"] = False
            case "page_restore" | "page_merge":
                self.pages.setdefault(event["page_id"], event)
                for id in event["rev_ids"]:
                    if self.revisions[id]["page_id"] != event["page_id"]:  # the tables keep only its new page
                        self.revisions[id]["namespace"] = event["namespace"]
                    self.revisions[id] |= {"is_live": True, "page_id": event["page_id"]}

    def is_bot(self, id, time=READ_AT):
        account = self.accounts[id]
        in_group = "bot" in account["groups"] and time < (account.get("expiries", {}).get("bot") or "9")
        return in_group or bool(re.search("bot([^a-z]|$)", account["user_name"].lower()))

    def by_bot(self, edit):
        return self.account_of(edit) and (edit["was_bot"] or self.is_bot(edit["actor_user_id"]))

    def account_of(self, edit):
        return 0 if hides(edit, "user") else edit["actor_user_id"]

    def column(self, name):
        return {row["month"]: row[name] for row in self.stored["wiki_month"] if row[name]}


def by_month(events):
    return Counter(each["month"] for each in events)


@pytest.fixture(scope="module", params=GROUPS)
def truth(request, measured_farm):
    return Replay(measured_farm, request.param)


def test_every_month_up_to_the_snapshots_has_one_row(truth):
    first = min(by_month(truth.edits))
    expected = [months.shift(first, number) for number in range(months.between(first, NOVEMBER) + 1)]
    assert [row["month"] for row in truth.stored["wiki_month"]] == expected
    assert list(truth.stored["wiki_month"][0])[:3] == ["month", "edits", "editors"]


def test_edits(truth):
    assert truth.column("edits") == by_month(truth.live)
    assert truth.column("deleted_edits") == by_month(each for each in truth.edits if not each["is_live"])
    assert truth.column("bot_edits") == by_month(filter(truth.by_bot, truth.live))
    assert truth.column("anonymous_edits") == by_month(
        each
        for each in truth.live
        if not hides(each, "user") and (not each["actor_user_id"] or each["actor_name"].startswith("~"))
    )


def test_content_edits(truth):
    assert truth.column("content_edits") == by_month(
        each for each in truth.live if each["namespace"] in truth.content
    )


def test_editors(truth):
    editors = {(each["month"], each["actor_id"]) for each in truth.live if not hides(each, "user")}
    assert truth.column("editors") == Counter(month for month, _ in editors)
    content_edits = Counter(
        (each["month"], each["actor_user_id"])
        for each in truth.live
        if each["namespace"] in truth.content
        and truth.account_of(each)
        and not (truth.by_bot(each) or each["actor_name"].startswith("~"))
    )
    active = Counter(month for (month, _), count in content_edits.items() if count >= 5)
    assert truth.column("active_editors") == active


def test_new_accounts(truth):
    assert truth.column("new_accounts") == Counter(
        each["timestamp"][:7]
        for id, each in truth.accounts.items()
        if each["method"] == "self"
        and each["timestamp"][:7] <= NOVEMBER
        and not (id in truth.hidden_users or hides(each, "content"))
    )


def test_new_pages(truth):
    alive = {each["page_id"] for each in truth.revisions.values() if each["is_live"]} - truth.redirects
    begun = [truth.pages[id] | {"month": truth.pages[id]["timestamp"][:7]} for id in alive]
    begun = [each for each in begun if each["month"] <= NOVEMBER]
    assert truth.column("new_pages") == by_month(begun)
    assert truth.column("new_content_pages") == by_month(
        each for each in begun if each["namespace"] in truth.content
    )


def test_reverts(truth):
    pages, reverts, reverted = defaultdict(list), [], {}
    for edit in sorted(truth.revisions.values(), key=lambda each: (each["time"], each["rev_id"])):
        earlier = pages[edit["page_id"]]
        same = [
            place
            for place, each in enumerate(earlier)
            if each["sha1"] == edit["sha1"] and not (hides(each, "content") or hides(edit, "content"))
        ]
        if same and earlier[same[-1]]["rev_id"] != edit["parent_id"]:
            reverts.append(edit)
            reverted |= {each["rev_id"]: each for each in earlier[same[-1] + 1 :]}
        earlier.append(edit)
    counted = {each["rev_id"] for each in truth.live}
    assert truth.column("reverts") == by_month(each for each in reverts if each["rev_id"] in counted)
    assert truth.column("reverted_edits") == by_month(reverted[id] for id in counted & reverted.keys())


def test_each_accounts_kind_and_registration(truth):
    bots = {(each["month"], each["actor_user_id"]) for each in filter(truth.by_bot, truth.edits)}
    for row in truth.stored["editor_month"]:
        account = truth.accounts[row["user_id"]]
        assert row["is_bot"] == ((row["month"], row["user_id"]) in bots)
        assert row["is_temporary"] == account["user_name"].startswith("~")
        is_logged = account["method"] != "install" and not hides(account, "content")
        created = account["timestamp"].replace("T", " ").replace("Z", ".0")
        assert row["user_registration"] == (created if is_logged else None)


def test_each_accounts_months(truth):
    expected = defaultdict(Counter)
    for edit in filter(truth.account_of, truth.edits):
        account = truth.accounts[edit["actor_user_id"]]
        age = (datetime.fromisoformat(edit["time"]) - datetime.fromisoformat(account["timestamp"])).days
        is_newcomer = account["method"] not in ("auto", "install") and not hides(account, "content")
        expected[edit["month"], account["user_id"], account["user_name"]].update(
            edits=1,
            content_edits=int(edit["namespace"] in truth.content),
            first_30_days_edits=int(is_newcomer and age < 30),
            second_30_days_edits=int(is_newcomer and 30 <= age < 60),
        )
    names = ("edits", "content_edits", "first_30_days_edits", "second_30_days_edits")
    assert {
        (row["month"], row["user_id"], row["user_name"]): Counter({name: row[name] for name in names})
        for row in truth.stored["editor_month"]
    } == expected
