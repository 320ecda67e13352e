"""The job: a month of history, built, judged and then published or held."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from dumps_assets.datasets.accepted_loss import AcceptedLoss, accepted_loss
from dumps_assets.datasets.build import Build, Builder, Built
from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault
from dumps_assets.history.catalog import (
    CHECK_ERRORS,
    COUNTS,
    ERROR_DATASETS,
    FOLDER,
    HISTORY_DATASETS,
    INPUT_DATASETS,
    NAMESPACE_MAPPING,
)
from dumps_assets.history.checks import findings
from dumps_assets.history.counts import Counts
from dumps_assets.history.growth import Pair, Verdict, compare
from dumps_assets.history.pieces import BuildHistory, Delivery, HistoryPlanner, HistoryRequest, plan
from dumps_assets.lake.commit import Failure
from dumps_assets.lake.files import fresh_folder, remove, write_json_lines
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Baseline, Manifest, describe_file
from dumps_assets.lake.partition import Partition
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.runner import Flow, outcomes_of

_TABLES = [dataset.name for dataset in HISTORY_DATASETS]
_HOPELESS_RUNS = 8


class HistoryBuilder(Builder):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._planned: dict[str, BuildHistory] = {}
        self._pairs: dict[str, Pair] = {}  # of the wikis that this run has built
        self._failed_runs, self._has_built = 0, False

    def due(self, build: Build, asked: Collection[str]) -> set[str]:
        """One run makes all outputs. Only the check errors can be written alone, from the stored counts."""
        if not set(asked).isdisjoint(_TABLES) and super().due(build, _TABLES):
            return set(build.datasets)
        return super().due(build, {CHECK_ERRORS}.intersection(asked))

    def batches(self, wikis: Sequence[Wiki]) -> list[list[Wiki]]:
        """Small wikis share a run of the SQL. Their sizes are read here, and again under their locks."""
        requests = []
        for wiki in wikis:
            wiki_month = self.task.scope.wiki_month(wiki)
            commits = wiki_month.commits()
            with suppress(Fault):  # its own build names the fault
                inputs = {
                    name: each
                    for name in INPUT_DATASETS
                    if (each := Partition(wiki_month, name).manifest(commits))
                }
                if len(inputs) == len(INPUT_DATASETS):
                    requests.append(HistoryRequest(wiki_month, inputs, wiki.move_log_page_since))
        if isinstance(engine := self.task.runner.engine, HistoryPlanner):
            pieces = engine.plan_history(requests, self.task.runner)
        else:
            pieces = plan(requests, self.task.settings.workers)
        self._planned = {each.wiki_month.wiki: piece for piece in pieces for each in piece.requests}
        by_name = {wiki.name: wiki for wiki in wikis}
        together = [[by_name.pop(each.wiki_month.wiki) for each in piece.requests] for piece in pieces]
        return together + [[wiki] for wiki in by_name.values()]

    def build_together(self, builds: Sequence[Build]) -> Flow[None]:
        owners, requests = {build.wiki.name: build for build in builds}, []
        for build in builds:
            with build.on_its_own():
                if build.due == {CHECK_ERRORS}:
                    yield from self.build(build)
                elif inputs := build.inputs(INPUT_DATASETS):
                    remove(build.wiki_month.work / FOLDER)  # what a killed run left
                    requests.append(HistoryRequest(build.wiki_month, inputs, build.wiki.move_log_page_since))
        if not requests:
            return
        planned = self._planned.get(requests[0].wiki_month.wiki) or BuildHistory(requests)
        delivered = yield from self._deliveries(replace(planned, requests=requests), owners)
        doubtful = []

        def judge(request: HistoryRequest, delivery: Delivery) -> None:
            with (build := owners[request.wiki_month.wiki]).on_its_own():
                baseline = build.partition(COUNTS).baseline(request.read_at)
                self._pairs |= (pair := _pair(build.wiki.name, baseline, delivery.counts))
                verdicts = compare(pair, self.task.settings.history).get(build.wiki.name, {})
                if any(verdict.wrong for verdict in verdicts.values()):
                    doubtful.append((build, request, delivery, baseline))
                else:
                    self._publish(build, request, delivery, baseline, verdicts)

        self.task.settings.lake.store.each(lambda pair: judge(*pair), delivered)
        if doubtful:
            yield ()  # whether wrong counts hold a wiki depends on their share in its whole group
            judged = compare(self._other_wikis() | self._pairs, self.task.settings.history)
            for build, request, delivery, baseline in doubtful:
                with build.on_its_own():
                    self._publish(build, request, delivery, baseline, judged[build.wiki.name])

    def build(self, build: Build) -> Flow[None]:
        if counts := _newest_counts(build.wiki_month):
            build.publish([_check_errors(build, counts)])
        else:
            build.fail(build.due, Failure("waits for history", "waiting"))
        yield from ()

    def tidy(self, build: Build) -> None:
        remove(build.wiki_month.work / FOLDER)

    def _deliveries(
        self, piece: BuildHistory, owners: Mapping[str, Build]
    ) -> Flow[list[tuple[HistoryRequest, Delivery]]]:
        delivered: list[tuple[HistoryRequest, Delivery]] = []
        pieces = [piece]
        while pieces:
            ended = zip(pieces, (yield from outcomes_of(pieces)), strict=True)
            pieces = []
            for each, outcome in ended:
                self._has_built |= outcome.value is not None
                self._failed_runs += outcome.value is None
                if outcome.value is not None:
                    delivered += zip(each.requests, outcome.value, strict=True)
                # A shared run's fault may be one wiki's, but hardly if many runs fail and none succeeds.
                elif len(each.requests) > 1 and (self._has_built or self._failed_runs < _HOPELESS_RUNS):
                    self.task.runner.reporter.info(
                        f"history of {len(each.requests)} wikis is halved after: {outcome.error}"
                    )
                    pieces += each.halves()
                else:
                    for build in (owners[request.wiki_month.wiki] for request in each.requests):
                        build.fail(build.due, Failure(outcome.error or ""))
        return delivered

    def _other_wikis(self) -> dict[str, Pair]:
        """The rest of the group counts in the wrong-row ratio, so that a rerun is judged as the first
        run was.
        """
        scope, groups = self.task.scope, {wiki.group for wiki in self.task.wikis}
        pairs: dict[str, Pair] = {}
        for wiki in scope.wikis():
            if wiki.group in groups and wiki.name not in self._pairs:
                with suppress(Fault):  # a damaged manifest shows on its own wiki
                    if counts := _newest_counts(wiki_month := scope.wiki_month(wiki)):
                        baseline = Partition(wiki_month, COUNTS).baseline(counts.read_at)
                        pairs |= _pair(wiki.name, baseline, Counts(**counts.stats["counts"]))
        return pairs

    def _explaining_loss(
        self, wiki: str, inputs: Mapping[str, Manifest], verdicts: Mapping[str, Verdict]
    ) -> AcceptedLoss | None:
        """The tables' accepted loss, if nothing else makes the wiki's growth checks fail."""
        if not any(each.fails for each in verdicts.values()) or not (loss := accepted_loss(inputs)):
            return None
        excused = {wiki: self._pairs[wiki]._replace(excused=loss.rows)}
        verdicts = compare(excused, self.task.settings.history)[wiki]
        if any(each.wrong for each in verdicts.values()):
            verdicts = compare(self._other_wikis() | self._pairs | excused, self.task.settings.history)[wiki]
        return None if any(each.fails for each in verdicts.values()) else loss

    def _publish(
        self,
        build: Build,
        request: HistoryRequest,
        delivery: Delivery,
        baseline: Baseline,
        verdicts: Mapping[str, Verdict],
    ) -> None:
        site_statistics = request.inputs[NAMESPACE_MAPPING].stats.get("statistics", {})
        before = pair.before if (pair := self._pairs.get(build.wiki.name)) else None
        found = findings(delivery.counts, before, verdicts, site_statistics, self.task.settings.history)
        lines = [line for verdict in verdicts.values() for line in verdict.lines]
        stats = {"counts": vars(delivery.counts), "check_errors": lines}
        # Next month is compared with the wiki as it was read, and not with what a takedown has left of it.
        if former := build.former(COUNTS, request.read_at):
            stats = former.stats
        built, loss = {}, self._explaining_loss(build.wiki.name, request.inputs, verdicts)
        for dataset in (*HISTORY_DATASETS, *ERROR_DATASETS):
            name = dataset.short_name
            manifest = Manifest(
                request.read_at,
                delivery.files[name],
                found.get(name, []) + (baseline.warnings("growth") if "growth" in dataset.checks else []),
                baseline.month,
                stats if dataset.name == COUNTS else {},
            )
            manifest = loss.covering(manifest) if loss else manifest
            # Each table names the others as inputs, so that all are held, accepted and stale together.
            inputs = (
                []
                if dataset.is_report
                else [each for each in (*INPUT_DATASETS, *_TABLES) if each != dataset.name]
            )
            built[dataset.name] = Built(dataset.name, delivery.folder / name, manifest, inputs)
        build.publish([*built.values(), _check_errors(build, built[COUNTS].manifest)])


def _check_errors(build: Build, counts: Manifest) -> Built:
    path = fresh_folder(build.partition(CHECK_ERRORS).work) / f"{build.wiki.name}.json"
    write_json_lines(path, lines := counts.stats["check_errors"])
    return Built(CHECK_ERRORS, path.parent, Manifest(counts.read_at, [describe_file(path, len(lines))]), ())


def _newest_counts(wiki_month: WikiMonth) -> Manifest | None:
    partition = Partition(wiki_month, COUNTS)
    return partition.held_manifest() or partition.manifest()


def _pair(wiki: str, baseline: Baseline, counts: Counts) -> dict[str, Pair]:
    if not baseline.month or not baseline.manifest:
        return {}
    return {wiki: Pair(counts, Counts(**baseline.manifest.stats["counts"]), baseline.month)}
