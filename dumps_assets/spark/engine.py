"""Pieces as Spark tasks. Each is a job of its own, so that its outcome arrives as it ends."""

import math
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property, partial
from queue import LifoQueue
from threading import Event
from typing import Any

from dumps_assets.errors import Fault, describe
from dumps_assets.history.pieces import BuildHistory, HistoryPlanner, HistoryRequest
from dumps_assets.spark import history
from dumps_assets.spark.cluster import Cluster
from dumps_assets.spark.dispatch import Dispatcher
from dumps_assets.spark.failures import explained
from dumps_assets.spark.task import run_order
from dumps_assets.work.pieces import LOG, Engine, Outcome, Piece, Retries, Supply, attempt
from dumps_assets.work.pool import Pool
from dumps_assets.work.runner import Runner

_MOST_JOBS = 1024  # each costs the driver a thread
_JOBS_PER_CORE = 1.5  # a short queue keeps cores busy, and asks dynamic allocation for more

_Ended = tuple[Outcome[Any], list[str]]


class SparkEngine(Engine, HistoryPlanner):
    """Pieces that cannot leave the driver's machine run in worker processes there."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._workers = [Pool(1) for _ in range(cluster.settings.workers)]
        self._idle: LifoQueue[Pool] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)

    @cached_property
    def _dispatcher(self) -> Dispatcher:
        return Dispatcher(self.cluster.settings.lake, self.cluster.transit)

    def execute(
        self, take: Supply, retries: Retries, at_once: int | None
    ) -> Iterator[tuple[int, Outcome[Any]]]:
        group, stopped = uuid.uuid4().hex, Event()
        busy: dict[Future[_Ended], int] = {}
        room = len(self._workers)
        context = None  # a run without pieces for executors starts no Spark
        with ThreadPoolExecutor(_MOST_JOBS) as threads:
            try:
                while True:
                    while len(busy) < (at_once or room) and (taken := take()):
                        number, piece = taken
                        if isinstance(piece, history.SparkHistory):  # it gives Spark its own jobs
                            yield number, attempt(piece, retries)
                        elif (needs := piece.needs()) and needs.can_travel:
                            context, room = self.cluster.session.sparkContext, self._room()
                            launch = partial(self._launch, piece, group, stopped)
                            work = partial(self._dispatcher.run, piece, needs, retries, launch)
                            busy[threads.submit(self._on_spark, work)] = number
                        else:
                            busy[threads.submit(self._on_driver, piece, retries, stopped)] = number
                    if not busy:
                        break
                    for future in wait(busy, return_when=FIRST_COMPLETED).done:
                        outcome, messages = future.result()
                        for message in messages:
                            LOG.warning(message)
                        yield busy.pop(future), outcome
            finally:
                stopped.set()
                # A job may be submitted just after its group was cancelled.
                while not all(future.done() for future in busy):
                    with suppress(Fault), explained("cancelling"):
                        if context:
                            context.cancelJobGroup(group)
                    for worker in self._workers:
                        worker.interrupt()
                    wait(busy, timeout=1)
        if context:
            self._dispatcher.discard_sent()

    def _room(self) -> int:
        return min(math.ceil(self.cluster.cores * _JOBS_PER_CORE), _MOST_JOBS)

    def _on_driver(self, piece: Piece[Any], retries: Retries, stopped: Event) -> _Ended:
        worker, pieces = self._idle.get(), [] if stopped.is_set() else [(0, piece)]
        try:
            ended = dict(worker.execute(lambda: pieces.pop() if pieces else None, retries, 1))
            return ended.get(0) or Outcome(error="the run has stopped"), []
        finally:
            self._idle.put(worker)

    def _on_spark(self, work: partial[_Ended]) -> _Ended:
        try:
            return work()
        except (Fault, OSError) as error:
            return Outcome(error=describe(self.cluster.deserted or error)), []

    def _launch(self, piece: Piece[Any], group: str, stopped: Event, order: bytes) -> bytes:
        if stopped.is_set():
            raise Fault("the run has stopped")
        with explained("Spark gave up the task"):
            context = self.cluster.session.sparkContext
            context.setJobGroup(group, f"{type(piece).__name__} {piece.family}")
            [report] = context.parallelize([order], 1).map(partial(run_order, self.cluster.transit)).collect()
        return report

    def plan_history(self, requests: Sequence[HistoryRequest], runner: Runner) -> list[BuildHistory]:
        return history.plan(self.cluster, runner, requests)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self.cluster.close()
