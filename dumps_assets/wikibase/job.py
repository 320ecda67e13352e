"""The job behind the `rdf` assets: make each wanted dump that is not published yet."""

from collections.abc import Collection, Sequence

from dumps_assets.errors import Fault, describe
from dumps_assets.lake.dumps import DumpShelf
from dumps_assets.lake.files import remove
from dumps_assets.lake.manifest import Damaged
from dumps_assets.lake.state import Setback, note_end, note_start, writing
from dumps_assets.settings.wikibase import DumpName
from dumps_assets.sources.site_api import SiteApi
from dumps_assets.wikibase.assembly import Assembled
from dumps_assets.wikibase.batch import Batch
from dumps_assets.wikibase.finishing import Dump
from dumps_assets.wikibase.mapping.context import Context
from dumps_assets.wikibase.parts import Receipt
from dumps_assets.wikibase.plan import Plan, Planning
from dumps_assets.wikibase.project import Project, projects
from dumps_assets.wikibase.published import write_catalog
from dumps_assets.work.pieces import attempt
from dumps_assets.work.task import Task


def run(task: Task, datasets: Collection[str], api: SiteApi) -> None:
    """Make these dumps, such as `rdf/all`, for the task's wikis. `standings` tells how it went."""
    for project in projects(task.settings, [wiki.name for wiki in task.wikis]):
        shelf = project.store.shelf(task.scope.snapshot)
        if wanted := [dump for dump in project.config.dump_names if f"rdf/{dump}" in datasets]:
            with writing([shelf], (), task.runner.reporter.info):
                _Run(task, project, shelf, api).make(wanted)


class _Run:
    """One project's dumps for one month. What stops one dump is noted, and the others go on."""

    def __init__(self, task: Task, project: Project, shelf: DumpShelf, api: SiteApi) -> None:
        self._task, self._project, self._shelf, self._api = task, project, shelf, api
        self._runner = task.runner
        self._workers = task.settings.rdf.workers
        self._causes: dict[str, str] = {}

    def make(self, wanted: Sequence[DumpName]) -> None:
        shelf = self._shelf
        try:
            shelf.store.release()
            if dumps := [dump for dump in wanted if self._is_due(dump)]:
                note_start(shelf, [f"rdf/{dump}" for dump in dumps])
                self._make(dumps)
            shelf.store.mend_sums(shelf.date)
            for pruned in shelf.store.prune(self._task.settings.rdf.keep_days):
                self._runner.reporter.info(f"{shelf.wiki}: pruned the dump {pruned}")
            write_catalog(self._project, shelf.store)
        except (Fault, OSError) as error:
            self._fail(wanted, describe(error))
        setbacks = {f"rdf/{dump}": Setback(cause) for dump, cause in self._causes.items()}
        note_end(shelf, [f"rdf/{dump}" for dump in wanted], setbacks)

    def _is_due(self, dump: DumpName) -> bool:
        partition = self._shelf.partition(f"rdf/{dump}")
        try:
            if self._task.refresh or partition.manifest() is None:
                return True
        except Damaged:
            return False  # its standing says so
        # What is left of a refresh that is no longer asked for, or of a run killed as it published.
        remove(partition.held)
        remove(partition.work)
        return False

    def _plan(self, dumps: list[DumpName]) -> Plan:
        """Raise if this wiki may not, or cannot, be dumped for this month."""
        task, wiki = self._task, self._project.wiki
        if wiki.visibility == "public":
            self._api.doubt(wiki, task.scope.snapshot)
        planning = Planning(self._project, self._shelf, dumps, task.allow_late, not task.refresh)
        outcome = attempt(planning, self._runner.patience)  # here, as a plan is too large to send back
        for note in outcome.notes:
            self._runner.reporter.warning(f"{planning.family}: tried again after: {note}")
        if outcome.value is None:
            self._runner.reporter.debug(outcome.trace or f"{planning.family}: {outcome.error}")
            raise Fault(outcome.error)
        return outcome.value

    def _fail(self, dumps: Collection[str], cause: str) -> None:
        for dump in dumps:
            self._causes.setdefault(dump, cause)

    def _make(self, dumps: list[DumpName]) -> None:
        try:
            plan = self._plan(dumps)
        except (Fault, OSError) as error:
            self._fail(dumps, describe(error))
            return
        receipts = self._run_batches(plan.batches)
        whole = [dump for dump in dumps if dump not in self._causes]
        self._finish(
            [Dump(self._project, self._shelf, dump, receipts[dump], plan.late) for dump in whole],
            plan.context,
        )

    def _run_batches(self, batches: list[Batch]) -> dict[str, list[Receipt]]:
        receipts: dict[str, list[Receipt]] = {}
        with self._runner.progress(f"{self._shelf.wiki}: RDF batches", len(batches)) as progress:
            for batch, outcome in self._runner.run(batches, progress, self._workers):
                if outcome.error:
                    self._fail([output.dump for output in batch.scan.outputs], outcome.error)
                for dump, receipt in (outcome.value or {}).items():
                    receipts.setdefault(dump, []).append(receipt)
        return {dump: sorted(found, key=lambda receipt: receipt.start) for dump, found in receipts.items()}

    def _finish(self, dumps: list[Dump], context: Context) -> None:
        owners = {piece.name: (piece, dump) for dump in dumps for piece in dump.assemblies(context.options)}
        files: dict[str, list[Assembled]] = {dump.name: [] for dump in dumps}
        with self._runner.progress(f"{self._shelf.wiki}: RDF files", len(owners)) as progress:
            for piece, outcome in self._runner.run(
                [piece for piece, _ in owners.values()], progress, self._workers
            ):
                name = owners[piece.name][1].name
                if outcome.value:
                    files[name].append(outcome.value)
                else:
                    self._fail([name], outcome.error or "")
        for dump in dumps:
            if dump.name not in self._causes:
                try:
                    dump.settle(files[dump.name])
                except (Fault, OSError) as error:
                    self._fail([dump.name], describe(error))
