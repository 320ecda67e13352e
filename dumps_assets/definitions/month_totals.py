"""`month_totals`: the whole farm's rows and bytes, partitioned by month alone, so that Dagster plots that."""

from collections import Counter
from dataclasses import replace
from typing import Any

import dagster as dg

from dumps_assets.datasets.task import Scope
from dumps_assets.definitions.metadata import ROW_COUNT, table
from dumps_assets.definitions.names import MONTH_TOTALS, OVERVIEW, SUMMARY
from dumps_assets.definitions.partitions import month_partitions
from dumps_assets.definitions.places import roots
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.schemas import summed_up


def month_totals_spec(deployment: Deployment) -> dg.AssetSpec:
    names, settings = deployment.names, deployment.settings
    return dg.AssetSpec(
        names.key(MONTH_TOTALS),
        description="The rows and bytes of the whole farm's tables and history, by month. The run that "
        "completes a month's last group materializes it.",
        group_name=names.of(OVERVIEW),
        deps=[names.key(SUMMARY)],
        partitions_def=month_partitions(settings),
        metadata=roots(settings, private=False),
    ).with_io_manager_key(names.resource("lake"))


def update_month_totals(deployment: Deployment, instance: dg.DagsterInstance, scope: Scope) -> None:
    """If every wiki has published the month. It reads commits alone, as this is the whole farm.

    The event belongs to no run, so that a backfill does not count it.
    """
    scope, names = replace(scope, invited=()), set(summed_up(scope.registry, private=False))
    rows, sizes = Counter[str](), Counter[str]()
    # Groups run in the list's order, so the last wikis are the likeliest to lack the month.
    for wiki in reversed(wikis := scope.wikis()):
        commits = (wiki_month := scope.wiki_month(wiki)).commits()
        due = (
            each
            for job in scope.registry.jobs.values()
            for each in job.datasets_for(scope.settings, wiki_month)
        )
        for dataset in (each for each in due if each.name in names):
            entry = commits.entry(dataset.name)
            if not (entry and entry.published):
                return
            rows[dataset.name] += entry.published.rows
            sizes[dataset.name] += entry.published.bytes
    by_dataset = table(
        ("dataset", "rows", "bytes"), [(name, rows[name], sizes[name]) for name in sorted(rows)]
    )
    metadata: dict[str, Any] = {
        ROW_COUNT: rows.total(),
        "bytes": sizes.total(),
        "wikis": len(wikis),
        "datasets": by_dataset,
    }
    instance.report_runless_asset_event(
        dg.AssetMaterialization(deployment.names.key(MONTH_TOTALS), None, metadata, scope.snapshot)
    )
