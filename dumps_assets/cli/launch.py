"""Runs selected assets through Dagster, so that the UI shows them, and says how it went."""

import sys
from typing import Any

import dagster as dg

from dumps_assets.cli.instance import execute, open_instance
from dumps_assets.cli.terminal import Terminal
from dumps_assets.definitions.factory import PRIVATE, asset_key
from dumps_assets.definitions.graph import build_definitions
from dumps_assets.definitions.run_events import SUMMARY, troubles_in
from dumps_assets.errors import UsageError, suggestion
from dumps_assets.operations.accept import accept_command
from dumps_assets.operations.housekeeping import keep_house
from dumps_assets.settings.model import Settings
from dumps_assets.work.problems import problem_lines
from dumps_assets.work.task import Scope

_DEFAULT_GROUPS = {"tables", "history", "rdf", "summary"}
_WARNINGS = 10


def launch(
    settings: Settings,
    terminal: Terminal,
    snapshot: str,
    groups: dict[str, list[str]],
    options: dict[str, Any],
    select: str | None,
) -> int:
    definitions = build_definitions(settings, terminal)
    keys = _selected(
        definitions, select, options.get("private", False), whole_groups=not any(groups.values())
    )
    job = definitions.resolve_implicit_global_asset_job_def()
    errors: list[str] = []
    with open_instance(settings) as instance:
        for group, wikis in groups.items():
            terminal.info(f"{snapshot}, group {group}")
            known = len(terminal.problems)
            result = execute(
                settings, instance, job, keys, (snapshot, group), options | {"wikis": wikis}, terminal.verbose
            )
            errors += _errors(
                result, terminal, explained=len(terminal.problems) > known, whole_group=not wikis
            )
    for line in [*problem_lines(terminal.problems), *dict.fromkeys(errors)]:
        print(line, file=sys.stderr)
    keep_house(settings, terminal.info)
    if not terminal.problems and not errors:
        terminal.info(f"{snapshot}: done")
        return 0
    if any(each.state != "exposed" for each in terminal.problems):
        terminal.info(
            f"{snapshot}: not complete. Mend the causes and run again; only what is listed is redone."
        )
    scope = Scope(settings, snapshot, options.get("private", False))
    for wiki in dict.fromkeys(each.wiki for each in terminal.problems if each.state == "held"):
        terminal.info(f"If a change in size is real: {accept_command(scope, wiki)}")
    return 1


def _selected(
    definitions: dg.Definitions, select: str | None, private: bool, whole_groups: bool
) -> set[dg.AssetKey]:
    graph = definitions.resolve_asset_graph()
    every = graph.get_all_asset_keys()
    if select is None:
        wanted = {PRIVATE} if private else _DEFAULT_GROUPS
        keys = {key for key in every if graph.get(key).group_name in wanted}
        # A few wikis cannot make their group complete.
        return {key for key in keys if whole_groups or key.path[-1] != SUMMARY}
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
    if not keys:
        hint = suggestion(select, names) or "; write group:tables, or key:tables/revision"
        raise UsageError(f"--select {select!r} names no asset{hint}")
    if private:
        keys = {
            key if key.path[0] == PRIVATE else asset_key(key.to_user_string(), True) for key in keys
        } & every
        if not keys:
            raise UsageError(f"--select {select!r} names no asset that has a private twin")
    return keys


def _errors(
    result: dg.ExecuteInProcessResult, terminal: Terminal, explained: bool, whole_group: bool
) -> list[str]:
    """Prints warnings, and returns the failures that the wikis' own problems do not already tell."""
    found = troubles_in(result.all_events)
    if explained:
        return found.step_errors
    if whole_group:
        for line in found.warnings[:_WARNINGS]:
            terminal.warning(line)
        if len(found.warnings) > _WARNINGS:
            terminal.warning(f"and {len(found.warnings) - _WARNINGS} more; see the checks in the UI")
    errors = [*found.step_errors, *found.incomplete, *(problem_lines(found.problems) if whole_group else ())]
    return errors or ([] if result.success else ["the run failed; see the UI, or run again with --verbose"])
