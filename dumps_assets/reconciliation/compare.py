"""The differences between two sets of revisions."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dumps_assets.lake.id_sets import differ, numbers
from dumps_assets.privacy.rules import TEXT

REVISIONS = pa.schema(
    {
        "rev_id": pa.int64(),
        "rev_page": pa.int64(),
        "rev_timestamp": pa.large_binary(),
        "rev_deleted": pa.int64(),
        "rev_len": pa.int64(),
        "rev_sha1": pa.large_binary(),
    }
)
DIFFERENCES = pa.schema(
    {
        "rev_id": pa.int64(),
        "rev_page": pa.int64(),
        "rev_timestamp": pa.large_binary(),
        "reasons": pa.list_(pa.string()),
    }
)
MISMATCHES = {
    "rev_page": "mismatch_page_id",
    "rev_timestamp": "mismatch_timestamp",
    "rev_deleted": "mismatch_visibility",
    "rev_len": "mismatch_size",
    "rev_sha1": "mismatch_sha1",
}
NEWER = "newer_than_snapshot"

Rows = NDArray[np.bool_]


def conformed(rows: pa.Table) -> pa.Table:
    """In the schema of `REVISIONS`, with NULL for any column that is absent."""
    columns = [
        rows[field.name].cast(field.type)
        if field.name in rows.column_names
        else pa.nulls(rows.num_rows, field.type)
        for field in REVISIONS
    ]
    return pa.Table.from_arrays(columns, schema=REVISIONS)


def differences(
    database: pa.Table, target: pa.Table, compared: Collection[str], read_until: bytes
) -> pa.Table:
    """One row for each id that differs. What the target lacks from `read_until` on is only newer."""
    database, target = _by_id(database), _by_id(target)
    ours, theirs = numbers(database["rev_id"]), numbers(target["rev_id"])
    first = np.diff(theirs, prepend=-1) != 0
    repeated = (np.diff(theirs, append=-1) == 0)[first]
    target, theirs = where(target, first), theirs[first]
    in_target, in_database = np.isin(ours, theirs), np.isin(theirs, ours)

    left, right = where(database, in_target), where(target, in_database)
    # What either side hides is NULL there, or should be, so it is not compared.
    shown = (numbers(left["rev_deleted"]) | numbers(right["rev_deleted"])) & TEXT == 0
    flags = {"duplicate_in_target": repeated[in_database]}
    for column in MISMATCHES.keys() & set(compared):
        differs = differ(left[column], right[column])
        flags[MISMATCHES[column]] = differs & shown if column in ("rev_len", "rev_sha1") else differs

    absent = where(database, ~in_target)
    newer = (
        pc.greater_equal(absent["rev_timestamp"], pa.scalar(read_until, pa.large_binary()))
        .fill_null(False)
        .to_numpy()
    )
    gone = {"missing_from_source": np.ones(np.count_nonzero(~in_database), np.bool_)}
    return pa.concat_tables(
        [
            flagged(left, flags),
            flagged(absent, {"missing_from_target": ~newer, NEWER: newer}),
            flagged(where(target, ~in_database), gone | {"duplicate_in_target": repeated[~in_database]}),
        ]
    )


def flagged(rows: pa.Table, flags: dict[str, Rows]) -> pa.Table:
    """The rows that have any flag, with their flags' names in order."""
    names = sorted(flags)
    places = np.flatnonzero(np.logical_or.reduce(list(flags.values())))
    matrix = np.stack([flags[name][places] for name in names], axis=1)
    offsets = pa.array(np.concatenate([[0], matrix.sum(axis=1).cumsum()]), pa.int32())
    reasons = pa.ListArray.from_arrays(offsets, pa.array(names).take(np.nonzero(matrix)[1]))
    return pa.Table.from_arrays(
        [*rows.select(DIFFERENCES.names[:-1]).take(places).columns, reasons], schema=DIFFERENCES
    )


def _by_id(rows: pa.Table) -> pa.Table:
    ids = numbers(rows["rev_id"])
    return rows if (ids[1:] >= ids[:-1]).all() else rows.take(ids.argsort(kind="stable"))


def where(rows: pa.Table, keep: Rows) -> pa.Table:
    return rows if keep.all() else rows.filter(pa.array(keep))
