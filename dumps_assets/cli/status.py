"""`status`: read from the lake alone."""

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from typing import Any

import orjson

from dumps_assets.cli.choices import chosen_wikis
from dumps_assets.datasets.status import Status, status_lines, warning_lines, wiki_statuses
from dumps_assets.datasets.task import Scope
from dumps_assets.lake.roster import taken_months
from dumps_assets.operations.advice import next_steps
from dumps_assets.operations.overview import missing_months, newest_month, still_public
from dumps_assets.project import load_settings, scope_of


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    scope = scope_of(
        settings, arguments.snapshot or newest_month(settings, arguments.private), arguments.private
    )
    wikis = chosen_wikis(settings, arguments.wiki) if arguments.wiki else scope.wikis()
    # One wiki at a time, as a large farm's manifests would fill hundreds of megabytes.
    found = ((wiki, wiki_statuses(scope, wiki)) for wiki in wikis)
    if arguments.json:
        by_wiki = {wiki.name: {each.dataset: _facts(each) for each in assets} for wiki, assets in found}
        complete = all(
            each["state"] == "published" for assets in by_wiki.values() for each in assets.values()
        )
        report: dict[str, Any] = {"snapshot": scope.snapshot, "complete": complete, "wikis": by_wiki}
        unrun = [
            name
            for name, assets in by_wiki.items()
            if {each["state"] for each in assets.values()} == {"missing"}
        ]
        report["notes"] = [*missing_wikis(scope, unrun), *missing_months(scope), *still_public(scope)]
        print(orjson.dumps(report, option=orjson.OPT_INDENT_2).decode())
        return 0
    width = max((len(wiki.name) for wiki in wikis), default=0)
    done, lines, warnings, unrun = 0, [], [], []
    problems: list[Status] = []
    for wiki, assets in found:
        counts = Counter(each.state for each in assets)
        done += counts["published"] == len(assets)
        states = ", ".join(f"{count} {state}" for state, count in counts.most_common())
        lines.append(f"  {wiki.name:{width}}  group {wiki.group}, {wiki.visibility}: {states}")
        warnings += [f"warning: {line}" for line in warning_lines(assets)]
        unrun += [wiki.name] if counts.keys() == {"missing"} else []
        begun = any(each.manifest for each in assets)
        untold = ("published", "running") if begun else ("published", "running", "missing")
        problems += [each for each in assets if each.state not in untold]
    month = f"{scope.snapshot} (private)" if scope.private else scope.snapshot
    print(f"{month}: {done} of {len(wikis)} wikis are complete")
    notes = [*missing_wikis(scope, unrun), *missing_months(scope), *still_public(scope)]
    steps = next_steps(scope, (each for each in problems if each.state == "held"))
    for line in (*lines, *status_lines(problems), *steps, *warnings, *notes):
        print(line)
    return 0


def missing_wikis(scope: Scope, unrun: Sequence[str]) -> list[str]:
    """A line for the wikis that have nothing yet of a month that was run for others."""
    taken = {month.snapshot for month in taken_months(scope.settings.lake, scope.private)}
    if not unrun or scope.snapshot not in taken:
        return []
    named = ", ".join(unrun[:10]) + (f" and {len(unrun) - 10} more" if unrun[10:] else "")
    command = f"dumps-assets run{' --private' if scope.private else ''} --snapshot {scope.snapshot}"
    return [f"{scope.snapshot} is due and missing for {named}; run: {command}"]


def _facts(status: Status) -> dict[str, Any]:
    facts: dict[str, Any] = {"state": status.state, "cause": status.cause or None}
    if manifest := status.manifest:
        facts |= {"rows": manifest.rows, "bytes": manifest.bytes, "read_at": manifest.read_at}
        facts |= {"applicable": manifest.applicable, "accepted": manifest.accepted}
        facts["warnings"] = [each.message for each in manifest.findings if each.level == "warning"]
    return facts
