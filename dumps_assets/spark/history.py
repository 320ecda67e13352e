"""History on Spark: which wikis share a run, and the pieces before and after its SQL."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from dumps_assets.errors import Fault
from dumps_assets.history.catalog import ERROR_DATASETS, HISTORY_DATASETS
from dumps_assets.history.pieces import BuildHistory, Delivery, HistoryRequest, batches
from dumps_assets.history.source import WikiInputs
from dumps_assets.lake.exchange import discard, take_files
from dumps_assets.lake.manifest import DataFile, describe_file
from dumps_assets.lake.parquet import arrow_schema, stored_rows, write_parquet
from dumps_assets.spark.cluster import Cluster
from dumps_assets.spark.failures import explained
from dumps_assets.spark.history_sql import SparkRun, spark_steps
from dumps_assets.work.pieces import Piece
from dumps_assets.work.progress import Progress
from dumps_assets.work.runner import Runner

# Wikis that share a run pay its fixed cost once, but have their output shuffled once more.
_SHARED_ROWS = 100_000_000
_SHARED_WIKIS = 1000
_PARTITION_ROWS = 500_000
_PARTITIONS = "spark.sql.shuffle.partitions"
_WIKIS_A_PIECE = 16
_FILES_A_PIECE = 64
_OUTPUTS = {each.short_name: each.columns for each in (*HISTORY_DATASETS, *ERROR_DATASETS)}


@dataclass(frozen=True)
class CheckInputs(Piece[list[WikiInputs]]):
    requests: Sequence[HistoryRequest]

    @property
    def family(self) -> str:
        return "history inputs"

    def run(self) -> list[WikiInputs]:
        return [request.source() for request in self.requests]


@dataclass(frozen=True)
class DescribeFiles(Piece[list[DataFile]]):
    files: Sequence[Path]

    @property
    def family(self) -> str:
        return "history checksums"

    def run(self) -> list[DataFile]:
        return [describe_file(file, stored_rows(file)) for file in self.files]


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
            sources: list[WikiInputs] = self._map(CheckInputs, self.requests, _WIKIS_A_PIECE, progress)
            folder = sources[0].folder / "spark"
            try:
                with explained("Spark could not build history"):
                    run = SparkRun(self._session(), sources, folder)
                    for step in steps:
                        run.take(step)
                        progress.advance()
                    counts = run.counts()
                    progress.advance()
                placed = [_place(run, wiki, source) for wiki, source in enumerate(sources)]
            finally:
                discard(folder)
            paths = [path for outputs in placed for files in outputs.values() for path in files]
            entries = dict(zip(paths, self._map(DescribeFiles, paths, _FILES_A_PIECE, progress), strict=True))
        return [
            Delivery(source.folder, {name: [entries[path] for path in files[name]] for name in files}, count)
            for source, files, count in zip(sources, placed, counts, strict=True)
        ]

    def _session(self) -> SparkSession:
        session = self.cluster.session.newSession()
        if _PARTITIONS not in self.cluster.config:
            needed = math.ceil(sum(request.rows for request in self.requests) / _PARTITION_ROWS)
            session.conf.set(_PARTITIONS, max(needed, session.sparkContext.defaultParallelism))
        return session

    def _map(
        self, kind: type[CheckInputs | DescribeFiles], items: Sequence[Any], size: int, progress: Progress
    ) -> list[Any]:
        """What pieces of this kind make of the items, in order. They read every byte, so executors do it."""
        pieces = [kind(items[start : start + size]) for start in range(0, len(items), size)]
        outcomes = {id(piece): outcome for piece, outcome in self.runner.run(pieces, progress)}
        for outcome in outcomes.values():
            if outcome.error:
                raise Fault(outcome.error)
        return [value for piece in pieces for value in outcomes[id(piece)].value or ()]


def _place(run: SparkRun, wiki: int, source: WikiInputs) -> dict[str, list[Path]]:
    """Move a wiki's files to its own folder. An output with no rows gets an empty file."""
    placed = {}
    for name, columns in _OUTPUTS.items():
        placed[name] = take_files(run.written(name, wiki), partial(source.path, name))
        if not placed[name]:
            placed[name] = [source.path(name, 0)]
            write_parquet(placed[name][0], arrow_schema(columns).empty_table())
    return placed


def plan(cluster: Cluster, runner: Runner, requests: Sequence[HistoryRequest]) -> list[BuildHistory]:
    shared = batches(requests, _SHARED_WIKIS, _SHARED_ROWS)
    return [SparkHistory(batch, cluster=cluster, runner=runner) for batch in shared]
