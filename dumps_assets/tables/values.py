"""From the database's values to the lake's. Types come from the declaration, never from a driver."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dumps_assets.errors import Fault
from dumps_assets.lake.parquet import arrow_schema
from dumps_assets.sources.session import Row
from dumps_assets.tables.declaration import Table
from dumps_assets.tables.query import Query

_RAW_TYPES = {
    "string": pa.large_binary(),
    "binary": pa.large_binary(),
    "double": pa.float64(),
    "float": pa.float64(),
}
_BATCH_ROWS = 50_000
_BATCH_BYTES = 32_000_000


def lake_schema(table: Table) -> pa.Schema:
    return arrow_schema(table.types)


def raw_batches(query: Query, rows: Iterable[Row]) -> Iterator[pa.Table]:
    """Rows as they come from a cursor, in batches of bounded rows and bytes."""
    unbounded = [place for place, each in enumerate(query.expressions.values()) if each.unbounded]

    def bounded(source: Iterator[Row]) -> Iterator[Row]:
        size = 0
        for row in source:
            yield row
            for place in unbounded:
                size += len(row[place] or b"")
            if size > _BATCH_BYTES:
                return

    remaining = iter(rows)
    while batch := list(islice(bounded(remaining) if unbounded else remaining, _BATCH_ROWS)):
        yield _raw(query, zip(*batch, strict=True))


def raw_empty(query: Query) -> pa.Table:
    return _raw(query, ([] for _ in query.expressions))


def _raw(query: Query, columns: Iterable[object]) -> pa.Table:
    arrays = {}
    for (name, expression), values in zip(query.expressions.items(), columns, strict=True):
        try:
            arrays[name] = pa.array(values, _RAW_TYPES.get(expression.type, pa.int64()))
        except (pa.ArrowException, OverflowError):
            raise _misfit(query, name) from None
    return pa.table(arrays)


def raw_table(query: Query, result: pa.Table) -> pa.Table:
    """A batch from the compiled decoder, in the same types as a cursor's batches."""
    return pa.table(
        {
            name: _cast(query, name, column, _RAW_TYPES.get(expression.type, pa.int64()))
            for (name, expression), column in zip(query.expressions.items(), result.columns, strict=True)
        }
    )


def _cast(query: Query, name: str, column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    try:
        return column if column.type == kind else column.cast(kind, safe=not pa.types.is_floating(kind))
    except pa.ArrowException:
        raise _misfit(query, name) from None


def _misfit(query: Query, name: str) -> Fault:
    return Fault(
        f"{query.table}.{name} holds a value that does not fit the type {query.expressions[name].type}"
    )


def to_lake(query: Query, raw: pa.Table, replaced: Counter[str]) -> pa.Table:
    """Redacted raw rows in the lake's schema. `replaced` counts the values that were not UTF-8."""
    given = dict(zip(raw.column_names, raw.columns, strict=True))
    if "_el_index" in given:
        given |= _split_url_index(given)
    if "cl_timestamp" in given:
        given["cl_timestamp"] = pc.replace_substring_regex(
            given["cl_timestamp"], r"^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5:\6"
        )
    schema = lake_schema(query.declared)
    columns = []
    for field, (name, declared) in zip(schema, query.declared.columns.items(), strict=True):
        column = given.get(declared.bytes_of or name)
        if column is None:
            columns.append(pa.nulls(raw.num_rows, field.type))
        elif declared.type == "string":
            chunks = [_decoded(chunk, name, replaced) for chunk in column.chunks]
            columns.append(pa.chunked_array(chunks, field.type))
        else:
            columns.append(_cast(query, name, column, field.type))
    return pa.Table.from_arrays(columns, schema=schema)


def _decoded(values: pa.Array, name: str, replaced: Counter[str]) -> pa.Array:
    # Arrow validates value by value, which is slow for columns such as timestamps and hashes.
    if np.frombuffer(values.buffers()[2] or b"", np.uint8).max(initial=0) < 0x80:
        return values.view(pa.large_string())
    try:
        return values.cast(pa.large_string())
    except pa.ArrowInvalid:
        raw = values.to_pylist()
        texts = [None if value is None else value.decode(errors="replace") for value in raw]
        replaced[name] += sum(
            text is not None and "\ufffd" in text and text.encode() != value
            for text, value in zip(texts, raw, strict=True)
        )
        return pa.array(texts, pa.large_string())


def _split_url_index(given: dict[str, pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    """Domain and path from the old `el_index`, for each row that has not been migrated."""
    parts = pc.extract_regex(given["_el_index"], r"(?s)^(?P<domain>(?:[^:/]*:)?(?://)?[^/?#]*)(?P<path>.*)$")
    domain, path = pc.struct_field(parts, "domain"), pc.struct_field(parts, "path")
    if "el_to_domain_index" in given and "el_to_path" in given:
        migrated = pc.greater(pc.binary_length(given["el_to_domain_index"]), 0).fill_null(False)
        domain = pc.if_else(migrated, given["el_to_domain_index"], domain)
        path = pc.if_else(migrated, given["el_to_path"], path)
    return {"el_to_domain_index": domain, "el_to_path": path}
