"""The job: a month of history for the wikis of a task, built, judged and then published or held."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dumps_assets.errors import Fault, describe
from dumps_assets.history.catalog import (
    CHECK_ERRORS,
    ERROR_DATASETS,
    FOLDER,
    HISTORY_DATASETS,
    INPUT_DATASETS,
    LEDGER,
    NAMESPACE_MAPPING,
)
from dumps_assets.history.checks import findings
from dumps_assets.history.counts import Counts
from dumps_assets.history.growth import Pair, Verdict, compare
from dumps_assets.history.pieces import Delivery, HistoryPlanner, Order, plan
from dumps_assets.lake.files import remove, remove_empty
from dumps_assets.lake.history_reports import keep_error_rows, write_lines
from dumps_assets.lake.layout import Shelf
from dumps_assets.lake.manifest import Baseline, Manifest, sound_manifest
from dumps_assets.lake.publish import Staged, settle
from dumps_assets.lake.state import Setback, note_end, note_start, published_among
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.task import Task

_DATASETS = [dataset.name for dataset in HISTORY_DATASETS]
_HOPELESS_RUNS = 8


def build_history(task: Task) -> None:
    """Build what is missing, held or stale. Each wiki's outcome is left in the lake."""
    with task.writing(_DATASETS):
        orders = []
        for wiki, shelf in zip(task.wikis, task.shelves, strict=True):
            with _on_its_own(shelf):
                orders += _order(wiki, shelf, task.refresh)
        delivered = list(_build(task, orders))
        if not delivered:
            return
        pairs = _other_wikis(task, {order.shelf.wiki for order, _ in delivered})
        ready = []
        for order, delivery in delivered:
            with _on_its_own(order.shelf):
                baseline = order.shelf.partition(LEDGER).baseline(order.read_at)
                pairs |= _pair(order.shelf.wiki, baseline, delivery.counts)
                ready.append((order, delivery, baseline))
        verdicts = compare(pairs, task.settings.history)
        for order, delivery, baseline in ready:
            wiki_db = order.shelf.wiki
            with _on_its_own(order.shelf):
                _settle(task, order, delivery, baseline, pairs.get(wiki_db), verdicts.get(wiki_db, {}))


def write_check_errors(task: Task) -> dict[Path, list[dict[str, Any]]]:
    """Write what the comparison found for each wiki that has a history, held or not."""
    written = {}
    with task.writing([CHECK_ERRORS]):
        for shelf in task.shelves:
            with suppress(Fault):  # a damaged manifest shows on the history assets
                if ledger := _newest_ledger(shelf):
                    lines = ledger.stats["check_errors"]
                    written[write_lines(shelf, CHECK_ERRORS, lines)] = lines
    return written


@contextmanager
def _on_its_own(shelf: Shelf) -> Iterator[None]:
    """One wiki never stops the others."""
    try:
        yield
    except (Fault, OSError) as error:
        _end(shelf, Setback(describe(error)))


def _end(shelf: Shelf, setback: Setback | None = None) -> None:
    remove(shelf.work / FOLDER)
    remove_empty(shelf.work)
    remove_empty(shelf.held)
    note_end(shelf, _DATASETS, dict.fromkeys(_DATASETS, setback) if setback else {})


def _order(wiki: Wiki, shelf: Shelf, refresh: bool) -> list[Order]:
    current = published_among(shelf, [*INPUT_DATASETS, *_DATASETS])
    if not refresh and all(map(current.get, _DATASETS)):
        remove(shelf.held / FOLDER)  # a refresh that was held, and is no longer asked for
        _end(shelf)
        return []
    inputs = {
        name: found
        for name in INPUT_DATASETS
        if current.get(name) and (found := shelf.partition(name).manifest())
    }
    if lacking := [name.rpartition("/")[2] for name in INPUT_DATASETS if name not in inputs]:
        _end(shelf, Setback(f"waits for {', '.join(lacking)}", "waiting"))
        return []
    remove(shelf.work / FOLDER)  # what a killed run left
    note_start(shelf, _DATASETS)
    return [Order(shelf, inputs, wiki.move_log_page_since)]


def _build(task: Task, orders: Sequence[Order]) -> Iterator[tuple[Order, Delivery]]:
    if isinstance(engine := task.runner.engine, HistoryPlanner):
        pieces = engine.plan_history(orders, task.runner)
    else:
        pieces = plan(orders, task.settings.workers)
    with task.runner.progress("history", 0) as progress:
        while pieces:
            progress.total += len(pieces)
            failed = []
            built = False
            for piece, outcome in task.runner.run(pieces, progress):
                if outcome.value is not None:
                    built = True
                    yield from zip(piece.orders, outcome.value, strict=True)
                else:
                    failed.append((piece, outcome.error or ""))
            # A shared run's fault may be one wiki's, but hardly if many runs fail and none succeeds.
            hopeless = not built and len(pieces) >= _HOPELESS_RUNS
            pieces = []
            for piece, error in failed:
                if len(piece.orders) > 1 and not hopeless:
                    task.runner.reporter.info(
                        f"history of {len(piece.orders)} wikis is halved after: {error}"
                    )
                    pieces += piece.halves()
                else:
                    for order in piece.orders:
                        _end(order.shelf, Setback(error))


def _newest_ledger(shelf: Shelf) -> Manifest | None:
    partition = shelf.partition(LEDGER)
    return sound_manifest(partition.held) or partition.manifest()


def _pair(wiki: str, baseline: Baseline, counts: Counts) -> dict[str, Pair]:
    if not baseline.month or not baseline.manifest:
        return {}
    return {wiki: Pair(counts, Counts(**baseline.manifest.stats["counts"]), baseline.month)}


def _other_wikis(task: Task, built: set[str]) -> dict[str, Pair]:
    """The rest of the group counts in the wrong-row ratio, so that a rerun is judged as the first run was."""
    groups = {wiki.group for wiki in task.wikis}
    pairs: dict[str, Pair] = {}
    for wiki in task.scope.wikis():
        if wiki.group in groups and wiki.name not in built:
            with suppress(Fault):  # a damaged manifest shows on its own wiki
                if ledger := _newest_ledger(shelf := task.scope.shelf(wiki)):
                    baseline = shelf.partition(LEDGER).baseline(ledger.read_at)
                    pairs |= _pair(wiki.name, baseline, Counts(**ledger.stats["counts"]))
    return pairs


def _settle(
    task: Task,
    order: Order,
    delivery: Delivery,
    baseline: Baseline,
    pair: Pair | None,
    verdicts: Mapping[str, Verdict],
) -> None:
    shelf = order.shelf
    for dataset in ERROR_DATASETS:
        manifest = Manifest(order.read_at, delivery.files[dataset.short_name])
        keep_error_rows(shelf, dataset.name, delivery.folder / dataset.short_name, manifest)
    site_statistics = order.inputs[NAMESPACE_MAPPING].stats.get("statistics", {})
    before = pair.before if pair else None
    found = findings(delivery.counts, before, verdicts, site_statistics, task.settings.history)
    for dataset in HISTORY_DATASETS:
        if "growth" in dataset.checks:
            found[dataset.short_name] += baseline.warnings("growth")
    lines = [line for verdict in verdicts.values() for line in verdict.lines]
    stats = {LEDGER: {"counts": vars(delivery.counts), "check_errors": lines}}
    manifests = {
        dataset.name: Manifest(
            order.read_at,
            delivery.files[dataset.short_name],
            found[dataset.short_name],
            baseline.month,
            stats.get(dataset.name, {}),
        )
        for dataset in HISTORY_DATASETS
    }
    # Each table names the others as inputs, so that all are held, released and stale together.
    versions = {name: manifest.version for name, manifest in order.inputs.items()}
    versions |= {name: manifest.version for name, manifest in manifests.items()}
    staged = []
    for dataset in HISTORY_DATASETS:
        inputs = {name: version for name, version in versions.items() if name != dataset.name}
        staged.append(
            Staged(
                shelf.partition(dataset.name),
                delivery.folder / dataset.short_name,
                replace(manifests[dataset.name], inputs=inputs),
            )
        )
    settle(staged)
    _end(shelf)
