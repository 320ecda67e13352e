"""`accept`."""

import sys
from argparse import Namespace

from dumps_assets.cli.terminal import Terminal
from dumps_assets.operations.accept import release
from dumps_assets.operations.overview import standing_lines, wiki_standings
from dumps_assets.project import load_settings
from dumps_assets.work.task import Scope


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    wiki = settings.wiki(arguments.wiki)
    scope = Scope(settings, arguments.snapshot, arguments.private)
    terminal = Terminal(arguments)
    released = release(scope, wiki, arguments.reason, "", terminal)
    if released:
        terminal.info(f"{wiki.name}: published {', '.join(released)}")
        private = " --private" if scope.private else ""
        again = f"dumps-assets run{private} --snapshot {scope.snapshot} --group {wiki.group}"
        terminal.info(f"To build what waited for this, and update the UI: {again}")
    else:
        print(f"{wiki.name}: no size or growth check holds anything in {scope.snapshot}", file=sys.stderr)
    for line in standing_lines(
        each for each in wiki_standings(scope, wiki) if each.state in ("held", "failed")
    ):
        print(f"cannot be accepted: {line}", file=sys.stderr)
    return 0 if released else 1
