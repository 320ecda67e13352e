"""History of a generated wiki, against the same SQL as Spark SQL on the same cores."""

import os
import shutil

from benchmarks.harness import Row
from benchmarks.history import WIKI, prepare
from benchmarks.tables import digest
from dumps_assets.history.catalog import HISTORY_DATASETS
from dumps_assets.lake.files import remove
from dumps_assets.spark.config import WORKER_ROWS
from dumps_assets_tests.support.project import OCTOBER, Project

SPARK = {
    "spark.master": f"local[{os.cpu_count()}]",
    "spark.driver.memory": "8g",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
}


def costs(bench, revisions):
    local = prepare(bench.folder / f"local-{revisions}", revisions)
    folder = bench.folder / f"spark-{revisions}"
    shutil.copytree(local.folder, folder)
    spark = Project(
        folder,
        "sqlite:///unused.sqlite",
        local.wikis,
        engine="spark",
        spark=SPARK | {WORKER_ROWS: 0},
        auto_redact=False,
    )
    arguments = "--snapshot", OCTOBER, "--select", "group:history", "--refresh"
    measured = bench.in_turns(lambda: bench.run(local, *arguments), lambda: bench.run(spark, *arguments))
    for dataset in HISTORY_DATASETS:
        folders = (each.partition(dataset.name, OCTOBER, WIKI).folder for each in (local, spark))
        ours, theirs = map(digest, folders)
        assert ours == theirs, dataset.name
    remove(local.folder)
    remove(spark.folder)
    return measured


def rows(bench):
    fixed = costs(bench, 200)
    revisions = bench.size(10_000_000)
    job = f"History, {revisions:,} revisions"
    yield Row(job, "The same job as Spark SQL", *costs(bench, revisions), "3", *fixed)
