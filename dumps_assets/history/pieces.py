"""History as pieces of work: a large wiki alone, small ones together."""

import math
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from dumps_assets.history.catalog import FOLDER, NAMESPACE_MAPPING
from dumps_assets.history.columns import INPUTS
from dumps_assets.history.counts import Counts
from dumps_assets.history.source import WikiInputs
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import DataFile, Manifest, describe_file
from dumps_assets.lake.partition import Partition
from dumps_assets.work.pieces import Needs, Piece
from dumps_assets.work.runner import Runner

_SHARED_ROWS = 100_000
_SHARED_WIKIS = 32
_LARGE_ROWS = 1_500_000
_MOST_THREADS = 2  # with more, their buffers crowd the joins out of a worker's memory


@dataclass(frozen=True)
class HistoryRequest:
    """One wiki's history, to be built from these published inputs."""

    wiki_month: WikiMonth
    inputs: Mapping[str, Manifest]
    move_log_page_since: str

    @property
    def read_at(self) -> str:
        return self.inputs["tables/logging"].read_at

    @property
    def rows(self) -> int:
        return sum(
            self.inputs[f"tables/{table}"].rows for table in ("revision", "archive", "logging", "user")
        )

    def source(self, with_files: bool = True) -> WikiInputs:
        """Check the input files against their manifests, and choose a folder that no other try uses."""
        wiki_month = self.wiki_month

        def sound_files(name: str) -> list[Path]:
            return Partition(wiki_month, name).sound_files(self.inputs[name]) if with_files else []

        files = dict(zip(self.inputs, wiki_month.lake.store.each(sound_files, self.inputs), strict=True))
        tables = {table: self.inputs[f"tables/{table}"] for table in INPUTS}
        return WikiInputs(
            wiki_month.wiki,
            wiki_month.month.snapshot,
            datetime.fromisoformat(self.read_at),
            {table: files[f"tables/{table}"] for table in INPUTS},
            files[NAMESPACE_MAPPING],
            self.wiki_month.work / FOLDER / uuid.uuid4().hex,
            self.move_log_page_since,
            masked=wiki_month.month.zone != "private",
            read_times=[datetime.fromisoformat(each.read_at) for each in tables.values()],
            counts=Counts(
                withheld=[table for table, each in tables.items() if not each.applicable],
                left_out={table: _left_out(tables[table]) for table in ("archive", "user")},
            ),
        )


def _left_out(table: Manifest) -> int:
    return int(table.stat("rows_read", table.rows)) - table.rows


class Delivery(NamedTuple):
    """A wiki's files, by output. Each output has a folder of its name in `folder`."""

    folder: Path
    files: Mapping[str, list[DataFile]]
    counts: Counts


@dataclass(frozen=True)
class BuildHistory(Piece[list[Delivery]]):
    requests: Sequence[HistoryRequest]
    threads: int = 1

    @property
    def family(self) -> str:
        return f"{','.join(request.wiki_month.wiki for request in self.requests)}:history"

    def halves(self) -> list[Self]:
        middle = len(self.requests) // 2
        return [replace(self, requests=half) for half in (self.requests[:middle], self.requests[middle:])]

    def needs(self) -> Needs:
        return Needs()

    def run(self) -> list[Delivery]:
        from dumps_assets.history.local import build  # only workers pay for loading DuckDB

        sources = self.requests[0].wiki_month.lake.store.each(HistoryRequest.source, self.requests)
        results = build(
            sources, sources[0].folder / "spill", self.threads, _rows(self.requests) > _LARGE_ROWS
        )
        with ThreadPoolExecutor(self.threads) as threads:
            return [
                Delivery(
                    source.folder,
                    {
                        name: list(threads.map(describe_file, files, files.values()))
                        for name, files in built.files.items()
                    },
                    built.counts,
                )
                for source, built in zip(sources, results, strict=True)
            ]


class HistoryPlanner(ABC):
    """An engine that runs history's SQL itself, in place of DuckDB."""

    @abstractmethod
    def plan_history(self, requests: Sequence[HistoryRequest], runner: Runner) -> list[BuildHistory]: ...


def plan(requests: Sequence[HistoryRequest], workers: int) -> list[BuildHistory]:
    """Largest first. A wiki that is most of the work gets the cores that would otherwise wait for it."""
    most = min(_SHARED_WIKIS, math.ceil(len(requests) / workers))
    total = max(_rows(requests), _SHARED_ROWS * workers)
    return [
        BuildHistory(batch, max(1, min(_MOST_THREADS, round(workers * _rows(batch) / total))))
        for batch in batches(requests, most, _SHARED_ROWS)
    ]


def batches(
    requests: Sequence[HistoryRequest], most_wikis: int, most_rows: int
) -> list[list[HistoryRequest]]:
    """The wikis that share a run, largest first."""
    found: list[list[HistoryRequest]] = []
    rows = 0
    for request in sorted(requests, key=lambda request: -request.rows):
        rows += request.rows
        if found and len(found[-1]) < most_wikis and rows <= most_rows:
            found[-1].append(request)
        else:
            found.append([request])
            rows = request.rows
    return found


def _rows(requests: Sequence[HistoryRequest]) -> int:
    return sum(request.rows for request in requests)
