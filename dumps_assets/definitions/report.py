"""Turns what the lake says of a group's wikis into a materialization, or into the step's failure."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import dagster as dg

from dumps_assets.datasets.registry import Dataset
from dumps_assets.datasets.status import Status, status_lines
from dumps_assets.datasets.task import Scope
from dumps_assets.definitions.check_errors import check_errors
from dumps_assets.definitions.metadata import (
    ERRORS,
    FAILING,
    NEXT_STEP,
    ROW_COUNT,
    acceptances,
    figures,
    first_lines,
    in_full,
    table,
)
from dumps_assets.definitions.places import places_of
from dumps_assets.history.catalog import CHECK_ERRORS
from dumps_assets.operations.advice import next_steps
from dumps_assets.work.receipts import digest

Result = dg.MaterializeResult[None] | dg.AssetCheckResult
Events = Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]
_LINES = 30


def data_version(found: Sequence[Status]) -> dg.DataVersion:
    return dg.DataVersion(
        digest(sorted((each.wiki, each.manifest.version) for each in found if each.manifest))[:32]
    )


def materialization(
    key: dg.AssetKey, dataset: Dataset, found: Sequence[Status], scope: Scope, group: str
) -> dg.MaterializeResult[None]:
    """Of a dataset that every wiki of the group has.

    Dagster's database gets no wiki text: a takedown cannot reach it.
    """
    manifests = [each.manifest for each in found if each.manifest]
    counts = {
        ROW_COUNT: sum(each.rows for each in manifests),
        "bytes": sum(each.bytes for each in manifests),
        "published wikis": len(manifests),
        **{
            label: sum(each.stats.get(name, 0) for each in manifests)
            for label, name in dataset.figures.items()
        },
    }
    if absent := sum(not each.applicable for each in manifests):
        counts["wikis without this"] = absent
    metadata: dict[str, Any] = figures(counts, scope.settings, group)
    metadata |= places_of(dataset, found) | acceptances(found)
    if not found:
        metadata["note"] = "No wiki of this group has anything to do here."
    if dataset.is_parquet:
        label = scope.settings.lake.month("private" if scope.private else "public", scope.snapshot).label
        view = f"{'private.' if scope.private else ''}{dataset.short_name}"
        query = f"SELECT * FROM {view} WHERE snapshot = '{label}' LIMIT 20"
        metadata["preview"] = dg.MetadataValue.md(f'`dumps-assets sql "{query}"`')
    elif dataset.name == CHECK_ERRORS:
        metadata |= check_errors(found)
    elif files := [(file.name, file.bytes, file.sha256) for each in manifests for file in each.files]:
        metadata["files"] = table(("file", "bytes", "sha256"), files[:200])
    return dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=data_version(found))


def as_event(
    result: dg.MaterializeResult[None], partition: str | None, description: str | None = None
) -> dg.AssetMaterialization:
    """For an op that is not the asset's own."""
    assert result.asset_key, "every result of ours names its asset"
    tags = {}
    if version := result.data_version:
        tags = {"dagster/data_version": version.value, "dagster/data_version_is_user_provided": "true"}
    return dg.AssetMaterialization(result.asset_key, description, result.metadata, partition, tags)


def as_events(results: Iterable[Result], partition: str | None, description: str | None = None) -> Events:
    for each in results:
        if isinstance(each, dg.MaterializeResult):
            yield as_event(each, partition, description)
        else:
            assert each.asset_key and each.check_name, "every result of ours names its check"
            yield dg.AssetCheckEvaluation(
                each.asset_key,
                each.check_name,
                each.passed,
                each.metadata,
                severity=each.severity,
                description=each.description,
                partition=partition,
            )


def failure(errors: list[str], lacking: Sequence[Status], scope: Scope) -> dg.Failure:
    lines = first_lines([*errors, *status_lines(lacking)], _LINES)
    metadata: dict[str, Any] = {
        ERRORS: dg.MetadataValue.json(errors),
        FAILING: dg.MetadataValue.json([in_full(each, each.cause, scope) for each in lacking]),
    }
    if steps := next_steps(scope, lacking):
        metadata[NEXT_STEP] = "\n".join(steps)
    return dg.Failure("\n".join(lines), metadata, allow_retries=False)
