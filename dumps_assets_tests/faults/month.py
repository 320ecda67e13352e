"""Takes a project through October on real worker processes, without Dagster's start-up. Tests kill this."""

import sys
from pathlib import Path

from dumps_assets.cli.tasks import local_task
from dumps_assets.datasets.status import wiki_statuses
from dumps_assets.operations.run import run_month
from dumps_assets.project import load_settings, scope_of
from dumps_assets.work.progress import Reporter


def monthly_datasets(registry):
    return [
        each.name for each in registry.datasets() if each.has_asset and registry.job_of(each.name).is_monthly
    ]


class Steps(Reporter):
    """Prints a line for each piece, so that a test can choose its moment."""

    def progress(self, progress, line_is_due):
        print(progress.title, flush=True)


def main():
    settings = load_settings(Path(sys.argv[1]))
    scope = scope_of(settings, "2026-10")
    with local_task(scope, scope.wikis(), Steps()) as task:
        run_month(task, monthly_datasets(scope.registry))
    causes = {
        each.cause for wiki in task.wikis for each in wiki_statuses(scope, wiki) if each.state != "published"
    }
    sys.exit("\n".join(causes) or None)


if __name__ == "__main__":
    main()
