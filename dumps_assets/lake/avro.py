"""A Parquet file of the lake as an Avro file."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import fastavro

from dumps_assets.lake.manifest import DataFile, describe_file
from dumps_assets.lake.parquet import read_batches, stored_rows

_TYPES: dict[str, Any] = {
    "bigint": "long",
    "binary": "bytes",
    "array<string>": {"type": "array", "items": ["null", "string"]},
    "map<string,string>": {"type": "map", "values": ["null", "string"]},
}


def write_avro(source: Path, target: Path, name: str, columns: Mapping[str, str]) -> DataFile:
    fields = [
        {"name": column, "type": ["null", _TYPES.get(kind, kind)], "default": None}
        for column, kind in columns.items()
    ]

    def records() -> Iterator[dict[str, Any]]:
        for batch in read_batches(source, 2000, columns):
            yield from batch.to_pylist(maps_as_pydicts="lossy")

    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        schema = {"type": "record", "name": name, "fields": fields}
        fastavro.writer(file, schema, records(), "deflate", sync_interval=1 << 20, codec_compression_level=1)
    return describe_file(target, stored_rows(source))
