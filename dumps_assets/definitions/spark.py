"""The `engine` resource on Spark."""

from typing import Any

from dagster_pyspark import LazyPySparkResource

from dumps_assets.definitions.engines import EngineResource
from dumps_assets.settings.model import Settings
from dumps_assets.spark.cluster import Cluster
from dumps_assets.spark.config import spark_config
from dumps_assets.spark.engine import SparkEngine
from dumps_assets.work.pieces import Engine


class SparkEngineResource(EngineResource):
    """Executors of a Spark cluster, which a run asks for only if it has work to do."""

    pyspark: LazyPySparkResource

    def start(self, settings: Settings) -> Engine:
        return SparkEngine(Cluster(settings, lambda: self.pyspark.spark_session))


def spark_resources(settings: Settings) -> dict[str, Any]:
    pyspark = LazyPySparkResource(spark_config=spark_config(settings))
    return {"engine": SparkEngineResource(pyspark=pyspark), "pyspark": pyspark}
