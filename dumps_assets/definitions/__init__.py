"""The Dagster layer. It reads the run's partition and options, calls a job, and reports."""

import warnings

import dagster as dg

from dumps_assets.definitions.graph import build_definitions
from dumps_assets.project import load_settings

warnings.filterwarnings("ignore", r".*partitions_def.*", dg.PreviewWarning)
# Dagster's own parser of selections passes this parameter.
warnings.filterwarnings("ignore", r".*include_sources.*", dg.BetaWarning)


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(load_settings())
