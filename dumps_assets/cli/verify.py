"""`verify`: reads every published byte."""

import sys
from argparse import Namespace

from dumps_assets.cli.choices import chosen_wikis
from dumps_assets.cli.terminal import Terminal
from dumps_assets.errors import Fault, describe
from dumps_assets.lake.inventory import stored_partitions
from dumps_assets.lake.manifest import MANIFEST, damage
from dumps_assets.project import load_settings
from dumps_assets.rdf.project import projects


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    wikis = {wiki.name for wiki in chosen_wikis(settings, arguments.wiki)} if arguments.wiki else None
    files = 0
    faults = []
    for partition in stored_partitions(settings.lake, arguments.snapshot, wikis):
        try:
            if (manifest := partition.manifest()) is None:
                raise Fault(f"{partition.folder / MANIFEST} is missing")
            files += len(manifest.files)
            faults += damage(partition.folder, manifest)
        except (Fault, OSError) as error:
            faults.append(describe(error))
    for project in projects(settings, wikis):
        files += len(project.store.files())
        faults += project.store.damage()
    for fault in faults:
        print(fault, file=sys.stderr)
    Terminal(arguments).info(f"{files:,} files read, {len(faults):,} faults")
    return 1 if faults else 0
