"""The executor's side of Spark SQL: rows come out of the store, and go back into it, through Arrow."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa

from dumps_assets.lake.manifest import Damaged, DataFile
from dumps_assets.lake.parquet import ParquetFile, read_batches, stored_schema
from dumps_assets.lake.partition import file_damage
from dumps_assets.lake.transit import Transit
from dumps_assets.spark.task import on_executor

_BATCH_ROWS = 50_000


def read_rows(
    transit: Transit,
    folder: Path,
    files: Sequence[DataFile],
    schema: pa.Schema,
    numbers: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Those of the files with these numbers. A column that a file lacks is NULL."""
    with on_executor(transit) as (transit, _):
        for file in (files[number] for batch in numbers for number in batch["id"].to_pylist()):
            if fault := file_damage(transit.store, folder, file):
                raise Damaged(f"damaged input: {fault}")
            path = transit.store.fetch(folder / file.name)
            present = [name for name in schema.names if name in stored_schema(path).names]
            for rows in read_batches(path, _BATCH_ROWS, present):
                columns = [rows[name] if name in present else pa.nulls(len(rows)) for name in schema.names]
                yield from pa.table(columns, schema.names).cast(schema).to_batches()
            transit.store.drop_copies(folder / file.name)


def write_rows(
    transit: Transit, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Makes one file of a task's rows, if it has any. Gives a sealed parcel with the file's entry."""
    filled = (batch for batch in batches if len(batch))
    if (first := next(filled, None)) is None:
        return
    with on_executor(transit) as (transit, sandbox):
        with ParquetFile(path := sandbox.root / "rows.parquet", schema) as file:
            for batch in chain([first], filled):
                file.write(batch.select(schema.names).cast(schema))
        sealed = transit.key().seal(pickle.dumps((transit.send(path), file.entry())))
    yield pa.record_batch([[sealed]], ["file"])
