"""Runs selected assets through Dagster, so that the UI shows them, and says how it went."""

import sys
from dataclasses import replace
from typing import Any

import dagster as dg

from dumps_assets.cli.instance import execute, open_instance
from dumps_assets.cli.made import made_lines, unmade_lines
from dumps_assets.cli.tasks import local_task
from dumps_assets.cli.terminal import Terminal
from dumps_assets.datasets.status import Status, status_lines, warning_lines, wiki_statuses
from dumps_assets.datasets.task import Scope
from dumps_assets.definitions.graph import build_definitions
from dumps_assets.definitions.names import OVERVIEW, PRIVATE, Names
from dumps_assets.definitions.run_report import report_of
from dumps_assets.errors import UsageError, suggestion
from dumps_assets.operations.advice import next_steps
from dumps_assets.operations.retention import keep_house
from dumps_assets.settings.operations import Dagster

_WARNINGS = 10


def launch(
    scope: Scope,
    terminal: Terminal,
    groups: dict[str, list[str]],
    options: dict[str, Any],
    select: str | None,
) -> int:
    settings, snapshot = scope.settings, scope.snapshot
    definitions = build_definitions(settings, terminal, private=scope.private or select is not None)
    names, unprefixed = Names(settings.dagster.key_prefix), definitions
    if names.prefix:
        unprefixed = build_definitions(settings.model_copy(update={"dagster": Dagster()}), private=True)
    selected = _selected(unprefixed, scope, select)
    keys = {names.key(key.to_user_string()) for key in selected}
    job = definitions.resolve_implicit_global_asset_job_def()
    failing: list[Status] = []
    errors: list[str] = []
    warnings: list[str] = []
    with open_instance(settings) as instance:
        for group, wikis in groups.items():
            terminal.info(f"{snapshot}, group {group}")
            result = execute(
                settings, instance, job, keys, (snapshot, group), options | {"wikis": wikis}, terminal.verbose
            )
            report = report_of(result.all_events)
            failing += [each for each in report.failing if not wikis or each.wiki in wikis]
            errors += report.errors
            warnings += report.warnings
            if not (result.success or report.failing or report.errors):
                errors.append("the run failed; see the UI, or run again with --verbose")
    found = _statuses(scope, groups, selected)
    asked = [key.to_user_string() for key in selected] if select else []
    warnings = [
        *unmade_lines(scope.registry, asked, (each for _, statuses in found for each in statuses)),
        *dict.fromkeys(warnings),
        *(line for _, statuses in found for line in warning_lines(statuses)),
    ]
    for line in warnings[:_WARNINGS]:
        terminal.warning(line)
    if len(warnings) > _WARNINGS:
        terminal.warning(f"and {len(warnings) - _WARNINGS} more; see `dumps-assets status`")
    for line in [*status_lines(failing), *dict.fromkeys(errors)]:
        print(line, file=sys.stderr)
    with local_task(scope, [], terminal) as task:
        keep_house(task)
    if not failing and not errors:
        terminal.info(f"{snapshot}: done")
        for line in made_lines(found):
            terminal.info(line)
        return 0
    if any(each.state != "published" for _, statuses in found for each in statuses):
        terminal.info(f"{snapshot}: not complete")
    for zone, statuses in found:
        for line in next_steps(zone, statuses):
            terminal.info(line)
    return 1


def _statuses(
    scope: Scope, groups: dict[str, list[str]], keys: set[dg.AssetKey]
) -> list[tuple[Scope, list[Status]]]:
    """Of the selected assets for the chosen wikis: the redacted ones, and the private ones."""
    named = tuple(name for wikis in groups.values() for name in wikis)
    found = []
    for private in (False, True):
        zone = replace(scope, private=private, invited=named)
        if names := {
            each.name for each in scope.registry.datasets(private) if Names().key(each.name, private) in keys
        }:
            wikis = [wiki for wiki in zone.wikis() if (wiki.name in named if named else wiki.group in groups)]
            found.append((zone, [each for wiki in wikis for each in wiki_statuses(zone, wiki, names)]))
    return found


def _selected(definitions: dg.Definitions, scope: Scope, select: str | None) -> set[dg.AssetKey]:
    """Selections are written without the key prefix."""
    graph = definitions.resolve_asset_graph()
    # Every run brings the overview's assets up to date by itself.
    every = {key for key in graph.get_all_asset_keys() if graph.get(key).group_name != OVERVIEW}
    if select is None:
        monthly = {
            "summary",
            *(name for job in scope.registry.jobs.values() if job.is_monthly for name in job.groups),
        }
        return {
            key for key in every if graph.get(key).group_name in ({PRIVATE} if scope.private else monthly)
        }
    names = [key.to_user_string() for key in every]
    try:
        # Each part between commas is a selection, as `dagster asset materialize` takes them.
        keys = {
            key
            for part in select.split(",")
            for key in dg.AssetSelection.from_string(part.strip()).resolve(graph)
        }
    except dg.DagsterError:
        keys = set()
    keys &= every
    if not keys:
        hint = suggestion(select, names) or "; write group:tables, or key:tables/revision"
        raise UsageError(f"--select {select!r} names no asset{hint}")
    if scope.private:
        keys = {
            key if key.path[0] == PRIVATE else Names().key(key.to_user_string(), True) for key in keys
        } & every
        if not keys:
            raise UsageError(f"--select {select!r} names no asset that has a private twin")
    elif not scope.settings.private_snapshots:
        # A private snapshot is taken when it is asked for by itself, and not because a wide selection has it.
        keys = {key for key in keys if key.path[0] != PRIVATE} or keys
    return keys
