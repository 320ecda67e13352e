"""The two datasets of findings. They reveal what was hidden, so they are private and hold no values."""

from dumps_assets.datasets.registry import Dataset, Job
from dumps_assets.settings.model import Settings

COLUMNS = {
    "revision_id": "bigint",
    "page_id": "bigint",
    "revision_timestamp": "string",
    "reasons": "array<string>",
    "in_archive": "boolean",
    "window_start": "string",
    "window_end": "string",
    "run_at": "string",
}
_MEANINGS = {
    "revision_id": "The revision",
    "page_id": "Its page",
    "revision_timestamp": "When it was saved",
    "reasons": "How the two sides differ, such as `missing_from_target`",
    "in_archive": "Whether the database has it among the revisions of deleted pages",
    "window_start": "Start of the compared window; NULL over all time",
    "window_end": "End of that window",
    "run_at": "When the comparison ran",
}
_CHECKS = {
    "hidden_since": "No public table or dump shows anything that a takedown would remove.",
    "revisions_match": "Warns of revisions that are missing or differ. Deletions and imports do that too.",
}
_FIGURES = {"rows in database": "rows_in_database", "rows in target": "rows_in_target"}

ALL_TIME = Dataset(
    "revision_mismatches",
    "One row for each revision, of any age, that is missing or differs between the lake and the database.",
    COLUMNS,
    _MEANINGS,
    _CHECKS,
    ("tables/revision",),
    reads=("revision", "archive"),
    layout="private",
    is_report=True,
    figures=_FIGURES,
)
RECENT = Dataset(
    "recent_revision_mismatches",
    "One row for each recent revision that is missing or differs, and for each that was hidden since.",
    COLUMNS,
    _MEANINGS,
    _CHECKS,
    ("tables/revision",),
    reads=("revision", "archive"),
    layout="private",
    is_report=True,
    figures=_FIGURES,
)


def _with_database(settings: Settings, wiki: str) -> list[str]:
    """A wiki that is read from dump files has nothing to be compared with."""
    is_from_files = wiki in settings.wikis and settings.wikis[wiki].dump_files
    return [] if is_from_files else [ALL_TIME.name, RECENT.name]


RECONCILIATION_JOBS = [
    Job(
        dataset.name,
        "reconciliation",
        "",
        (dataset,),
        "dumps_assets.reconciliation.job:ReconciliationBuilder",
        is_monthly=False,
        lock="own",
        command=command,
        applies=_with_database,
    )
    for dataset, command in ((ALL_TIME, "reconcile"), (RECENT, "reconcile --since 24h"))
]
