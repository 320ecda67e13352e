"""`wikis`: prints a proposal, and writes nothing."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from dumps_assets.cli.terminal import Terminal
from dumps_assets.errors import UsageError
from dumps_assets.project import load_settings
from dumps_assets.settings.grouping import assign_groups
from dumps_assets.sources.discovery import discover
from dumps_assets.sources.site_api import SiteApi


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    if arguments.groups is not None and not 1 <= arguments.groups <= 1000:
        raise UsageError("--groups takes a number from 1 to 1000")
    matrix = arguments.site_matrix
    if matrix and "://" not in matrix:
        matrix = str(Path(matrix).absolute())
    settings.lake.prepare()
    with closing(SiteApi(settings)) as api:
        wikis = discover(settings, settings.latest_snapshot, api, matrix or settings.site_matrix, sizes=True)
    found = {each.name: each for each in wikis}
    current = {name: wiki.group for name, wiki in settings.wikis.items()}
    sizes = dict.fromkeys(current, 1) | {name: each.size or 1 for name, each in found.items()}
    print("# wiki,group,size")
    for name, group in assign_groups(current, sizes, arguments.groups).items():
        each = found.get(name)
        if each is None:
            note = "not found"
        else:
            note = (
                ""
                if name in current
                else "; ".join(filter(None, ["new", each.note and f"needs {each.note}"]))
            )
        size = f",{each.size}" if each and each.size else ""
        print(f"{name},{group}{size}{f'  # {note}' if note else ''}")
    new = len(found.keys() - current.keys())
    Terminal(arguments).info(
        f"{len(found)} wikis found, {new} new. Review this, then put it in {settings.wiki_file}."
    )
    return 0
