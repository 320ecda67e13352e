"""The compiled decoder gives what PyMySQL gives, and stays in its buffers whatever it is sent."""

import io
import os
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from decimal import Decimal
from itertools import cycle
from pathlib import Path

import pyarrow as pa
import pymysql
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import dumps_assets
from dumps_assets.errors import Fault
from dumps_assets.sources import binary_rows, row_decoder
from dumps_assets.sources.bulk import read_arrow
from dumps_assets.sources.database import connect
from dumps_assets_tests.support.mariadb import on_both_servers
from dumps_assets_tests.support.project import OCTOBER

# The lengths at which the protocol changes how it writes a length.
LENGTHS = st.sampled_from([0, 1, 7, 8, 9, 250, 251, 252, 65535, 65536])
BYTES = st.binary(max_size=20) | st.builds(lambda byte, n: bytes([byte]) * n, st.integers(0, 255), LENGTHS)
INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "BIGINT": 64}
TIMES = {
    "DATE": st.dates(),
    "DATETIME(6)": st.datetimes(),
    "TIME": st.times(),
    "TIMESTAMP NULL": st.sampled_from(["0000-00-00 00:00:00", "2024-06-07 18:33:26"]),
}
TYPES = {
    **{name: st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for name, bits in INTEGER_BITS.items()},
    **{f"{name} UNSIGNED": st.integers(0, 2**bits - 1) for name, bits in INTEGER_BITS.items()},
    "YEAR": st.integers(1901, 2155),
    "FLOAT": st.integers(-9999, 9999).map(lambda n: n / 4),  # PyMySQL gets six digits of a FLOAT
    "DOUBLE": st.floats(allow_nan=False, allow_infinity=False),
    "DECIMAL(65)": st.integers(1 - 10**65, 10**65 - 1),
    "DECIMAL(12, 3)": st.decimals(-(10**8), 10**8, places=3),
    "BIT(12)": st.integers(0, 4095),
    "BINARY(5)": st.binary(max_size=5),
    "VARBINARY(255)": st.binary(max_size=255),
    "VARCHAR(40) CHARACTER SET utf8mb4": st.text(max_size=40),
    "MEDIUMBLOB": BYTES,
    "ENUM('a', 'b')": st.sampled_from("ab"),
    "SET('a', 'b')": st.sampled_from(["", "a,b"]),
    "JSON": st.sampled_from(["[]", '{"a": 1}']),
    **TIMES,
}


def decoded(session, sql):
    def plain(value):
        return (
            (float if value.as_tuple().exponent < 0 else int)(value) if isinstance(value, Decimal) else value
        )

    return [tuple(map(plain, row)) for batch in read_arrow(session, sql) for row in rows_of(batch.columns)]


def rows_of(columns):
    for column in columns:
        column.validate(full=True)
    return list(zip(*(column.to_pylist() for column in columns), strict=True))


@on_both_servers
def test_every_type_arrives_as_through_pymysql(server, make_source, monkeypatch):
    source = make_source()
    server.sql(f"CREATE TABLE plain.t ({', '.join(f'c{n} {kind}' for n, kind in enumerate(TYPES))})")
    # Times are always selected as text.
    columns = [f"CAST(c{n} AS BINARY)" if kind in TIMES else f"c{n}" for n, kind in enumerate(TYPES)]

    @given(
        rows=st.lists(st.tuples(*(values | st.none() for values in TYPES.values())), max_size=6),
        order=st.permutations([*columns, "NULL"]),
        width=st.integers(1, len(columns)),
        sizes=st.tuples(
            st.sampled_from([5, 64, 1 << 20]), st.sampled_from([1, 2, 100]), st.sampled_from([9, 300, 10**6])
        ),
    )
    @settings(suppress_health_check=list(HealthCheck))
    def check(rows, order, width, sizes):
        for name, size in zip(("_RECEIVE_BYTES", "_BATCH_ROWS", "_BATCH_BYTES"), sizes, strict=True):
            monkeypatch.setattr(binary_rows, name, size)
        insert = f"; INSERT INTO t VALUES {', '.join(['%s'] * len(rows))}" if rows else ""
        server.sql(f"DELETE FROM t{insert}", "plain", rows or None)
        with connect(source) as session:
            for chosen in (order, order[:width]):
                sql = f"SELECT {', '.join(chosen)} FROM t"
                assert decoded(session, sql) == session.rows(sql)
            assert len(session.rows(sql)) == len(rows)

    check()
    with connect(source) as session, pytest.raises(Fault, match="read only as text"):
        decoded(session, "SELECT NOW()")


@on_both_servers
def test_rows_that_span_packets(make_source):
    # The middle three end just before, at and just after the end of the longest packet.
    sizes = [3, 2**24 - 9, 2**24 - 8, 2**24 - 7, 2**25 + 5, 0]
    with connect(make_source()) as session:
        for size in sizes:
            sql = f"SELECT 'a' UNION ALL SELECT CONCAT('<', REPEAT('x', {size})) UNION ALL SELECT 'z'"
            assert decoded(session, sql) == [(b"a",), (b"<" + b"x" * size,), (b"z",)], size


@on_both_servers
def test_a_session_goes_on_after_an_error_in_mid_stream_or_an_unread_result(server, make_source, monkeypatch):
    source = make_source()
    monkeypatch.setattr(binary_rows, "_BATCH_ROWS", 100)
    server.sql(
        f"CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t VALUES ({'), ('.join(map(str, range(3000)))})",
        "plain",
    )
    failing = "SELECT n, (SELECT n FROM t WHERE n < 2 AND outside.n = 2500) FROM t AS outside ORDER BY n"
    with connect(source) as session:
        batches = []
        with pytest.raises(Fault, match="more than 1 row") as ours:
            batches.extend(read_arrow(session, failing))
        with pytest.raises(Fault) as theirs:
            session.rows(failing)
        assert batches
        assert str(ours.value) == str(theirs.value)
        with closing(read_arrow(session, "SELECT n FROM t")) as unread:
            assert next(unread).num_rows == 100
        assert decoded(session, "SELECT n FROM t ORDER BY n") == [(n,) for n in range(3000)]
        assert session.rows("SHOW GLOBAL STATUS LIKE 'Prepared_stmt_count'")[0][1] == b"0"


class Trickle(io.BytesIO):
    """Hands out its bytes in steps of these sizes."""

    def __init__(self, data, steps):
        super().__init__(data)
        self.steps = cycle(steps)

    def read1(self, size):
        return self.read(min(size, next(self.steps)))


WIRE_TYPES = [pa.int8(), pa.large_binary(), pa.uint32(), pa.large_binary()]
WIRE_ROWS = st.lists(
    st.tuples(
        st.integers(-128, 127), st.binary(max_size=40), st.integers(0, 2**32 - 1), st.binary(max_size=9)
    ),
    max_size=8,
)
STEPS = st.lists(st.integers(1, 200), min_size=1, max_size=5)


def on_the_wire(rows):
    payloads = [
        b"\0\0"
        + a.to_bytes(1, signed=True)
        + bytes([len(b)])
        + b
        + c.to_bytes(4, "little")
        + bytes([len(d)])
        + d
        for a, b, c, d in rows
    ]
    return b"".join(
        len(payload).to_bytes(3, "little") + bytes([(253 + n) % 256]) + payload
        for n, payload in enumerate([*payloads, b"\xfe\0\0\0\0"])
    )


def received(data, steps):
    decoder = row_decoder.RowDecoder(WIRE_TYPES, rows=3, text_bytes=32)
    return [
        row
        for batch in binary_rows.decode_stream(Trickle(data, steps), 253, decoder)
        for row in rows_of(batch)
    ]


@given(WIRE_ROWS, STEPS, st.data())
def test_packets_may_be_split_anywhere_but_not_cut_short(rows, steps, data):
    wire = on_the_wire(rows)
    assert received(wire, steps) == rows
    with pytest.raises(pymysql.OperationalError, match="broke off"):
        received(wire[: data.draw(st.integers(0, len(wire) - 1))], steps)


DAMAGE = st.binary(min_size=1, max_size=9) | st.sampled_from(
    [
        b"\xfb",
        b"\xfc\xff\xff",
        b"\xfd\xff\xff\xff",
        b"\xfe" + b"\xff" * 8,
        b"\xfe" + b"\xff" * 7 + b"\x7f",
        b"\0\0\0",
    ]
)


@given(
    WIRE_ROWS,
    STEPS,
    st.lists(st.tuples(st.integers(0, 400), DAMAGE), min_size=1, max_size=3),
    st.integers(5, 99),
)
@settings(max_examples=1000)
def test_damaged_input_never_reaches_past_a_buffer(rows, steps, damage, room):
    """An index past a buffer would raise IndexError, and an offset past one would fail Arrow's validation."""
    wire = bytearray(on_the_wire(rows))
    for place, garbage in damage:
        wire[place % len(wire) : place % len(wire) + len(garbage)] = garbage
    with pytest.MonkeyPatch.context() as patch, suppress(pymysql.MySQLError):
        patch.setattr(binary_rows, "_RECEIVE_BYTES", room)
        assert len(received(wire, steps)) <= len(wire) // 6


def python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True, **options
    ).stdout


@pytest.mark.parametrize(
    ("limits", "loaded"), [({"whole_wiki_rows": 5000}, False), ({"batch_rows": 1000}, True)]
)
def test_only_a_large_table_loads_numba(one_wiki, limits, loaded):
    project = one_wiki(pieces=limits)
    code = f"""
import sys
from dumps_assets_tests.support.project import Project
project = Project({str(project.folder)!r}, {project.config["defaults"]["database"]!r}, {{"wiki": "1"}}, pieces={limits})
assert project.snapshot({OCTOBER!r}) == {{}}
print(len(project.engine.ran) > 1, "numba" in sys.modules)"""
    assert python(code).split() == ["True", str(loaded)]


def test_the_decoder_loads_where_it_can_cache_nothing(tmp_path):
    """Files stand where the cache folders would be, as permissions do not stop root."""
    shutil.copy(Path(dumps_assets.__file__).parent / "sources" / "row_decoder.py", tmp_path)
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
    code = "import row_decoder; print(row_decoder._decode_compiled.stats.cache_path)"
    assert python(code, cwd=tmp_path, env=environment) == "None\n"
