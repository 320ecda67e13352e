"""`reconcile`."""

from argparse import Namespace

from dumps_assets import months
from dumps_assets.cli.choices import chosen_groups, chosen_snapshot
from dumps_assets.cli.launch import launch
from dumps_assets.cli.terminal import Terminal
from dumps_assets.errors import UsageError
from dumps_assets.project import load_settings
from dumps_assets.reconciliation.catalog import ALL_TIME, RECENT


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    snapshot = chosen_snapshot(settings, arguments.snapshot)
    groups = chosen_groups(settings, arguments.group, arguments.wiki)
    options = {}
    if arguments.since:
        months.duration(arguments.since)
        options["since"] = arguments.since
    if arguments.against:
        if not arguments.against.exists():
            raise UsageError(f"--against: {arguments.against} does not exist")
        options["against"] = str(arguments.against.absolute())
    dataset = (RECENT if arguments.since else ALL_TIME).name
    terminal = Terminal(arguments)
    status = launch(settings, terminal, snapshot, groups, options, dataset)
    month = settings.lake.findings(snapshot)
    manifests = (
        month.wiki(wiki).partition(dataset).sound_manifest() for wiki in arguments.wiki or settings.wikis
    )
    if any(each and each.rows for each in manifests):
        terminal.info(
            f"The pairs: dumps-assets sql \"SELECT * FROM {dataset} WHERE snapshot = '{snapshot}'\""
        )
    return status
