"""The assets of the `history` group, and their private twins."""

import dagster as dg

from dumps_assets.definitions.factory import PRIVATE, asset_key, dataset_assets, may_run, perform
from dumps_assets.definitions.partitions import build_partitions
from dumps_assets.definitions.previews import lines_preview
from dumps_assets.definitions.resources import Farm
from dumps_assets.definitions.schemas import WIKI, column_schema
from dumps_assets.history.catalog import CHECK_ERRORS, HISTORY_DATASETS, INPUT_DATASETS
from dumps_assets.history.job import build_history, write_check_errors
from dumps_assets.settings.model import Settings

_GROUP = "history"
_LINE = [
    WIKI,
    ("event_entity", "string", "The kind of history rows"),
    ("event_type", "string", "Their kind of event"),
    ("growths", "map<string,double>", "Each count's change since the baseline month, as a share of it"),
]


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
        metadata=column_schema(_LINE),
        required_resource_keys={"farm"},
        output_required=False,
    )
    def check_errors(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]
        if may_run(context, private):
            farm: Farm = context.resources.farm
            task = farm.task(context, private)
            written = perform(lambda: write_check_errors(task))
            rows = [[line[name] for name, _, _ in _LINE] for lines in written.values() for line in lines]
            counts = {"dagster/row_count": len(rows), "wikis": len(written)}
            yield dg.MaterializeResult(metadata=counts | lines_preview(task.scope, _LINE, rows))

    return [tables, check_errors]
