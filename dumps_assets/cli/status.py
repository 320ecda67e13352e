"""`status`: read from the lake alone."""

from argparse import Namespace
from collections import Counter
from typing import Any

import orjson

from dumps_assets.cli.choices import chosen_wikis
from dumps_assets.lake.state import Standing
from dumps_assets.overview import newest_month, wiki_standings
from dumps_assets.project import load_settings
from dumps_assets.work.exposure import still_public
from dumps_assets.work.problems import Problem, problem_lines
from dumps_assets.work.task import Scope


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    scope = Scope(
        settings, arguments.snapshot or newest_month(settings, arguments.private), arguments.private
    )
    wikis = chosen_wikis(settings, arguments.wiki) if arguments.wiki else scope.wikis()
    found = {wiki.name: wiki_standings(scope, wiki) for wiki in wikis}
    done = sum(all(each.state == "published" for each in assets) for assets in found.values())
    if arguments.json:
        by_wiki = {name: {each.dataset: _facts(each) for each in assets} for name, assets in found.items()}
        report = {"snapshot": scope.snapshot, "complete": done == len(found), "wikis": by_wiki}
        print(orjson.dumps(report, option=orjson.OPT_INDENT_2).decode())
        return 0
    print(
        f"{scope.snapshot}{' (private)' if scope.private else ''}: {done} of {len(found)} wikis are complete"
    )
    width = max(map(len, found), default=0)
    for wiki in wikis:
        counts = Counter(each.state for each in found[wiki.name])
        states = ", ".join(f"{count} {state}" for state, count in counts.most_common())
        print(f"  {wiki.name:{width}}  group {wiki.group}, {wiki.visibility}: {states}")
    problems = [
        Problem(each.wiki, each.dataset, each.state, each.cause)
        for assets in found.values()
        for each in assets
        if each.state not in ("published", "running")
        and (each.state != "missing" or any(a.manifest for a in assets))
    ]
    for line in (*problem_lines(problems), *still_public(settings)):
        print(line)
    return 0


def _facts(standing: Standing) -> dict[str, Any]:
    facts: dict[str, Any] = {"state": standing.state, "cause": standing.cause or None}
    if manifest := standing.manifest:
        facts |= {"rows": manifest.rows, "bytes": manifest.bytes, "read_at": manifest.read_at}
        facts |= {"applicable": manifest.applicable, "accepted": manifest.accepted}
    return facts
