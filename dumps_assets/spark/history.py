"""History on a cluster: DuckDB on one executor for a wiki that fits there, and Spark SQL for a larger one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pyspark.sql import SparkSession

from dumps_assets.errors import Fault, Transient
from dumps_assets.history import pieces
from dumps_assets.history.pieces import BuildHistory, Delivery, HistoryRequest
from dumps_assets.spark.cluster import Cluster
from dumps_assets.spark.config import WORKER_ROWS
from dumps_assets.spark.failures import explained
from dumps_assets.spark.history_sql import SparkRun, spark_steps
from dumps_assets.work.runner import Runner

# Wikis that share a run pay its fixed cost once, but have their output shuffled once more.
_SHARED_ROWS = 100_000_000
_SHARED_WIKIS = 1000
_PARTITION_ROWS = 500_000
_PARTITIONS = "spark.sql.shuffle.partitions"


@dataclass(frozen=True)
class SparkHistory(BuildHistory):
    """Runs on the driver, which sees no rows but namespaces and counts."""

    cluster: Cluster = field(kw_only=True)
    runner: Runner = field(kw_only=True)

    def run(self) -> list[Delivery]:
        first, steps = self.requests[0].wiki_month.wiki, spark_steps()
        title = f"history of {first}" + (f" and {len(self.requests) - 1} more" if self.requests[1:] else "")
        with self.runner.progress(title) as progress:
            progress.total += len(steps) + 1
            try:
                with (
                    explained("Spark could not build history"),
                    SparkRun(self._session(), self.cluster.transit, self.requests) as run,
                ):
                    for step in steps:
                        run.take(step)
                        progress.advance()
                    deliveries = run.deliveries()
            except Fault as fault:
                if "CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND" in str(fault):
                    raise Transient("both executors that kept a table of history were lost") from None
                raise
            progress.advance()
        return deliveries

    def _session(self) -> SparkSession:
        session = self.cluster.session.newSession()
        if _PARTITIONS not in self.cluster.config:
            needed = math.ceil(sum(request.rows for request in self.requests) / _PARTITION_ROWS)
            session.conf.set(_PARTITIONS, max(needed, self.cluster.cores))
        return session


def plan(cluster: Cluster, runner: Runner, requests: Sequence[HistoryRequest]) -> list[BuildHistory]:
    """Spark SQL's runs come last, as the driver starts no other piece during one."""
    limit = int(cluster.config[WORKER_ROWS])
    small = [each for each in requests if each.rows < limit]
    large = pieces.batches([each for each in requests if each.rows >= limit], _SHARED_WIKIS, _SHARED_ROWS)
    return [
        *(replace(each, threads=1) for each in (pieces.plan(small, cluster.cores) if small else ())),
        *(SparkHistory(each, cluster=cluster, runner=runner) for each in large),
    ]
