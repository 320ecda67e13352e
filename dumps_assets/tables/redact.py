"""Applies redaction rules to rows, before anything is written."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import assert_never

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dumps_assets.tables import rules as r
from dumps_assets.tables.hidden import Hidden
from dumps_assets.tables.id_sets import NO_IDS, Ids, among, numbers
from dumps_assets.tables.selection import Unsafe

Rows = NDArray[np.bool_]


@dataclass(frozen=True)
class Knowledge:
    """What rules need to know beyond the row itself."""

    hidden: Hidden
    log_types: frozenset[str]
    ids: Callable[[r.Reference], Iterable[Ids]]

    def refers(self, references: Iterable[r.Reference], values: Ids) -> Rows:
        return among(values, (ids for reference in references for ids in self.ids(reference)))


def redact(rows: pa.Table, rules: Iterable[r.Rule], known: Knowledge) -> pa.Table:
    """`rows` have text as bytes and flags as integers, and may lack columns that their wiki lacks."""
    keep = np.ones(rows.num_rows, np.bool_)
    for rule in rules:
        column = rows[rule.column]
        match rule:
            case r.KnownBits():
                if column.null_count or (numbers(column)[keep] & ~r.ALL_BITS).any():
                    raise Unsafe(f"{rule.column} holds a visibility bit that this release does not know")
            case r.Mask():
                rows = _blank(rows, rule.blanked, _flags(column) & rule.bits != 0, rule.value)
            case r.MaskHiddenText():
                ids = numbers(column)
                rows = _blank(
                    rows, [rule.blanked], ~known.refers(rule.shown, ids) | known.refers(rule.hidden, ids)
                )
            case r.DropFlagged():
                keep &= _flags(column) == 0
            case r.DropHidden():
                keep &= ~among(numbers(column), [getattr(known.hidden, rule.kind)])
                if "_concealed" in rows.column_names:
                    keep &= numbers(rows["_concealed"]) == 0
            case r.KeepLogTypes():
                allowed = pa.array(sorted(known.log_types), column.type)
                keep &= pc.is_in(column, allowed).to_numpy()
            case r.KeepReferenced():
                found = known.refers(rule.references, numbers(column))
                keep &= found | (numbers(rows["_has_account"]) != 0) if rule.or_accounts else found
            case r.DropAll():
                keep[:] = False
            case _:
                assert_never(rule)
    return rows if keep.all() else rows.filter(pa.array(keep))


def _flags(column: pa.ChunkedArray) -> Ids:
    """A flag that is NULL counts as set."""
    return numbers(column.fill_null(-1) if column.null_count else column)


def _blank(rows: pa.Table, names: Iterable[str], where: Rows, value: int | None = None) -> pa.Table:
    if where.any():
        mask = pa.array(where)
        for name in set(names).intersection(rows.column_names):
            blanked = pc.if_else(mask, pa.scalar(value, rows[name].type), rows[name])
            rows = rows.set_column(rows.column_names.index(name), name, blanked)
    return rows


def referenced(rows: pa.Table, reference: r.Reference) -> Ids:
    """The ids that these redacted rows add to a reference's set."""
    if reference.column not in rows.column_names:
        return NO_IDS
    ids = numbers(rows[reference.column])
    if reference.text_hidden:
        bits, wanted = reference.text_hidden
        return np.compress((numbers(rows[bits]) & r.TEXT != 0) == wanted, ids)
    return ids
