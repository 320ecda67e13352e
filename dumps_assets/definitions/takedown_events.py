"""What a takedown leaves in Dagster's record, by which the assets downstream learn of it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import dagster as dg

from dumps_assets.datasets.takedown import TakedownReport
from dumps_assets.datasets.task import Task
from dumps_assets.definitions.metadata import as_markdown
from dumps_assets.definitions.month_totals import update_month_totals
from dumps_assets.definitions.names import SUMMARY
from dumps_assets.definitions.partitions import partition_key
from dumps_assets.definitions.record import GroupRecord
from dumps_assets.definitions.report import as_event
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.schemas import summed_up

# A partition, and the assets of it that the run reports by itself.
Told = tuple[str, Collection[dg.AssetKey]]
NOTHING_TOLD: Told = ("", ())
_CHANGED = "Changed by a takedown."


def takedown_events(
    deployment: Deployment,
    instance: dg.DagsterInstance,
    task: Task,
    reports: Sequence[TakedownReport],
    already_told: Told = NOTHING_TOLD,
) -> Iterator[dg.AssetMaterialization | dg.AssetObservation]:
    """A partition that is whole is materialized anew, with its new data version. Any other is observed."""
    registry, key, summary = deployment.registry, deployment.names.key, deployment.names.key(SUMMARY)
    for report in reports:
        for note in report.notes:  # a wiki's withdrawal or return, which is of all its months
            yield dg.AssetObservation(summary, as_markdown(f"{report.wiki.name}: {note}"))
    summed_again = {}
    for (snapshot, group), names in sorted(_changed(task, reports).items()):
        scope, partition = (
            replace(task.scope, snapshot=snapshot, as_recorded=True),
            partition_key(snapshot, group),
        )
        keys = {key(each.name) for each in registry.datasets() if each.has_asset and each.name in names}
        if not names.isdisjoint(summed_up(registry, private=False)):
            keys.add(summary)
        if partition == already_told[0]:
            keys.difference_update(already_told[1])
        record = GroupRecord(deployment, replace(task, scope=scope), group, keys, ())
        whole = [
            as_event(each, partition, _CHANGED)
            for each in record.results()
            if isinstance(each, dg.MaterializeResult)
        ]
        yield from whole
        for lacking in sorted(keys - {each.asset_key for each in whole}):
            yield dg.AssetObservation(lacking, _CHANGED, partition=partition)
        if record.is_complete:
            summed_again[snapshot] = replace(scope, as_recorded=False)
    for scope in summed_again.values():
        update_month_totals(deployment, instance, scope)


def _changed(task: Task, reports: Sequence[TakedownReport]) -> dict[tuple[str, str], set[str]]:
    """The datasets by month and group, where Dagster has a partition for that."""
    settings, changed = task.settings, dict[tuple[str, str], set[str]]()
    for each in (report for report in reports if report.wiki.name in settings.wikis):
        for month in {*each.changes, *each.rebuilt}:
            if settings.first_snapshot <= month.snapshot <= settings.latest_snapshot:
                names = changed.setdefault((month.snapshot, each.wiki.group), set())
                names.update(
                    [change.dataset for change in each.changes.get(month, ())], each.rebuilt.get(month, ())
                )
    return changed
