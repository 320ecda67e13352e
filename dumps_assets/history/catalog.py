"""History's outputs as datasets of the lake."""

from dumps_assets.history import columns
from dumps_assets.history.checks import CHECKS
from dumps_assets.lake.dataset import Dataset

FOLDER = "history"

_HIVE_TYPES = {
    columns.TEXT: "string",
    columns.LONG: "bigint",
    columns.INT: "int",
    columns.FLAG: "boolean",
    columns.LIST: "array<string>",
    columns.MAP: "map<string,string>",
}


def _dataset(folder: str, output: columns.Output) -> Dataset:
    types = {column.name: _HIVE_TYPES[column.type] for column in output.columns}
    meanings = {column.name: column.description for column in output.columns}
    return Dataset(
        f"{folder}/{output.name}", output.description, types, meanings, CHECKS.get(output.name, {})
    )


HISTORY_DATASETS = [_dataset(FOLDER, output) for output in columns.PUBLISHED]
ERROR_DATASETS = [_dataset("history_errors", output) for output in columns.ERRORS]
CHECK_ERRORS = "history_check_errors"

# The dataset whose manifest keeps the counts that the checks compare.
LEDGER = f"{FOLDER}/{columns.STATS.name}"
NAMESPACE_MAPPING = "namespace_mapping"
INPUT_DATASETS = [*(f"tables/{table}" for table in columns.INPUTS), NAMESPACE_MAPPING]
