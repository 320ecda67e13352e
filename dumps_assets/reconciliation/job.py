"""The job: reconcile the wikis of a task, and store what was found, even if that is nothing."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from dumps_assets import months
from dumps_assets.errors import Fault, describe
from dumps_assets.farm.wiki import Wiki
from dumps_assets.lake.files import fresh_folder, move_file, remove, remove_empty
from dumps_assets.lake.layout import REDACTED, Partition, Shelf
from dumps_assets.lake.manifest import Finding, Manifest, write_manifest
from dumps_assets.lake.publish import move_into_place
from dumps_assets.lake.roster import recorded_months
from dumps_assets.lake.state import Setback, note_end, note_start, writing
from dumps_assets.reconciliation.catalog import ALL_TIME, RECENT
from dumps_assets.reconciliation.compare import MISMATCHES, NEWER
from dumps_assets.reconciliation.pieces import Compared, Window
from dumps_assets.reconciliation.planning import PlanComparison, Planned
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.hiding import FindHiding
from dumps_assets.tables.neighbours import hidden_by_neighbours
from dumps_assets.tables.policy import Policy
from dumps_assets.work.exposure import still_public
from dumps_assets.work.task import Task

MAX_CONNECTIONS = 8
_NOUNS = {"revision": "revisions", "archive": "deleted revisions", "logging": "log entries", "actor": "users"}


def findings_shelf(task: Task, wiki: Wiki) -> Shelf:
    return task.settings.lake.findings(task.scope.snapshot).wiki(wiki.name)


def reconcile(task: Task, since: timedelta | None = None, against: Path | None = None) -> None:
    """Over all time, or over a window that ends a minute ago."""
    dataset = (RECENT if since else ALL_TIME).name
    now = months.now()
    end = now - timedelta(minutes=1)
    window = Window(f"{end - since:%Y%m%d%H%M%S}", f"{end:%Y%m%d%H%M%S}") if since else None
    partitions = {wiki.name: findings_shelf(task, wiki).partition(dataset) for wiki in task.wikis}
    at_once = (
        min(MAX_CONNECTIONS, task.settings.workers) if task.settings.engine == "local" else MAX_CONNECTIONS
    )
    runner = task.runner
    with (
        writing([each.shelf for each in partitions.values()], [dataset], runner.reporter.info),
        runner.progress(dataset, len(task.wikis)) as progress,
    ):
        causes: dict[str, Setback] = {}
        planners = []
        for name, elsewhere in hidden_by_neighbours(task, partitions, progress).items():
            note_start(partitions[name].shelf, [dataset])
            if isinstance(elsewhere, Fault):
                causes[name] = Setback(describe(elsewhere))
                continue
            wiki = task.settings.wikis[name]
            stored = _stored(task, wiki, every_month=window is not None)
            if not stored and not against:
                causes[name] = Setback(f"waits for revision; run {task.scope.snapshot} first", "waiting")
                continue
            today = FindHiding(Policy(wiki, task.scope.snapshot), elsewhere)
            rows, alone = task.settings.pieces.batch_rows, len(task.wikis) == 1
            work = partitions[name].work
            planners.append(PlanComparison(today, stored, work, now, window, rows, against, alone))
        plans: dict[str, Planned] = {}
        for planner, planned in runner.run(planners, progress, at_once):
            if planned.value:
                plans[planner.family] = planned.value
            else:
                causes[planner.family] = Setback(planned.error or "")
        pieces = [piece for plan in plans.values() for piece in plan.pieces]
        progress.total += len(pieces)
        results: dict[str, list[Compared]] = {name: [] for name in plans}
        for piece, outcome in runner.run(pieces, progress, at_once):
            if outcome.value:
                results[piece.family].append(outcome.value)
            else:
                causes[piece.family] = Setback(outcome.error or "")
        facts = {"window": window and [window.start, window.end], "against": against and str(against)}
        for name, partition in partitions.items():
            if name not in causes:
                _store(
                    task, partition, plans[name], results[name], Manifest(now.isoformat(), [], stats=facts)
                )
            remove(partition.work)
            remove_empty(partition.shelf.work)
            note_end(partition.shelf, [dataset], {dataset: causes[name]} if name in causes else {})


def _stored(task: Task, wiki: Wiki, every_month: bool) -> list[Shelf]:
    """The task's month or all months up to it, oldest first, where the wiki's revisions are published."""
    lake, snapshot = task.settings.lake, task.scope.snapshot
    shelves = [
        lake.month(realm, month).wiki(wiki.name)
        for realm in REDACTED
        for month in recorded_months(lake, realm)
        if month == snapshot or (every_month and month < snapshot)
    ]
    shelves.sort(key=lambda shelf: (shelf.month.snapshot, shelf.month.realm == wiki.visibility))
    return [shelf for shelf in shelves if shelf.partition(TABLES["revision"].dataset).folder.exists()]


def _store(
    task: Task, partition: Partition, plan: Planned, results: list[Compared], manifest: Manifest
) -> None:
    wiki = task.settings.wikis[partition.shelf.wiki]
    staged = fresh_folder(partition.work / "staged")
    files = []
    for number, file in enumerate([each.file for each in results if each.file.rows] or [results[0].file]):
        files.append(replace(file, name=f"part-{number:05}.parquet"))
        move_file(partition.work / "found" / file.name, staged / files[-1].name)
    in_database, in_target = (
        sum(each.in_database for each in results),
        sum(each.in_target for each in results),
    )
    reasons = sum((each.reasons for each in results), Counter[str]())
    exposure = _exposure(task, wiki, plan)
    if exposure.level == "error":
        task.runner.reporter.problem(wiki.name, partition.dataset, "exposed", exposure.message)
    match = _match(reasons, plan, in_database, in_target)
    task.runner.reporter.info(f"{wiki.name}: {match.message}")
    stats = {"rows_in_database": in_database, "rows_in_target": in_target, "reasons": dict(reasons)}
    stats |= manifest.stats
    write_manifest(staged, replace(manifest, files=files, findings=[exposure, match], stats=stats))
    move_into_place(staged, partition.folder)


def _exposure(task: Task, wiki: Wiki, plan: Planned) -> Finding:
    if wiki.visibility == "internal" and (warnings := still_public(task.settings, [wiki])):
        return Finding("hidden_since", "error", warnings[0])
    if not plan.exposed:
        return Finding("hidden_since", "ok", "")
    shown = "; ".join(
        f"{shelf.month.snapshot} shows "
        + ", ".join(f"{count:,} {_NOUNS[table]}" for table, count in counts.items())
        for shelf, counts in plan.exposed.items()
    )
    return Finding(
        "hidden_since",
        "error" if any(shelf.month.realm == "public" for shelf in plan.exposed) else "warning",
        f"{shown} that the wiki has hidden since; run: dumps-assets redact --wiki {wiki.name}",
    )


def _match(reasons: Counter[str], plan: Planned, in_database: int, in_target: int) -> Finding:
    found = ", ".join(f"{count:,} {reason}" for reason, count in sorted(reasons.items())) or "no difference"
    message = f"{found}, of {in_database:,} revisions in the database and {in_target:,} in the target"
    if skipped := [column for column in MISMATCHES if column not in plan.compared]:
        message += f"; not compared, as one side lacks it: {', '.join(skipped)}"
    return Finding(
        "revisions_match", "warning" if reasons.keys() - {NEWER} else "ok", message, in_database, in_target
    )
