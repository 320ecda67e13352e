"""Runs the folder's `prepare.sql` in local Spark, and writes each `query-N.sql`'s answer beside it."""

from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import SparkSession

CONFIG = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.sql.ansi.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
}

if __name__ == "__main__":
    with SparkSession.builder.config(map=CONFIG).getOrCreate() as session:
        for path in [Path("prepare.sql"), *Path().glob("query-*.sql")]:
            results = [session.sql(each) for each in path.read_text().strip().rstrip(";").split(";\n")]
            pq.write_table(results[-1].toArrow(), path.with_suffix(".parquet"))
