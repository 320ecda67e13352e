"""`snapshot_complete`: the one asset that fails a run for a wiki that is not whole."""

import dagster as dg

from dumps_assets.definitions.factory import asset_key, check_specs, group_standings, may_run
from dumps_assets.definitions.partitions import build_partitions
from dumps_assets.definitions.previews import lines_preview
from dumps_assets.definitions.resources import Farm
from dumps_assets.definitions.run_events import SUMMARY
from dumps_assets.definitions.schemas import WIKI, column_schema
from dumps_assets.errors import Fault
from dumps_assets.lake.manifest import Manifest
from dumps_assets.operations.overview import standing_lines
from dumps_assets.project import month_dataset_names
from dumps_assets.settings.model import Settings
from dumps_assets.sources.discovery import discover

_LINES = 30
_COVERAGE = {"coverage": "Warns of wikis on the servers, or in the site matrix, that the wiki list lacks."}
_TOTALS = [
    WIKI,
    ("datasets", "int", "How many of the month's datasets apply to it"),
    ("rows", "bigint", "Their rows"),
    ("bytes", "bigint", "The size of their files"),
    ("read_at", "string", "When the first of them was read, in UTC"),
]


def summary_asset(settings: Settings, private: bool) -> dg.AssetsDefinition:
    datasets = month_dataset_names(private)
    key = asset_key(SUMMARY, private)

    @dg.asset(
        key=key,
        description="Materializes once every wiki of the group has all its tables and its history. "
        "Until then it fails, and names what is lacking. A row of its preview sums up a wiki.",
        group_name="private" if private else "summary",
        deps=[asset_key(name, private) for name in datasets],
        partitions_def=build_partitions(settings),
        required_resource_keys={"farm"},
        metadata=column_schema(_TOTALS),
        output_required=False,
        check_specs=[] if private else check_specs(key, _COVERAGE, settings),
    )
    def snapshot_complete(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]
        if not may_run(context, private):
            return
        farm: Farm = context.resources.farm
        task = farm.task(context, private)
        found = group_standings(context, task, datasets)
        if lines := standing_lines(each for each in found if each.state != "published"):
            more = (
                [f"and {len(lines) - _LINES} more; see `dumps-assets status`"] if len(lines) > _LINES else []
            )
            raise dg.Failure("\n".join(lines[:_LINES] + more), allow_retries=False)
        by_wiki: dict[str, list[Manifest]] = {}
        for each in found:
            if each.manifest:
                by_wiki.setdefault(each.wiki, []).append(each.manifest)
        totals = [_totals(*pair) for pair in by_wiki.items()]
        yield dg.MaterializeResult(
            metadata={
                "wikis": len(totals),
                "rows": sum(rows for _, _, rows, _, _ in totals),
                "bytes": sum(size for _, _, _, size, _ in totals),
                **lines_preview(task.scope, _TOTALS, totals),
            },
            check_results=[] if private else [_coverage(farm, task.scope.snapshot)],
        )

    return snapshot_complete


def _totals(wiki: str, manifests: list[Manifest]) -> tuple[str, int, int, int, str]:
    return (
        wiki,
        sum(each.applicable for each in manifests),
        sum(each.rows for each in manifests),
        sum(each.bytes for each in manifests),
        min(each.read_at for each in manifests),
    )


def _coverage(farm: Farm, snapshot: str) -> dg.AssetCheckResult:
    settings = farm.settings
    try:
        found = discover(settings, snapshot, farm.api, settings.site_matrix, sizes=False)
        unlisted = [each.name for each in found if each.name not in settings.wikis]
        fault = unlisted and (
            f"the wiki list lacks {', '.join(unlisted[:10])}{' and more' if unlisted[10:] else ''}; "
            "see `dumps-assets wikis`, or name them in ignore_wikis"
        )
    except Fault as error:
        unlisted, fault = [], f"cannot look for wikis: {error}"
    return dg.AssetCheckResult(
        check_name="coverage",
        passed=not fault,
        severity=dg.AssetCheckSeverity.WARN,
        description=fault or None,
        metadata={"listed wikis": len(settings.wikis), "unlisted wikis": len(unlisted)},
    )
