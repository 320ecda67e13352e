"""The assets of the `history` group, and their private twins."""

from pathlib import Path
from typing import Any

import dagster as dg

from dumps_assets.definitions.factory import PRIVATE, asset_key, dataset_assets, may_run, perform
from dumps_assets.definitions.partitions import build_partitions
from dumps_assets.definitions.report import table
from dumps_assets.definitions.resources import Farm
from dumps_assets.farm.settings import Settings
from dumps_assets.history.catalog import CHECK_ERRORS, HISTORY_DATASETS, INPUT_DATASETS
from dumps_assets.history.job import build_history, write_check_errors

_GROUP = "history"
_PREVIEW_LINES = 20
_LINE = {
    "wiki_db": "string",
    "event_entity": "string",
    "event_type": "string",
    "growths": "map<string,double>",
}


def history_assets(settings: Settings, private: bool) -> list[dg.AssetsDefinition]:
    tables = dataset_assets(
        "history",
        HISTORY_DATASETS,
        lambda task, _selected, _farm: build_history(task),
        settings,
        group=_GROUP,
        private=private,
        deps=INPUT_DATASETS,
    )

    @dg.asset(
        key=asset_key(CHECK_ERRORS, private),
        description="One JSON line for each group of history rows that grew out of bounds or lost rows "
        "since the month before. A wiki with none has an empty file.",
        group_name=PRIVATE if private else _GROUP,
        deps=tables.keys,
        partitions_def=build_partitions(settings),
        kinds={"json"},
        metadata={"dagster/column_schema": dg.TableSchema.from_name_type_dict(_LINE)},
        required_resource_keys={"farm"},
        output_required=False,
    )
    def check_errors(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]
        if may_run(context, private):
            farm: Farm = context.resources.farm
            written: dict[Path, list[dict[str, Any]]] = {}
            perform(lambda: written.update(write_check_errors(farm.task(context, private))))
            yield dg.MaterializeResult(metadata=_summary(written))

    return [tables, check_errors]


def _summary(written: dict[Path, list[dict[str, Any]]]) -> dict[str, Any]:
    rows = [[*line.values(), path] for path, lines in written.items() for line in lines]
    preview = {"preview": table([*_LINE, "file"], rows[:_PREVIEW_LINES])} if rows else {}
    return {"dagster/row_count": len(rows), "wikis": len(written), **preview}
