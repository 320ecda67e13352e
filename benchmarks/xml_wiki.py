"""A MediaWiki on MariaDB, filled with invented articles. Each revision changes one sentence of the last."""

import os
import random
import subprocess
from itertools import accumulate

from dumps_assets.xml.characters import text_hash
from dumps_assets_tests.support.mariadb import program
from dumps_assets_tests.support.mediawiki import SOURCE

REVISIONS_OF_A_PAGE = 20
_EDITORS = range(10, 2000)
_COLUMNS = {
    "revision": "rev_id, rev_page, rev_actor, rev_timestamp, rev_minor_edit, rev_len, rev_parent_id, rev_sha1",
    "text": "old_id, old_text, old_flags",
    "content": "content_id, content_size, content_sha1, content_model, content_address",
    "slots": "slot_revision_id, slot_role_id, slot_content_id, slot_origin",
    "comment": "comment_id, comment_hash, comment_text",
    "revision_comment_temp": "revcomment_rev, revcomment_comment_id",
    "page": "page_id, page_namespace, page_title, page_latest, page_len, page_content_model, page_touched",
}


class ArticleWiki:
    """An article has about `sentences` sentences, of 150 bytes each."""

    def __init__(self, server, folder, name, pages, sentences=32):
        self.server, self.name, self._random = server, name, random.Random(1)
        self.environment = os.environ | {"MW_CONFIG_FILE": str(folder / "LocalSettings.php")}
        folder.mkdir(parents=True)
        database = (f"--dbserver=localhost:{server.socket}", "--dbuser=root", f"--dbname={name}")
        install = [program("php"), SOURCE / "maintenance/install.php", *database, f"--confpath={folder}"]
        site = ("--server=http://127.0.0.1", "--pass=a long invented password", "Quillpedia", "Admin")
        subprocess.run([*install, *site], env=self.environment, check=True, stdout=subprocess.DEVNULL)
        # The installer's own edit is dated today, which would make every month late.
        server.sql(
            "UPDATE logging SET log_timestamp = 20250101000000; UPDATE revision SET rev_timestamp = 20250101000000",
            name,
        )
        letters = self._random.choices
        self._words = [
            "".join(letters("etaoinshrdlcumwfg", k=2 + rank.bit_length() // 2))
            + "éö–ж"[rank % 4] * (rank % 70 == 69)
            for rank in range(25_000)
        ]
        self._frequencies = list(accumulate(1 / rank for rank in range(2, 25_002)))
        actors = [
            (n, n if n % 4 else None, f"Editor {n}" if n % 4 else f"192.0.{n >> 8}.{n & 255}")
            for n in _EDITORS
        ]
        with server.connect(name) as connection, connection.cursor() as cursor:
            cursor.executemany("INSERT INTO actor VALUES (%s, %s, %s)", actors)
        self._articles = {
            page: [
                self._sentence() for _ in range(2 + int(sentences * self._random.lognormvariate(-0.25, 0.7)))
            ]
            for page in range(2, pages + 2)
        }
        self._latest, self._next = {}, 100
        for _ in range(REVISIONS_OF_A_PAGE):
            self._edit(list(self._articles))

    def _phrase(self, least, most):
        count = self._random.randint(least, most)
        return " ".join(self._random.choices(self._words, cum_weights=self._frequencies, k=count))

    def _sentence(self):
        source = f"<ref>{{{{cite |title={self._phrase(3, 7)} |url=https://a.example/?q={self._random.getrandbits(24)}&p=2}}}}</ref>"
        ending = self._random.choices([" ", source, f"\n\n== {self._phrase(1, 3)} ==\n"], [7, 2, 1])[0]
        return f"{self._phrase(6, 16).capitalize()} [[{self._phrase(1, 3)}]] {self._phrase(3, 10)}.{ending}"

    def _edit(self, pages):
        for start in range(0, len(pages), 500):
            rows = {table: [] for table in _COLUMNS}
            for page in pages[start : start + 500]:
                article, rev, self._next = self._articles[page], self._next, self._next + 1
                article[self._random.randrange(len(article))] = self._sentence()
                text = "".join(article).strip().encode()
                sha1, time, actor = (
                    text_hash(text),
                    f"2025{1 + rev % 12:02}{1 + rev % 28:02}120000",
                    self._random.choice(_EDITORS),
                )
                rows["revision"].append(
                    (rev, page, actor, time, rev % 5 == 0, len(text), self._latest.get(page, 0), sha1)
                )
                rows["text"].append((rev, text, "utf-8"))
                rows["content"].append((rev, len(text), sha1, 1, f"tt:{rev}"))
                rows["slots"].append((rev, 1, rev, rev))
                rows["comment"].append((rev, 0, self._phrase(2, 9)))
                rows["revision_comment_temp"].append((rev, rev))
                rows["page"].append((page, 0, f"Article_{page}", rev, len(text), "wikitext", time))
                self._latest[page] = rev
            with self.server.connect(self.name) as connection, connection.cursor() as cursor:
                for table, values in rows.items():
                    marks = ", ".join(["%s"] * len(values[0]))
                    cursor.executemany(f"REPLACE INTO {table} ({_COLUMNS[table]}) VALUES ({marks})", values)

    def add_long_history(self, total_bytes):
        """Give the first article revisions of 2 MB, up to this size. A few texts take turns, to save space."""
        self._articles[2] = [self._sentence() for _ in range(14_000)]
        first = self._next
        for _ in range(5):
            self._edit([2])
        count = int(total_bytes / len("".join(self._articles[2]).encode()))
        copy, ids = f"JOIN seq_1_to_{count} WHERE", f"{self._next} + seq"
        self.server.sql(
            f"INSERT INTO content SELECT {ids}, content_size, content_sha1, 1, content_address FROM content {copy} content_id = {first} + seq % 5;"
            f"INSERT INTO revision ({_COLUMNS['revision']}) SELECT {ids}, 2, rev_actor, rev_timestamp, 0, rev_len, 0, rev_sha1 FROM revision {copy} rev_id = {first} + seq % 5;"
            f"INSERT INTO slots SELECT {ids}, 1, {ids}, {ids} FROM seq_1_to_{count};"
            f"INSERT INTO revision_comment_temp SELECT {ids}, {first} FROM seq_1_to_{count}",
            self.name,
        )

    def next_month(self, share_of_pages, share_of_revisions):
        pages = self._random.sample(list(self._articles), round(share_of_pages * len(self._articles)))
        for _ in range(round(REVISIONS_OF_A_PAGE * share_of_revisions / share_of_pages)):
            self._edit(pages)
