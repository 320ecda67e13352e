"""Keeps the site in step with one run."""

import threading
import time
import uuid
from contextlib import suppress

from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault
from dumps_assets.operations.status_page.board import update_pages
from dumps_assets.operations.status_page.running import Run, announce
from dumps_assets.work.progress import Progress

_SECONDS_BETWEEN_UPDATES = 120
_SECONDS_BETWEEN_BEATS = 20
_BEATS_UNTIL_EXPIRY = 4


class LivePage:
    """A short run writes only at its end. A long one is announced by a thread, as a piece may take long."""

    def __init__(self, task: Task) -> None:
        self._task, self._scope = task, task.scope
        self._wikis = [wiki for wiki in task.wikis if task.scope.zone(wiki) == "public"]
        self._id, self._is_announced = uuid.uuid4().hex, False
        self._progress: Progress | None = None
        self._updated = float("-inf")
        self._closing = threading.Event()
        self._heart = threading.Thread(target=self._beat_until_closed, daemon=True)
        self._heart.start()

    def show(self, progress: Progress, line_is_due: bool) -> None:
        """The progress of a job has that job's name for its title."""
        if (job := self._scope.registry.jobs.get(progress.title)) and job.title:
            self._progress = progress
        if line_is_due and time.monotonic() - self._updated >= _SECONDS_BETWEEN_UPDATES:
            self._update()

    def close(self) -> None:
        self._closing.set()
        self._heart.join()
        self._update()
        if self._is_announced:
            announce(self._scope.settings.lake, self._id)

    def _update(self) -> None:
        try:
            api, snapshot = self._task.api, self._scope.snapshot
            update_pages(self._scope, self._wikis, lambda wiki: api.may_be_named(wiki, snapshot))
        finally:
            self._updated = time.monotonic()

    def _beat_until_closed(self) -> None:
        while self._wikis and not self._closing.wait(_SECONDS_BETWEEN_BEATS):
            with suppress(Fault, OSError):  # the run's own update reports a store that cannot be written
                self._beat()

    def _beat(self) -> None:
        scope, job, text = self._scope, "", ""
        wikis = [wiki.name for wiki in self._wikis]
        if (progress := self._progress) and not progress.ended:
            job, share = progress.title, progress.done / max(1, progress.total)
            text = f"{scope.registry.jobs[job].title}, {share:.0%} done, ETA {progress.eta}"
        until = time.time() + _BEATS_UNTIL_EXPIRY * _SECONDS_BETWEEN_BEATS
        self._is_announced = True
        announce(scope.settings.lake, self._id, Run(scope.snapshot, wikis, job, text, until))
