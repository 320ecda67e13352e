"""The one mechanism for long jobs: a list of pieces, tried, retried and counted the same way everywhere."""

import logging
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from dumps_assets.errors import Fault, Transient, describe
from dumps_assets.settings.database import Source

T = TypeVar("T")
LOG = logging.getLogger("dumps_assets")


@dataclass(frozen=True)
class Needs:
    """What a piece reads besides the store, so that another machine can be given it."""

    files: Sequence[Path] = ()  # scratch files, or folders of them
    sources: Sequence[Source] = ()
    is_brief: bool = False  # it seldom takes a second, so several may share the cost of their journey

    @property
    def can_travel(self) -> bool:
        """A SQLite database is a file of the driver's."""
        return all(each.address.engine != "sqlite" for each in self.sources)


class Piece(ABC, Generic[T]):
    """Work for one CPU and under 2 GB. It is picklable, and running it twice does no harm."""

    @property
    @abstractmethod
    def family(self) -> str:
        """What this is a piece of, such as `enwiki:revision`. One piece's failure stops its family."""

    def needs(self) -> Needs | None:
        """None keeps the piece on the driver's machine, as for one that only joins the files of others."""
        return None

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
class Retries:
    tries: int
    wait: float  # seconds before the second try; each later wait is twice as long


def attempt(piece: Piece[T], retries: Retries) -> Outcome[T]:
    """Run a piece where it has landed, in a worker process or a Spark task."""
    notes: list[str] = []
    while True:
        try:
            return Outcome(piece.run(), notes=tuple(notes))
        except Transient as error:
            if len(notes) + 1 >= retries.tries:
                tries = f" (after {retries.tries} tries)" if notes else ""
                return Outcome(error=describe(error) + tries, notes=tuple(notes))
            time.sleep(min(60, retries.wait * 2 ** len(notes)))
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


# Gives the next piece with a number for it, or None if there is none just now.
Supply = Callable[[], tuple[int, Piece[Any]] | None]


class Engine(ABC):
    """Where pieces run."""

    @abstractmethod
    def execute(
        self, take: Supply, retries: Retries, at_once: int | None
    ) -> Iterator[tuple[int, Outcome[Any]]]:
        """Take pieces whenever there is room, and yield each one's number and outcome, once, as it ends.

        It returns when no piece is running and `take` gives none.
        """

    @abstractmethod
    def close(self) -> None: ...
