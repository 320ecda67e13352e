"""`redact`."""

import sys
from argparse import Namespace

from dumps_assets.cli.terminal import Terminal
from dumps_assets.history.catalog import HISTORY_DATASETS
from dumps_assets.lake.dumps import DumpStore
from dumps_assets.lake.inventory import stored_shelves
from dumps_assets.lake.state import standings
from dumps_assets.operations.overview import newest_month, standing_lines
from dumps_assets.operations.status_page.board import forget_wiki, update_pages
from dumps_assets.project import load_settings
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki_list import WIKI_NAME
from dumps_assets.takedown.job import Confirm, redact_wiki, withdraw_wiki
from dumps_assets.work.pool import local_runner
from dumps_assets.work.task import Scope, Task


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    settings.lake.prepare()
    terminal = Terminal(arguments)
    asked = False

    def confirm(changes: list[str]) -> bool:
        nonlocal asked
        asked = True
        print(f"{arguments.wiki}:", *changes, sep="\n  ")
        if arguments.yes:
            return True
        print("Change this? It cannot be undone. [y/N] ", end="", flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    lines: list[str] = []
    if arguments.withdraw:
        done = _withdraw(settings, arguments.wiki, confirm, terminal)
    else:
        done, lines = _redact(settings, arguments, confirm, terminal)
    if not done:
        print("\nNothing was changed. To go ahead without the question, add --yes.", file=sys.stderr)
        return 1
    outcome = "not finished" if lines else "done" if asked else "nothing to change"
    terminal.info(f"{arguments.wiki}: {outcome}")
    for line in lines:
        print(line, file=sys.stderr)
    return 1 if lines else 0


def _withdraw(settings: Settings, name: str, confirm: Confirm, terminal: Terminal) -> bool:
    # A wiki may be withdrawn after it has left the list.
    dumps = DumpStore(settings.lake, "public", name)
    if not (WIKI_NAME.fullmatch(name) and (stored_shelves(settings.lake, name) or dumps.dates())):
        settings.wiki(name)
    if not withdraw_wiki(settings, name, confirm, terminal.info):
        return False
    forget_wiki(settings, name)
    if name in settings.wikis and settings.wikis[name].visibility == "public":
        terminal.warning(f'the next run publishes {name} again, unless you set visibility = "internal"')
    return True


def _redact(
    settings: Settings, arguments: Namespace, confirm: Confirm, terminal: Terminal
) -> tuple[bool, list[str]]:
    wiki = settings.wiki(arguments.wiki)
    today = Scope(settings, arguments.snapshot or settings.last_snapshot or newest_month(settings))
    with local_runner(settings, terminal) as runner:
        redaction = redact_wiki(Task(today, [wiki], runner), confirm)
    if not redaction:
        return False, []
    lines = list(redaction.left)
    for scope in redaction.done:
        update_pages(scope, [wiki])
        found = standings(scope.shelf(wiki), [dataset.name for dataset in HISTORY_DATASETS])
        stopped = (each for each in found if each.state in ("held", "failed"))
        lines += [f"{scope.snapshot}: {line}" for line in standing_lines(stopped)]
    return True, lines
