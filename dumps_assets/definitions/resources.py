"""The `farm` resource, which holds a run's options, and the task that a step makes of them."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import dagster as dg
from pydantic import Field

from dumps_assets import months
from dumps_assets.datasets.registry import Registry
from dumps_assets.datasets.status import Status
from dumps_assets.datasets.task import Scope, Task
from dumps_assets.definitions.names import Names
from dumps_assets.definitions.partitions import build_partitions
from dumps_assets.errors import Fault, UsageError, describe
from dumps_assets.operations.status_page.board import show_damage
from dumps_assets.operations.status_page.live import LivePage
from dumps_assets.settings.model import Settings
from dumps_assets.sources.site_api import SiteApi
from dumps_assets.work.pieces import Retries
from dumps_assets.work.progress import Progress, Reporter
from dumps_assets.work.runner import Runner


class Farm(dg.ConfigurableResource[Any]):
    """The options of this run."""

    wikis: list[str] = Field(default=[], description="Work on these wikis of the group only.")
    refresh: bool = Field(default=False, description="Read again, and replace what is published.")
    allow_late: bool = Field(default=False, description="Read a month although the database has moved on.")
    until: str = Field(default="", description="For private snapshots: leave out rows from this UTC time on.")
    since: str = Field(
        default="24h", description="The window of recent_revision_mismatches, such as 90m or 7d."
    )
    against: str = Field(default="", description="Reconcile with this Parquet table instead of the lake.")

    def applied_to(self, task: Task, group: str) -> Task:
        """Raises `UsageError` for options that cannot be meant."""
        settings = task.settings
        for name in self.wikis:
            if (home := settings.wiki(name).group) != group:
                raise UsageError(f"{name} is in group {home}, and this run is for group {group}")
        if self.until and not task.scope.private:
            raise UsageError("`until` is for private snapshots only")
        scope = replace(task.scope, invited=tuple(self.wikis))
        return replace(
            task,
            scope=scope,
            wikis=[wiki for wiki in scope.wikis(group) if not self.wikis or wiki.name in self.wikis],
            refresh=self.refresh,
            allow_late=self.allow_late or settings.allow_late,
            until=months.timestamp(self.until) if self.until else None,
            since=months.duration(self.since),
            against=settings.root / self.against if self.against else None,
        )


class RunLog(Reporter):
    """Writes to the run's log in the UI, to the download site, and to the terminal if there is one."""

    def __init__(self, log: dg.DagsterLogManager, terminal: Reporter) -> None:
        self._log, self._terminal = log, terminal
        self.page: LivePage | None = None

    def debug(self, message: str) -> None:
        self._terminal.debug(message)

    def info(self, message: str) -> None:
        self._log.info(message)
        self._terminal.info(message)

    def warning(self, message: str) -> None:
        self._log.warning(message)
        self._terminal.warning(message)

    def progress(self, progress: Progress, line_is_due: bool) -> None:
        if line_is_due or progress.ended:
            self._log.info(str(progress))
        if self.page:
            with self._optional():
                self.page.show(progress, line_is_due)
        self._terminal.progress(progress, line_is_due)

    @contextmanager
    def showing(self, task: Task) -> Iterator[None]:
        """Keeps the download site in step with a task."""
        self.page = page = LivePage(task)
        try:
            yield
        finally:
            self.page = None
            with self._optional():
                page.close()

    def show_damage(self, scope: Scope, found: list[Status]) -> None:
        with self._optional():
            show_damage(scope, found)

    @contextmanager
    def _optional(self) -> Iterator[None]:
        """Data is worth more than its download site."""
        try:
            yield
        except (Fault, OSError) as error:
            self._log.warning(f"cannot write the download site: {describe(error)}")


@dataclass(frozen=True)
class Deployment:
    """What all definitions of one project share."""

    settings: Settings
    registry: Registry
    terminal: Reporter  # of the command that started the run, if any

    @cached_property
    def names(self) -> Names:
        return Names(self.settings.dagster.key_prefix)

    @cached_property
    def partitions(self) -> dg.MultiPartitionsDefinition:
        return build_partitions(self.settings)

    def resource(self, context: dg.OpExecutionContext, name: str) -> Any:
        return getattr(context.resources, self.names.resource(name))

    def op(self, *resources: str) -> Callable[[Callable[..., object]], dg.OpDefinition]:
        """A decorator for an op that works on a `task`, and has no output."""
        keys = {self.names.resource(each) for each in ("engine", *resources)}
        return lambda body: dg.op(
            name=self.names.of(body.__name__), out=dg.Out(dg.Nothing), required_resource_keys=keys
        )(body)

    def job(self, name: str, description: str, op: dg.OpDefinition, **options: Any) -> dg.JobDefinition:
        """A job of one op."""

        @dg.job(
            name=self.names.of(name),
            description=description,
            run_tags=self.names.tags,
            executor_def=dg.in_process_executor,
            **options,
        )
        def job() -> None:
            op()

        return job

    @contextmanager
    def task(
        self, context: dg.OpExecutionContext, snapshot: str, private: bool = False
    ) -> Iterator[tuple[Task, RunLog]]:
        """For no wiki yet. A fault that stops all wikis fails the step, with its cause and no traceback."""
        settings, log = self.settings, RunLog(context.log, self.terminal)
        try:
            with (
                closing(self.resource(context, "engine").start(settings)) as engine,
                closing(SiteApi(settings)) as api,
            ):
                runner = Runner(engine, Retries(settings.pieces.tries, settings.pieces.retry_wait), log)
                yield Task(Scope(settings, self.registry, snapshot, private), [], runner, api), log
        except (Fault, OSError) as error:
            raise dg.Failure(describe(error), allow_retries=False) from None
