"""Applies redaction rules to rows, before anything is written."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, assert_never

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dumps_assets.errors import Unsafe
from dumps_assets.lake.id_sets import NO_IDS, Ids, among, numbers
from dumps_assets.privacy import rules as r
from dumps_assets.privacy.hiding import Hiding

Rows = NDArray[np.bool_]

_USER_NAMESPACE = 2
_LOGS_THAT_FOLLOW_RENAMES = (b"block", b"rights", b"newusers")


@dataclass(frozen=True)
class RuleContext:
    """What rules need to know beyond the row itself."""

    hiding: Hiding
    log_types: Collection[str]
    ids: Callable[[r.ForeignKey], Iterable[Ids]] = lambda _: ()

    def refers(self, references: Iterable[r.ForeignKey], values: Ids) -> Rows:
        return among(values, (ids for reference in references for ids in self.ids(reference)))


def redact(rows: pa.Table, rules: Iterable[r.Rule], context: RuleContext) -> pa.Table:
    """`rows` have flags as integers, and may lack columns that their wiki or their release lacked."""
    keep = np.ones(rows.num_rows, np.bool_)
    for rule in rules:
        if rule.column not in rows.column_names:
            continue
        column = rows[rule.column]
        match rule:
            case r.KnownBits():
                if column.null_count or (numbers(column)[keep] & ~r.ALL_BITS).any():
                    raise Unsafe(f"{rule.column} holds a visibility bit that this release does not know")
            case r.AddBits():
                rows = _with_bits(rows, rule, context.hiding.ids(rule.kind))
            case r.Mask():
                rows = _replaced(rows, rule.blanked, _flags(column) & rule.bits != 0, rule.value)
            case r.Blank():
                rows = _replaced(rows, [rule.column], keep)
            case r.MaskHiddenText():
                ids = numbers(column)
                hidden = ~context.refers(rule.shown, ids) | context.refers(rule.hidden, ids)
                rows = _replaced(rows, [rule.blanked], hidden)
            case r.DropFlagged():
                keep &= _flags(column) == 0
            case r.HideById() | r.HideByName():
                if (found := _hidden(rows, rule, context.hiding)) is None:
                    continue
                if rule.blanked:
                    rows = _replaced(rows, rule.blanked, found)
                else:
                    keep &= ~found
            case r.Rename():
                rows = _renamed(rows, rule, context.hiding.names(rule.kind))
            case r.Retitle():
                rows = _retitled(rows, context.hiding.names(rule.kind))
            case r.KeepLogTypes() | r.KeepValues():
                allowed = rule.values if isinstance(rule, r.KeepValues) else context.log_types
                keep &= pc.is_in(column, pa.array(allowed, column.type)).to_numpy()
            case r.KeepReferenced():
                found = context.refers(rule.references, numbers(column))
                keep &= found | (numbers(rows["_has_account"]) != 0) if rule.or_accounts else found
            case r.KeepEither():
                first = context.refers(rule.sources, numbers(column))
                second = context.refers(rule.other_sources, numbers(rows[rule.other]))
                rows = _replaced(_replaced(rows, [rule.column], ~first), [rule.other], ~second)
                keep &= first | second
            case r.DropAll():
                keep[:] = False
            case _:
                assert_never(rule)
    if "_concealed" in rows.column_names:  # the account is one that a redacting view of `user` leaves out
        keep &= numbers(rows["_concealed"]) == 0
    return rows if keep.all() else rows.filter(pa.array(keep))


def _flags(column: pa.ChunkedArray) -> Ids:
    """A flag that is NULL counts as set."""
    return numbers(column.fill_null(-1) if column.null_count else column)


def _replaced(rows: pa.Table, names: Iterable[str], where: Rows, value: Any = None) -> pa.Table:
    if where.any():
        mask = pa.array(where)
        for name in set(names).intersection(rows.column_names):
            kind = rows[name].type
            new = value.cast(kind) if isinstance(value, pa.Array) else pa.scalar(value, kind)
            rows = rows.set_column(rows.column_names.index(name), name, pc.if_else(mask, new, rows[name]))
    return rows


def _with_bits(rows: pa.Table, rule: r.AddBits, marks: Ids) -> pa.Table:
    if not len(marks):
        return rows
    ids, stored = numbers(rows[rule.column]) * 16, numbers(rows[rule.bits])
    bits = stored.copy()
    for bit in (r.TEXT, r.COMMENT, r.USER, r.SUPPRESSED):
        bits[among(ids + bit, [marks])] |= bit
    return _replaced(rows, [rule.bits], bits != stored, pa.array(bits))


def names_of(rows: pa.Table, *fields: str | int) -> pa.ChunkedArray:
    """Each row's name, as `Hiding` has them. A field is a column, or a number that all rows share."""
    parts = (
        pa.scalar(str(each).encode(), pa.large_binary())
        if isinstance(each, int)
        else (rows[each].cast(pa.string()) if pa.types.is_integer(rows[each].type) else rows[each]).cast(
            pa.large_binary()
        )
        for each in fields
    )
    return pc.binary_join_element_wise(*parts, pa.scalar(b"\n", pa.large_binary()))


def is_among(names: pa.ChunkedArray, wanted: Collection[bytes]) -> Rows:
    found: Rows = pc.is_in(names, pa.array(list(wanted), pa.large_binary())).to_numpy()
    return found


def _hidden(rows: pa.Table, rule: r.HideById | r.HideByName, hiding: Hiding) -> Rows | None:
    """None if the wiki hides nothing of this kind."""
    if isinstance(rule, r.HideById):
        return among(numbers(rows[rule.column]), [ids]) if len(ids := hiding.ids(rule.kind)) else None
    if not (names := hiding.names(rule.kind)):
        return None
    found = is_among(
        names_of(rows, *([] if rule.namespace is None else [rule.namespace]), rule.column), names
    )
    if rule.time and rule.time in rows.column_names:
        found |= is_among(names_of(rows, rule.column, rule.time), names)
    return found


def _looked_up(names: pa.ChunkedArray, values: Mapping[bytes, Any]) -> tuple[Rows, pa.Array]:
    """Which rows have one of these names, and the value for each row."""
    places = pc.index_in(names, pa.array(list(values), pa.large_binary())).combine_chunks()
    return places.is_valid().to_numpy(zero_copy_only=False), pa.array(list(values.values())).take(places)


def _renamed(rows: pa.Table, rule: r.Rename, renames: Collection[bytes]) -> pa.Table:
    """Where the log does not give the new name, the old one is blanked."""
    entries = sorted((each.split(b"\n") for each in renames), key=lambda entry: entry[3])
    if not entries or not rows.num_rows:
        return rows
    if rule.account is None:
        new = {old.replace(b" ", b"_"): name.replace(b" ", b"_") or None for old, _, name, _ in entries}
        found, values = _looked_up(names_of(rows, rule.column), new)
        _, times = _looked_up(
            names_of(rows, rule.column), {old.replace(b" ", b"_"): t for old, _, _, t in entries}
        )
        found &= is_among(names_of(rows, "log_type"), _LOGS_THAT_FOLLOW_RENAMES)
        found &= numbers(rows["log_namespace"]) == _USER_NAMESPACE
        # Later entries about this name are about whoever took it next.
        earlier = pc.less_equal(names_of(rows, "log_timestamp"), times.cast(pa.large_binary()))
        return _replaced(rows, [rule.column], found & earlier.fill_null(False).to_numpy(), values)
    by_account = {b"%b\n%b" % (old, user): name or None for old, user, name, _ in entries if user != b"0"}
    by_name = {old: name or None for old, user, name, _ in entries if user == b"0"}
    for fields, new in (((rule.column, rule.account), by_account), ((rule.column,), by_name)):
        if new:
            rows = _replaced(rows, [rule.column, *rule.also], *_looked_up(names_of(rows, *fields), new))
    return rows


def _retitled(rows: pa.Table, moves: Collection[bytes]) -> pa.Table:
    if not moves or not rows.num_rows:
        return rows
    entries = {
        old: (int(space), title) for old, space, title in (each.rsplit(b"\n", 2) for each in sorted(moves))
    }
    names = names_of(rows, "page_id", "page_namespace", "page_title")
    for place, column in enumerate(("page_namespace", "page_title")):
        rows = _replaced(
            rows, [column], *_looked_up(names, {old: new[place] for old, new in entries.items()})
        )
    return rows


def referenced(rows: pa.Table, reference: r.ForeignKey) -> Ids:
    """The ids that these redacted rows add to a reference's set."""
    if reference.column not in rows.column_names:
        return NO_IDS
    ids = numbers(rows[reference.column])
    if reference.text_hidden:
        bits, wanted = reference.text_hidden
        return np.compress((numbers(rows[bits]) & r.TEXT != 0) == wanted, ids)
    return ids
