"""What is written as Avro, against another library's reader."""

import fastavro
import pyarrow as pa
from hypothesis import example, given
from hypothesis import strategies as st

from dumps_assets.lake.avro import write_avro
from dumps_assets.lake.parquet import arrow_schema, write_parquet

TEXT = st.text() | st.just("long " * 40)
VALUES = {
    "bigint": st.integers(-(2**63), 2**63 - 1) | st.sampled_from([-(2**63), 2**63 - 1, 63, 64, -64, -65]),
    "int": st.integers(-(2**31), 2**31 - 1),
    "string": TEXT,
    "boolean": st.booleans(),
    "double": st.floats(allow_nan=False),
    "float": st.floats(allow_nan=False, width=32),
    "binary": st.binary(),
    "array<string>": st.lists(st.none() | TEXT),
    "map<string,string>": st.dictionaries(TEXT, st.none() | TEXT),
}
COLUMNS = {f"c{place}": kind for place, kind in enumerate(VALUES)}
ROWS = st.lists(st.fixed_dictionaries({name: st.none() | VALUES[kind] for name, kind in COLUMNS.items()}))
NULLS = dict.fromkeys(COLUMNS)


@given(ROWS)
@example([])
@example([NULLS, NULLS | {"c7": [], "c8": {}}])
@example([NULLS | {"c0": n, "c7": ["a"] * (n % 3), "c8": {"n": str(n)}} for n in range(9000)])
def test_rows_come_back_as_they_were(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("avro")
    write_parquet(folder / "rows.parquet", pa.Table.from_pylist(rows, arrow_schema(COLUMNS)))
    written = write_avro(folder / "rows.parquet", folder / "rows.avro", "rows", COLUMNS)
    with (folder / "rows.avro").open("rb") as file:
        assert list(fastavro.reader(file)) == rows
    assert written.rows == len(rows)
