"""Measures product and peer in turns, on the same cores and data."""

import os
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path

import psutil

from dumps_assets_tests.support.mariadb import MariaDB
from dumps_assets_tests.support.project import Project


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float  # outside the database
    database_cpu: float
    peak_bytes: float  # of the largest single process

    def less(self, fixed: "Cost") -> "Cost":
        """Without a fixed cost. Memory is not a sum, so it stays."""
        times = (
            max(1e-3, getattr(self, name) - getattr(fixed, name)) for name in ("wall", "cpu", "database_cpu")
        )
        return Cost(*times, self.peak_bytes)

    def times(self, factor: float) -> "Cost":
        return Cost(self.wall * factor, self.cpu * factor, self.database_cpu * factor, self.peak_bytes)


FREE = Cost(0, 0, 0, 0)


@dataclass(frozen=True)
class Row:
    """One line of the report. Both costs include their fixed part, which the ratios leave out."""

    job: str
    peer: str
    ours: Cost
    theirs: Cost
    target: str
    our_fixed: Cost = FREE
    their_fixed: Cost = FREE

    @property
    def wall_ratio(self) -> float:
        return self.theirs.less(self.their_fixed).wall / self.ours.less(self.our_fixed).wall

    @property
    def cpu_ratio(self) -> float:
        return self.theirs.less(self.their_fixed).cpu / self.ours.less(self.our_fixed).cpu


@dataclass(frozen=True)
class Bench:
    mariadb: MariaDB
    folder: Path  # scratch space, removed at the end
    scale: float  # 1 is the size that the docs report
    repeats: int

    def size(self, usual: int) -> int:
        return max(1, round(usual * self.scale))

    def measure(self, work: Callable[[], object]) -> Cost:
        """The cost of this process and its descendants, apart from the database server."""
        server = psutil.Process(self.mariadb.process.pid)
        peak = 0
        done = threading.Event()

        def family() -> list[psutil.Process]:
            return [each for each in psutil.Process().children(recursive=True) if each != server]

        def cpu() -> float:
            seconds = sum(os.times()[:4])
            for each in family():
                with suppress(psutil.Error):
                    seconds += sum(each.cpu_times()[:4])
            return seconds

        idle = {each.pid: sum(each.cpu_times()[:2]) for each in family()}
        watching = 0.0

        def watch() -> None:
            nonlocal peak, watching
            while not done.wait(0.2):
                for each in family():
                    with suppress(psutil.Error):
                        # A warm peer that only waits for its turn does not count.
                        if sum(each.cpu_times()[:2]) - idle.get(each.pid, -1) > 0.5:
                            peak = max(peak, each.memory_info().rss)
            watching = time.thread_time()

        watcher = threading.Thread(target=watch)
        before = time.perf_counter(), cpu(), sum(server.cpu_times()[:2])
        watcher.start()
        try:
            work()
            wall = time.perf_counter() - before[0]
        finally:
            done.set()
            watcher.join()
        return Cost(wall, cpu() - before[1] - watching, sum(server.cpu_times()[:2]) - before[2], peak)

    def in_turns(self, *contestants: Callable[[], Cost]) -> list[Cost]:
        """Each contestant's median. A contestant prepares itself, then returns what `measure` gives."""
        rounds = [[contestant() for contestant in contestants] for _ in range(self.repeats)]
        return [
            Cost(*(statistics.median(getattr(cost, field.name) for cost in costs) for field in fields(Cost)))
            for costs in zip(*rounds, strict=True)
        ]

    def run(self, project: Project, *arguments: str) -> Cost:
        """`dumps-assets run`, as users run it."""
        command = project.command("run", "--quiet", *arguments)
        return self.measure(lambda: subprocess.run(command, check=True))
