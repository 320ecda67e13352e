"""What a wiki hides today, to hold against what was stored earlier."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from dumps_assets.settings.database import Source
from dumps_assets.sources.database import connect
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.hidden import Hidden, find_hidden
from dumps_assets.tables.id_sets import Ids, distinct, numbers
from dumps_assets.tables.policy import Policy
from dumps_assets.tables.query import Query, Range
from dumps_assets.tables.ranges import on_index, split
from dumps_assets.tables.rules import ALL_BITS
from dumps_assets.tables.selection import Schema, Selection
from dumps_assets.work.pieces import Piece

BITS = {"revision": "rev_deleted", "archive": "ar_deleted", "logging": "log_deleted"}
_ROWS_PER_SCAN = 5_000_000


@dataclass(frozen=True, eq=False)
class Bits:
    """The visibility bits of the rows that have any."""

    ids: Ids
    bits: Ids

    def of(self, ids: Ids) -> Ids:
        if not len(self.ids):
            return np.zeros(len(ids), np.int64)
        places = self.ids.searchsorted(ids).clip(max=len(self.ids) - 1)
        return np.where(self.ids[places] == ids, self.bits[places], 0)


@dataclass(frozen=True, eq=False)
class Hiding:
    revisions: Bits  # live and archived alike, as a revision may have moved since
    log: Bits
    hidden: Hidden

    def bits(self, table: str, rows: pa.Table) -> Ids:
        """The bits of stored rows, with those that were set since."""
        today = (self.log if table == "logging" else self.revisions).of(numbers(rows[TABLES[table].split]))
        return np.bitwise_or(today, numbers(rows[BITS[table]]))


@dataclass(frozen=True)
class FindHiding(Piece[Hiding]):
    """Scans for hidden rows of any age, in one transaction and in bounded queries."""

    policy: Policy
    hidden_elsewhere: Ids | None = None
    copy: Source | None = None  # to read in place of the wiki's own database

    @property
    def family(self) -> str:
        return self.policy.wiki.name

    @property
    def source(self) -> Source:
        return self.copy or self.policy.wiki.source(self.policy.snapshot)

    def run(self) -> Hiding:
        with connect(self.source) as session:
            schema = Schema.of(session)
            hidden = find_hidden(schema, self.policy)
            revisions, log = (
                self._scan(schema, tables) for tables in (("revision", "archive"), ("logging",))
            )
        return Hiding(
            revisions,
            log,
            hidden if self.hidden_elsewhere is None else hidden.with_users(self.hidden_elsewhere),
        )

    def _scan(self, schema: Schema, tables: tuple[str, ...]) -> Bits:
        session = schema.session
        found = [np.empty((0, 2), np.int64)]
        for table in tables:
            query = on_index(session, narrow(schema, self.policy, table, [TABLES[table].split, BITS[table]]))
            for keys in split(session, [query], Range(), _ROWS_PER_SCAN):
                rows = session.stream(query.select([*query.within(keys), f"{BITS[table]} <> 0"]))
                found.append(
                    np.fromiter((value or 0 for value in chain.from_iterable(rows)), np.int64).reshape(-1, 2)
                )
        pairs = np.concatenate(found)
        ids = distinct([pairs[:, 0]])
        bits = np.zeros(len(ids), np.int64)
        known = pairs[pairs[:, 0] != 0]
        # A bit that we do not know could hide anything.
        np.bitwise_or.at(
            bits, ids.searchsorted(known[:, 0]), np.where(known[:, 1] & ~ALL_BITS, ALL_BITS, known[:, 1])
        )
        return Bits(ids, bits)


def narrow(schema: Schema, policy: Policy, table: str, columns: list[str]) -> Query:
    """A table's query for those of these columns that the wiki has. None may need a join."""
    query = Selection(TABLES[table], schema, policy).query()
    assert query, "only tables that every wiki has are narrowed"
    kept = {name: query.expressions[name] for name in columns if name in query.expressions}
    return replace(query, joins="", expressions=kept)
