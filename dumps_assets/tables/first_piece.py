"""The first piece of each wiki. It reads a small wiki whole, in one transaction, and plans a large one."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from dumps_assets import months
from dumps_assets.datasets.build import Built
from dumps_assets.errors import Fault
from dumps_assets.lake.commit import Commits
from dumps_assets.lake.files import fresh_folder
from dumps_assets.lake.id_sets import Ids
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import part_name
from dumps_assets.privacy import observe
from dumps_assets.privacy.hiding import Hiding, Kind
from dumps_assets.privacy.record import load_record
from dumps_assets.privacy.redact import RuleContext
from dumps_assets.privacy.rules import ForeignKey
from dumps_assets.settings.database import Source
from dumps_assets.sources.database import connect, for_long_read
from dumps_assets.sources.lateness import lateness
from dumps_assets.sources.schema import Schema
from dumps_assets.sources.session import Session
from dumps_assets.tables.delivery import Reading, deliver
from dumps_assets.tables.fetch import fetch_batches
from dumps_assets.tables.plan import DELETIONS, ReadPlan, ReadRequest, ReadTable
from dumps_assets.tables.policy import Unit, unit_of
from dumps_assets.tables.query import LARGE_ROWS, Query, Range
from dumps_assets.tables.ranges import nth_key, on_index, split
from dumps_assets.tables.receipts import RangeReads, RangeResult
from dumps_assets.tables.selection import Selection, schema_of
from dumps_assets.work.pieces import Needs, Piece
from dumps_assets.work.receipts import digest


@dataclass
class FirstRead:
    plan: ReadPlan
    source: Source
    reads: dict[Unit, RangeReads] = field(default_factory=dict)  # of a large wiki
    built: list[Built] | None = None  # of one that was read whole


@dataclass(frozen=True)
class FirstPiece(Piece[FirstRead]):
    request: ReadRequest

    @property
    def family(self) -> str:
        return self.request.wiki_month.wiki

    def needs(self) -> Needs:
        policy, work = self.request.policy, self.request.wiki_month.work
        source = policy.wiki.source(policy.snapshot, policy.private)
        return Needs([work / "pieces", work / "tables"], [source], is_brief=True)

    def run(self) -> FirstRead:
        request, policy = self.request, self.request.policy
        source = for_long_read(
            policy.wiki.source(policy.snapshot, policy.private), request.wiki_month.work / "copy"
        )
        with connect(source) as session:
            schema = schema_of(session, policy)
            plan = make_plan(request, schema)
            counts, whole = _counts(session, plan)
            if not whole:
                return FirstRead(plan, source, _plan_ranges(session, plan, counts))
            read = _read_whole(session, plan, counts)
            if not policy.private:
                _note_all_hidden(plan, schema)
        built = plan.check([table for unit in policy.units(request.wanted) for table in unit], read)
        return FirstRead(ReadPlan(request, plan.read_at, failures=plan.failures), source, built=built)


def make_plan(request: ReadRequest, schema: Schema) -> ReadPlan:
    policy = request.policy
    plan = ReadPlan(
        request, months.now().isoformat(), lateness(schema.session, policy.snapshot, request.allow_late)
    )
    plan.has_pages = schema.has_rows("page") or schema.has_rows("revision")
    plan.has_archive = not plan.has_pages and schema.has_rows("archive")
    tables = [table for unit in policy.units(policy.with_inputs(request.wanted)) for table in unit]
    commits: dict[WikiMonth, Commits] = {}
    plan.baselines = {table: request.partition(table).baseline(plan.read_at, commits) for table in tables}
    for table in tables:
        with plan.trying(table):
            plan.readings[table] = _reading(plan, schema, table)
    if not policy.private:
        _find_hiding(
            plan, schema, [table for table in tables if table in plan.failures or plan.readings[table]]
        )
    return plan


def _find_hiding(plan: ReadPlan, schema: Schema, tables: list[str]) -> None:
    """What the rows' own bits do not say: what the wiki hides by other means, and what it hid after a
    backup.
    """
    request, policy = plan.request, plan.request.policy
    record = load_record(request.wiki_month.lake, policy.wiki.name)
    plan.hiding = record.for_read(policy.snapshot, observe.highest_ids(schema) if record.through else (0, 0))

    def users(schema: Schema) -> Hiding:
        if isinstance(request.hidden_elsewhere, Fault):
            raise request.hidden_elsewhere
        return observe.hidden_users(schema) | request.hidden_elsewhere

    finders: dict[tuple[Kind, ...], Callable[[Schema], Hiding]] = {
        ("users", "blocks", "targets"): users,
        ("tags",): observe.private_tags,
        DELETIONS: observe.deleted_pages,
    }
    for kinds, find in finders.items():
        if needing := [table for table in tables if not policy.kinds(table).isdisjoint(kinds)]:
            with plan.trying(*needing):
                plan.hiding |= find(schema)


def _note_all_hidden(plan: ReadPlan, schema: Schema) -> None:
    """Tables that were read in this transaction need no takedown until the wiki hides something more."""
    if isinstance(elsewhere := plan.request.hidden_elsewhere, Hiding):
        with suppress(Fault):  # a takedown then looks for itself, and names the fault
            plan.all_hidden = observe.everything_hidden(schema, plan.request.policy.is_stock) | elsewhere


def _reading(plan: ReadPlan, schema: Schema, table: str) -> Reading | None:
    policy = plan.request.policy
    if policy.excludes(table) and not policy.tables[table].moves_to:
        return None
    query = Selection(policy.tables[table], schema, policy).query()
    if query is None:
        return None
    references = tuple(policy.references_into(table))
    return Reading(
        query, policy.rules[table], references, plan.watermark(table), table in plan.request.wanted
    )


def _live(plan: ReadPlan) -> dict[str, Reading]:
    return {
        table: reading for table, reading in plan.readings.items() if reading and table not in plan.failures
    }


def _counts(session: Session, plan: ReadPlan) -> tuple[dict[str, int], bool]:
    """Tables' rows, and whether all fit in one piece. Counting stops as soon as they prove too many."""
    room = min(plan.request.limits.whole_wiki_rows, plan.request.limits.batch_rows)
    counts: dict[str, int] = {}
    for table, reading in _live(plan).items():
        with plan.trying(table):
            count = session.holding(table).value(reading.query.count([], room + 1))
            room -= count
            if room < 0:
                return counts, False
            counts[table] = count
    return counts, True


def _read_whole(session: Session, plan: ReadPlan, counts: dict[str, int]) -> dict[str, ReadTable]:
    ids: dict[ForeignKey, Ids] = {}
    context = RuleContext(
        plan.hiding, plan.request.policy.privacy.log_types, lambda each: [ids[each]] if each in ids else []
    )
    finished = {}
    for table, reading in _live(plan).items():
        if table in plan.failures:
            continue
        with plan.trying(table), closing(fetch_batches(session, reading.query, [])) as batches:
            path = fresh_folder(plan.request.partition(table).work) / part_name(0)
            delivery = deliver(reading, batches, context, path)
            ids |= delivery.ids
            finished[table] = ReadTable(
                plan.read_at, delivery.tally, [*filter(None, [delivery.file])], counts[table]
            )
    return finished


def piece_rows(plan: ReadPlan, readings: tuple[Reading, ...]) -> int:
    limits = plan.request.limits
    return max(
        2, min(limits.batch_rows, limits.batch_bytes // sum(each.query.row_bytes for each in readings))
    )


def _for_ranges(session: Session, query: Query, count: int | None, few: int) -> Query:
    """A table is large if it has more than `few` rows. `count` is its rows, if they are known."""
    query = on_index(session, query)
    large = nth_key(session, query, Range(), few, False) is not None if count is None else count > few
    return replace(query, large=large)


def _plan_ranges(session: Session, plan: ReadPlan, counts: dict[str, int]) -> dict[Unit, RangeReads]:
    request, policy = plan.request, plan.request.policy
    planned: dict[Unit, RangeReads] = {}
    for unit in policy.units(_live(plan)):
        live = _live(plan)
        if unit[0] not in live:
            continue
        with plan.trying(unit[0]):
            rows = piece_rows(plan, tuple(live[table] for table in unit))
            few = min(LARGE_ROWS, rows, request.limits.whole_wiki_rows)
            queries = [_for_ranges(session, live[table].query, counts.get(table), few) for table in unit]
            readings = tuple(replace(live[query.table], query=query) for query in queries)
            plan.readings |= dict(zip(unit, readings, strict=True))
            sources = {unit_of(source) for table in unit for source in policy.sources(table)}
            facts = (
                [replace(reading, wanted=True) for reading in readings],
                sorted(planned[source].plan.token for source in sources if source in planned),
                [policy.redacted_for(table, plan.hiding) for table in unit],
                session.holding(unit[0]).source.address,
                request.refresh,
                # A SQLite wiki is copied anew, and pieces of one copy are better than a mix of two.
                session.source.address.engine == "sqlite" and plan.read_at,
            )
            reads = RangeReads(request.wiki_month.work / "pieces" / unit[0], digest(repr(facts)))
            if reads.resume(readings[0].wanted or request.refresh):
                reads.keep_only(partial(_still_right, session.holding(unit[0]), readings))
            else:
                large = [query for query in queries if query.large]
                reads.begin(plan.read_at, split(session, large, Range(), rows) if large else [Range()])
            planned[unit] = reads
    return planned


def _still_right(session: Session, readings: tuple[Reading, ...], keys: Range, result: RangeResult) -> bool:
    return all(each.is_unchanged(session, keys, result.parts[each.query.table].tally) for each in readings)
