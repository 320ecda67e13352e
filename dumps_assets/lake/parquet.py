"""How Parquet is written."""

from collections.abc import Collection, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dumps_assets.lake.manifest import DataFile, describe_file

_TYPES = {
    "bigint": pa.int64(),
    "int": pa.int32(),
    "string": pa.large_string(),
    "boolean": pa.bool_(),
    "double": pa.float64(),
    "float": pa.float32(),
    "binary": pa.large_binary(),
    "array<string>": pa.list_(pa.string()),
    "map<string,string>": pa.map_(pa.string(), pa.string()),
}


def arrow_schema(columns: Mapping[str, str]) -> pa.Schema:
    """From column types as Hive names them."""
    return pa.schema([(name, _TYPES[kind]) for name, kind in columns.items()])


class ParquetFile:
    """A file that is written batch by batch, as a context manager. `indexed` columns get statistics."""

    def __init__(self, path: Path, schema: pa.Schema, indexed: Collection[str] = ()) -> None:
        self._path = path
        self._rows = 0
        path.parent.mkdir(parents=True, exist_ok=True)
        self._writer = pq.ParquetWriter(
            str(path),
            schema,
            compression="zstd",
            use_dictionary=False,
            column_encoding={
                field.name: "DELTA_BINARY_PACKED" for field in schema if pa.types.is_integer(field.type)
            },
            write_statistics=list(indexed),
            write_batch_size=8192,
            store_schema=False,
        )

    def __enter__(self) -> "ParquetFile":
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def write(self, batch: pa.Table) -> None:
        if batch.num_rows:
            self._writer.write_table(batch, row_group_size=250_000)
            self._rows += batch.num_rows

    def entry(self) -> DataFile:
        """The manifest's entry for the closed file."""
        return describe_file(self._path, self._rows)


def write_parquet(path: Path, table: pa.Table) -> DataFile:
    with ParquetFile(path, table.schema) as file:
        file.write(table)
    return file.entry()


def stored_rows(path: Path) -> int:
    """The rows that a file's own footer counts."""
    return int(pq.read_metadata(str(path)).num_rows)


def first_rows(path: Path, count: int) -> pa.Table:
    with pq.ParquetFile(str(path)) as file:
        batch = next(file.iter_batches(count, use_threads=False), None)
        return pa.Table.from_batches([batch] if batch else [], file.schema_arrow)
