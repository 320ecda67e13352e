"""For commands that work without Dagster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from dumps_assets.datasets.task import Scope, Task
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.site_api import SiteApi
from dumps_assets.work.pool import local_runner
from dumps_assets.work.progress import Reporter


@contextmanager
def local_task(scope: Scope, wikis: list[Wiki], reporter: Reporter) -> Iterator[Task]:
    with local_runner(scope.settings, reporter) as runner, closing(SiteApi(scope.settings)) as api:
        yield Task(scope, wikis, runner, api)
