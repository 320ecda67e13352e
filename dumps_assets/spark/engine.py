"""Pieces as Spark tasks. Each task is a job of its own, so that its outcome arrives as it ends."""

import math
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from queue import LifoQueue
from threading import Event
from typing import Any

from dumps_assets.errors import Fault, describe
from dumps_assets.history.pieces import BuildHistory, HistoryPlanner, HistoryRequest
from dumps_assets.spark import history
from dumps_assets.spark.cluster import Cluster
from dumps_assets.spark.dispatch import Dispatcher, Ended, Load, servers_of
from dumps_assets.spark.failures import explained
from dumps_assets.spark.task import run_order
from dumps_assets.work.pieces import LOG, Engine, Needs, Outcome, Piece, Retries, Supply, attempt
from dumps_assets.work.pool import Pool
from dumps_assets.work.runner import Runner

_MOST_JOBS = 1024  # each costs the driver a thread
_JOBS_PER_CORE = 1.5  # a short queue keeps cores busy, and asks dynamic allocation for more
_BRIEF_PIECES = 8  # in one task, as starting it costs Spark about as much as one of them


def _is_brief(piece: Piece[Any]) -> bool:
    return (needs := piece.needs()) is not None and needs.is_brief and needs.can_travel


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
        busy: dict[Future[list[Ended]], list[int]] = {}
        room = cores = len(self._workers)
        context = None  # a run without pieces for executors starts no Spark
        with ThreadPoolExecutor(_MOST_JOBS) as threads:
            try:
                while True:
                    while len(busy) < (at_once or room) and (taken := take()):
                        numbered = [taken]
                        # Only a task that will queue takes more, so that no core idles for it.
                        if context and not at_once and len(busy) >= cores and _is_brief(taken[1]):
                            numbered += islice(iter(take, None), _BRIEF_PIECES - 1)
                        loads: dict[object, dict[int, tuple[Piece[Any], Needs]]] = {}
                        for number, piece in numbered:
                            if isinstance(piece, history.SparkHistory):  # it gives Spark its own jobs
                                yield number, attempt(piece, retries)
                            elif (needs := piece.needs()) and needs.can_travel:
                                kind = frozenset(servers_of(needs)) if needs.is_brief else number
                                loads.setdefault(kind, {})[number] = piece, needs
                            else:
                                busy[threads.submit(self._on_driver, piece, retries, stopped)] = [number]
                        for load in loads.values():
                            context, cores = self.cluster.session.sparkContext, self.cluster.cores
                            room = min(math.ceil(cores * _JOBS_PER_CORE), _MOST_JOBS)
                            work = partial(self._on_spark, self._dispatcher, retries, group, stopped)
                            busy[threads.submit(work, list(load.values()))] = list(load)
                    if not busy:
                        break
                    for future in wait(busy, return_when=FIRST_COMPLETED).done:
                        for number, (outcome, messages) in zip(
                            busy.pop(future), future.result(), strict=True
                        ):
                            for message in messages:
                                LOG.warning(message)
                            yield number, outcome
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

    def _on_driver(self, piece: Piece[Any], retries: Retries, stopped: Event) -> list[Ended]:
        worker, pieces = self._idle.get(), [] if stopped.is_set() else [(0, piece)]
        try:
            ended = dict(worker.execute(lambda: pieces.pop() if pieces else None, retries, 1))
            return [(ended.get(0) or Outcome(error="the run has stopped"), [])]
        finally:
            self._idle.put(worker)

    def _on_spark(
        self, dispatcher: Dispatcher, retries: Retries, group: str, stopped: Event, load: Load
    ) -> list[Ended]:
        try:
            return dispatcher.run(load, retries, partial(self._launch, load, group, stopped))
        except (Fault, OSError) as error:
            if len(load) == 1:
                return [(Outcome(error=describe(self.cluster.deserted or error)), [])]
        # The fault may be that of one piece.
        return [self._on_spark(dispatcher, retries, group, stopped, [each])[0] for each in load]

    def _launch(self, load: Load, group: str, stopped: Event, orders: list[bytes]) -> list[bytes]:
        if stopped.is_set():
            raise Fault("the run has stopped")
        with explained("Spark gave up the task"):
            context = self.cluster.session.sparkContext
            context.setJobGroup(group, ", ".join(f"{type(each).__name__} {each.family}" for each, _ in load))
            return context.parallelize(orders, 1).map(partial(run_order, self.cluster.transit)).collect()

    def plan_history(self, requests: Sequence[HistoryRequest], runner: Runner) -> list[BuildHistory]:
        return history.plan(self.cluster, runner, requests)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self.cluster.close()
