"""What `doctor` says of the cluster."""

from contextlib import closing

from dumps_assets.errors import Fault
from dumps_assets.settings.model import Settings
from dumps_assets.spark.cluster import Cluster
from dumps_assets.spark.probe import source_digest


def problems(settings: Settings) -> list[str]:
    """Starts Spark, asks every executor, and stops it again."""
    try:
        with closing(Cluster(settings)) as cluster:
            return examine(cluster)
    except Fault as fault:
        return [str(fault)]


def examine(cluster: Cluster) -> list[str]:
    return [f"Spark: {problem}" for problem in cluster.problems(digest=source_digest())]
