"""Connections are kept between sessions, yet `max_connections` holds and nobody starves."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import pytest

from dumps_assets.errors import Transient
from dumps_assets.lake.locks import slot
from dumps_assets.settings.database import Source
from dumps_assets.sources import mysql_link
from dumps_assets.sources.bulk import read_arrow
from dumps_assets.sources.database import connect
from dumps_assets.work.pieces import Piece, Retries
from dumps_assets.work.pool import Pool
from dumps_assets_tests.support.mariadb import on_both_servers
from dumps_assets_tests.support.project import OCTOBER
from dumps_assets_tests.support.proxy import Proxy


@dataclass(frozen=True)
class ConnectionId(Piece):
    source: Source
    family = "connections"

    def run(self):
        with connect(self.source) as session:
            return session.value("SELECT CONNECTION_ID()")


def test_three_wikis_in_pieces_share_a_few_connections(one_wiki, mariadb):
    project = one_wiki(pieces={"batch_rows": 500})
    project.wikis |= {"second": "1", "third": "1"}
    with Proxy(mariadb.port) as proxy, closing(Pool(2)) as project.engine:
        project.config["defaults"]["database"] = proxy.url(project.database)
        assert project.snapshot(OCTOBER) == {}
    assert proxy.connections < 10


@pytest.mark.parametrize("large", ["revision", "redirect"])
def test_a_wiki_in_pieces_takes_few_round_trips(one_wiki, mariadb, large):
    project = one_wiki("arwiki")
    columns = {"revision": "rev_id, rev_page", "redirect": "rd_from, rd_namespace"}[large]
    project.sql(f"INSERT INTO {large} ({columns}) SELECT 10000 + seq, 1 FROM seq_1_to_101000")
    with Proxy(mariadb.port) as proxy:
        project.config["defaults"]["database"] = proxy.url(project.database)
        assert project.snapshot(OCTOBER) == {}
    assert len(project.engine.ran) > 20
    assert len(project.engine.ran) < proxy.round_trips <= 170


def supply(pieces):
    return partial(next, enumerate(pieces), None)


def test_an_idle_worker_gives_up_its_connection_when_another_process_waits(make_source, mariadb):
    piece = ConnectionId(make_source(max_connections=1))
    with closing(Pool(1)) as pool:
        first, second = (
            outcome.value for _, outcome in pool.execute(supply([piece, piece]), Retries(1, 0), None)
        )
        assert first == second
        started = time.monotonic()
        assert piece.run() != first
        assert time.monotonic() - started < 5
        assert (first,) not in mariadb.sql("SELECT id FROM information_schema.processlist")


def test_a_busy_process_takes_turns(make_source, monkeypatch):
    monkeypatch.setattr(mysql_link, "_TURN_SECONDS", 0.2)
    source = make_source(max_connections=1)

    def wait_for_the_slot():
        with slot(source.limits.slots, source.address.server, 1):
            pass

    ConnectionId(source).run()
    deadline = time.monotonic() + 5
    with ThreadPoolExecutor() as threads:
        waiter = threads.submit(wait_for_the_slot)
        while not waiter.done():
            assert time.monotonic() < deadline
            ConnectionId(source).run()


def test_workers_say_goodbye(make_source, mariadb):
    aborted = "SHOW GLOBAL STATUS LIKE 'Aborted_clients'"
    piece, before = ConnectionId(make_source()), mariadb.sql(aborted)
    with closing(Pool(1)) as pool:
        ((_, outcome),) = pool.execute(supply([piece]), Retries(1, 0), None)
    while (outcome.value,) in mariadb.sql("SELECT id FROM information_schema.processlist"):
        time.sleep(0.01)
    assert mariadb.sql(aborted) == before


@on_both_servers
def test_a_kept_connection_holds_no_old_state(make_source, server):
    source = make_source()
    server.sql("CREATE TABLE plain.t (n INT)")
    for rows in range(3):
        with connect(source) as session:
            assert session.value("SELECT COUNT(*) FROM t") == rows
        server.sql("INSERT INTO plain.t VALUES (1)")
    kept = ConnectionId(source).run()
    with connect(source) as session:
        session.rows("SELECT n FROM t")
    server.sql("SET lock_wait_timeout = 5; ALTER TABLE plain.t ADD m INT")

    elsewhere = replace(source, address=replace(source.address, database="information_schema"))
    with connect(elsewhere) as session:
        assert session.rows("SELECT CONNECTION_ID(), DATABASE()") == [(kept, b"information_schema")]
    server.sql(f"KILL {kept}")
    with connect(source) as session:
        left_unread = session.stream("SELECT CONNECTION_ID() FROM t")
        (after_the_kill,) = next(left_unread)
    assert len({kept, after_the_kill, ConnectionId(source).run()}) == 3


@on_both_servers
@pytest.mark.parametrize("binary", [False, True], ids=["text rows", "binary rows"])
def test_a_query_that_times_out_ends_on_the_server(make_source, server, binary):
    source = make_source(query_timeout=1)
    server.sql(f"CREATE TABLE t (n INT); INSERT INTO t VALUES {', '.join(['(1)'] * 100)}", "plain")
    endless = "SELECT SUM(a.n + b.n + c.n + d.n + e.n) FROM t a, t b, t c, t d, t e"
    with pytest.raises(Transient, match=r"timed out.*query_timeout"), connect(source) as session:
        list(read_arrow(session, endless) if binary else session.stream(endless))
    time.sleep(0.2)  # the server sends the error before it updates its list
    assert (endless,) not in server.sql("SELECT info FROM information_schema.processlist")
