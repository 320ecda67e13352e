"""What Dagster's record should say of one month and group, by the lake."""

from collections.abc import Collection, Iterator

import dagster as dg

from dumps_assets.datasets.status import Status, wiki_statuses
from dumps_assets.datasets.task import Task
from dumps_assets.definitions.checks import check_results
from dumps_assets.definitions.names import COVERAGE, SUMMARY
from dumps_assets.definitions.report import Result, materialization
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.schemas import lineage, summed_up
from dumps_assets.definitions.summary import coverage, totals


class GroupRecord:
    """Of the assets `keys`, and of `checks`. An asset is materialized if every wiki of the group has it."""

    def __init__(
        self,
        deployment: Deployment,
        task: Task,
        group: str,
        keys: Collection[dg.AssetKey],
        checks: Collection[dg.AssetCheckKey],
    ) -> None:
        scope, private = task.scope, task.scope.private
        self._task, self._group, self._keys, self._checks = task, group, keys, checks
        self._asked = {wiki.name for wiki in task.wikis}
        self._summary = deployment.names.key(SUMMARY, private)
        reported = {*keys, *(check.asset_key for check in checks)}
        every = {name: deployment.names.key(name, private) for name in lineage(deployment, private)}
        self._reported = {name: key for name, key in every.items() if key in reported}
        self._summed = summed_up(scope.registry, private) if self._summary in keys else []
        self._found: dict[str, list[Status]] = {name: [] for name in (*self._reported, *self._summed)}
        self.statuses = [
            each for wiki in scope.wikis(group) for each in wiki_statuses(scope, wiki, self._found)
        ]
        for status in self.statuses:
            self._found[status.dataset].append(status)

    def _is_whole(self, dataset: str) -> bool:
        return all(each.state == "published" for each in self._found[dataset])

    @property
    def is_complete(self) -> bool:
        """Whether `snapshot_complete` is among the assets, and is whole."""
        return bool(self._summed) and all(map(self._is_whole, self._summed))

    def results(self) -> Iterator[Result]:
        scope = self._task.scope
        for name, key in self._reported.items():
            dataset, found = scope.registry[name], self._found[name]
            if key in self._keys and self._is_whole(name):
                yield materialization(key, dataset, found, scope, self._group)
            for each in check_results(key, dataset, [(scope, status) for status in found], self._asked):
                if dg.AssetCheckKey(key, each.check_name or "") in self._checks:
                    yield each
        if self.is_complete:
            summed = [status for name in self._summed for status in self._found[name]]
            yield totals(self._summary, summed, scope, self._group)
        if dg.AssetCheckKey(self._summary, COVERAGE) in self._checks:
            yield coverage(self._summary, self._task)

    @property
    def lacking(self) -> list[Status]:
        """What makes the step fail.

        A wiki that this run left alone and that was never run leaves its partition missing, not failed.
        """
        wanted = {*self._summed, *(name for name, key in self._reported.items() if key in self._keys)}
        return [
            each
            for each in self.statuses
            if each.dataset in wanted and each.state != "published"
            if each.wiki in self._asked or each.state in ("failed", "held")
        ]
