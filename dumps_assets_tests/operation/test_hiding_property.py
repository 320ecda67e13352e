"""Random hiding of every kind: a takedown leaves nothing that a fresh read hides, and changes nothing else."""

import gzip
import random
import sqlite3
from contextlib import closing

import pytest

from dumps_assets.tables.catalog import table_names
from dumps_assets_tests.support.jobs import build_history, redact_wiki
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, Project, file_bytes

LINKS = {
    "pagelinks": "pl_from",
    "templatelinks": "tl_from",
    "categorylinks": "cl_from",
    "imagelinks": "il_from",
    "externallinks": "el_from",
    "iwlinks": "iwl_from",
    "langlinks": "ll_from",
    "page_props": "pp_page",
    "page_restrictions": "pr_page",
    "redirect": "rd_from",
}
# A fresh read has rows here that no stored month gains, or counts that a stored month keeps.
INCOMPARABLE = {"archive", "category"}


class Wiki:
    """Hides things in a SQLite wiki as MediaWiki does."""

    def __init__(self, path, chance):
        self.database, self.chance = sqlite3.connect(path, isolation_level=None), chance

    def pick(self, query):
        return self.chance.choice(self.database.execute(query).fetchall())

    def run(self, statement, *values):
        self.database.execute(statement, values)

    def hide_revision(self):
        (revision,) = self.pick(
            "SELECT rev_id FROM revision WHERE rev_id NOT IN (SELECT page_latest FROM page)"
        )
        self.run(
            "UPDATE revision SET rev_deleted = rev_deleted | ? WHERE rev_id = ?",
            self.chance.randrange(1, 16),
            revision,
        )

    def hide_log_entry(self):
        (entry,) = self.pick("SELECT log_id FROM logging WHERE log_type NOT IN ('renameuser', 'move')")
        self.run(
            "UPDATE logging SET log_deleted = log_deleted | ? WHERE log_id = ?",
            self.chance.randrange(1, 16),
            entry,
        )

    def hide_user(self):
        user, name = self.pick(
            "SELECT user_id, user_name FROM user WHERE user_name NOT IN (SELECT ipb_address FROM ipblocks)"
        )
        self.run(
            "INSERT INTO ipblocks (ipb_address, ipb_user, ipb_by_actor, ipb_reason_id, ipb_timestamp, ipb_expiry, "
            "ipb_range_start, ipb_range_end, ipb_deleted) VALUES (?, ?, 1, 1, '20261101000000', 'infinity', '', '', 1)",
            name,
            user,
        )

    def hide_former_name(self):
        user, old = self.pick(
            "SELECT user_id, user_name FROM user WHERE user_name NOT IN (SELECT ipb_address FROM ipblocks)"
        )
        new = f"Renamed {user} {self.chance.randrange(10**6)}"
        self.run("UPDATE user SET user_name = ? WHERE user_id = ?", new, user)
        self.run("UPDATE actor SET actor_name = ? WHERE actor_user = ?", new, user)
        self.run(
            "UPDATE logging SET log_title = ? WHERE log_type IN ('block', 'rights', 'newusers') "
            "AND log_namespace = 2 AND log_title = ?",
            new.replace(" ", "_"),
            old.replace(" ", "_"),
        )
        self.run(
            "INSERT INTO logging (log_type, log_action, log_timestamp, log_actor, log_namespace, log_title, "
            "log_comment_id, log_params, log_deleted) VALUES ('renameuser', 'renameuser', '20261130000000', 1, 2, ?, 1, ?, 15)",
            old.replace(" ", "_"),
            f'a:1:{{s:10:"5::newuser";s:{len(new)}:"{new}";}}',
        )

    def remove_page(self, bits, page=None):
        page, namespace, title = page or self.pick(
            "SELECT page_id, page_namespace, page_title FROM page WHERE page_namespace <> 6"
        )
        self.run(
            "INSERT INTO archive (ar_namespace, ar_title, ar_comment_id, ar_actor, ar_timestamp, ar_minor_edit, ar_rev_id, "
            "ar_deleted, ar_len, ar_page_id, ar_parent_id, ar_sha1) SELECT ?, ?, rev_comment_id, rev_actor, rev_timestamp, "
            "rev_minor_edit, rev_id, rev_deleted | ?, rev_len, rev_page, rev_parent_id, rev_sha1 FROM revision WHERE rev_page = ?",
            namespace,
            title,
            bits,
            page,
        )
        for table, column in {"revision": "rev_page", "page": "page_id", **LINKS}.items():
            self.run(f"DELETE FROM {table} WHERE {column} = ?", page)
        if bits:  # whoever suppresses a title takes out the links to it too
            self.run("UPDATE archive SET ar_deleted = 15 WHERE ar_page_id = ?", page)
            self.unlink(namespace, title)

    def unlink(self, namespace, title):
        for table, prefix in (("pagelinks", "pl"), ("redirect", "rd")):
            self.run(
                f"DELETE FROM {table} WHERE {prefix}_namespace = ? AND {prefix}_title = ?", namespace, title
            )
        targets = "SELECT lt_id FROM linktarget WHERE lt_namespace = ? AND lt_title = ?"
        self.run(f"DELETE FROM templatelinks WHERE tl_target_id IN ({targets})", namespace, title)
        self.run("DELETE FROM categorylinks WHERE ? = 14 AND cl_to = ?", namespace, title)
        self.run("DELETE FROM imagelinks WHERE ? = 6 AND il_to = ?", namespace, title)

    def suppress_page(self):
        self.remove_page(15)

    def suppress_file(self):
        if not self.database.execute("SELECT 1 FROM image").fetchone():
            return
        (name,) = self.pick("SELECT img_name FROM image")
        self.run(
            "INSERT INTO filearchive (fa_name, fa_timestamp, fa_deleted, fa_deleted_reason_id, fa_description_id, fa_actor) "
            "SELECT img_name, img_timestamp, 15, 1, img_description_id, img_actor FROM image WHERE img_name = ?",
            name,
        )
        self.run("DELETE FROM image WHERE img_name = ?", name)
        page = self.database.execute(
            "SELECT page_id, 6, page_title FROM page WHERE page_namespace = 6 AND page_title = ?", [name]
        )
        for each in page.fetchall():
            self.remove_page(15, each)
        self.unlink(6, name)

    def make_tag_private(self):
        (tag,) = self.pick("SELECT ctd_id FROM change_tag_def")
        self.run("UPDATE change_tag_def SET ctd_name = 'mw-private-' || ctd_id WHERE ctd_id = ?", tag)

    def delete_page(self):
        self.remove_page(0)


def tables(project, month):
    return {name: sorted(project.rows(name, month, "wiki"), key=repr) for name in table_names()}


def new_project(folder, database, policy, pieces):
    defaults = {"policy": policy, "publish_real_names": True}
    return Project(folder, f"sqlite:///{database}", {"wiki": "1"}, defaults=defaults, pieces=pieces)


@pytest.mark.parametrize("seed", range(6))
def test_a_takedown_equals_a_fresh_read(tmp_path, seed):
    chance, policy = random.Random(seed), ("stock", "wikimedia")[seed % 2]
    database = tmp_path / "wiki.sqlite"
    database.write_bytes(gzip.decompress((FARM / OCTOBER / "simplewiki.sqlite.gz").read_bytes()))
    stored = new_project(tmp_path / "stored", database, policy, {"batch_rows": 200} if seed > 3 else {})
    for month in (OCTOBER, NOVEMBER):
        assert stored.snapshot(month) == {}
    build_history(stored.task(NOVEMBER))
    before, files = tables(stored, OCTOBER), file_bytes(stored.folder / "lake")

    wiki = Wiki(database, chance)
    kinds = [
        wiki.hide_revision,
        wiki.hide_log_entry,
        wiki.hide_user,
        wiki.hide_former_name,
        wiki.suppress_page,
    ]
    kinds += [wiki.suppress_file, wiki.make_tag_private, *([wiki.delete_page] if policy == "stock" else [])]
    with closing(wiki.database):
        for hide in kinds + chance.choices(kinds, k=8):
            hide()
    fresh = new_project(tmp_path / "fresh", database, policy, {})
    tightened = chance.choice(
        [{"publish_real_names": False}, {"remove_log_types": ["protect"]}, {"exclude_tables": ["langlinks"]}]
    )
    for project in (stored, fresh):
        project.config["defaults"] |= tightened
    assert fresh.snapshot(OCTOBER) == {}

    found = redact_wiki(stored.task(NOVEMBER), "dry run")
    assert file_bytes(stored.folder / "lake") == files
    done = redact_wiki(stored.task(NOVEMBER), "automatic")
    assert (done.faults(), done.unbuilt, done.changes) == ([], [], found.changes)
    assert stored.rows("history/mediawiki_history", NOVEMBER, "wiki")

    after, expected = tables(stored, OCTOBER), tables(fresh, OCTOBER)
    assert tables(stored, NOVEMBER) == after
    expected["logging"] = [row for row in expected["logging"] if row["log_timestamp"] != "20261130000000"]
    for name in set(table_names()) - INCOMPARABLE:
        assert after[name] == expected[name], name
    assert all(row in expected["archive"] for row in after["archive"])
    assert all(row in before["category"] for row in after["category"])

    listed = {change.dataset.removeprefix("tables/"): change for change in next(iter(done.changes.values()))}
    assert listed.keys() == {name for name in before if before[name] != after[name]}
    for name, change in listed.items():
        assert len(before[name]) - len(after[name]) == change.removed
        assert sum(row not in before[name] for row in after[name]) == change.blanked
    now = file_bytes(stored.folder / "lake")
    rewritten = {
        path.parts[1]
        for path, data in files.items()
        if path.parts[0] == "tables" and path.suffix == ".parquet" and now[path] != data
    }
    assert rewritten == listed.keys()
    assert redact_wiki(stored.task(NOVEMBER), "dry run").lines() == []
