"""Runs the benchmarks. Each suite is a module with `rows(bench)`; `commands` prints a table of its own."""

import os
import platform
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Bench, Cost, Row
from dumps_assets_tests.support.mariadb import MariaDB

SUITES = (
    "tables",
    "dump_files",
    "farm",
    "scale_out",
    "history",
    "history_skew",
    "history_spark",
    "rdf",
    "xml",
    "reconciliation",
    "workers",
    "commands",
)
_HEADING = """\
Seconds are wall / CPU / database CPU, without the fixed cost. Ratios are the peer's over ours.

| Job | Peer | Ours, s | Fixed, s | MB | Peer, s | Fixed, s | MB | Wall | CPU | Target |
|---|---|---|---|---|---|---|---|---|---|---|"""


def _cell(cost: Cost, fixed: Cost) -> str:
    net = cost.less(fixed)
    peak = f"{cost.peak_bytes / 1e6:,.0f}" if cost.peak_bytes else "-"
    return f"{net.wall:.2f} / {net.cpu:.2f} / {net.database_cpu:.2f} | {fixed.wall:.1f} | {peak}"


def _line(row: Row) -> str:
    sides = f"{_cell(row.ours, row.our_fixed)} | {_cell(row.theirs, row.their_fixed)}"
    return f"| {row.job} | {row.peer} | {sides} | {row.wall_ratio:.2f} | {row.cpu_ratio:.2f} | {row.target} |"


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"default: {' '.join(SUITES)}")
    parser.add_argument("--scale", type=float, default=1, help="of the generated data")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    suites = sorted(arguments.suites or SUITES, key=lambda suite: suite == "commands")
    if suites != ["commands"]:
        print(_HEADING, flush=True)
    options = ("--innodb-buffer-pool-size=6G", "--innodb-log-file-size=1G", "--innodb-doublewrite=0")
    for suite in suites:
        with MariaDB(*options) as mariadb, TemporaryDirectory(prefix="bench-") as folder:
            bench = Bench(mariadb, Path(folder), arguments.scale, arguments.repeats)
            module = import_module(f"benchmarks.{suite}")
            for line in module.lines(bench) if suite == "commands" else map(_line, module.rows(bench)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
