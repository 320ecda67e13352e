"""`redact`."""

import sys
from argparse import Namespace

from dumps_assets.cli.tasks import local_task
from dumps_assets.cli.terminal import Terminal
from dumps_assets.datasets.takedown import TakedownReport
from dumps_assets.datasets.task import Task
from dumps_assets.errors import UsageError
from dumps_assets.lake.roster import months_by_wiki
from dumps_assets.operations.overview import newest_month
from dumps_assets.operations.takedown import public_months, redact, stored_wiki, withdraw
from dumps_assets.project import load_settings, scope_of


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    if arguments.withdraw and not arguments.wiki:
        raise UsageError("--withdraw needs --wiki")
    settings.lake.prepare()
    stored, terminal = months_by_wiki(settings.lake), Terminal(arguments)
    wikis = [stored_wiki(settings, name, stored) for name in dict.fromkeys(arguments.wiki or stored)]
    today = scope_of(settings, arguments.snapshot or settings.last_snapshot or newest_month(settings))
    with local_task(today, wikis, terminal) as task:
        status = _withdraw(task, arguments) if arguments.withdraw else _redact(task, arguments)
    if status is None:
        print("\nNothing was changed. To go ahead without the question, add --yes.", file=sys.stderr)
    return 1 if status is None else status


def _confirmed(changes: dict[str, list[str]], arguments: Namespace, question: str) -> bool:
    for wiki, lines in changes.items():
        if lines:
            print(f"{wiki}:", *lines, sep="\n  ")
    if arguments.yes or arguments.dry_run or not any(changes.values()):
        return True
    print(f"{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _redact(task: Task, arguments: Namespace) -> int | None:
    """With --yes there is nothing to ask, so the stored months are read once."""
    reports = redact(task, "manual" if arguments.yes and not arguments.dry_run else "dry run")
    if not _confirmed(
        {each.wiki.name: each.lines() for each in reports}, arguments, "Change this? It cannot be undone."
    ):
        return None
    if not (arguments.yes or arguments.dry_run):
        reports = redact(task, "manual")
    for each in reports:
        task.runner.reporter.info(f"{each.wiki.name}: {_outcome(each, arguments.dry_run)}")
        for line in (*each.faults(), *each.unbuilt):
            print(f"{each.wiki.name}: {line}", file=sys.stderr)
    if not arguments.dry_run and any(each.lines() for each in reports):
        from dumps_assets.cli.instance import record_takedowns  # Dagster takes a second or two to load

        record_takedowns(task, reports)
    if not reports:
        task.runner.reporter.info("nothing is stored")
    return int(any(each.faults() or each.unbuilt for each in reports))


def _outcome(report: TakedownReport, dry_run: bool) -> str:
    if report.faults() or report.unbuilt:
        return "not finished"
    return "nothing to change" if not report.lines() else "would be changed" if dry_run else "done"


def _withdraw(task: Task, arguments: Namespace) -> int | None:
    registry, reporter, internal = (
        task.scope.registry,
        task.runner.reporter,
        task.settings.lake.root("internal"),
    )
    changes = {
        wiki.name: [
            f"{each.snapshot}: {count} datasets move to {internal}"
            for each in public_months(task, wiki.name)
            if (count := sum(one.of(each).is_present() for one in registry.datasets() if one.is_public))
        ]
        for wiki in task.wikis
    }
    if not _confirmed(changes, arguments, "Move this out of the public roots?"):
        return None
    for wiki in () if arguments.dry_run else task.wikis:
        withdraw(task, wiki)
        reporter.info(f"{wiki.name}: {'done' if changes[wiki.name] else 'nothing to change'}")
        if wiki.name in task.settings.wikis and wiki.visibility == "public":
            reporter.warning(
                f'the next run publishes {wiki.name} again, unless you set visibility = "internal"'
            )
    return 0
