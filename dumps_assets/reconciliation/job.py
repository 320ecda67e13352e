"""The job: compare a wiki's revisions with its database, search for what it has hidden, and store the
findings.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Literal

import numpy as np

from dumps_assets import months
from dumps_assets.datasets.build import Build, Builder, Built
from dumps_assets.datasets.takedown import TakedownReport, WikiTakedown, source_builders
from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault
from dumps_assets.lake.commit import Failure
from dumps_assets.lake.files import fresh_folder, move_file, remove
from dumps_assets.lake.id_sets import distinct
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Finding, Manifest, part_name
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.roster import months_by_wiki
from dumps_assets.privacy.hiding import Change, Hiding, counted
from dumps_assets.privacy.sharing import hidden_by_neighbours
from dumps_assets.reconciliation.catalog import RECENT
from dumps_assets.reconciliation.compare import MISMATCHES, NEWER
from dumps_assets.reconciliation.pieces import Compared, Window
from dumps_assets.reconciliation.planning import PlanComparison, Planned
from dumps_assets.settings.wiki import Wiki
from dumps_assets.tables.policy import TablePolicy
from dumps_assets.work.runner import Flow, together, values_of

MAX_CONNECTIONS = 8
_REVISION = "tables/revision"


class ReconciliationBuilder(Builder):
    always_visits = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.at_once = (
            min(MAX_CONNECTIONS, task.settings.workers)
            if task.settings.engine == "local"
            else MAX_CONNECTIONS
        )
        self._now, self._builders = months.now(), source_builders(task)
        self._stored: dict[str, list[WikiMonth]] = {}
        self._hidden_elsewhere: dict[str, Hiding | Fault] = {}

    def batches(self, wikis: Sequence[Wiki]) -> list[list[Wiki]]:
        task, names = self.task, [wiki.name for wiki in wikis]
        self._stored = months_by_wiki(task.settings.lake)
        self._hidden_elsewhere = hidden_by_neighbours(task.settings, task.scope.snapshot, task.runner, names)
        return super().batches(wikis)

    def due(self, build: Build, asked: Collection[str]) -> set[str]:
        return set(asked)

    def build(self, build: Build) -> Flow[None]:
        task, wiki, [dataset] = self.task, build.wiki, build.due
        end = self._now - timedelta(minutes=1)
        window = Window(months.stamp(end - task.since), months.stamp(end)) if dataset == RECENT.name else None

        def is_covered(month: WikiMonth) -> bool:
            """A run over all time searches its own month, and a windowed one every earlier month too."""
            return month.snapshot <= task.scope.snapshot if window else month.snapshot == task.scope.snapshot

        stored = self._stored.get(wiki.name, [])
        comparable = [each for each in stored if is_covered(each) and Partition(each, _REVISION).is_present()]
        newest = max(comparable, key=lambda each: (each.snapshot, each.zone == wiki.visibility), default=None)
        if not (target := task.against or newest):
            build.fail(build.due, Failure(f"waits for revision; run {task.scope.snapshot} first", "waiting"))
            return
        work, rows = build.partition(dataset).work, task.settings.pieces.batch_rows
        policy = TablePolicy(wiki, task.scope.snapshot)
        [plan] = yield from values_of(
            [PlanComparison(policy, target, work, self._now, window, rows, len(task.wikis) == 1)]
        )
        search = WikiTakedown(task, self._builders, wiki, stored, "dry run")
        # The search begins with one long piece, so it runs beside the comparison.
        _, results = yield from together(
            search.run(self._hidden_elsewhere[wiki.name], is_covered), values_of(plan.pieces)
        )
        if search.report.unasked:
            raise Fault(search.report.unasked)
        hidden = distinct(each.revisions for each in search.report.changes.get(newest, ())) if newest else ()
        results += yield from values_of(
            plan.pieces_for(np.setdiff1d(hidden, distinct(each.ids for each in results)), rows)
        )
        facts = {
            "window": window and [window.start, window.end],
            "against": task.against and str(task.against),
        }
        manifest = Manifest(self._now.isoformat(), [], self._exposure(search.report, stored), stats=facts)
        build.publish([self._built(build, plan, results, manifest)])

    def tidy(self, build: Build) -> None:
        for dataset in build.datasets:
            remove(build.partition(dataset).work)

    def _built(self, build: Build, plan: Planned, results: list[Compared], manifest: Manifest) -> Built:
        [partition] = map(build.partition, build.due)
        folder, files = fresh_folder(partition.work / "finished"), []
        for number, file in enumerate([each.file for each in results if each.file.rows] or [results[0].file]):
            files.append(replace(file, name=part_name(number)))
            move_file(plan.sides.folder / file.name, folder / files[-1].name)
        in_database, in_target = (
            sum(each.in_database for each in results),
            sum(each.in_target for each in results),
        )
        reasons = sum((each.reasons for each in results), Counter[str]())
        match = _match(reasons, plan, in_database, in_target)
        self.task.runner.reporter.info(f"{build.wiki.name}: {match.message}")
        stats = {"rows_in_database": in_database, "rows_in_target": in_target, "reasons": dict(reasons)}
        findings = [*manifest.findings, match]
        return Built(
            partition.dataset,
            folder,
            Manifest(manifest.read_at, files, findings, stats=stats | manifest.stats),
            (),
        )

    def _exposure(self, report: TakedownReport, stored: Sequence[WikiMonth]) -> list[Finding]:
        """The check `hidden_since`, which is a takedown's dry run."""
        wiki, unsearched, shown = report.wiki, list(report.unfinished.items()), {}
        for month, changes in report.changes.items():
            unsearched += [
                (month, f"{each.dataset}: {each.withdrawal}") for each in changes if each.withdrawal
            ]
            if found := [each for each in changes if not (each.is_held or each.withdrawal)]:
                shown[month] = found
        public = (each for each in stored if each.zone == "public")
        remedy = f"dumps-assets redact --wiki {wiki.name}"
        if wiki.visibility == "internal" and self.task.scope.registry.has_files(public):
            remedy = f"dumps-assets redact --withdraw --wiki {wiki.name}"
            first = Finding(
                "hidden_since",
                "error",
                f"{wiki.name} is internal, but was published; run: {remedy}",
                remedy=remedy,
            )
        elif shown:
            listed = "; ".join(
                f"{month.snapshot} shows {_worded(changes)}" for month, changes in shown.items()
            )
            level: Literal["error", "warning"] = (
                "error" if any(month.zone == "public" for month in shown) else "warning"
            )
            first = Finding(
                "hidden_since",
                level,
                f"{listed} that the wiki has hidden since; run: {remedy}",
                remedy=remedy,
            )
        else:
            first = Finding("hidden_since", "ok", "")
        return [
            first,
            *(
                Finding("hidden_since", "error", f"{month.snapshot} was not searched in full: {cause}")
                for month, cause in unsearched
            ),
        ]


def _worded(changes: Sequence[Change]) -> str:
    """Rows that only go along with a revision, a page, a user and the like are not listed beside those."""
    named = [each for each in changes if each.noun != "row"] or changes
    return ", ".join(
        counted(each.removed + each.blanked, each.noun)
        + (f" in {each.dataset}" if each.noun in ("row", "entity") else "")
        for each in named
    )


def _match(reasons: Counter[str], plan: Planned, in_database: int, in_target: int) -> Finding:
    found = ", ".join(f"{count:,} {reason}" for reason, count in sorted(reasons.items())) or "no difference"
    message = f"{found}, of {in_database:,} revisions in the database and {in_target:,} in the target"
    if skipped := [column for column in MISMATCHES if column not in plan.sides.compared]:
        message += f"; not compared, as one side lacks it: {', '.join(skipped)}"
    return Finding(
        "revisions_match", "warning" if reasons.keys() - {NEWER} else "ok", message, in_database, in_target
    )
