"""`verify`."""

import sys
from argparse import Namespace

from dumps_assets.cli.choices import chosen_wikis
from dumps_assets.cli.terminal import Terminal
from dumps_assets.lake.manifest import REMEDY
from dumps_assets.operations.verify import verify
from dumps_assets.project import load_settings, registry_of
from dumps_assets.work.pool import local_runner
from dumps_assets.work.progress import Reporter


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    wikis = {wiki.name for wiki in chosen_wikis(settings, arguments.wiki)} if arguments.wiki else None
    terminal = Terminal(arguments)
    # Only a person wants progress: a script reads the faults from the same stream.
    with local_runner(settings, terminal if sys.stderr.isatty() else Reporter()) as runner:
        files, faults = verify(settings, registry_of(settings), arguments.snapshot, wikis, runner)
    for fault in faults:
        print(fault, file=sys.stderr)
    remedy = f"; where a line names no remedy, {REMEDY}" if faults else ""
    terminal.info(f"{files:,} files read, {len(faults):,} faults{remedy}")
    return 1 if faults else 0
