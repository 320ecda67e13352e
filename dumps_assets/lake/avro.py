"""A Parquet file of the lake as an Avro file."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import deflate
import fastavro
import pyarrow as pa
import pyruhvro

from dumps_assets.lake.manifest import DataFile, describe_file
from dumps_assets.lake.parquet import read_batches, stored_rows, stored_schema

_BLOCK_ROWS = 4000
_TYPES: dict[str, Any] = {
    "bigint": "long",
    "binary": "bytes",
    "array<string>": {"type": "array", "items": ["null", "string"]},
    "map<string,string>": {"type": "map", "values": ["null", "string"]},
}


def _schema(name: str, columns: Mapping[str, str]) -> dict[str, Any]:
    fields = [
        {"name": column, "type": ["null", _TYPES.get(kind, kind)], "default": None}
        for column, kind in columns.items()
    ]
    return {"type": "record", "name": name, "fields": fields}


def write_avro(source: Path, target: Path, name: str, columns: Mapping[str, str]) -> DataFile:
    """fastavro writes the file's frame. It takes values one by one, so pyruhvro encodes the rows."""
    stored = stored_schema(source).names
    columns = {
        column: kind for column, kind in columns.items() if column in stored
    }  # an old month may lack some
    # pyruhvro lacks `bytes`, which Avro encodes as it does strings.
    as_text = _schema(name, {column: kind.replace("binary", "string") for column, kind in columns.items()})
    marker = os.urandom(16)
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        fastavro.writer(file, _schema(name, columns), [], "deflate", sync_marker=marker)
        for table in read_batches(source, _BLOCK_ROWS, columns):
            arrays = (column.chunk(0) for column in table.columns)
            batch = pa.record_batch(
                [each.view(pa.string()) if each.type == pa.binary() else each for each in arrays],
                table.column_names,
            )
            [rows] = pyruhvro.serialize_record_batch(batch, json.dumps(as_text), 1)
            block = deflate.deflate_compress(b"".join(rows.to_pylist()), 1)
            fastavro.schemaless_writer(file, "long", len(rows))
            fastavro.schemaless_writer(file, "bytes", bytes(block))
            file.write(marker)
    return describe_file(target, stored_rows(source))
