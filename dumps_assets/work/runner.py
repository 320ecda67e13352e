"""The one scheduling loop. It runs the pieces of many flows at once, so that no wiki waits for another."""

from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

from dumps_assets.errors import Fault
from dumps_assets.work.pieces import Engine, Outcome, Piece, Retries, overhearing
from dumps_assets.work.progress import Progress, Reporter

T = TypeVar("T")
P = TypeVar("P", bound=Piece[Any])

# A flow is a generator that runs on the driver. Each `yield` hands over new pieces, or none, and returns
# (piece, outcome) when one of the flow's pieces ends. A flow with no unfinished piece is idle, as when it
# waits for a lock. It is resumed, with None, when no other flow has a piece left.
Flow = Generator[Sequence[Piece[Any]], Any, T]

# A flow that yields this goes on in a thread, up to its next yield, so that its waiting holds up no other.
# It must touch only what is its own, and not be one of `together`.
ASIDE: Sequence[Piece[Any]] = []
_MOST_ASIDE = 6


def outcomes_of(pieces: Sequence[Piece[T]]) -> Flow[list[Outcome[T]]]:
    """For `yield from` in a flow: run these pieces, and give their outcomes in order."""
    ended = {}
    for place in range(len(pieces)):
        piece, outcome = yield () if place else pieces
        ended[id(piece)] = outcome
    return [ended[id(piece)] for piece in pieces]


def values_of(pieces: Sequence[Piece[T]]) -> Flow[list[T]]:
    """The same, but raises the first failure."""
    outcomes = yield from outcomes_of(pieces)
    if error := next((each.error for each in outcomes if each.error is not None), None):
        raise Fault(error)
    return [each.value for each in outcomes]  # type: ignore[misc]


def together(*flows: Flow[Any]) -> Flow[list[Any]]:
    """Run flows side by side within one, and give their results. None of them may idle."""
    results: dict[Flow[Any], Any] = {}
    owners: dict[int, Flow[Any]] = {}
    pieces: list[Piece[Any]] = []

    def resume(flow: Flow[Any], ended: object) -> None:
        try:
            pieces.extend(new := flow.send(ended))
            owners.update(dict.fromkeys(map(id, new), flow))
        except StopIteration as stop:
            results[flow] = stop.value

    try:
        for flow in flows:
            resume(flow, None)
        while owners:
            ended = yield [*pieces]
            pieces.clear()
            resume(owners.pop(id(ended[0])), ended)
    finally:
        for flow in flows:
            flow.close()
    return [results[flow] for flow in flows]


@dataclass(frozen=True)
class Runner:
    engine: Engine
    retries: Retries
    reporter: Reporter

    def progress(self, title: str) -> Progress:
        return Progress(title, 0, self.reporter)

    def drive(self, flows: Iterable[Flow[None]], progress: Progress, at_once: int | None = None) -> None:
        """Run flows to their ends. Each starts only when a worker would otherwise be idle."""
        for _ in _Schedule(self, flows, progress).run(at_once):
            pass

    def run(
        self, pieces: Sequence[P], progress: Progress, at_once: int | None = None
    ) -> Iterator[tuple[P, Outcome[Any]]]:
        """Run pieces, starting them in order, and yield each with its outcome as it ends."""
        return _Schedule(self, [outcomes_of(pieces)], progress).run(at_once)


def _next_pieces(flow: Flow[Any], ended: object) -> Sequence[Piece[Any]] | None:
    """None if the flow has ended."""
    try:
        return flow.send(ended)
    except StopIteration:
        return None


class _Schedule:
    def __init__(self, runner: Runner, flows: Iterable[Flow[Any]], progress: Progress) -> None:
        self._runner, self._progress = runner, progress
        self._flows = list(flows)
        self._unstarted = deque(self._flows)
        self._idle: list[Flow[Any]] = []
        self._queue: deque[tuple[Flow[Any], Piece[Any]]] = deque()
        self._running: dict[int, tuple[Flow[Any], Piece[Any]]] = {}
        self._unfinished: Counter[Flow[Any]] = Counter()  # each flow's pieces
        self._numbers = count()
        self._aside: dict[Future[Sequence[Piece[Any]] | None], Flow[Any]] = {}
        self._threads = ThreadPoolExecutor(_MOST_ASIDE)
        progress.total += len(self._flows)  # a flow counts as one piece until it starts

    def run(self, at_once: int | None) -> Iterator[tuple[Any, Outcome[Any]]]:
        runner = self._runner
        try:
            with overhearing(runner.reporter.warning):
                while True:
                    for number, outcome in runner.engine.execute(self._take, runner.retries, at_once):
                        yield from self._end(*self._running.pop(number), outcome)
                    if self._aside or self._queue:
                        self._rejoin(patiently=not self._queue)
                        continue
                    if not self._idle:
                        return
                    idle, self._idle = self._idle, []
                    for flow in idle:
                        self._resume(flow, None)
        finally:
            self._threads.shutdown(cancel_futures=True)
            for flow in self._flows:
                flow.close()

    def _rejoin(self, patiently: bool) -> None:
        for future in wait(self._aside, None if patiently else 0, FIRST_COMPLETED).done:
            self._went_on(self._aside.pop(future), future.result())

    def _take(self) -> tuple[int, Piece[Any]] | None:
        if self._aside:
            self._rejoin(patiently=len(self._aside) > _MOST_ASIDE)
        while not self._queue and self._unstarted:
            self._progress.total -= 1
            self._resume(self._unstarted.popleft(), None)
        if not self._queue:
            return None
        number = next(self._numbers)
        self._running[number] = self._queue.popleft()
        return number, self._running[number][1]

    def _resume(self, flow: Flow[Any], ended: tuple[Piece[Any], Outcome[Any]] | None) -> None:
        self._went_on(flow, _next_pieces(flow, ended))

    def _went_on(self, flow: Flow[Any], pieces: Sequence[Piece[Any]] | None) -> None:
        if pieces is None:
            self._progress.total -= len(self._drop(flow))
            return
        if pieces is ASIDE:
            if self._unfinished[flow]:  # as after a fault; the piece's end would resume it in two threads
                self._resume(flow, None)
            else:
                self._aside[self._threads.submit(_next_pieces, flow, None)] = flow
            return
        self._queue.extend((flow, piece) for piece in pieces)
        self._unfinished[flow] += len(pieces)
        self._progress.total += len(pieces)
        if not self._unfinished[flow]:
            self._idle.append(flow)

    def _drop(self, flow: Flow[Any], family: str | None = None) -> list[Piece[Any]]:
        """Take a flow's pieces, or those of one family, out of the queue."""
        if not self._unfinished[flow]:
            return []
        dropped = [each for owner, each in self._queue if owner is flow and family in (None, each.family)]
        gone = set(map(id, dropped))
        self._queue = deque(pair for pair in self._queue if id(pair[1]) not in gone)
        return dropped

    def _end(
        self, flow: Flow[Any], piece: Piece[Any], outcome: Outcome[Any]
    ) -> Iterator[tuple[Any, Outcome[Any]]]:
        reporter = self._runner.reporter
        for note in outcome.notes:
            reporter.warning(f"{piece.family}: tried again after: {note}")
        if outcome.trace:
            reporter.debug(outcome.trace)
        reporter.debug(f"{piece.family}: {outcome.error or 'piece done'}")
        # Once a piece has failed, those of its family that have not started get its error.
        skipped = self._drop(flow, piece.family) if outcome.error else []
        for ended in ((piece, outcome), *((each, Outcome(error=outcome.error)) for each in skipped)):
            self._unfinished[flow] -= 1
            self._resume(flow, ended)
            self._progress.advance()
            yield ended
