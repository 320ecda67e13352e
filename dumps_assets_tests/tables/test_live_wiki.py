"""Wikis that change while they are read."""

import gzip
import sqlite3
from collections import Counter

import pytest

from dumps_assets.tables import first_piece, read_range
from dumps_assets_tests.support import editor
from dumps_assets_tests.support.mariadb import on_both_servers
from dumps_assets_tests.support.project import FARM, OCTOBER, Project, canaries_in
from dumps_assets_tests.tables.test_installations import tables_of

ALL_IDS = "SELECT rev_id FROM revision UNION ALL SELECT ar_rev_id FROM archive"


def assert_consistent(project, ids_at_start):
    def rows(table):
        return project.rows(table, OCTOBER, "wiki")

    live, archived = rows("revision"), rows("archive")
    seen = Counter([row["rev_id"] for row in live] + [row["ar_rev_id"] for row in archived])
    assert set(seen.values()) == {1}
    assert seen.keys() >= {each for (each,) in ids_at_start}
    actors = {row["rev_actor"] for row in live} | {row["ar_actor"] for row in archived}
    assert actors - {None, 0} <= {row["actor_id"] for row in rows("actor")}
    assert {row["rev_comment_id"] for row in live} - {None, 0} <= {
        row["comment_id"] for row in rows("comment")
    }
    slots = {row["slot_revision_id"]: row["slot_content_id"] for row in rows("slots")}
    contents = {row["content_id"] for row in rows("content")}
    assert all(slots[row["rev_id"]] in contents for row in live if not row["rev_deleted"] & 1)
    assert set(slots.values()) - {None} == contents


@on_both_servers
def test_a_writer_works_throughout(one_wiki, server, monkeypatch, pieces):
    project = one_wiki("arwiki", pieces=pieces)
    ids_at_start = project.sql(ALL_IDS)
    deliver = first_piece.deliver

    def after_a_change(*arguments):
        writer.wait_for_a_change()
        return deliver(*arguments)

    monkeypatch.setattr(first_piece, "deliver", after_a_change)
    monkeypatch.setattr(read_range, "deliver", after_a_change)
    with editor.Editor(server, project.database) as writer:
        assert project.snapshot(OCTOBER) == {}
    assert writer.changes > 20
    assert_consistent(project, ids_at_start)
    # Restoring any page shows summaries that only the archive held, so only names and addresses are judged.
    for table in ("actor", "user", "logging", "ipblocks", "block_target"):
        assert canaries_in(project.partition(table, OCTOBER, "wiki").folder, "canaries.txt") == []


@on_both_servers
@pytest.mark.parametrize("step", [1, 2], ids=["dense ids", "sparse ids"])
@pytest.mark.parametrize("moves", [["delete"], ["restore"], ["delete", "restore"]], ids="+".join)
def test_rows_that_move_between_the_two_reads_of_a_range(one_wiki, monkeypatch, moves, step):
    project = one_wiki("arwiki", pieces={"whole_wiki_rows": 0})
    rows = (f"({10000 + n * step}, {9000 + n % 100}, '20261001000000')" for n in range(1, 2001))
    project.sql(f"INSERT INTO revision (rev_id, rev_page, rev_timestamp) VALUES {', '.join(rows)}")
    if step == 1:
        project.sql("DELETE FROM revision WHERE rev_id < 10000; DELETE FROM archive")
    project.sql(editor.delete(9001))
    ids_at_start = project.sql(ALL_IDS)
    fetch_batches, moved = read_range.fetch_batches, []

    def interfering(session, query, *arguments):
        yield from fetch_batches(session, query, *arguments)
        if query.table == "revision":
            moved.extend(editor.delete(9002) if move == "delete" else editor.restore(9001) for move in moves)
            project.sql(";".join(moved))

    monkeypatch.setattr(read_range, "fetch_batches", interfering)
    assert project.snapshot(OCTOBER, ["revision"]) == {}
    assert moved
    seen = [row["rev_id"] for row in project.rows("revision", OCTOBER, "wiki")]
    seen += [row["ar_rev_id"] for row in project.rows("archive", OCTOBER, "wiki")]
    assert sorted(seen) == sorted(each for (each,) in ids_at_start)


@pytest.mark.parametrize("server", ["mysql"], indirect=True)
@pytest.mark.parametrize("fixture", ["enwiki", "arwiki"])
def test_mysql_gives_the_same_snapshot_as_mariadb(one_wiki, farm, pieces, fixture):
    project = one_wiki(fixture, pieces=pieces)
    assert project.snapshot(OCTOBER) == {}
    assert tables_of(project) == tables_of(farm, fixture)


def test_a_sqlite_wikis_writers_are_not_locked_out(tmp_path, monkeypatch, pieces):
    project = Project(tmp_path, "sqlite:///wiki.sqlite", {"wiki": "1"}, pieces=pieces)
    (tmp_path / "wiki.sqlite").write_bytes(
        gzip.decompress((FARM / OCTOBER / "simplewiki.sqlite.gz").read_bytes())
    )
    writer = sqlite3.connect(tmp_path / "wiki.sqlite", timeout=0, isolation_level=None)
    ids_at_start = writer.execute(ALL_IDS).fetchall()
    deliver = first_piece.deliver

    def interfering(*arguments):
        writer.execute("DELETE FROM comment WHERE comment_id = (SELECT MAX(comment_id) FROM comment)")
        return deliver(*arguments)

    monkeypatch.setattr(first_piece, "deliver", interfering)
    monkeypatch.setattr(read_range, "deliver", interfering)
    assert project.snapshot(OCTOBER) == {}
    assert writer.total_changes >= 30
    assert_consistent(project, ids_at_start)
    assert not list((tmp_path / "private").rglob("*.sqlite"))
