"""A Parquet file that only the run that writes it reads."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_ROW_GROUP_BYTES = 32 * 2**20


class ScratchFile:
    """Written from many small batches, as a context manager. It is packed for speed, not for size."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self.path = path
        self._batches: list[pa.Table] = []
        self._bytes = 0
        path.parent.mkdir(parents=True, exist_ok=True)
        self._writer = pq.ParquetWriter(
            str(path), schema, compression="lz4", use_dictionary=False, write_statistics=False
        )

    def __enter__(self) -> "ScratchFile":
        return self

    def __exit__(self, *_: object) -> None:
        with self._writer:
            self._flush()

    def write(self, batch: pa.Table) -> None:
        self._batches.append(batch)
        self._bytes += batch.get_total_buffer_size()
        if self._bytes > _ROW_GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._batches:
            self._writer.write_table(pa.concat_tables(self._batches))
        self._batches, self._bytes = [], 0
