"""`accept`."""

import sys
from argparse import Namespace

from dumps_assets.cli.tasks import local_task
from dumps_assets.cli.terminal import Terminal
from dumps_assets.datasets.status import status_lines, wiki_statuses
from dumps_assets.operations.accept import accept
from dumps_assets.project import load_settings, scope_of


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    wiki, scope = settings.wiki(arguments.wiki), scope_of(settings, arguments.snapshot, arguments.private)
    terminal = Terminal(arguments)
    with local_task(scope, [wiki], terminal) as task:
        published = accept(task, wiki, arguments.reason)
    if published:
        terminal.info(f"{wiki.name}: published {', '.join(published)}")
        private = " --private" if scope.private else ""
        again = f"dumps-assets run{private} --snapshot {scope.snapshot} --group {wiki.group}"
        terminal.info(f"To build what waited for this, and update the UI: {again}")
    else:
        print(f"{wiki.name}: no size or growth check holds anything in {scope.snapshot}", file=sys.stderr)
    for line in status_lines(each for each in wiki_statuses(scope, wiki) if each.state in ("held", "failed")):
        print(f"cannot be accepted: {line}", file=sys.stderr)
    return 0 if published else 1
