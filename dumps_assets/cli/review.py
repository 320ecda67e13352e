"""Runs a job that ends a hold through Dagster, so that the UI follows, and says how it went."""

import sys
from argparse import Namespace

from dumps_assets.cli.terminal import Terminal
from dumps_assets.datasets.status import status_lines
from dumps_assets.project import load_settings


def review(arguments: Namespace, name: str, **fields: str) -> int:
    settings, terminal = load_settings(arguments.config), Terminal(arguments)
    wiki = settings.wiki(arguments.wiki).name
    form = {"snapshot": arguments.snapshot, "wiki": wiki, "private": arguments.private, **fields}

    # Dagster takes a second or two to load, so usage errors come first.
    from dumps_assets.cli.instance import execute_form, open_instance
    from dumps_assets.definitions.graph import build_definitions
    from dumps_assets.definitions.names import Names
    from dumps_assets.definitions.run_report import report_of

    job = build_definitions(settings, terminal).resolve_job_def(Names(settings.dagster.key_prefix).of(name))
    with open_instance(settings) as instance:
        result = execute_form(settings, instance, job, form, terminal.verbose)
    if result.success:
        terminal.info(f"{wiki}: done")
        return 0
    report = report_of(result.all_events)
    for line in [*status_lines(report.failing), *report.errors]:
        print(line, file=sys.stderr)
    for line in dict.fromkeys(report.next_steps):
        terminal.info(line)
    return 1
