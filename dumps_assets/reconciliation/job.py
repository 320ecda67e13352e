"""The job: reconcile the wikis of a task, and store what was found, even if that is nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from dumps_assets import months
from dumps_assets.errors import Fault, describe
from dumps_assets.lake.dumps import stores_of
from dumps_assets.lake.files import fresh_folder, move_file, remove, remove_empty
from dumps_assets.lake.inventory import taken_months
from dumps_assets.lake.layout import Month, Partition, Shelf
from dumps_assets.lake.manifest import Finding, Manifest, part_name, write_manifest
from dumps_assets.lake.publish import move_into_place
from dumps_assets.lake.state import Setback, note_end, note_start, writing
from dumps_assets.reconciliation.catalog import ALL_TIME, RECENT
from dumps_assets.reconciliation.compare import MISMATCHES, NEWER
from dumps_assets.reconciliation.exposure import Exposed, FindExposed, covers
from dumps_assets.reconciliation.pieces import Compared, Window
from dumps_assets.reconciliation.planning import PlanComparison, Planned
from dumps_assets.settings.wiki import Wiki
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.hiding import FindHiding
from dumps_assets.tables.neighbours import hidden_by_neighbours
from dumps_assets.tables.policy import Policy
from dumps_assets.work.exposure import still_public
from dumps_assets.work.pieces import Piece
from dumps_assets.work.progress import Progress
from dumps_assets.work.task import Task

MAX_CONNECTIONS = 8
_REVISION = TABLES["revision"].dataset
_NOUNS = {
    "revision": ("revision", "revisions"),
    "archive": ("deleted revision", "deleted revisions"),
    "logging": ("log entry", "log entries"),
    "actor": ("user", "users"),
}


def findings_shelf(task: Task, wiki: Wiki) -> Shelf:
    return task.settings.lake.findings(task.scope.snapshot).wiki(wiki.name)


def reconcile(task: Task, since: timedelta | None = None, against: Path | None = None) -> None:
    """Over all time, or over a window that ends a minute ago."""
    dataset = (RECENT if since else ALL_TIME).name
    now = months.now()
    end = now - timedelta(minutes=1)
    window = Window(months.stamp(end - since), months.stamp(end)) if since else None
    partitions = {wiki.name: findings_shelf(task, wiki).partition(dataset) for wiki in task.wikis}
    with (
        writing([each.shelf for each in partitions.values()], [dataset], task.runner.reporter.info),
        task.runner.progress(dataset) as progress,
    ):
        run = _Run(task, progress)
        planners, searches, taken = [], {}, taken_months(task.settings.lake)
        for name, elsewhere in hidden_by_neighbours(task, partitions, progress).items():
            note_start(partitions[name].shelf, [dataset])
            policy = Policy(task.settings.wikis[name], task.scope.snapshot)
            stored = _stored(task, policy.wiki, taken, window)
            newest = next(
                (each for each in reversed(stored) if each.partition(_REVISION).folder.exists()), None
            )
            if isinstance(elsewhere, Fault):
                run.causes[name] = Setback(describe(elsewhere))
            elif target := against or newest:
                work, alone = partitions[name].work, len(task.wikis) == 1
                planners.append(PlanComparison(policy, target, work, now, window, run.rows, alone))
                stores = [store for store in stores_of(task.settings.lake, name) if store.dates()]
                searches[name] = FindExposed(FindHiding(policy, elsewhere), stored, stores, newest, window)
            else:
                run.causes[name] = Setback(f"waits for revision; run {task.scope.snapshot} first", "waiting")
        found = run.compare(planners, searches)
        facts = {"window": window and [window.start, window.end], "against": against and str(against)}
        for name, partition in partitions.items():
            if name not in run.causes:
                _store(task, partition, found[name], Manifest(now.isoformat(), [], stats=facts))
            remove(partition.work)
            remove_empty(partition.shelf.work)
            note_end(partition.shelf, [dataset], {dataset: run.causes[name]} if name in run.causes else {})


@dataclass
class _Found:
    plan: Planned
    results: list[Compared] = field(default_factory=list)
    exposed: Exposed = field(default_factory=Exposed)


class _Run:
    def __init__(self, task: Task, progress: Progress) -> None:
        self.rows = task.settings.pieces.batch_rows
        self.causes: dict[str, Setback] = {}
        self._runner, self._progress = task.runner, progress
        local = task.settings.engine == "local"
        self._at_once = min(MAX_CONNECTIONS, task.settings.workers) if local else MAX_CONNECTIONS

    def compare(self, planners: list[PlanComparison], searches: dict[str, FindExposed]) -> dict[str, _Found]:
        found = {name: _Found(plan) for name, plan in self._values(planners)}
        # A search is one long piece, so it starts first and runs beside the comparison.
        pieces: list[Piece[Any]] = [
            searches[name].reading(each.plan.sides.source)
            for name, each in found.items()
            if searches[name].compared
        ]
        pieces += [piece for each in found.values() for piece in each.plan.pieces]
        while pieces:
            more: list[Piece[Any]] = []
            for name, value in self._values(pieces):
                if isinstance(value, Exposed):
                    found[name].exposed = value
                    more += found[name].plan.pieces_for(value.revisions, self.rows)
                else:
                    found[name].results.append(value)
            pieces = more
        return found

    def _values(self, pieces: Sequence[Piece[Any]]) -> Iterator[tuple[str, Any]]:
        """What the pieces that succeed give, each with its wiki."""
        self._progress.total += len(pieces)
        for piece, outcome in self._runner.run(pieces, self._progress, self._at_once):
            if outcome.value:
                yield piece.family, outcome.value
            else:
                self.causes[piece.family] = Setback(outcome.error or "")


def _stored(task: Task, wiki: Wiki, taken: Sequence[Month], window: Window | None) -> list[Shelf]:
    """A wiki's part of each month that is searched, oldest first."""
    chosen = (each for each in taken if covers(task.scope.snapshot, window, each.snapshot))
    in_order = sorted(chosen, key=lambda month: (month.snapshot, month.realm == wiki.visibility))
    return [month.wiki(wiki.name) for month in in_order]


def _store(task: Task, partition: Partition, found: _Found, manifest: Manifest) -> None:
    wiki, results = task.settings.wikis[partition.shelf.wiki], found.results
    staged = fresh_folder(partition.work / "staged")
    files = []
    for number, file in enumerate([each.file for each in results if each.file.rows] or [results[0].file]):
        files.append(replace(file, name=part_name(number)))
        move_file(partition.work / "found" / file.name, staged / files[-1].name)
    in_database, in_target = (
        sum(each.in_database for each in results),
        sum(each.in_target for each in results),
    )
    reasons = sum((each.reasons for each in results), Counter[str]())
    exposure = [_exposure(task, wiki, found.exposed.counts)]
    if exposure[0].level == "error":
        task.runner.reporter.problem(wiki.name, partition.dataset, "exposed", exposure[0].message)
    for shelf, cause in found.exposed.unsearched:
        message = f"{shelf.month.snapshot} was not searched in full: {cause}"
        exposure.append(Finding("hidden_since", "error", message))
        task.runner.reporter.problem(wiki.name, partition.dataset, "failed", message)
    match = _match(reasons, found.plan, in_database, in_target)
    task.runner.reporter.info(f"{wiki.name}: {match.message}")
    stats = {"rows_in_database": in_database, "rows_in_target": in_target, "reasons": dict(reasons)}
    stats |= manifest.stats
    write_manifest(staged, replace(manifest, files=files, findings=[*exposure, match], stats=stats))
    move_into_place(staged, partition.folder)


def _exposure(task: Task, wiki: Wiki, exposed: dict[Shelf, dict[str, int]]) -> Finding:
    if wiki.visibility == "internal" and (warnings := still_public(task.settings, [wiki])):
        return Finding("hidden_since", "error", warnings[0])
    if not exposed:
        return Finding("hidden_since", "ok", "")
    shown = "; ".join(
        f"{shelf.month.snapshot} shows " + ", ".join(_counted(name, count) for name, count in counts.items())
        for shelf, counts in exposed.items()
    )
    return Finding(
        "hidden_since",
        "error" if any(shelf.month.realm == "public" for shelf in exposed) else "warning",
        f"{shown} that the wiki has hidden since; run: dumps-assets redact --wiki {wiki.name}",
    )


def _counted(name: str, count: int) -> str:
    """`name` is a table or a dump."""
    nouns = _NOUNS.get(name, (f"entity in {name}", f"entities in {name}"))
    return f"{count:,} {nouns[count != 1]}"


def _match(reasons: Counter[str], plan: Planned, in_database: int, in_target: int) -> Finding:
    found = ", ".join(f"{count:,} {reason}" for reason, count in sorted(reasons.items())) or "no difference"
    message = f"{found}, of {in_database:,} revisions in the database and {in_target:,} in the target"
    if skipped := [column for column in MISMATCHES if column not in plan.sides.compared]:
        message += f"; not compared, as one side lacks it: {', '.join(skipped)}"
    return Finding(
        "revisions_match", "warning" if reasons.keys() - {NEWER} else "ok", message, in_database, in_target
    )
