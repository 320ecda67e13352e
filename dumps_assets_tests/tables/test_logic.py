"""Properties of the logic that needs no database."""

from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dumps_assets.lake.id_sets import among, distinct
from dumps_assets.privacy.hiding import Hiding
from dumps_assets.privacy.redact import RuleContext, redact
from dumps_assets.privacy.rules import Under
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.delivery import repeated_keys
from dumps_assets.tables.query import Expression, Query, Range
from dumps_assets.tables.ranges import bounds
from dumps_assets.tables.values import to_lake

ids = st.lists(st.integers(0, 50) | st.integers(0, 2**62), max_size=40)


@given(ids, st.lists(ids, max_size=4))
def test_among_is_set_membership(values, sets):
    arrays = [distinct([np.array(each, np.int64)]) for each in sets]
    members = {value for each in sets for value in each} - {0}
    assert among(np.array(values, np.int64), arrays).tolist() == [value in members for value in values]


@given(st.lists(st.tuples(st.integers(0, 3), st.none() | st.binary(max_size=1)), max_size=12), st.booleans())
def test_repeated_keys_are_counted_in_any_order(keys, ordered):
    keys = sorted(keys, key=lambda key: (key[0], key[1] or b"")) if ordered else keys
    table = pa.table(
        [pa.array([k[0] for k in keys], pa.int64()), pa.array([k[1] for k in keys], pa.binary())], ["a", "b"]
    )
    assert repeated_keys(table) == len(keys) - len(set(keys))


@given(ids, st.integers(2, 10))
def test_cuts_rise_and_bound_each_range_unless_one_key_fills_it(keys, rows):
    keys.sort()

    def nth(within, offset, after):
        start = 0 if within.low is None else (bisect_right if after else bisect_left)(keys, within.low)
        return keys[start + offset] if start + offset < len(keys) else None

    cuts = bounds(nth, Range(), rows)
    assert cuts == sorted(set(cuts))
    for low, high in pairwise([-1, *cuts, 2**63]):
        inside = [key for key in keys if low <= key < high]
        assert len(inside) <= rows or len(set(inside)) == 1


@given(st.lists(st.integers(0, 15), min_size=1, max_size=20))
def test_redaction_follows_each_bit_and_is_harmless_twice(bits):
    filled = pa.array([7] * len(bits))
    rows = pa.table(
        {"rev_deleted": bits, **dict.fromkeys(["rev_len", "rev_comment_id", "rev_actor"], filled)}
    )
    rules = [rule for rule in TABLES["revision"].rules if not isinstance(rule, Under)]
    known = RuleContext(Hiding(), ())
    once = redact(rows, rules, known)
    for column, bit in (("rev_len", 1), ("rev_comment_id", 2), ("rev_actor", 4)):
        assert once[column].to_pylist() == [None if value & bit else 7 for value in bits]
    assert redact(once, rules, known) == once


@pytest.mark.parametrize(
    ("index", "domain", "path"),
    [
        (b"https://org.example.www.:8080/a?b=1#f", "https://org.example.www.:8080", "/a?b=1#f"),
        (b"https://com.example./p//q\n", "https://com.example.", "/p//q\n"),
        (b"mailto:org.b.@a", "mailto:org.b.@a", ""),
        (b"mailto:org.b.@a?subject=x", "mailto:org.b.@a", "?subject=x"),
        (b"http://V6.2001.DB8.0.0.0.0.0.1./\xff", "http://V6.2001.DB8.0.0.0.0.0.1.", "/\ufffd"),
    ],
)
def test_old_url_indexes_are_split(index, domain, path):
    query = Query(
        "externallinks", "", "", "", (), {"_el_index": Expression("", "", "string", None)}, False, ()
    )
    (row,) = to_lake(
        query, pa.table({"_el_index": pa.array([index], pa.large_binary())}), Counter()
    ).to_pylist()
    assert (row["el_to_domain_index"], row["el_to_path"]) == (domain, path)
