"""Keeps the status page in step with one run."""

import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from dumps_assets.lake.files import remove, write_json
from dumps_assets.lake.locks import locked
from dumps_assets.operations.status_page.board import runs_folder, update_index, update_pages
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.progress import Progress
from dumps_assets.work.task import Scope

_SECONDS_BETWEEN_UPDATES = 120


class LivePage:
    def __init__(self, is_public: Callable[[Wiki, str], bool]) -> None:
        self._is_public = is_public
        self._touched: dict[str, Wiki] = {}
        self._scope: Scope | None = None
        self._name = uuid.uuid4().hex
        self._stack = ExitStack()
        self._updated = time.monotonic()

    def _touch(self, scope: Scope, wikis: Sequence[Wiki]) -> list[str]:
        """Note that these wikis' pages will need writing. Returns those that may be named in public."""
        public = [w for w in wikis if scope.realm(w) == "public" and self._is_public(w, scope.snapshot)]
        if public and self._scope is None:
            self._scope = scope
            lock = runs_folder(scope.settings) / f"{self._name}.lock"
            self._stack.callback(remove, lock)
            self._stack.enter_context(locked([lock]))
            self._stack.callback(remove, lock.with_suffix(".json"))
        self._touched |= {wiki.name: wiki for wiki in public}
        return [wiki.name for wiki in public]

    def show(self, scope: Scope, wikis: Sequence[Wiki], job: str, progress: Progress) -> None:
        if not (names := self._touch(scope, wikis)):
            return
        run = {
            "job": job,
            "month": scope.snapshot,
            "wikis": names,
            "done": progress.done,
            "total": progress.total,
        }
        run |= {"eta": str(progress.eta), "touched": list(self._touched)}
        write_json(runs_folder(scope.settings) / f"{self._name}.json", run)
        if time.monotonic() - self._updated < _SECONDS_BETWEEN_UPDATES:
            update_index(scope.settings)
        else:
            update_pages(scope, self._touched.values(), self._touched)
            self._updated = time.monotonic()

    def close(self) -> None:
        self._stack.close()
        if self._scope:
            update_pages(self._scope, self._touched.values(), self._touched)
