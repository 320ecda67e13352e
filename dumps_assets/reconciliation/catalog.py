"""The two datasets of findings. They reveal what was hidden, so they are private and hold no values."""

from dumps_assets.lake.dataset import Dataset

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
_CHECKS = {
    "hidden_since": "The public lake shows no revision, log entry or user that the wiki has hidden since.",
    "revisions_match": "Warns of revisions that are missing or differ. Deletions and imports do that too.",
}

ALL_TIME = Dataset(
    "revision_mismatches",
    "One row for each revision, of any age, that is missing or differs between the lake and the database.",
    COLUMNS,
    _CHECKS,
)
RECENT = Dataset(
    "recent_revision_mismatches",
    "One row for each recent revision that is missing or differs, and for each that was hidden since.",
    COLUMNS,
    _CHECKS,
)
RECONCILIATION_DATASETS = [ALL_TIME, RECENT]
