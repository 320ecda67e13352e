"""`snapshot_complete`: the one asset that fails a run for a wiki that is not whole."""

import dagster as dg

from dumps_assets.definitions.factory import asset_key, group_standings, may_run
from dumps_assets.definitions.partitions import build_partitions
from dumps_assets.definitions.resources import Farm
from dumps_assets.farm.settings import Settings
from dumps_assets.project import month_datasets
from dumps_assets.work.problems import Problem, problem_lines

_LINES = 30


def summary_asset(settings: Settings, private: bool) -> dg.AssetsDefinition:
    datasets = [dataset.name for dataset in month_datasets(private)]

    @dg.asset(
        key=asset_key("snapshot_complete", private),
        description="Materializes once every wiki of the group has all its tables and its history. "
        "Until then it fails, and names what is lacking.",
        group_name="private" if private else "summary",
        deps=[asset_key(name, private) for name in datasets],
        partitions_def=build_partitions(settings),
        required_resource_keys={"farm"},
        output_required=False,
    )
    def snapshot_complete(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]
        if not may_run(context, private):
            return
        farm: Farm = context.resources.farm
        task = farm.task(context, private)
        found = group_standings(context, task, datasets)
        lacking = [Problem(s.wiki, s.dataset, s.state, s.cause) for s in found if s.state != "published"]
        if lacking:
            lines = problem_lines(lacking)
            more = (
                [f"and {len(lines) - _LINES} more; see `dumps-assets status`"] if len(lines) > _LINES else []
            )
            raise dg.Failure("\n".join(lines[:_LINES] + more), allow_retries=False)
        manifests = [each.manifest for each in found if each.manifest]
        yield dg.MaterializeResult(
            metadata={
                "wikis": len({each.wiki for each in found}),
                "rows": sum(manifest.rows for manifest in manifests),
                "bytes": sum(manifest.bytes for manifest in manifests),
            }
        )

    return snapshot_complete
