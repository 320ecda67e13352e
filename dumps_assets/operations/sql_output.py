"""A query's result as CSV, JSON lines or Parquet."""

import math
import re
from collections.abc import Iterator
from itertools import chain, count
from typing import Any, BinaryIO

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from dumps_assets.errors import Fault

_ROWS_AT_ONCE = 10_000
_ROWS_IN_A_GROUP = 100_000
# Some spreadsheets also split at semicolons and tabs.
_needs_quotes = re.compile(r'[",;\t\r\n]|\A\Z').search
# A negative number is no formula.
_is_formula = re.compile(r"(?!-[0-9]+(\.[0-9]+)?\Z)([\t\r]|\s*[-=+@＝＋－＠])").match


def write_csv(result: DuckDBPyConnection, out: BinaryIO, guard_formulas: bool) -> int:
    """NULL is an empty field, and empty text is `""`. Returns how many cells were guarded."""
    guarded = 0

    def field(value: Any) -> str:
        nonlocal guarded
        if value is None:
            return ""
        if isinstance(value, str):
            if guard_formulas and _is_formula(value):
                guarded, value = guarded + 1, f"'{value}"
        elif isinstance(value, list | tuple | dict):
            value = _json(value).decode()
        else:
            value = value.hex() if isinstance(value, bytes) else str(value)
        return '"' + value.replace('"', '""') + '"' if _needs_quotes(value) else str(value)

    for row in chain([_names(result)], _rows(result)):
        out.write(f"{','.join(map(field, row))}\n".encode())
    return guarded


def write_json(result: DuckDBPyConnection, out: BinaryIO) -> None:
    names = _distinct(_names(result))
    for row in _rows(result):
        out.write(_json(dict(zip(names, row, strict=True))) + b"\n")


def write_parquet(result: DuckDBPyRelation, out: BinaryIO) -> None:
    batches: pa.RecordBatchReader = result.to_arrow_reader(_ROWS_IN_A_GROUP)
    names = _distinct(batches.schema.names)
    schema = pa.schema(column.with_name(name) for column, name in zip(batches.schema, names, strict=True))
    try:
        with pq.ParquetWriter(out, schema, compression="zstd") as writer:
            for batch in batches:
                writer.write_batch(batch.rename_columns(names))
    except pa.ArrowException as error:
        raise Fault(f"cannot write the result as Parquet: {error}") from None


def _names(result: DuckDBPyConnection) -> list[str]:
    return [column[0] for column in result.description or ()]


def _distinct(names: list[str]) -> list[str]:
    """A repeated name gets the first free suffix of `_1`, `_2` and so on. Case is ignored, as in SQL."""
    taken = {name.lower() for name in names}
    distinct: dict[str, str] = {}
    for name in names:
        free = name
        if name.lower() in distinct:
            free = next(f"{name}_{n}" for n in count(1) if f"{name.lower()}_{n}" not in taken)
            taken.add(free.lower())
        distinct[free.lower()] = free
    return list(distinct.values())


def _rows(result: DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(_ROWS_AT_ONCE):
        yield from rows


def _json(value: Any) -> bytes:
    return orjson.dumps(_plain(value), default=str)


def _plain(value: Any) -> Any:
    """A value in the types that JSON has, with nothing lost."""
    match value:
        case bytes():
            return value.hex()
        case int() if value.bit_length() > 63:
            return orjson.Fragment(str(value))
        case float() if not math.isfinite(value):
            return str(value)
        case list() | tuple():
            return [_plain(each) for each in value]
        case dict():
            return {key.hex() if isinstance(key, bytes) else str(key): _plain(v) for key, v in value.items()}
    return value
