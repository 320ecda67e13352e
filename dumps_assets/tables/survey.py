"""The first piece of each wiki. It reads a small wiki whole, in one transaction, and plans a large one."""

import hashlib
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.lake.files import fresh_folder
from dumps_assets.lake.manifest import part_name
from dumps_assets.settings.database import Source
from dumps_assets.sources.database import connect, for_long_read
from dumps_assets.sources.lateness import lateness
from dumps_assets.sources.session import Session
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.delivery import Reading, deliver
from dumps_assets.tables.fetch import fetch_batches
from dumps_assets.tables.hidden import find_hidden
from dumps_assets.tables.id_sets import Ids
from dumps_assets.tables.plan import Finished, Order, Plan
from dumps_assets.tables.policy import Unit, unit_of
from dumps_assets.tables.query import LARGE_ROWS, Query, Range
from dumps_assets.tables.ranges import nth_key, on_index, split
from dumps_assets.tables.receipts import Ledger, Receipt, resume
from dumps_assets.tables.redact import Knowledge
from dumps_assets.tables.rules import DropHidden, Reference
from dumps_assets.tables.selection import Schema, Selection
from dumps_assets.work.pieces import Piece


@dataclass
class Surveyed:
    plan: Plan
    source: Source
    ledgers: dict[Unit, Ledger] = field(default_factory=dict)  # none if the wiki was read whole


@dataclass(frozen=True)
class Survey(Piece[Surveyed]):
    order: Order

    @property
    def family(self) -> str:
        return self.order.shelf.wiki

    def run(self) -> Surveyed:
        order, policy = self.order, self.order.policy
        source = for_long_read(policy.wiki.source(policy.snapshot, policy.private), order.shelf.work / "copy")
        with connect(source) as session:
            plan = make_plan(order, Schema.of(session))
            counts, whole = _counts(session, plan)
            if not whole:
                return Surveyed(plan, source, _plan_ranges(session, plan, counts))
            finished = _read_whole(session, plan, counts)
        plan.publish([table for unit in policy.units(order.wanted) for table in unit], finished)
        return Surveyed(Plan(order, plan.read_at, setbacks=plan.setbacks), source)


def make_plan(order: Order, schema: Schema) -> Plan:
    policy = order.policy
    plan = Plan(
        order,
        months.now().isoformat(),
        lateness(schema.session, policy.snapshot, order.allow_late),
    )
    tables = [table for unit in policy.units(policy.with_inputs(order.wanted)) for table in unit]
    plan.baselines = {table: order.partition(table).baseline(plan.read_at) for table in tables}
    hiding = [table for table in tables if any(isinstance(rule, DropHidden) for rule in policy.rules[table])]
    for table in tables:
        with plan.trying(table):
            plan.readings[table] = _reading(plan, schema, table)
    if hiding := [table for table in hiding if table in plan.setbacks or plan.readings[table]]:
        with plan.trying(*hiding):
            plan.hidden = find_hidden(schema, policy)
            if isinstance(order.hidden_elsewhere, Fault):
                raise order.hidden_elsewhere
            if order.hidden_elsewhere is not None:
                plan.hidden = plan.hidden.with_users(order.hidden_elsewhere)
    return plan


def _reading(plan: Plan, schema: Schema, table: str) -> Reading | None:
    policy = plan.order.policy
    if policy.excludes(table) and not TABLES[table].moves_to:
        return None
    query = Selection(TABLES[table], schema, policy).query()
    if query is None:
        return None
    references = tuple(policy.references_into(table))
    return Reading(query, policy.rules[table], references, plan.watermark(table), table in plan.order.wanted)


def _live(plan: Plan) -> dict[str, Reading]:
    return {
        table: reading for table, reading in plan.readings.items() if reading and table not in plan.setbacks
    }


def _counts(session: Session, plan: Plan) -> tuple[dict[str, int], bool]:
    """Tables' rows, and whether all fit in one piece. Counting stops as soon as they prove too many."""
    room = min(plan.order.limits.whole_wiki_rows, plan.order.limits.batch_rows)
    counts: dict[str, int] = {}
    for table, reading in _live(plan).items():
        with plan.trying(table):
            count = session.holding(table).value(reading.query.count([], room + 1))
            room -= count
            if room < 0:
                return counts, False
            counts[table] = count
    return counts, True


def _read_whole(session: Session, plan: Plan, counts: dict[str, int]) -> dict[str, Finished]:
    ids: dict[Reference, Ids] = {}
    known = Knowledge(
        plan.hidden, plan.order.policy.log_types, lambda each: [ids[each]] if each in ids else []
    )
    finished = {}
    for table, reading in _live(plan).items():
        if table in plan.setbacks:
            continue
        with plan.trying(table), closing(fetch_batches(session, reading.query, [])) as batches:
            path = fresh_folder(plan.order.partition(table).work) / part_name(0)
            delivery = deliver(reading, batches, known, path)
            ids |= delivery.ids
            finished[table] = Finished(
                plan.read_at, delivery.tally, [*filter(None, [delivery.file])], counts[table]
            )
    return finished


def piece_rows(plan: Plan, readings: tuple[Reading, ...]) -> int:
    limits = plan.order.limits
    return max(
        2, min(limits.batch_rows, limits.batch_bytes // sum(each.query.row_bytes for each in readings))
    )


def _for_ranges(session: Session, query: Query, count: int | None, few: int) -> Query:
    """A table is large if it has more than `few` rows. `count` is its rows, if they are known."""
    query = on_index(session, query)
    large = nth_key(session, query, Range(), few, False) is not None if count is None else count > few
    return replace(query, large=large)


def _plan_ranges(session: Session, plan: Plan, counts: dict[str, int]) -> dict[Unit, Ledger]:
    order, policy = plan.order, plan.order.policy
    ledgers: dict[Unit, Ledger] = {}
    for unit in policy.units(_live(plan)):
        live = _live(plan)
        if unit[0] not in live:
            continue
        with plan.trying(unit[0]):
            rows = piece_rows(plan, tuple(live[table] for table in unit))
            few = min(LARGE_ROWS, rows, order.limits.whole_wiki_rows)
            queries = [_for_ranges(session, live[table].query, counts.get(table), few) for table in unit]
            readings = tuple(replace(live[query.table], query=query) for query in queries)
            plan.readings |= dict(zip(unit, readings, strict=True))
            sources = {unit_of(source) for table in unit for source in policy.sources(table)}
            facts = (
                [replace(reading, wanted=True) for reading in readings],
                sorted(ledgers[source].token for source in sources if source in ledgers),
                any(isinstance(rule, DropHidden) for rule in readings[0].rules) and plan.hidden.digest(),
                sorted(policy.log_types),
                session.holding(unit[0]).source.address,
                order.refresh,
                # A SQLite wiki is copied anew, and pieces of one copy are better than a mix of two.
                session.source.address.engine == "sqlite" and plan.read_at,
            )
            fingerprint = hashlib.sha256(repr(facts).encode()).hexdigest()
            folder = order.shelf.work / "pieces" / unit[0]
            ledger = resume(folder, fingerprint, readings[0].wanted or order.refresh)
            if ledger is None:
                large = [query for query in queries if query.large]
                ranges = split(session, large, Range(), rows) if large else [Range()]
                ledger = Ledger(folder, fingerprint, plan.read_at, ranges).begin()
            else:
                ledger.keep_only(partial(_still_right, session.holding(unit[0]), readings))
            ledgers[unit] = ledger
    return ledgers


def _still_right(session: Session, readings: tuple[Reading, ...], keys: Range, receipt: Receipt) -> bool:
    return all(each.is_unchanged(session, keys, receipt.parts[each.query.table].tally) for each in readings)
