"""History of a generated wiki, against DuckDB copying the finished files."""

import subprocess
import sys

import pyarrow.parquet as pq
from dumps_assets.lake.publish import Staged, settle

from benchmarks.harness import Row
from benchmarks.history_wiki import generate
from dumps_assets.history.catalog import HISTORY_DATASETS
from dumps_assets.lake.files import fresh_folder, remove
from dumps_assets.lake.manifest import Manifest, describe_file
from dumps_assets.lake.scratch_database import PARQUET_OPTIONS
from dumps_assets_tests.support.project import OCTOBER, Project

WIKI = "benchwiki"
COPY = """
import sys, duckdb
threads, options, target, *folders = sys.argv[1:]
database = duckdb.connect(config={"threads": threads, "preserve_insertion_order": False})
database.execute("SET enable_progress_bar = false")
for folder in folders:
    copy = f"COPY (FROM read_parquet($files, hive_partitioning = false)) TO $target ({options})"
    database.execute(copy, {"files": folder + "/*.parquet", "target": target})
"""


def prepare(folder, revisions, **options):
    """A project whose lake holds the generated wiki's tables. History reads no database."""
    project = Project(folder, "sqlite:///unused.sqlite", {WIKI: "1"})
    project.settings.lake.prepare()
    for table, path in generate(folder / "generated", revisions, **options).items():
        partition = project.partition(table, OCTOBER, WIKI)
        moved = path.rename(fresh_folder(partition.work) / "part-00000.parquet")
        manifest = Manifest(
            "2026-11-01T03:00:00+00:00", [describe_file(moved, pq.read_metadata(moved).num_rows)]
        )
        settle([Staged(partition, partition.work, manifest)])
    return project


def costs(bench, revisions):
    project = prepare(bench.folder / f"history-{revisions}", revisions)
    folders = [project.partition(dataset.name, OCTOBER, WIKI).folder for dataset in HISTORY_DATASETS]
    copy = [
        sys.executable,
        "-c",
        COPY,
        str(project.settings.workers),
        PARQUET_OPTIONS,
        project.folder / "copy",
        *folders,
    ]
    measured = bench.in_turns(
        lambda: bench.run(project, "--snapshot", OCTOBER, "--select", "group:history", "--refresh"),
        lambda: bench.measure(lambda: subprocess.run(copy, check=True)),
    )
    remove(project.folder)
    return measured


def rows(bench):
    fixed = costs(bench, 200)
    for usual in 1_000_000, 10_000_000:
        revisions = bench.size(usual)
        job = f"History, {revisions:,} revisions"
        yield Row(job, "DuckDB copying the result", *costs(bench, revisions), "0.33 or more", *fixed)
