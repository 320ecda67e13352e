"""Spark's properties: our defaults, the `[spark]` table over them, and those that results depend on."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dumps_assets.errors import UsageError, suggestion
from dumps_assets.settings.model import Settings

EXECUTOR_WAIT = "spark.dumps_assets.executor_wait"
WORKER_ROWS = "spark.dumps_assets.worker_history_rows"
PYTHON = "spark.pyspark.python"

_LOGGING = Path(__file__).parents[1] / "templates" / "spark-log4j2.properties"
# Kubernetes' `secrets` and `secretKeyRef` properties name a secret, and do not hold one.
_SECRET = re.compile(
    r"^(?!.*\.(secrets|secretKeyRef)\.).*(secret|password|pwd|token|(secret|access)[._]key)$", re.I
)
_SIZE = r"\d+([kmgt]b?)?", "a size, such as 4g"
_FORMS = {
    "spark.master": (r"local(\[.+\])?|yarn|(spark|k8s)://.+", "spark://host:7077, local[N], yarn or k8s://…"),
    "spark.driver.memory": _SIZE,
    "spark.executor.memory": _SIZE,
    "spark.sql.shuffle.partitions": (r"[1-9]\d*", "a whole number"),
    EXECUTOR_WAIT: (r"[1-9]\d*", "a whole number of seconds, from 1"),
    WORKER_ROWS: (r"\d+", "a whole number of rows"),
}
_ON_THIS_MACHINE = re.compile(r"local|spark://(127\.0\.0\.1|localhost):")

_DEFAULTS = {
    EXECUTOR_WAIT: "300",
    WORKER_ROWS: "100000000",
    "spark.app.name": "dumps-assets",
    "spark.driver.memory": "4g",
    "spark.executor.memory": "4g",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
    "spark.executorEnv.RAYON_NUM_THREADS": "1",
    "spark.driver.defaultJavaOptions": f"-Dlog4j2.configurationFile={_LOGGING.as_uri()}",
    "spark.ui.enabled": "false",  # it has no login, and can kill jobs
    "spark.ui.showConsoleProgress": "false",
    "spark.io.encryption.enabled": "true",  # of the rows that Spark SQL shuffles and keeps
    "spark.rdd.compress": "true",
    "spark.speculation": "false",  # a second copy of a task would open a connection that nobody counts
}
_FIXED = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
}


def spark_config(settings: Settings) -> dict[str, str]:
    given = dict(_flat(settings.spark))
    for key, value in given.items():
        if not key.startswith("spark."):
            raise UsageError(f'[spark] {key}: write the whole name, such as "spark.master"')
        if _SECRET.search(key):
            raise UsageError(
                f"[spark] {key} would show in a command line; "
                "put it in $SPARK_CONF_DIR/spark-defaults.conf instead"
            )
        if key.startswith("spark.dumps_assets.") and key not in _FORMS:
            raise UsageError(f"[spark] unknown key {key}{suggestion(key, (EXECUTOR_WAIT, WORKER_ROWS))}")
        if key in _FORMS and not re.fullmatch(_FORMS[key][0], value, re.I):
            raise UsageError(f"[spark] {key}: write {_FORMS[key][1]}")
        if _FIXED.get(key, value) != value:
            raise UsageError(f"[spark] {key} must be {_FIXED[key]}, as the results depend on it")
    if "spark.master" not in given:
        raise UsageError('engine = "spark" needs "spark.master" under [spark], such as "spark://host:7077"')
    placed = {
        PYTHON: os.environ.get("PYSPARK_PYTHON", sys.executable),
        "spark.local.dir": str(settings.lake.temp / "spark-local"),
        "spark.sql.warehouse.dir": str(settings.lake.temp / "spark-warehouse"),
    }
    if _ON_THIS_MACHINE.match(given["spark.master"]):
        placed["spark.driver.host"] = "127.0.0.1"
    return _DEFAULTS | placed | given | _FIXED


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads an unquoted `spark.master` as nested tables."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value).lower() if isinstance(value, bool) else str(value)
