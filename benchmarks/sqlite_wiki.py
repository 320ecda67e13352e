"""A wiki on SQLite, of any length."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from dumps_assets.cli.scaffold import sample_files
from dumps_assets_tests.support.project import OCTOBER, Project

WIKI = "simplewiki"


def project(folder: Path, metrics: bool = False) -> Project:
    """The sample's smallest wiki, in one month."""
    made = Project(
        folder,
        "sqlite:///wiki.sqlite",
        {WIKI: "1"},
        last_snapshot=OCTOBER,
        workers=os.cpu_count(),
        metrics=metrics,
    )
    (folder / "wiki.sqlite").write_bytes(sample_files()[f"wikis/{OCTOBER}/{WIKI}.sqlite"])
    return made


def lengthen(project: Project, revisions: int) -> None:
    """Adds pages of ten revisions each, with their summaries and slots."""
    numbers = (
        f"WITH RECURSIVE numbers(n) AS (SELECT 100000 UNION ALL SELECT n + 1 FROM numbers LIMIT {revisions})"
    )
    time = "strftime('%Y%m%d%H%M%S', 1600000000 + n * 10, 'unixepoch')"
    sha1 = "printf('%031x', n * 2654435761)"
    change(
        project,
        f"""
            {numbers} INSERT INTO revision (rev_id, rev_page, rev_comment_id, rev_actor, rev_timestamp, rev_len, rev_parent_id, rev_sha1)
            SELECT n, n / 10, n, (SELECT max(rev_actor) FROM revision WHERE rev_id < 50), {time}, n % 9973, IIF(n % 10, n - 1, 0), {sha1} FROM numbers;
            {numbers} INSERT INTO comment (comment_id, comment_hash, comment_text) SELECT n, 0, 'Edit ' || {sha1} FROM numbers;
            {numbers} INSERT INTO slots SELECT n, 1, n, n FROM numbers;
            {numbers} INSERT INTO content SELECT n, n % 9973, {sha1}, 1, 'tt:' || n FROM numbers;
            {numbers} INSERT INTO page (page_id, page_namespace, page_title, page_random, page_touched, page_latest, page_len)
            SELECT n / 10, 0, 'Page_' || n, 0.5, {time}, n, n % 9973 FROM numbers WHERE n % 10 = 9;
            """,
    )


def change(project: Project, statements: str) -> None:
    with closing(sqlite3.connect(project.folder / "wiki.sqlite")) as database:
        database.executescript(statements)
