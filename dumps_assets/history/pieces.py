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
from dumps_assets.history.source import Source
from dumps_assets.lake.layout import Shelf
from dumps_assets.lake.manifest import DataFile, Manifest, describe_file, sound_files
from dumps_assets.work.pieces import Piece, Runner

_SHARED_ROWS = 100_000
_SHARED_WIKIS = 32
_LARGE_ROWS = 1_500_000
_MOST_THREADS = 2  # with more, their buffers crowd the joins out of a worker's memory


@dataclass(frozen=True)
class Order:
    """One wiki's history, to be built from these published inputs."""

    shelf: Shelf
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

    def source(self) -> Source:
        """Check the input files against their manifests, and choose a folder that no other try uses."""
        shelf = self.shelf
        files = {name: sound_files(shelf.partition(name).folder, each) for name, each in self.inputs.items()}
        tables = {table: self.inputs[f"tables/{table}"] for table in INPUTS}
        return Source(
            shelf.wiki,
            shelf.month.snapshot,
            datetime.fromisoformat(self.read_at),
            {table: files[f"tables/{table}"] for table in INPUTS},
            files[NAMESPACE_MAPPING],
            self.shelf.work / FOLDER / uuid.uuid4().hex,
            self.move_log_page_since,
            masked=shelf.month.realm != "private",
            read_times=[datetime.fromisoformat(each.read_at) for each in tables.values()],
            counts=Counts(
                withheld=[table for table, each in tables.items() if not each.applicable],
                left_out={table: _left_out(tables[table]) for table in ("archive", "user")},
            ),
        )


def _left_out(table: Manifest) -> int:
    return int(table.stats.get("rows_read", table.rows)) - table.rows


class Delivery(NamedTuple):
    """A wiki's files, by output. Each output has a folder of its name in `folder`."""

    folder: Path
    files: Mapping[str, list[DataFile]]
    counts: Counts


@dataclass(frozen=True)
class BuildHistory(Piece[list[Delivery]]):
    orders: Sequence[Order]
    threads: int = 1

    @property
    def family(self) -> str:
        return f"{','.join(order.shelf.wiki for order in self.orders)}:history"

    def halves(self) -> list[Self]:
        middle = len(self.orders) // 2
        return [replace(self, orders=half) for half in (self.orders[:middle], self.orders[middle:])]

    def run(self) -> list[Delivery]:
        from dumps_assets.history.local import build  # only workers pay for loading DuckDB

        sources = [order.source() for order in self.orders]
        results = build(sources, sources[0].folder / "spill", self.threads, _rows(self.orders) > _LARGE_ROWS)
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
    def plan_history(self, orders: Sequence[Order], runner: Runner) -> list[BuildHistory]: ...


def plan(orders: Sequence[Order], workers: int) -> list[BuildHistory]:
    """Largest first. A wiki that is most of the work gets the cores that would otherwise wait for it."""
    most = min(_SHARED_WIKIS, math.ceil(len(orders) / workers))
    total = max(_rows(orders), _SHARED_ROWS * workers)
    return [
        BuildHistory(batch, max(1, min(_MOST_THREADS, round(workers * _rows(batch) / total))))
        for batch in batches(orders, most, _SHARED_ROWS)
    ]


def batches(orders: Sequence[Order], most_wikis: int, most_rows: int) -> list[list[Order]]:
    """The wikis that share a run, largest first."""
    found: list[list[Order]] = []
    rows = 0
    for order in sorted(orders, key=lambda order: -order.rows):
        rows += order.rows
        if found and len(found[-1]) < most_wikis and rows <= most_rows:
            found[-1].append(order)
        else:
            found.append([order])
            rows = order.rows
    return found


def _rows(orders: Sequence[Order]) -> int:
    return sum(order.rows for order in orders)
