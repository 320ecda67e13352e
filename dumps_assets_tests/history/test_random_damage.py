"""A fixture wiki, damaged at random: nothing is lost in silence, and sound pages do not change."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from random import Random

from dumps_assets.history import columns, local
from dumps_assets.history.flaws import KINDS
from dumps_assets_tests.history.sketch import History, Sketch
from dumps_assets_tests.history.test_checks import EVENTS, findings
from dumps_assets_tests.support.project import OCTOBER

NOWHERE = 900_000
JUNK = "", "Array", "0", "20261301000000", "00000000000000", "2026-01-01 00:00"
FUTURE = "20380119031407", "99991231235959"
AUTHORS = (
    "event_user_revision_count",
    "event_user_seconds_since_previous_revision",
    "event_user_first_edit_timestamp",
)


class Damage:
    """Each method spoils one row, and returns the kind of flaw with the id that a check must name."""

    def __init__(self, tables, seed):
        self.dice, self.wiki, self.pages = Random(seed), Sketch(datetime(2026, 11, 1, 3, tzinfo=UTC)), set()
        self.rows = self.wiki.rows = {name: list(map(dict, rows)) for name, rows in tables.items()}

    def _revision(self):
        """A visible revision, of a page that is still sound."""
        row = self.dice.choice(
            [
                row
                for row in self.rows["revision"]
                if not row["rev_deleted"] and row["rev_page"] not in self.pages
            ]
        )
        self.pages.add(row["rev_page"])
        return row

    def _spoil(self, kind, column, *values):
        row = self._revision()
        row[column] = self.dice.choice(values)
        return kind, row["rev_id"]

    def _slot(self):
        id = self._revision()["rev_id"]
        return next(row for row in self.rows["slots"] if row["slot_revision_id"] == id)

    def _page(self):
        id = self._revision()["rev_page"]
        return next(row for row in self.rows["page"] if row["page_id"] == id)

    def _log(self):
        created = {row["log_page"]: row for row in self.rows["logging"] if row["log_type"] == "create"}
        while not (row := created.get(self._revision()["rev_page"])) or row["log_deleted"]:
            pass
        return row

    def _archive(self, id, page, time):
        self.pages.add(page)
        ids = {"ar_id": NOWHERE + len(self.rows["archive"]), "ar_rev_id": id, "ar_page_id": page}
        title = {"ar_namespace": 0, "ar_title": f"Earlier_{page}"}
        self.rows["archive"].append(
            {**ids, **title, "ar_timestamp": time, "ar_parent_id": 0, "ar_deleted": 4}
        )

    def actor(self):
        return self._spoil("revision_actor", "rev_actor", 0, None, NOWHERE)

    def comment(self):
        return self._spoil("revision_comment", "rev_comment_id", 0, None, NOWHERE)

    def parent(self):
        return self._spoil("revision_parent", "rev_parent_id", NOWHERE, -1)

    def page(self):
        self.pages.add(NOWHERE)
        return self._spoil("revision_page", "rev_page", 0, NOWHERE)

    def junk_time(self):
        return self._spoil("revision_time", "rev_timestamp", *JUNK)

    def future_time(self):
        return self._spoil("revision_future_time", "rev_timestamp", *FUTURE)

    def archived_junk_time(self):
        id = 5000 + len(self.rows["archive"])
        self._archive(id, id, self.dice.choice(JUNK))
        return "revision_time", id

    def slot(self):
        self.rows["slots"].remove(row := self._slot())
        return "revision_slot", row["slot_revision_id"]

    def content(self):
        (row := self._slot())["slot_content_id"] = NOWHERE
        return "revision_content", row["slot_revision_id"]

    def latest(self):
        (row := self._page())["page_latest"] = self.dice.choice([0, NOWHERE])
        row["page_touched"] = "20260101000000"
        return "page_latest", row["page_id"]

    def page_without_revisions(self):
        id = 7000 + len(self.rows["page"])
        self.rows["page"].append({"page_id": id, "page_namespace": 0, "page_title": f"Empty_{id}"})
        return "page_revisions", id

    def log_actor(self):
        (row := self._log())["log_actor"] = self.dice.choice([0, NOWHERE])
        return "log_actor", row["log_id"]

    def log_time(self):
        (row := self._log())["log_timestamp"] = self.dice.choice(JUNK + FUTURE)
        return "log_time", row["log_id"]

    def registration(self):
        id = 7000 + len(self.rows["user"])
        time = self.dice.choice(JUNK[1:] + FUTURE)
        self.rows["user"].append({"user_id": id, "user_name": f"New {id}", "user_registration": time})
        return "user_time", id

    def revision_id(self):
        id = self._revision()["rev_id"]
        self._archive(id, 5000 + len(self.rows["archive"]), "20040101000000")
        return "shared_revision_id", id

    def page_id(self):
        restored = {
            row["log_page"] for row in self.rows["logging"] if row["log_action"] in ("restore", "merge")
        }
        while (id := self._page()["page_id"]) in restored:
            pass
        self._archive(5000 + len(self.rows["archive"]), id, "20040101000000")
        return "shared_page_id", id


def rows_by_page(history):
    """Without the columns that count an author's edits on all pages."""
    pages = defaultdict(list)
    for row in history.pages + history.events:
        pages[row["page_id"]].append(repr({name: row[name] for name in row if name not in AUTHORS}))
    return {id: sorted(rows) for id, rows in pages.items() if id}


def test_damage_is_counted_and_stays_on_its_page(farm, tmp_path):
    tables = {table: farm.rows(table, OCTOBER, "dewiki") for table in columns.INPUTS}
    ways = [way for name, way in vars(Damage).items() if not name.startswith("_")]
    damages = [Damage(tables, seed) for seed in range(13)]
    expected = [[], *([way(each) for way in each.dice.sample(ways, 7)] for each in damages[1:])]
    mapping = list(farm.partition("namespace_mapping", OCTOBER, "dewiki").folder.glob("*.parquet"))
    sources = [
        replace(each.wiki.source(tmp_path / str(number)), namespace_mapping=mapping)
        for number, each in enumerate(damages)
    ]
    histories = list(map(History, local.build(sources, tmp_path / "spill")))
    sound = rows_by_page(histories[0])
    assert findings(histories[0].built.counts) == {}
    for damage, flaws, history in zip(damages, expected, histories, strict=True):
        counts, rows = history.built.counts, damage.rows
        found = findings(counts)
        assert {each.level for each in found.values()} <= {"warning"}
        for kind, id in flaws:
            assert id in counts.flaw_examples[kind]
            assert KINDS[kind].rows in found[EVENTS, KINDS[kind].check].message

        def missing(stored, written):
            stored = list(stored)
            for id in written:
                stored.remove(id)
            return set(stored)

        def named(*kinds, counts=counts):
            return {id for kind in kinds for id in counts.flaw_examples.get(kind, [])}

        ids = [row["rev_id"] for row in rows["revision"]] + [row["ar_rev_id"] for row in rows["archive"]]
        written = [row["revision_id"] for row in history.events if row["event_entity"] == "revision"]
        assert missing(ids, written) <= named("revision_time", "revision_page")
        live = {row["page_id"] for row in history.pages if not row["page_is_deleted"]}
        assert missing((row["page_id"] for row in rows["page"]), live) == named("page_revisions")
        assert {row["user_id"] for row in rows["user"]} == {row["user_id"] for row in history.users}
        pages = rows_by_page(history)
        assert [id for id in sound if id not in damage.pages and pages.get(id) != sound[id]] == []
