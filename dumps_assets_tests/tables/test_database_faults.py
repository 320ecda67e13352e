"""A database that breaks off, stalls or turns us away. A short read is never taken for a whole one."""

import threading
import time
from datetime import timedelta

import pytest

from dumps_assets import months
from dumps_assets.tables import read_range
from dumps_assets.tables.read_range import ReadRange
from dumps_assets_tests.support.mariadb import PASSWORD, MariaDB
from dumps_assets_tests.support.project import FARM, OCTOBER, Project, file_bytes
from dumps_assets_tests.support.proxy import Proxy

MANY_LINKS = "INSERT INTO pagelinks SELECT 9000 + seq, 0, seq, 0 FROM seq_1_to_1500"


def whole(project, table):
    return [(len(project.rows(table, OCTOBER, "wiki")),)] == project.sql(f"SELECT COUNT(*) FROM {table}")


@pytest.mark.parametrize("stall", [False, True], ids=["cut", "stalled"])
def test_a_broken_read_is_tried_again_or_reported(one_wiki, mariadb, pieces, stall, capfd):
    project = one_wiki(pieces=pieces | {"tries": 2}, defaults={"query_timeout": 2})
    project.sql(MANY_LINKS)
    with Proxy(mariadb.port, b"`pl_from_namespace`", times=3, stall=stall) as proxy:
        project.config["defaults"]["database"] = proxy.url(project.database)
        cause = project.snapshot(OCTOBER, ["pagelinks"])["wiki:pagelinks"].cause
        assert "after 2 tries" in cause
        assert ("timed out" if stall else "broke off" if pieces else "Lost connection") in cause
        assert not project.partition("pagelinks", OCTOBER, "wiki").folder.exists()
        assert project.snapshot(OCTOBER, ["pagelinks"]) == {}
    assert whole(project, "pagelinks")
    assert any("tried again after" in line for line in project.messages.lines)
    assert "panicked" not in capfd.readouterr().err


def test_a_time_limit_is_named(one_wiki, mariadb, pieces):
    project = one_wiki(pieces=pieces | {"tries": 1})
    project.sql(
        "RENAME TABLE redirect TO quick; CREATE VIEW redirect AS "
        "SELECT rd_from, rd_namespace + SLEEP(0.2) AS rd_namespace, rd_title, rd_interwiki, rd_fragment FROM quick"
    )
    mariadb.account("hurried", "SELECT ON *.*")
    mariadb.sql("ALTER USER hurried WITH MAX_STATEMENT_TIME 1")
    project.config["defaults"]["database"] = mariadb.url(project.database, "hurried")
    assert "max_statement_time" in project.snapshot(OCTOBER, ["redirect", "pagelinks"])["wiki:redirect"].cause


def test_a_restart_too_many_connections_and_a_row_limit(tmp_path, monkeypatch):
    with MariaDB("--max-connections=10") as server:
        server.load("wiki", FARM / OCTOBER / "dewiki.sql.gz")
        server.sql(MANY_LINKS, "wiki")
        project = Project(tmp_path, server.url(), {"wiki": "1"}, pieces={"batch_rows": 300, "tries": 2})
        crowd = [server.connect() for _ in range(10)]
        assert "Too many connections" in project.snapshot(OCTOBER, ["pagelinks"])["wiki:pagelinks"].cause
        for connection in crowd:
            connection.close()

        deliver, restart = read_range.deliver, threading.Thread(target=server.start)

        def interrupting(*arguments):
            if restart.ident is None:
                server.stop()
                server.options += ("--init-connect=SET sql_select_limit = 5",)
                restart.start()
            return deliver(*arguments)

        monkeypatch.setattr(read_range, "deliver", interrupting)
        project.config["pieces"]["tries"] = 12
        assert project.snapshot(OCTOBER, ["pagelinks"]) == {}
        restart.join()
        assert any("tried again" in line for line in project.messages.lines)
        assert project.snapshot(OCTOBER, ["page"]) == {}
        project.sql = lambda statement: server.sql(statement, "wiki")
        assert whole(project, "pagelinks")
        assert whole(project, "page")


@pytest.fixture
def interrupted(one_wiki, mariadb):
    """A large wiki whose read of `pagelinks` failed part of the way."""
    project = one_wiki(pieces={"batch_rows": 200, "tries": 1})
    project.sql(MANY_LINKS)
    with Proxy(mariadb.port, b"`pl_from` >= ", after=10, times=0) as proxy:
        project.config["defaults"]["database"] = proxy.url(project.database)
        execute = project.engine.execute

        def failing_late(pieces, *options):
            for count, ended in enumerate(execute(pieces, *options)):
                proxy.times = int(count == 2)
                yield ended

        project.engine.execute = failing_late
        assert list(project.snapshot(OCTOBER, ["pagelinks"])) == ["wiki:pagelinks"]
        project.engine.execute = execute
        project.engine.ran.clear()
        proxy.times = 0
        yield project


def starts_again(project):
    return any(isinstance(piece, ReadRange) and piece.keys.low is None for piece in project.engine.ran)


def test_a_rerun_continues_from_the_pieces_that_were_read(interrupted):
    assert interrupted.snapshot(OCTOBER, ["pagelinks"]) == {}
    assert not starts_again(interrupted)
    assert whole(interrupted, "pagelinks")
    assert file_bytes(interrupted.folder / "private" / "_work") == {}


@pytest.mark.parametrize("change", ["column dropped", "a day passed", "piece damaged"])
def test_pieces_that_no_longer_fit_are_read_again(interrupted, monkeypatch, change):
    if change == "column dropped":
        interrupted.sql("ALTER TABLE pagelinks DROP pl_from_namespace")
    elif change == "a day passed":
        later = months.now() + timedelta(hours=25)
        monkeypatch.setattr(months, "now", lambda: later)
    else:
        next((interrupted.folder / "private").rglob("pagelinks-*.parquet")).write_bytes(b"")
    assert interrupted.snapshot(OCTOBER, ["pagelinks"]) == {}
    assert starts_again(interrupted)
    assert whole(interrupted, "pagelinks")


def test_a_wrong_password_and_a_missing_wiki_fail_at_once_and_alone(one_wiki, mariadb):
    project = one_wiki(pieces={"retry_wait": 60})
    (project.folder / "wrong.pass").write_text("not " + PASSWORD)
    project.wikis |= {"locked": "1", "absent": "1", "prefixed": "1"}
    project.config["wikis"] = {
        "locked": {"password_file": "wrong.pass"},
        "absent": {"database": mariadb.url()},
        "prefixed": {"table_prefix": "mw_"},
    }
    started = time.monotonic()
    lacking = project.snapshot(OCTOBER)
    assert time.monotonic() - started < 60, "a lasting fault was retried"
    assert "Access denied" in lacking["locked:page"].cause
    assert "Unknown database 'absent'" in lacking["absent:page"].cause
    assert "table_prefix" in lacking["prefixed:page"].cause
    assert not any(name.startswith("wiki:") for name in lacking)
    kept = file_bytes(project.folder / "private") | file_bytes(project.folder / "lake")
    assert not any(PASSWORD.encode() in content for content in kept.values())
