"""Progress as done/total with an ETA, and where messages go."""

import time
from datetime import timedelta
from typing import Self

_SECONDS_BETWEEN_LINES = 10


class Reporter:
    """Receives what a job has to say. This one says nothing."""

    def debug(self, message: str) -> None: ...

    def info(self, message: str) -> None: ...

    def warning(self, message: str) -> None: ...

    def progress(self, progress: "Progress", line_is_due: bool) -> None:
        """Called at every step. A log wants a line only now and then, and none of work that ends soon."""


class Progress:
    """Counts pieces, as a context manager. The total may grow as work is planned."""

    def __init__(self, title: str, total: int, reporter: Reporter) -> None:
        self.title = title
        self.total = total
        self.done = 0
        self.ended = False
        self._reporter = reporter
        self._started = time.monotonic()
        self._last_line = self._started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ended = True
        if self.total:
            self._report()

    def advance(self) -> None:
        self.done += 1
        self._report()

    @property
    def eta(self) -> timedelta | None:
        if not self.done:
            return None
        pace = self.seconds / self.done
        return timedelta(seconds=round(pace * max(0, self.total - self.done)))

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def _report(self) -> None:
        due = time.monotonic() - (self._started if self.ended else self._last_line) >= _SECONDS_BETWEEN_LINES
        if due:
            self._last_line = time.monotonic()
        self._reporter.progress(self, due)

    def __str__(self) -> str:
        took = timedelta(seconds=round(self.seconds))
        ending = f"took {took}" if self.ended else f"ETA {self.eta}"
        return f"{self.title}: {self.done}/{self.total} pieces, {ending}"
