"""The job: a month of tables, for the wikis of a task."""

from collections.abc import Collection
from dataclasses import replace

from dumps_assets.errors import Fault, describe
from dumps_assets.lake.files import remove, remove_empty
from dumps_assets.lake.layout import Shelf
from dumps_assets.lake.state import Setback, note_end, note_start, published_among
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.site_api import SiteApi
from dumps_assets.tables.catalog import TABLES, table_names
from dumps_assets.tables.large_wiki import LargeWiki
from dumps_assets.tables.neighbours import hidden_by_neighbours
from dumps_assets.tables.plan import Order
from dumps_assets.tables.policy import Policy, sharing
from dumps_assets.tables.survey import Survey
from dumps_assets.work.progress import Progress
from dumps_assets.work.task import Task


def snapshot_tables(task: Task, tables: Collection[str], api: SiteApi) -> None:
    """Read what is missing, held or stale of these tables. Each wiki's outcome is left in the lake."""
    scope = task.scope
    shared = sharing(task.settings, scope.snapshot)
    with task.writing([TABLES[name].dataset for name in table_names(scope.private)]):
        asked = (_order(task, wiki, tables, frozenset(shared.get(wiki.name, ()))) for wiki in task.wikis)
        orders = [order for order in asked if order and _permitted(order, api)]
        with task.runner.progress("tables", len(orders)) as progress:
            if not scope.private:
                hidden = hidden_by_neighbours(task, [order.shelf.wiki for order in orders], progress)
                orders = [replace(order, hidden_elsewhere=hidden[order.shelf.wiki]) for order in orders]
            _read(task, orders, progress)


def _order(task: Task, wiki: Wiki, asked: Collection[str], shared: frozenset[str]) -> Order | None:
    scope = task.scope
    policy = Policy(wiki, scope.snapshot, scope.private, task.until, shared)
    shelf = scope.shelf(wiki)
    try:
        freshness = published_among(shelf, [TABLES[name].dataset for name in policy.rules])
    except Fault as fault:
        datasets = [TABLES[name].dataset for name in asked]
        note_end(shelf, datasets, dict.fromkeys(datasets, Setback(describe(fault))))
        return None
    published = {name for name in policy.rules if TABLES[name].dataset in freshness}
    current = {name for name in published if freshness[TABLES[name].dataset]}
    wanted = set(asked) if task.refresh else set(asked) - current
    # A table is published only with its inputs, and never without the tables that it decides.
    size = 0
    while size < len(wanted):
        size = len(wanted)
        wanted = policy.with_dependants(policy.with_inputs(wanted, policy.rules.keys() - current), published)
    untouched = [TABLES[name].dataset for name in set(asked) - wanted]
    note_end(shelf, untouched, {})
    for dataset in untouched if shelf.held.exists() else ():
        remove(shelf.partition(dataset).held)  # a refresh that was held, and is no longer asked for
    if not wanted:
        if shelf.work.exists():  # what a run left that was killed as it ended
            _tidy(shelf, keep_pieces=len(current) < len(policy.rules))
        return None
    note_start(shelf, [TABLES[name].dataset for name in wanted])
    return Order(policy, shelf, frozenset(wanted), task.settings.pieces, task.refresh, task.allow_late)


def _permitted(order: Order, api: SiteApi) -> bool:
    try:
        if order.shelf.month.realm == "public":
            api.doubt(order.policy.wiki, order.policy.snapshot)
    except Fault as fault:
        _end(order, dict.fromkeys(order.wanted, Setback(describe(fault))))
        return False
    return True


def _read(task: Task, orders: list[Order], progress: Progress) -> None:
    large: dict[str, LargeWiki] = {}
    for survey, outcome in task.runner.run([Survey(order) for order in orders], progress):
        if outcome.value is None:
            _end(survey.order, dict.fromkeys(survey.order.wanted, Setback(outcome.error or "")))
        elif outcome.value.ledgers:
            large[survey.family] = LargeWiki(outcome.value)
        else:
            _end(survey.order, outcome.value.plan.setbacks)
    while large:
        pieces = []
        for name, wiki in list(large.items()):
            if ready := wiki.next_pieces():
                pieces += ready
            else:
                _end(large.pop(name).plan.order, wiki.plan.setbacks)
        progress.total = progress.done + sum(wiki.pieces_left for wiki in large.values())
        for piece, read in task.runner.run(pieces, progress):
            large[piece.wiki].record(piece, read)


def _end(order: Order, setbacks: dict[str, Setback]) -> None:
    """Record the outcome. The pieces of a wiki with a setback stay, for the next run to continue from."""
    shelf = order.shelf
    failures = {TABLES[name].dataset: setback for name, setback in setbacks.items() if name in order.wanted}
    _tidy(shelf, keep_pieces=bool(failures))
    note_end(shelf, [TABLES[name].dataset for name in order.wanted], failures)


def _tidy(shelf: Shelf, keep_pieces: bool) -> None:
    for name in ("copy", "tables", *([] if keep_pieces else ["pieces"])):
        remove(shelf.work / name)
    remove_empty(shelf.work)
    remove_empty(shelf.held)
