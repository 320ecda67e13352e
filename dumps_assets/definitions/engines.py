"""The `engine` resource: where a run's pieces are executed."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import dagster as dg

from dumps_assets.settings.model import Settings
from dumps_assets.work.pieces import Engine
from dumps_assets.work.pool import Pool


def engine_resources(settings: Settings) -> dict[str, Any]:
    if settings.engine == "spark":
        return _spark_resources(settings)

    @dg.resource(description="Worker processes on this machine.")
    def local() -> Iterator[Engine]:
        with closing(Pool(settings.workers)) as pool:
            yield pool

    return {"engine": local}


def _spark_resources(settings: Settings) -> dict[str, Any]:
    # Imported here, so that local runs do not pay for loading pyspark.
    from dagster_pyspark import LazyPySparkResource

    from dumps_assets.spark.cluster import Cluster
    from dumps_assets.spark.config import spark_config
    from dumps_assets.spark.engine import SparkEngine

    @dg.resource(
        description="Executors of a Spark cluster, which a run asks for only if it has work to do.",
        required_resource_keys={"pyspark"},
    )
    def spark(context: dg.InitResourceContext) -> Iterator[Engine]:
        cluster = Cluster(settings, lambda: context.resources.pyspark.spark_session)
        with closing(SparkEngine(cluster)) as engine:
            yield engine

    return {"engine": spark, "pyspark": LazyPySparkResource(spark_config=spark_config(settings))}
