"""`export`."""

import sys
from argparse import Namespace

from dumps_assets.cli.choices import chosen_wikis
from dumps_assets.cli.terminal import Terminal
from dumps_assets.errors import UsageError
from dumps_assets.lake.layout import Zone
from dumps_assets.operations.export import export_avro
from dumps_assets.operations.overview import newest_month
from dumps_assets.project import load_settings, registry_of
from dumps_assets.work.pool import local_runner


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    lake = settings.lake
    zone: Zone = arguments.zone
    month = lake.month(zone, arguments.snapshot or newest_month(settings, zone == "private"))
    wikis = [wiki.name for wiki in chosen_wikis(settings, arguments.wiki)] if arguments.wiki else []
    directory = arguments.directory.resolve()
    for root in (lake.public, lake.private, *([] if zone == "public" else [lake.dumps])):
        if directory.is_relative_to(root):
            raise UsageError(f"{directory} lies in {root}; export to a folder of its own")
    terminal = Terminal(arguments)
    with local_runner(settings, terminal) as runner:
        copied, failures = export_avro(registry_of(settings), month, wikis, directory, runner)
    terminal.info(f"{month.label}: {copied:,} partitions copied to {directory}")
    for line in failures:
        print(line, file=sys.stderr)
    return 1 if failures else 0
