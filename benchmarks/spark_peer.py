"""Spark over JDBC, as a peer: warm, with partitioned reads, and with the product's redaction in its SQL."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from benchmarks.harness import Bench, Cost
from dumps_assets.privacy.policies import WIKIMEDIA_LOG_TYPES
from dumps_assets.privacy.rules import Mask, Under
from dumps_assets.tables.catalog import TABLES
from dumps_assets_tests.support.mariadb import PASSWORD

_DRIVER = "/usr/share/java/mariadb-java-client.jar"


class SparkPeer:
    def __init__(self, bench: Bench, session: SparkSession, start_up: Cost) -> None:
        self.bench, self.session, self.start_up = bench, session, start_up

    def read(self, database: str, table: str, partitions: int, only: tuple[str, ...] = ()) -> DataFrame:
        """A table in the lake's columns and types, with the masks of the policy "wikimedia" applied."""
        mariadb, declared = self.bench.mariadb, TABLES[table]
        present = {row[0] for row in mariadb.sql(f"SHOW COLUMNS FROM `{table}`", database)}
        columns = {name: each for name, each in declared.columns.items() if not only or name in only}
        read = [
            name
            for name, each in columns.items()
            if name in present and each.presence in ("expected", "versioned")
        ]
        options = {
            "url": f"jdbc:mysql://127.0.0.1:{mariadb.port}/{database}?tinyInt1isBit=false&useServerPrepStmts=true",
            "driver": "org.mariadb.jdbc.Driver",
            "user": "reader",
            "password": PASSWORD,
            "fetchsize": "10000",
            "dbtable": f"(SELECT {', '.join(read)} FROM `{table}`) AS source",
            # Unsigned 64-bit ids would otherwise become decimals, which are much slower.
            "customSchema": ", ".join(f"{name} LONG" for name in read if columns[name].type == "bigint"),
        }
        if partitions > 1:
            ((low, high),) = mariadb.sql(
                f"SELECT MIN({declared.split}), MAX({declared.split}) FROM {table}", database
            )
            options |= {
                "partitionColumn": declared.split,
                "lowerBound": str(low),
                "upperBound": str(high + 1),
            }
            options["numPartitions"] = str(partitions)
        frame = self.session.read.format("jdbc").options(**options).load()
        if table == "logging":
            frame = frame.where(frame.log_type.cast("string").isin(*WIKIMEDIA_LOG_TYPES))
        values = {
            name: each.bytes_of or name if (each.bytes_of or name) in read else "NULL"
            for name, each in columns.items()
        }
        for each in declared.rules:
            rule = each.rule if isinstance(each, Under) and "wikimedia" in each.policies else each
            for name in set(rule.blanked).intersection(read) if isinstance(rule, Mask) else ():
                blank = "NULL" if rule.value is None else rule.value
                values[name] = f"IF(CAST({rule.column} AS INT) & {rule.bits} != 0, {blank}, {values[name]})"
        return frame.selectExpr(
            *(f"CAST({values[name]} AS {each.type}) AS {name}" for name, each in columns.items())
        )

    def write(self, frame: DataFrame, folder: Path) -> None:
        frame.write.mode("overwrite").parquet(str(folder), compression="zstd")


@contextmanager
def spark_peer(bench: Bench) -> Iterator[SparkPeer]:
    settings = {
        "spark.master": f"local[{os.cpu_count()}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.driver.extraClassPath": _DRIVER,
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.local.dir": str(bench.folder / "spark"),
        "spark.sql.shuffle.partitions": "8",
        "spark.hadoop.parquet.compression.codec.zstd.level": "1",
    }
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    started = time.perf_counter()
    session = SparkSession.builder.config(map=settings).getOrCreate()
    try:
        yield SparkPeer(bench, session, Cost(time.perf_counter() - started, 0, 0, 0))
    finally:
        session.stop()
