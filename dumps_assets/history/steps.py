"""The steps that build history, apart from any engine that runs them.

An engine starts with the relations `in_<table>` for each of `columns.INPUTS`,
`in_namespace_mapping` and `wikis`. Each has the column `wiki`, so one run can hold any number of wikis.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import pyarrow as pa

from dumps_assets.history import columns, components, logs, page_walk, slots, user_walk
from dumps_assets.history.columns import HistoryTable
from dumps_assets.history.site import WikiContext

BATCH_ROWS = 2048  # few enough that a batch of the largest log rows fits in memory


@dataclass(frozen=True)
class Script:
    """A file of statements in DuckDB's dialect: CREATE MACRO, CREATE VIEW, CREATE TABLE and DROP TABLE."""

    name: str

    @property
    def text(self) -> str:
        return (files(__package__) / "sql" / f"{self.name}.sql").read_text(encoding="utf-8")

    def names(self, relation: str) -> bool:
        return re.search(rf"\b{relation}\b", self.text) is not None


@dataclass(frozen=True)
class Function:
    """Python that makes the relation `target` from `source`.

    An engine may split the rows by `wiki` and `split_by`. Each part must arrive sorted by
    `wiki` and `order_by`.
    """

    function: Callable[[Iterable[Any], WikiContext], Iterator[tuple[Any, ...]]]
    source: str
    row: Any
    """The named tuple that the function takes. Its fields are columns of `source`."""
    target: str
    result: pa.Schema
    split_by: tuple[str, ...] = ()
    order_by: tuple[str, ...] = ()

    @property
    def reads(self) -> tuple[str, ...]:
        return "wiki", *self.row._fields

    @property
    def schema(self) -> pa.Schema:
        return self.result.insert(0, pa.field("wiki", pa.int32()))

    def apply(
        self, batches: Iterable[pa.RecordBatch], sites: Sequence[WikiContext]
    ) -> Iterator[pa.RecordBatch]:
        """Map batches with the columns `reads` to batches of `schema`."""
        rows = (row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True))
        results = (
            (wiki, *result)
            for wiki, group in groupby(rows, itemgetter(0))
            for result in self.function((self.row._make(row[1:]) for row in group), sites[wiki])
        )
        while chunk := list(islice(results, BATCH_ROWS)):
            yield pa.record_batch(list(zip(*chunk, strict=True)), schema=self.schema)


@dataclass(frozen=True)
class Write:
    """Store an output, one folder a wiki. Later steps read the files as `out_<name>`."""

    output: HistoryTable

    def query(self, present: Mapping[str, Sequence[str]]) -> str:
        """The rows of these parts of the output, with `wiki` first, given the columns that each has."""
        return " UNION ALL ".join(
            "SELECT wiki, "
            + ", ".join(
                f"CAST({name if name in present[part] else 'NULL'} AS {type}) AS {name}"
                for name, type, _ in self.output.columns
            )
            + f" FROM {part}"
            for part in present
        )


_NEWEST_FIRST = ("component", "ts DESC NULLS FIRST", "log_id DESC")

STEPS: tuple[Script | Function | Write, ...] = (
    Script("macros"),
    Script("sources"),
    Function(
        slots.hash_slots,
        "slots_to_hash",
        slots.Slot,
        "slot_hashes",
        slots.HASHES,
        ("rev_id",),
        ("rev_id", "role_name"),
    ),
    Function(logs.read_logs, "logs_to_read", logs.LogRow, "facts", logs.FACTS, ("log_id",)),
    Script("reused_ids"),
    Script("revisions"),
    Script("log_events"),
    Function(components.connect, "links", components.Edge, "components", components.COMPONENTS),
    Script("walks"),
    Function(
        user_walk.walk_users,
        "users_to_walk",
        user_walk.UserEvent,
        "user_rows",
        user_walk.USER_ROWS,
        ("component",),
        (*_NEWEST_FIRST, "user_id DESC"),
    ),
    Function(
        page_walk.walk_pages,
        "pages_to_walk",
        page_walk.PageEvent,
        "page_rows",
        page_walk.PAGE_ROWS,
        ("component",),
        (*_NEWEST_FIRST, "page_id DESC"),
    ),
    Script("reverts"),
    Script("states"),
    Script("events"),
    *map(Write, columns.TABLES),
    Script("flaws"),
    Script("reports"),
    *map(Write, (columns.STATS, *columns.ERRORS)),
    Script("measures"),
)
