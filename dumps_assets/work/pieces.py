"""The one mechanism for long jobs: a list of pieces, tried, retried and counted the same way everywhere."""

import logging
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from dumps_assets.errors import Fault, Transient, describe
from dumps_assets.work.progress import Progress, Reporter

T = TypeVar("T")
LOG = logging.getLogger("dumps_assets")


class Piece(ABC, Generic[T]):
    """Work for one CPU and under 2 GB. It is picklable, and running it twice does no harm."""

    @property
    @abstractmethod
    def family(self) -> str:
        """What this is a piece of, such as `enwiki:revision`. One piece's failure stops its family."""

    @abstractmethod
    def run(self) -> T:
        """Do the work. Raise `Transient` to be tried again."""


@dataclass(frozen=True)
class Outcome(Generic[T]):
    value: T | None = None
    error: str | None = None
    notes: tuple[str, ...] = ()  # failed tries, for the log
    trace: str = ""  # of an error that we did not foresee


@dataclass(frozen=True)
class Patience:
    tries: int
    wait: float  # seconds before the second try; each later wait is twice as long


def attempt(piece: Piece[T], patience: Patience) -> Outcome[T]:
    """Run a piece where it has landed, in a worker process or a Spark task."""
    notes: list[str] = []
    while True:
        try:
            return Outcome(piece.run(), notes=tuple(notes))
        except Transient as error:
            if len(notes) + 1 >= patience.tries:
                tries = f" (after {patience.tries} tries)" if notes else ""
                return Outcome(error=describe(error) + tries, notes=tuple(notes))
            time.sleep(min(60, patience.wait * 2 ** len(notes)))
            notes.append(describe(error))
        except (Fault, OSError) as error:
            return Outcome(error=describe(error), notes=tuple(notes))
        except Exception as error:
            return Outcome(error=describe(error), notes=tuple(notes), trace=traceback.format_exc())


@contextmanager
def overhearing(listener: Callable[[str], object]) -> Iterator[None]:
    """Pass on what pieces log, such as a pause, while they still run."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            listener(record.getMessage())

    LOG.addHandler(handler := Handler())
    try:
        yield
    finally:
        LOG.removeHandler(handler)


class Engine(ABC):
    """Where pieces run."""

    @abstractmethod
    def execute(
        self, pieces: Sequence[Piece[Any]], patience: Patience, at_once: int | None
    ) -> Iterator[tuple[int, Outcome[Any]]]:
        """Each piece's index and outcome, once, as it ends.

        Once a piece has failed, those of its family that have not started get its error.
        """

    @abstractmethod
    def close(self) -> None: ...


P = TypeVar("P", bound=Piece[Any])


@dataclass(frozen=True)
class Runner:
    engine: Engine
    patience: Patience
    reporter: Reporter

    def progress(self, title: str, total: int = 0) -> Progress:
        return Progress(title, total, self.reporter)

    def run(
        self, pieces: Sequence[P], progress: Progress, at_once: int | None = None
    ) -> Iterator[tuple[P, Outcome[Any]]]:
        """Run pieces, starting them in order, and yield each with its outcome as it ends."""
        if not pieces:
            return
        with overhearing(self.reporter.warning):
            for index, outcome in self.engine.execute(pieces, self.patience, at_once):
                piece = pieces[index]
                for note in outcome.notes:
                    self.reporter.warning(f"{piece.family}: tried again after: {note}")
                if outcome.trace:
                    self.reporter.debug(outcome.trace)
                self.reporter.debug(f"{piece.family}: {outcome.error or 'piece done'}")
                progress.advance()
                yield piece, outcome
