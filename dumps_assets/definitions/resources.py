"""The `farm` resource: a run's options, its workers and its site API."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

import dagster as dg
from pydantic import Field

from dumps_assets import months
from dumps_assets.definitions.partitions import snapshot_and_group
from dumps_assets.errors import Fault, UsageError, describe
from dumps_assets.operations.accept import release
from dumps_assets.operations.status_page.live import LivePage
from dumps_assets.operations.status_page.summary import JOBS
from dumps_assets.project import runs_wikibase
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.site_api import SiteApi
from dumps_assets.work.pieces import Engine, Patience, Runner
from dumps_assets.work.progress import Progress, Reporter
from dumps_assets.work.task import Scope, Task


class RunOptions(dg.Config):
    wikis: list[str] = Field(default=[], description="Work on these wikis of the group only.")
    refresh: bool = Field(default=False, description="Read again, and replace what is published.")
    allow_late: bool = Field(default=False, description="Read a month although the database has moved on.")
    accept_reason: str = Field(
        default="", description="First publish what size and growth checks hold of `wikis`, for this reason."
    )
    accept_by: str = Field(default="", description="Who accepts. By default, the account that runs Dagster.")
    private: bool = Field(
        default=False, description="Take private snapshots, in a run that has other assets too."
    )
    until: str = Field(default="", description="For private snapshots: leave out rows from this UTC time on.")
    since: str = Field(
        default="24h", description="The window of recent_revision_mismatches, such as 90m or 7d."
    )
    against: str = Field(default="", description="Reconcile with this Parquet table instead of the lake.")


class _RunLog(Reporter):
    """Writes to the run's log in the UI, to the status page, and to the terminal if there is one."""

    def __init__(
        self, log: dg.DagsterLogManager, terminal: Reporter | None, show: Callable[[Progress], None]
    ) -> None:
        self._show = show
        self._log = log
        self._terminal = terminal or Reporter()

    def debug(self, message: str) -> None:
        self._terminal.debug(message)

    def info(self, message: str) -> None:
        self._log.info(message)
        self._terminal.info(message)

    def warning(self, message: str) -> None:
        self._log.warning(message)
        self._terminal.warning(message)

    def problem(self, wiki: str, dataset: str, state: str, cause: str) -> None:
        self._terminal.problem(wiki, dataset, state, cause)

    def progress(self, progress: Progress, line_is_due: bool) -> None:
        if line_is_due:
            self._log.info(str(progress))
            self._show(progress)
        self._terminal.progress(progress, line_is_due)


class Farm:
    """Lives for one run."""

    def __init__(
        self, settings: Settings, options: RunOptions, engine: Engine, terminal: Reporter | None
    ) -> None:
        self.settings = settings
        self.options = options
        self.api = SiteApi(settings)
        self._engine = engine
        self._terminal = terminal
        self._accepted: set[bool] = set()
        self.page = LivePage(self.api.may_be_named)

    def task(self, context: dg.AssetExecutionContext, private: bool = False) -> Task:
        """What the run asks of this step."""
        snapshot, group = snapshot_and_group(context.partition_key)
        options, pieces = self.options, self.settings.pieces
        scope = Scope(self.settings, snapshot, private, tuple(options.wikis))
        wikis = [wiki for wiki in scope.wikis(group) if not options.wikis or wiki.name in options.wikis]
        reporter = _RunLog(context.log, self._terminal, partial(self._show, context, scope, wikis))
        try:
            for name in options.wikis:
                if (home := self.settings.wiki(name).group) != group:
                    raise UsageError(f"{name} is in group {home}, and this run is for group {group}")
            if options.until and not private:
                raise UsageError("`until` is for private snapshots only")
            until = months.timestamp(options.until) if options.until else None
            if options.accept_reason and private not in self._accepted:
                self._accepted.add(private)
                self._accept(scope, reporter)
        except UsageError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        return Task(
            scope,
            wikis,
            Runner(self._engine, Patience(pieces.tries, pieces.retry_wait), reporter),
            options.refresh,
            options.allow_late or self.settings.allow_late,
            until,
        )

    def _show(
        self, context: dg.AssetExecutionContext, scope: Scope, wikis: list[Wiki], progress: Progress
    ) -> None:
        job = next(iter(context.assets_def.group_names_by_key.values()))
        if job == "rdf":
            wikis = [wiki for wiki in wikis if runs_wikibase(self.settings, wiki.name)]
        if job in JOBS:
            with _optional(context.log):
                self.page.show(scope, wikis, job, progress)

    def _accept(self, scope: Scope, reporter: Reporter) -> None:
        if not self.options.wikis:
            raise UsageError("accept_reason needs `wikis`: name each wiki whose hold you accept")
        for name in self.options.wikis:
            wiki = self.settings.wiki(name)
            released = release(scope, wiki, self.options.accept_reason, self.options.accept_by, reporter)
            reporter.info(f"{name}: accepted and published {', '.join(released) or 'nothing'}")


@contextmanager
def _optional(log: dg.DagsterLogManager | None) -> Iterator[None]:
    """Data is worth more than its status page."""
    try:
        yield
    except (Fault, OSError) as error:
        if log:
            log.warning(f"cannot write the status page: {describe(error)}")


def farm_resource(settings: Settings, terminal: Reporter | None) -> dg.ResourceDefinition:
    @dg.resource(
        config_schema=RunOptions.to_config_schema().as_field(),
        required_resource_keys={"engine"},
        description="The options of this run.",
    )
    def farm(context: dg.InitResourceContext) -> Iterator[Farm]:
        resource = Farm(settings, RunOptions(**context.resource_config), context.resources.engine, terminal)
        with closing(resource.api):
            try:
                yield resource
            finally:
                with _optional(context.log):
                    resource.page.close()

    return farm
