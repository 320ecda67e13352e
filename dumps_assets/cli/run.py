"""`run`: one Dagster run for each group."""

from argparse import Namespace

from dumps_assets import months
from dumps_assets.cli.choices import chosen_groups, chosen_snapshot
from dumps_assets.cli.terminal import Terminal
from dumps_assets.errors import UsageError
from dumps_assets.operations.overview import still_public
from dumps_assets.project import load_settings, scope_of


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    snapshot = chosen_snapshot(settings, arguments.snapshot)
    groups = chosen_groups(settings, arguments.group, arguments.wiki)
    if arguments.until and not arguments.private:
        raise UsageError("--until is for private snapshots; add --private")
    options = {
        "refresh": arguments.refresh,
        "allow_late": arguments.allow_late,
        "until": months.timestamp(arguments.until) if arguments.until else "",
    }
    terminal = Terminal(arguments)
    scope = scope_of(settings, snapshot, arguments.private)
    members = {wiki.name for wiki in scope.wikis()}
    if not arguments.wiki and (later := [name for name in settings.wikis if name not in members]):
        terminal.info(f"{', '.join(later[:10])}: listed after {snapshot} was taken; to add one, use --wiki")
    for line in still_public(scope):
        terminal.warning(line)

    # Dagster takes a second or two to load, so usage errors come first.
    from dumps_assets.cli.launch import launch

    return launch(scope, terminal, groups, options, arguments.select)
