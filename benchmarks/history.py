"""History of a generated wiki, against DuckDB copying the finished files."""

import subprocess
import sys

from benchmarks.harness import Row
from benchmarks.history_wiki import generate
from benchmarks.tables import print_size
from dumps_assets.history.catalog import HISTORY_DATASETS
from dumps_assets.lake.files import remove
from dumps_assets.lake.scratch_database import PARQUET_OPTIONS
from dumps_assets_tests.support.planting import plant
from dumps_assets_tests.support.project import OCTOBER, Project

WIKI = "benchwiki"
FEW = 200  # revisions, for the fixed cost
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
    project = Project(folder, "sqlite:///unused.sqlite", {WIKI: "1"}, auto_redact=False)
    generated = generate(folder / "generated", revisions, **options)
    files = {project.partition(table, OCTOBER, WIKI).dataset: [path] for table, path in generated.items()}
    plant(project.partition("page", OCTOBER, WIKI).wiki_month, files, "2026-11-01T03:00:00+00:00")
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
    if revisions > FEW:
        print_size(f"History, {revisions:,} revisions", *folders)
    remove(project.folder)
    return measured


def rows(bench):
    fixed = costs(bench, FEW)
    for usual in 1_000_000, 10_000_000:
        revisions = bench.size(usual)
        job = f"History, {revisions:,} revisions"
        yield Row(job, "DuckDB copying the result", *costs(bench, revisions), "0.33 or more", *fixed)
