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
            return examine(cluster, settings)
    except Fault as fault:
        return [str(fault)]


def examine(cluster: Cluster, settings: Settings) -> list[str]:
    sources = [
        wiki.source(settings.latest_snapshot, private)
        for wiki in settings.wikis.values()
        if not wiki.dump_files
        for private in {False, settings.private_snapshots}
    ]
    files = {each.password_file for each in sources if each.address.engine == "mysql" and each.password_file}
    found = cluster.problems(digest=source_digest(), password_files=sorted(files))
    return [f"Spark: {problem}" for problem in found]
