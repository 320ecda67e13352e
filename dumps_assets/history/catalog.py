"""History's outputs as datasets of the lake."""

from dataclasses import replace

from dumps_assets.datasets.registry import Dataset, Job
from dumps_assets.history import columns
from dumps_assets.history.checks import CHECKS

FOLDER = "history"

_HIVE_TYPES = {
    columns.TEXT: "string",
    columns.LONG: "bigint",
    columns.INT: "int",
    columns.FLAG: "boolean",
    columns.LIST: "array<string>",
    columns.MAP: "map<string,string>",
}


CHECK_ERRORS = "history_check_errors"
NAMESPACE_MAPPING = "namespace_mapping"
INPUT_DATASETS = (*(f"tables/{table}" for table in columns.INPUTS), NAMESPACE_MAPPING)
# The dataset whose manifest keeps the counts that the checks compare.
COUNTS = f"{FOLDER}/{columns.STATS.name}"


def _dataset(folder: str, output: columns.HistoryTable) -> Dataset:
    types = {column.name: _HIVE_TYPES[column.type] for column in output.columns}
    meanings = {column.name: column.description for column in output.columns}
    checks = CHECKS.get(output.name, {})
    return Dataset(f"{folder}/{output.name}", output.description, types, meanings, checks, INPUT_DATASETS)


HISTORY_DATASETS = [_dataset(FOLDER, output) for output in columns.PUBLISHED]
ERROR_DATASETS = [
    replace(_dataset("history_errors", output), layout="private", is_report=True, has_asset=False)
    for output in columns.ERRORS
]
_CHECK_ERRORS = Dataset(
    CHECK_ERRORS,
    "One JSON line for each group of history rows that grew out of bounds or lost rows since the "
    "month before. "
    "A wiki with none has an empty file.",
    {"wiki_db": "string", "event_entity": "string", "event_type": "string", "growths": "map<string,double>"},
    {
        "wiki_db": "The wiki",
        "event_entity": "The kind of history rows",
        "event_type": "Their kind of event",
        "growths": "Each count's change since the baseline month, as a share of it",
    },
    inputs=tuple(each.name for each in HISTORY_DATASETS),
    layout="file",
    is_report=True,
)
HISTORY_JOB = Job(
    "history",
    "history",
    "Edit history",
    (*HISTORY_DATASETS, *ERROR_DATASETS, _CHECK_ERRORS),
    "dumps_assets.history.job:HistoryBuilder",
    has_private_twin=True,
)

TSV_COLUMNS = (
    columns.HistoryColumn("wiki_db", columns.TEXT, "The wiki"),
    *(each for each in columns.HISTORY.columns if each.name != "page_artificial_id"),
)
HISTORY_TSV = Dataset(
    f"{FOLDER}/tsv",
    "The events of `mediawiki_history` in the order of their time, as TSV files without a header.",
    {column.name: _HIVE_TYPES[column.type] for column in TSV_COLUMNS},
    {column.name: column.description for column in TSV_COLUMNS},
    {
        "integrity": "Every event is written, or left out for its time, and every file decompresses whole.",
        "size": "The dump is not empty while the history has events.",
        "growth": "Its rows have changed within bounds since the baseline month.",
    },
    (f"{FOLDER}/{columns.HISTORY.name}",),
    "tsv",
)
TSV_JOB = Job(
    "history_tsv",
    "history",
    "History as TSV",
    (HISTORY_TSV,),
    "dumps_assets.history.tsv:TsvBuilder",
    applies=lambda settings, wiki: (
        [HISTORY_TSV.name] * (wiki in settings.wikis and settings.wikis[wiki].history_tsv)
    ),
    setting="history_tsv = true",
)
