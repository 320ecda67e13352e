"""Edits, deletes, restores and suppresses pages of a 1.43 wiki, each in one transaction as MediaWiki does."""

import random
import threading

_SHARED = (
    "{0}_actor, {0}_comment_id, {0}_timestamp, {0}_minor_edit, {0}_deleted, {0}_len, {0}_parent_id, {0}_sha1"
)
REVISION = "rev_id, rev_page, " + _SHARED.format("rev")
ARCHIVE = "ar_rev_id, ar_page_id, " + _SHARED.format("ar")


def delete(page):
    return (
        f"INSERT INTO archive ({ARCHIVE}) SELECT {REVISION} FROM revision WHERE rev_page = {page};"
        f"DELETE FROM revision WHERE rev_page = {page}"
    )


def restore(page):
    return (
        f"INSERT INTO revision ({REVISION}) SELECT {ARCHIVE} FROM archive WHERE ar_page_id = {page};"
        f"DELETE FROM archive WHERE ar_page_id = {page}"
    )


def suppress(page):
    return f"UPDATE revision SET rev_deleted = 15 WHERE rev_page = {page} ORDER BY rev_id LIMIT 1"


def edit(page):
    return f"""
        INSERT INTO actor (actor_name) VALUES (UUID()); SET @actor = LAST_INSERT_ID();
        INSERT INTO comment (comment_hash, comment_text) VALUES (0, UUID()); SET @comment = LAST_INSERT_ID();
        INSERT INTO content (content_size, content_sha1, content_model, content_address) VALUES (1, '', 1, 'tt:1');
        SET @content = LAST_INSERT_ID();
        INSERT INTO revision (rev_page, rev_actor, rev_comment_id, rev_timestamp)
            VALUES ({page}, @actor, @comment, '20261101040000');
        INSERT INTO slots VALUES (LAST_INSERT_ID(), 1, @content, LAST_INSERT_ID())"""


class Editor(threading.Thread):
    def __init__(self, mariadb, database):
        super().__init__()
        self.connection = mariadb.connect(database)
        self.pages = [page for (page,) in mariadb.sql("SELECT DISTINCT rev_page FROM revision", database)]
        self.stopping = threading.Event()
        self.changed = threading.Event()
        self.changes = 0
        self.error = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.join()
        assert not self.error

    def wait_for_a_change(self):
        self.changed.clear()
        assert self.changed.wait(120), self.error

    def run(self):
        chance = random.Random(7)
        try:
            with self.connection, self.connection.cursor() as cursor:
                while not self.stopping.wait(0.001):
                    action = chance.choices([delete, restore, edit, suppress], [10, 10, 2, 1])[0]
                    cursor.execute(f"BEGIN; {action(chance.choice(self.pages))}; COMMIT")
                    while cursor.nextset():
                        pass
                    self.changes += 1
                    self.changed.set()
        except Exception as error:
            self.error = error
