"""`reconcile`."""

from argparse import Namespace

from dumps_assets import months
from dumps_assets.cli.choices import chosen_groups, chosen_snapshot, chosen_wikis
from dumps_assets.cli.launch import launch
from dumps_assets.cli.terminal import Terminal
from dumps_assets.datasets.status import wiki_statuses
from dumps_assets.errors import UsageError
from dumps_assets.project import load_settings, scope_of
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
    wikis = [each for each in chosen_wikis(settings, arguments.wiki) if each.group in groups]
    if from_files := [each.name for each in wikis if each.dump_files]:
        note = f"{', '.join(from_files[:10])}: read from dump files, so there is no database to compare with"
        if len(from_files) == len(wikis):
            raise UsageError(note)
        terminal.info(note)
    scope = scope_of(settings, snapshot)
    status = launch(scope, terminal, groups, options, dataset)
    found = (
        each
        for wiki in chosen_wikis(settings, arguments.wiki)
        for each in wiki_statuses(scope, wiki, [dataset])
    )
    if any(each.manifest and each.manifest.rows for each in found):
        terminal.info(
            f"The pairs: dumps-assets sql \"SELECT * FROM {dataset} WHERE snapshot = '{snapshot}'\""
        )
    return status
