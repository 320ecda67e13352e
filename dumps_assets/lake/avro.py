"""A Parquet file of the lake as an Avro file.

Values are encoded a column at a time, as Avro's libraries take them one by one, which is many times slower.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import deflate
import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dumps_assets.lake.manifest import DataFile, describe_file
from dumps_assets.lake.parquet import arrow_schema, read_batches, stored_rows

_BLOCK_ROWS = 4000
_TYPES: dict[str, Any] = {
    "bigint": "long",
    "binary": "bytes",
    "array<string>": {"type": "array", "items": ["null", "string"]},
    "map<string,string>": {"type": "map", "values": ["null", "string"]},
}
_BYTES = pa.large_binary()
# Avro's numbers 0 and 1: they choose a union's branch, and 0 also ends an array or a map.
_EMPTY, _ZERO, _ONE = (pa.scalar(each, _BYTES) for each in (b"", b"\x00", b"\x02"))

# Arrays of bytes which, joined row by row without their nulls, give each row's encoding.
_Parts = list[Any]


def write_avro(source: Path, target: Path, name: str, columns: Mapping[str, str]) -> DataFile:
    fields = [
        {"name": column, "type": ["null", _TYPES.get(kind, kind)], "default": None}
        for column, kind in columns.items()
    ]
    schema, marker = arrow_schema(columns), os.urandom(16)
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        fastavro.writer(
            file, {"type": "record", "name": name, "fields": fields}, [], "deflate", sync_marker=marker
        )
        for batch in read_batches(source, _BLOCK_ROWS, columns):
            arrays = (column.combine_chunks() for column in batch.select(schema.names).cast(schema).columns)
            rows = _joined([part for array in arrays for part in _nullable(array)])
            whole = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), _EMPTY)
            block = deflate.deflate_compress(whole[0].as_buffer(), 1)
            file.writelines([*_numbers(pa.array([len(rows), len(block)])).to_pylist(), block, marker])
    return describe_file(target, stored_rows(source))


def _joined(parts: _Parts) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _EMPTY, null_handling="replace")


def _nullable(values: pa.Array) -> _Parts:
    branch = pc.if_else(values.is_valid(), _ONE, _ZERO)
    return [branch] if values.null_count == len(values) else [branch, *_encoded(values)]


def _encoded(values: pa.Array) -> _Parts:
    kind = values.type
    if pa.types.is_integer(kind):
        return [_numbers(values)]
    if pa.types.is_boolean(kind):
        return [values.cast(pa.uint8()).view(pa.binary(1)).cast(_BYTES)]
    if pa.types.is_floating(kind):
        return [values.view(pa.binary(kind.byte_width)).cast(_BYTES)]
    if pa.types.is_map(kind):
        return _collection(values, [*_encoded(values.keys), *_nullable(values.items)])
    if pa.types.is_list(kind):
        return _collection(values, _nullable(values.values))
    return [_numbers(pc.binary_length(values)), values.cast(_BYTES)]


def _collection(values: pa.Array, items: _Parts) -> _Parts:
    """The number of items, the items, and an end mark. Without items, the number is that mark."""
    lists = pa.ListArray.from_arrays(values.offsets, _joined(items))
    counts = pc.if_else(values.is_valid(), pc.list_value_length(lists), None)
    filled = pc.greater(counts, 0)
    return [
        _numbers(counts),
        pc.if_else(filled, pc.binary_join(lists, _EMPTY), _EMPTY),
        pc.if_else(filled, _ZERO, _EMPTY),
    ]


def _numbers(values: pa.Array) -> pa.Array:
    """Zigzag-coded, in groups of seven bits, of which all but the last have the high bit set."""
    signed = values.fill_null(0).to_numpy().astype(np.int64)
    coded = ((signed << 1) ^ (signed >> 63)).view(np.uint64)
    width = max(1, -(-int(coded.max(initial=0)).bit_length() // 7))
    rests = coded[:, None] >> np.arange(0, 7 * width, 7, dtype=np.uint64)
    used = rests != 0
    used[:, 0] = values.is_valid().to_numpy(zero_copy_only=False)
    groups = rests.astype(np.uint8) & 0x7F | (rests > 0x7F).view(np.uint8) << 7
    offsets = np.concatenate([[0], used.sum(axis=1).cumsum()])
    return pa.Array.from_buffers(
        _BYTES, len(coded), [None, pa.py_buffer(offsets), pa.py_buffer(groups[used])]
    )
