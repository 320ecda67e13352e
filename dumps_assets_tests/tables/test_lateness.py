"""Only a real time, no later than now, shows that a database has moved on."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dumps_assets import months
from dumps_assets.sources import lateness as module
from dumps_assets.sources.database import connect
from dumps_assets.sources.lateness import lateness
from dumps_assets_tests.support.project import OCTOBER, Project

NOW = datetime(2027, 2, 10, 12, tzinfo=UTC)
JUNK = [b"Array", b"", b"\xff" * 14, b"20380119031407", b"20270210120001", b"20261232000000", b"2027"]


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(months, "now", lambda: NOW)


def test_the_newest_real_time_is_found_among_any_junk(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_ROWS_PER_LOOKUP", 2)
    source = Project(tmp_path, "sqlite:///wiki.sqlite", {"wiki": "1"}).settings.wiki("wiki").source(OCTOBER)
    times = st.datetimes(datetime(2026, 10, 1), NOW.replace(tzinfo=None))
    spoiled = st.builds(
        lambda time, keep, byte: months.stamp(time).encode()[:keep] + byte,
        times,
        st.integers(0, 14),
        st.sampled_from([b"\0", b" ", b"x", b"'", b"\xff"]),
    )

    @given(st.lists(times, max_size=3), st.lists(spoiled | st.sampled_from(JUNK), max_size=30))
    def check(real, junk):
        with closing(sqlite3.connect(tmp_path / "wiki.sqlite")) as database, database:
            database.executescript(
                "DROP TABLE IF EXISTS revision; CREATE TABLE revision (rev_timestamp BLOB)"
            )
            values = [*junk, *map(months.stamp, real)]
            database.executemany("INSERT INTO revision VALUES (CAST(? AS TEXT))", zip(values))
        late = [f"{time:%Y-%m-%d}" for time in real if time >= datetime(2026, 12, 1)]
        with connect(source) as session:
            mark = lateness(session, OCTOBER, allow_late=True)
        assert mark == (f"taken late: the database has edits of {max(late)}" if late else None)

    check()


def test_bad_times_cost_a_few_index_reads(one_wiki):
    project = one_wiki()
    project.sql("UPDATE logging SET log_timestamp = IF(log_id % 2, '20380119031407', 'Array')")
    project.sql(
        "INSERT INTO revision (rev_id, rev_page, rev_timestamp) "
        "SELECT 1000000 + seq, 1, IF(seq % 2, x'3230323730313031ff', '99999999999999') FROM seq_1_to_20000"
    )
    source = project.settings.wiki("wiki").source(OCTOBER)

    def reads(session):
        return sum(int(count) for _, count in session.rows("SHOW SESSION STATUS LIKE 'Handler_read%'"))

    with connect(source) as session:
        before = reads(session)
        assert lateness(session, OCTOBER, allow_late=False) is None
        assert reads(session) - before < 1000
    project.sql("UPDATE revision SET rev_timestamp = '20261224000000' WHERE rev_id = 12")
    with connect(source) as session:
        assert lateness(session, OCTOBER, allow_late=True).endswith("2026-12-24")
