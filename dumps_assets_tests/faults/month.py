"""Takes a project through October on real worker processes, without Dagster's start-up. Tests kill this."""

import sys
from contextlib import closing
from pathlib import Path

from dumps_assets.datasets.task import Scope, Task
from dumps_assets.namespaces.snapshot import snapshot_namespaces
from dumps_assets.operations.overview import wiki_standings
from dumps_assets.project import load_settings
from dumps_assets.sources.site_api import SiteApi
from dumps_assets.tables.catalog import table_names
from dumps_assets.tables.job import snapshot_tables
from dumps_assets.wikibase import job as rdf
from dumps_assets.work.pool import local_runner
from dumps_assets.work.progress import Reporter
from dumps_assets_tests.support.jobs import build_history


class Steps(Reporter):
    """Prints a line for each piece, so that a test can choose its moment."""

    def progress(self, progress, line_is_due):
        print(progress.title, flush=True)


def main():
    settings = load_settings(Path(sys.argv[1]))
    scope = Scope(settings, "2026-10")
    with local_runner(settings, Steps()) as runner, closing(SiteApi(settings)) as api:
        task = Task(scope, scope.wikis(), runner)
        snapshot_tables(task, table_names(), api)
        snapshot_namespaces(task, api)
        build_history(task)
        rdf.run(task, ["rdf/all", "rdf/truthy", "rdf/lexemes"], api)
    causes = {
        each.cause for wiki in task.wikis for each in wiki_standings(scope, wiki) if each.state != "published"
    }
    sys.exit("\n".join(causes) or None)


if __name__ == "__main__":
    main()
