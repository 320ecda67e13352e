"""The Dagster layer. It reads the run's partition and options, calls a job, and reports."""

import warnings

import dagster as dg

from dumps_assets.definitions.builder import DumpsAssets

__all__ = ["DumpsAssets", "defs"]

warnings.filterwarnings("ignore", r".*partitions_def.*", dg.PreviewWarning)
# Dagster's own parser of selections passes this parameter.
warnings.filterwarnings("ignore", r".*include_sources.*", dg.BetaWarning)


@dg.definitions
def defs() -> dg.Definitions:
    """A code location with the farm alone. A step spreads its own work, so it needs no second process."""
    return dg.Definitions.merge(DumpsAssets().definitions(), dg.Definitions(executor=dg.in_process_executor))
