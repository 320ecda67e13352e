"""Groups names and titles that the log connects, so that each group can be walked alone.

A node is a hash of a name or title, cut to a fixed width. That bounds the memory here, and a
collision only makes two groups share a walk.
"""

import mmap
from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from dumps_assets.history.site import WikiContext

NODES = 1 << 26

COMPONENTS = pa.schema({"node": pa.int32(), "component": pa.int32()})


class Edge(NamedTuple):
    node: int
    other: int


def connect(links: Iterable[Edge], _: WikiContext) -> Iterator[tuple[int, int]]:
    """Give the highest node of its group to each linked node but that one."""
    # A private anonymous map costs only the pages that are written. Zero marks a root.
    with mmap.mmap(-1, NODES * 4, flags=mmap.MAP_PRIVATE) as memory, memoryview(memory).cast("i") as parent:

        def root(node: int) -> int:
            while above := parent[node]:
                parent[node] = parent[above] or above
                node = parent[node]
            return node

        joined = array("i")
        for link in links:
            low, high = sorted(map(root, link))
            if low != high:
                parent[low] = high
                joined.append(low)
        for node in joined:
            yield node, root(node)
