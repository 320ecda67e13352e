"""`init`."""

import shlex
from argparse import Namespace

from dumps_assets import months
from dumps_assets.cli.scaffold import TEMPLATES, sample_files, write_instance, write_workspace
from dumps_assets.errors import UsageError


def run(arguments: Namespace) -> int:
    project = arguments.directory
    if arguments.sample:
        files = sample_files()
        steps = [
            "dumps-assets run --snapshot 2026-10",
            "dumps-assets run --snapshot 2026-11",
            "dumps-assets ui",
        ]
    else:
        settings = (TEMPLATES / "dumps.toml").read_text().replace("LAST_MONTH", months.last_month())
        files = {
            "dumps.toml": settings.encode(),
            "wikis.csv": (TEMPLATES / "wikis.csv").read_bytes(),
            "db.pass": b"",
        }
        steps = ["$EDITOR dumps.toml wikis.csv db.pass", "dumps-assets doctor", "dumps-assets run"]
    for name in files:
        if (project / name).exists():
            raise UsageError(f"{project / name} exists already; choose another folder")
    for name, content in files.items():
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 if name == "db.pass" else 0o666)
        path.write_bytes(content)
    write_instance(project)
    write_workspace(project)
    if not arguments.quiet:
        print(f"Wrote a project in {project}. Next:", f"cd {shlex.quote(str(project))}", *steps, sep="\n  ")
    return 0
