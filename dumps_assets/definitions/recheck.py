"""Checks that are executed without a partition, as "Execute all" does. They report from the lake."""

from collections.abc import Collection
from dataclasses import replace

import dagster as dg

from dumps_assets.datasets.status import wiki_statuses
from dumps_assets.definitions.checks import check_results
from dumps_assets.definitions.names import COVERAGE, SUMMARY
from dumps_assets.definitions.report import Events, as_events
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.summary import coverage
from dumps_assets.errors import Fault
from dumps_assets.operations.open_faults import open_faults
from dumps_assets.operations.overview import newest_month


def recheck(
    deployment: Deployment,
    context: dg.OpExecutionContext,
    private: bool,
    checks: Collection[dg.AssetCheckKey],
) -> Events:
    """Over all groups of the newest month, and whatever is still held or failed in earlier ones."""
    settings, names = deployment.settings, deployment.names
    assets = {check.asset_key for check in checks}
    datasets = {
        each.name: key
        for each in deployment.registry.datasets(private)
        if (key := names.key(each.name, private)) in assets
    }
    with deployment.task(context, newest_month(settings, private), private) as (task, log):
        scope = replace(task.scope, as_recorded=True)
        found = [(scope, each) for wiki in scope.wikis() for each in wiki_statuses(scope, wiki, datasets)]
        found += [
            (earlier.scope, each)
            for earlier in open_faults(settings, deployment.registry)
            if earlier.scope.private == private and earlier.scope.snapshot != scope.snapshot
            for each in earlier.statuses
        ]
        results = [
            result
            for name, key in datasets.items()
            for result in check_results(
                key, scope.registry[name], [p for p in found if p[1].dataset == name], ()
            )
            if dg.AssetCheckKey(key, result.check_name or "") in checks
        ]
        if dg.AssetCheckKey(summary := names.key(SUMMARY, private), COVERAGE) in checks:
            results.append(coverage(summary, task))
        if not results:
            raise Fault(f"the lake has nothing in {scope.snapshot} for these checks to look at")
        log.info(f"From the lake: all groups of {scope.snapshot}, and the open faults of earlier months")
        # Dagster would look for the partition of an `AssetCheckResult`, and fail.
        yield from as_events(results, None)
