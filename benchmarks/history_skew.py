"""History when the busiest account or page has very many states, against the same log rows on a quiet one."""

from functools import partial

from benchmarks.harness import Row
from benchmarks.history import prepare
from dumps_assets.lake.files import remove
from dumps_assets_tests.support.project import OCTOBER

REVISIONS = 2_500_000  # of which the bot makes a fifth
EVENTS = 10_000
BOT, SANDBOX = 1, 1
_TIMES = "FROM (SELECT 1000 + i * ($revisions - 1000) // {events} AS rev FROM range({events}) AS t(i))"


def blocks(account, events):
    params = 'a:2:{s:11:"5::duration";s:8:"infinite";s:8:"6::flags";s:8:"nocreate";}'
    return (
        f"UNION ALL SELECT 'block', 'reblock', rev, 2, replace(login({account}), ' ', '_'), 0, '{params}' "
        + _TIMES.format(events=events)
    )


def restores(page, events):
    return (
        f"UNION ALL SELECT 'delete', 'restore', rev, namespace, title(page), page, 'a:0:{{}}' "
        f"{_TIMES.format(events=events)}, pages WHERE page = {page}"
    )


def costs(bench, busy_rows, quiet_rows):
    projects = [
        prepare(bench.folder / name, bench.size(REVISIONS), more_log_rows=rows, busy_sandbox=True)
        for name, rows in (("busy", busy_rows), ("quiet", quiet_rows))
    ]
    arguments = "--snapshot", OCTOBER, "--select", "group:history", "--refresh"
    measured = bench.in_turns(*(partial(bench.run, project, *arguments) for project in projects))
    for project in projects:
        remove(project.folder)
    return measured


def rows(bench):
    events, edits = bench.size(EVENTS), bench.size(REVISIONS) // 5
    for owner, what, make, busy in ("bot", "blocks", blocks, BOT), ("page", "restores", restores, SANDBOX):
        job = f"History, one {owner} with {edits:,} edits and {events:,} {what}"
        measured = costs(bench, make(busy, events), make(19, events))
        yield Row(job, f"The same {what} on a quiet one", *measured, "0.77 or more")
