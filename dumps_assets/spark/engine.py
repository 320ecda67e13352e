"""Pieces as Spark tasks. Each is a job of its own, so that its outcome arrives as it ends."""

import math
import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from dumps_assets.errors import Fault, describe
from dumps_assets.history.pieces import BuildHistory, HistoryPlanner, Order
from dumps_assets.lake.exchange import Ticket, take_messages
from dumps_assets.spark import history
from dumps_assets.spark.cluster import Cluster
from dumps_assets.spark.failures import explained
from dumps_assets.spark.task import run_ticket
from dumps_assets.work.pieces import LOG, Engine, Outcome, Patience, Piece, Runner, attempt

_MOST_JOBS = 1024  # each costs the driver a thread
_JOBS_PER_CORE = 1.25  # a short queue keeps cores busy, and asks dynamic allocation for more


class SparkEngine(Engine, HistoryPlanner):
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def execute(
        self, pieces: Sequence[Piece[Any]], patience: Patience, at_once: int | None
    ) -> Iterator[tuple[int, Outcome[Any]]]:
        context = self.cluster.session.sparkContext
        group = uuid.uuid4().hex
        queue = deque(enumerate(pieces))
        busy: dict[Future[Outcome[Any]], int] = {}
        failed: dict[str, str] = {}
        with ThreadPoolExecutor(_MOST_JOBS) as threads:
            try:
                while queue or busy:
                    with explained("Spark has stopped"):
                        room = at_once or math.ceil(context.defaultParallelism * _JOBS_PER_CORE)
                    while queue and len(busy) < min(room, _MOST_JOBS):
                        index, piece = queue.popleft()
                        if error := failed.get(piece.family):
                            yield index, Outcome(error=error)
                        elif isinstance(piece, history.SparkHistory):  # it gives Spark its own jobs
                            yield index, attempt(piece, patience)
                        else:
                            busy[threads.submit(self._run, piece, patience, group)] = index
                    done, _ = wait(busy, timeout=1, return_when=FIRST_COMPLETED)
                    for message in take_messages(self.cluster.exchange):
                        LOG.warning(message)
                    for future in done:
                        index, outcome = busy.pop(future), future.result()
                        if outcome.error:
                            failed.setdefault(pieces[index].family, outcome.error)
                        yield index, outcome
            finally:
                # A job may be submitted just after its group was cancelled.
                while not all(future.done() for future in busy):
                    with suppress(Fault), explained("cancelling"):
                        context.cancelJobGroup(group)
                    wait(busy, timeout=1)

    def _run(self, piece: Piece[Any], patience: Patience, group: str) -> Outcome[Any]:
        """Spark carries only the ticket's path. The piece and its outcome stay in the private folder."""
        ticket = Ticket.issue(self.cluster.exchange, (piece, patience))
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

    def plan_history(self, orders: Sequence[Order], runner: Runner) -> list[BuildHistory]:
        return history.plan(self.cluster, runner, orders)

    def close(self) -> None:
        self.cluster.close()
