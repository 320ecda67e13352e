"""Keeps the status page in step with one run."""

import time
import uuid
from contextlib import ExitStack

from dumps_assets.datasets.task import Task
from dumps_assets.lake.files import remove, write_json
from dumps_assets.lake.locks import locked
from dumps_assets.operations.status_page.board import lacking_pages, runs_folder, update_index, update_pages
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.progress import Progress

_SECONDS_BETWEEN_UPDATES = 120


class LivePage:
    def __init__(self, task: Task) -> None:
        self._task, self._scope = task, task.scope
        self._named: dict[str, Wiki] = {}  # the wikis that were shown as running
        self._file = runs_folder(task.scope) / f"{uuid.uuid4().hex}.json"
        self._stack = ExitStack()
        self._updated = time.monotonic()
        self._commits = {wiki.name: self._tags(wiki) for wiki in task.wikis}

    def _tags(self, wiki: Wiki) -> dict[str, str]:
        return self._scope.wiki_month(wiki).commits().tags

    def show(self, progress: Progress) -> None:
        """The progress of a job has that job's name for its title."""
        scope, job = self._scope, self._scope.registry.jobs.get(progress.title)
        if not job or not job.title:
            return
        wikis = {
            wiki.name: wiki
            for wiki in self._task.wikis
            if scope.zone(wiki) == "public"
            and job.datasets_for(scope.settings, scope.wiki_month(wiki))
            and self._task.api.may_be_named(wiki, scope.snapshot)
        }
        if not wikis:
            return
        if not self._named:
            self._stack.callback(remove, lock := self._file.with_suffix(".lock"))
            self._stack.enter_context(locked([lock]))
            self._stack.callback(remove, self._file)
        self._named |= wikis
        run = {"job": job.name, "month": scope.snapshot, "wikis": list(wikis), "touched": list(self._named)}
        write_json(
            self._file, run | {"done": progress.done, "total": progress.total, "eta": str(progress.eta)}
        )
        if time.monotonic() - self._updated < _SECONDS_BETWEEN_UPDATES:
            update_index(scope)
        else:
            update_pages(scope, self._named.values(), self._named)
            self._updated = time.monotonic()

    def close(self) -> None:
        """Write the pages of the wikis whose commits have changed, and any that are gone."""
        self._stack.close()
        wikis = self._task.wikis
        due = {wiki.name: wiki for wiki in wikis if self._tags(wiki) != self._commits[wiki.name]}
        due |= {wiki.name: wiki for wiki in lacking_pages(self._scope, wikis)}
        if due or self._named:
            update_pages(self._scope, due.values(), self._named)
