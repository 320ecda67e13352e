"""The executor's side of Spark SQL: rows come out of the store, and go back into it, through Arrow."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from dumps_assets.lake.manifest import Damaged, DataFile
from dumps_assets.lake.parquet import ParquetFile, read_batches, stored_schema
from dumps_assets.lake.partition import file_damage
from dumps_assets.lake.transit import Transit
from dumps_assets.spark.task import on_executor

_BATCH_ROWS = 50_000


def read_rows(
    transit: Transit,
    files: Sequence[tuple[int, Path, DataFile]],
    schema: pa.Schema,
    numbers: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Those of the files with these numbers, each of which has a wiki and a folder.

    A column that a file lacks is NULL.
    """
    with on_executor(transit) as (transit, _):
        for wiki, folder, file in (files[number] for batch in numbers for number in batch["id"].to_pylist()):
            if fault := file_damage(transit.store, folder, file):
                raise Damaged(f"damaged input: {fault}")
            path = transit.store.fetch(folder / file.name)
            for rows in read_batches(path, _BATCH_ROWS, set(stored_schema(path).names) & set(schema.names)):
                found = {
                    "wiki": np.full(len(rows), wiki),
                    **dict(zip(rows.column_names, rows.columns, strict=True)),
                }
                columns = [found.get(name, pa.nulls(len(rows))) for name in schema.names]
                yield from pa.table(columns, schema.names).cast(schema).to_batches()
            transit.store.drop_copies(folder / file.name)


def write_rows(
    transit: Transit, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Makes a file of each wiki's rows, which arrive together. Gives the wiki, and the file as a parcel."""
    runs = (
        (wiki, batch.filter(batch["wiki"].to_numpy() == wiki))
        for batch in batches
        for wiki in batch["wiki"].unique().to_pylist()
    )
    with on_executor(transit) as (transit, sandbox):
        key = transit.key()
        for number, (wiki, group) in enumerate(groupby(runs, lambda run: run[0])):
            with ParquetFile(path := sandbox.root / f"{number}.parquet", schema) as file:
                for _, rows in group:
                    file.write(rows.select(schema.names).cast(schema))
            sealed = key.seal(pickle.dumps((transit.send(path), file.entry())))
            yield pa.record_batch([pa.array([wiki], pa.int32()), [sealed]], ["wiki", "file"])
