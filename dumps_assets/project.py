"""The project as a whole: its checked settings, and the registry of its datasets."""

import runpy
from pathlib import Path

from dumps_assets.datasets.registry import Job, Registry
from dumps_assets.datasets.task import Scope
from dumps_assets.errors import UsageError, describe
from dumps_assets.history.catalog import HISTORY_JOB, TSV_JOB
from dumps_assets.metrics.catalog import METRICS_JOB
from dumps_assets.reconciliation.catalog import RECONCILIATION_JOBS
from dumps_assets.settings.file import read_settings
from dumps_assets.settings.model import Settings
from dumps_assets.tables.catalog import TABLES_JOB
from dumps_assets.tables.own import check_declarations, tables_job
from dumps_assets.tables.policy import check_table_names
from dumps_assets.wikibase.catalog import RDF_JOB
from dumps_assets.xml.catalog import XML_JOB

_AFTER_TABLES = (HISTORY_JOB, METRICS_JOB, TSV_JOB, XML_JOB, RDF_JOB)


def load_settings(file: Path | None = None) -> Settings:
    settings = read_settings(file)
    check_declarations(settings, Registry([TABLES_JOB, *_AFTER_TABLES, *RECONCILIATION_JOBS]))
    check_table_names(settings)
    return settings


def registry_of(settings: Settings) -> Registry:
    own = [job for path in settings.dataset_files for job in _jobs_in(settings.root / path)]
    return Registry([tables_job(settings), *_AFTER_TABLES, *own, *RECONCILIATION_JOBS])


def scope_of(settings: Settings, snapshot: str, private: bool = False) -> Scope:
    return Scope(settings, registry_of(settings), snapshot, private)


def _jobs_in(path: Path) -> list[Job]:
    try:
        jobs = [each for each in runpy.run_path(str(path)).values() if isinstance(each, Job)]
    except Exception as error:
        raise UsageError(f"dataset_files: cannot load {path}: {describe(error)}") from None
    if not jobs:
        raise UsageError(
            f"dataset_files: {path} declares no dataset; assign `derived_dataset(...)` to a name"
        )
    return jobs
