"""How Parquet is written."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dumps_assets.lake.id_sets import Ids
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


def _encoding(field: pa.Field) -> str:
    """Ids rise, and hashes do not repeat. Flags, namespaces and words are quicker left to zstd."""
    if field.type == pa.int64():
        return "DELTA_BINARY_PACKED"  # older readers cannot read integers as BYTE_STREAM_SPLIT
    return "DELTA_LENGTH_BYTE_ARRAY" if field.name.endswith("_sha1") else "PLAIN"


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
            column_encoding={field.name: _encoding(field) for field in schema if not field.type.num_fields},
            write_statistics=list(indexed),
            write_batch_size=8192,
            store_schema=False,
        )

    def __enter__(self) -> "ParquetFile":
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def write(self, batch: pa.Table | pa.RecordBatch) -> None:
        if batch.num_rows:
            self._writer.write(batch, row_group_size=250_000)
            self._rows += batch.num_rows

    def entry(self) -> DataFile:
        """The manifest's entry for the closed file."""
        return describe_file(self._path, self._rows)


def write_parquet(path: Path, table: pa.Table) -> DataFile:
    with ParquetFile(path, table.schema) as file:
        file.write(table)
    return file.entry()


def write_index(path: Path, rows: pa.Table) -> None:
    """A file that no manifest lists, so each page has its own checksum."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, path, write_page_checksum=True)


def read_index(path: Path, column: str, low: int, high: int) -> pa.Table:
    """The rows from `low` to `high`, with both."""
    within = [(column, ">=", low), (column, "<=", high)]
    return pq.read_table(path, filters=within, partitioning=None, page_checksum_verification=True)


def stored_rows(path: Path) -> int:
    """The rows that a file's own footer counts."""
    return int(pq.read_metadata(str(path)).num_rows)


def stored_schema(path: Path) -> pa.Schema:
    return pq.read_schema(str(path))


def read_batches(path: Path, rows: int, columns: Collection[str] | None = None) -> Iterator[pa.Table]:
    with pq.ParquetFile(str(path)) as file:
        for batch in file.iter_batches(rows, columns=columns and list(columns), use_threads=False):
            yield pa.Table.from_batches([batch])


def take_rows(path: Path, rows: Ids, columns: Collection[str] | None = None) -> pa.Table:
    """The rows with these sorted numbers. Only the row groups that hold them are read, one at a time."""
    parts, start = [], 0
    with pq.ParquetFile(str(path), page_checksum_verification=True) as file:
        for number in range(file.num_row_groups):
            stop = start + file.metadata.row_group(number).num_rows
            if len(wanted := rows[rows.searchsorted(start) : rows.searchsorted(stop)]):
                group = file.read_row_group(number, columns and list(columns), use_threads=False)
                parts.append(group if len(wanted) == len(group) else group.take(wanted - start))
            start = stop
    return pa.concat_tables(parts)


def weighted_ranges(path: Path, total: int, continues: str | None = None) -> list[range]:
    """Ranges of rows in which the column `weight` sums to about `total`.

    A row with a value in the column `continues` stays with the row before it.
    """
    starts: list[int] = []
    row, weight, last = 0, 0, -1
    for rows in read_batches(path, 500_000, ["weight", *filter(None, [continues])]):
        weights = rows["weight"].to_numpy()
        allowed = np.flatnonzero(rows[continues].is_null().to_numpy()) if continues else np.arange(len(rows))
        numbers = (weight + weights.cumsum() - weights)[allowed] // total
        starts += (row + allowed[np.diff(numbers, prepend=last) > 0]).tolist()
        row, weight, last = row + len(rows), weight + weights.sum(), numbers.max(initial=last)
    return list(map(range, starts, [*starts[1:], row]))


@dataclass(frozen=True)
class RowGroup:
    """A part of a file, with the lowest and highest value of some columns, where the file records them."""

    path: Path
    index: int
    rows: int
    extremes: dict[str, tuple[Any, Any]]

    def overlaps(self, column: str, low: Any, high: Any) -> bool:
        """Whether it may hold a value from `low` to `high`. None leaves that end open."""
        if column not in self.extremes:
            return True
        least, most = self.extremes[column]
        return (low is None or most >= low) and (high is None or least <= high)

    def read(self, columns: Collection[str]) -> pa.Table:
        with pq.ParquetFile(str(self.path)) as file:
            return file.read_row_group(self.index, list(columns), use_threads=False)


def row_groups(paths: Iterable[Path], columns: Collection[str]) -> list[RowGroup]:
    groups = []
    for path in paths:
        metadata = pq.read_metadata(str(path))
        for index in range(metadata.num_row_groups):
            group = metadata.row_group(index)
            found = {name: group.column(metadata.schema.names.index(name)).statistics for name in columns}
            extremes = {
                name: (each.min, each.max) for name, each in found.items() if each and each.has_min_max
            }
            groups += [RowGroup(path, index, group.num_rows, extremes)] if group.num_rows else []
    return groups
