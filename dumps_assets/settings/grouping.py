"""Balances groups by size, without moving a wiki that has one: Dagster's history hangs on those."""

from collections.abc import Mapping
from itertools import count, islice


def assign_groups(current: Mapping[str, str], sizes: Mapping[str, int], groups: int | None) -> dict[str, str]:
    """`sizes` names every wiki. Each new one, largest first, joins the lightest group."""
    loads = dict.fromkeys(current.values(), 0)
    unused = (name for name in map(str, count(1)) if name not in current.values())
    loads |= dict.fromkeys(islice(unused, max(0, (groups or 1) - len(loads))), 0)
    for wiki, group in current.items():
        loads[group] += sizes[wiki]
    assigned = dict(current)
    for wiki in sorted(sizes.keys() - current.keys(), key=lambda wiki: (-sizes[wiki], wiki)):
        assigned[wiki] = min(loads, key=loads.__getitem__)
        loads[assigned[wiki]] += sizes[wiki]
    return assigned
