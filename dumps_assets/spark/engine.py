"""Pieces as Spark tasks. Each is a job of its own, so that its outcome arrives as it ends."""

import math
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from dumps_assets.errors import Fault, describe
from dumps_assets.history.pieces import BuildHistory, HistoryPlanner, HistoryRequest
from dumps_assets.lake.exchange import Ticket, take_messages
from dumps_assets.spark import history
from dumps_assets.spark.cluster import Cluster
from dumps_assets.spark.failures import explained
from dumps_assets.spark.task import run_ticket
from dumps_assets.work.pieces import LOG, Engine, Outcome, Piece, Retries, Supply, attempt
from dumps_assets.work.runner import Runner

_MOST_JOBS = 1024  # each costs the driver a thread
_JOBS_PER_CORE = 1.25  # a short queue keeps cores busy, and asks dynamic allocation for more


class SparkEngine(Engine, HistoryPlanner):
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def execute(
        self, take: Supply, retries: Retries, at_once: int | None
    ) -> Iterator[tuple[int, Outcome[Any]]]:
        group = uuid.uuid4().hex
        busy: dict[Future[Outcome[Any]], int] = {}
        with ThreadPoolExecutor(_MOST_JOBS) as threads:
            try:
                while True:
                    while (not busy or len(busy) < self._room(at_once)) and (taken := take()):
                        number, piece = taken
                        context = self.cluster.session.sparkContext  # a run without pieces starts no Spark
                        if isinstance(piece, history.SparkHistory):  # it gives Spark its own jobs
                            yield number, attempt(piece, retries)
                        else:
                            busy[threads.submit(self._run, piece, retries, group)] = number
                    if not busy:
                        return
                    done, _ = wait(busy, timeout=1, return_when=FIRST_COMPLETED)
                    for message in take_messages(self.cluster.exchange):
                        LOG.warning(message)
                    for future in done:
                        yield busy.pop(future), future.result()
            finally:
                # A job may be submitted just after its group was cancelled.
                while not all(future.done() for future in busy):
                    with suppress(Fault), explained("cancelling"):
                        context.cancelJobGroup(group)
                    wait(busy, timeout=1)

    def _room(self, at_once: int | None) -> int:
        with explained("Spark has stopped"):
            cores = self.cluster.session.sparkContext.defaultParallelism
        return min(at_once or math.ceil(cores * _JOBS_PER_CORE), _MOST_JOBS)

    def _run(self, piece: Piece[Any], retries: Retries, group: str) -> Outcome[Any]:
        """Spark carries only the ticket's path. The piece and its outcome stay in the private folder."""
        ticket = Ticket.issue(self.cluster.exchange, (piece, retries))
        error = "Spark ended a task that left no outcome"
        try:
            with explained("Spark gave up the task"):
                context = self.cluster.session.sparkContext
                context.setJobGroup(group, f"{type(piece).__name__} {piece.family}")
                context.parallelize([ticket], 1).mapPartitions(run_ticket).collect()
        except Fault as fault:
            error = describe(self.cluster.deserted or fault)
        finally:
            outcome: Outcome[Any] | None = ticket.close()
        return outcome or Outcome(error=error)

    def plan_history(self, requests: Sequence[HistoryRequest], runner: Runner) -> list[BuildHistory]:
        return history.plan(self.cluster, runner, requests)

    def close(self) -> None:
        self.cluster.close()
