"""The command line's grammar."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from dumps_assets.months import MONTH

_INTERNAL = "internal wikis, and your own tables that are not public, instead of the public lake"
_PRIVATE = "the unredacted snapshot, under the private root"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}; see `{self.prog} --help`\n")


def _month(text: str) -> str:
    if not MONTH.fullmatch(text):
        raise ArgumentTypeError(f"{text!r} is not a month, such as 2026-11")
    return text


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    return _parser().parse_args(argv, Namespace(config=None, quiet=False, verbose=False))


def _parser() -> ArgumentParser:
    # These options may stand before or after the command.
    common = _Parser(add_help=False, argument_default=SUPPRESS)
    common.add_argument(
        "--config", type=Path, metavar="FILE", help="default: $DUMPS_ASSETS_CONFIG, or ./dumps.toml"
    )
    common.add_argument("-q", "--quiet", action="store_true", help="print failures only")
    common.add_argument("-v", "--verbose", action="store_true", help="print each piece, and Dagster's log")
    parser = _Parser(
        prog="dumps-assets",
        description="Monthly dumps and a data lake for one MediaWiki or a whole farm.",
        epilog="Exit status: 0 done, 1 a job or an error-level check failed, 2 bad usage or settings.",
        parents=[common],
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, parents=[common])

    def snapshot(to: ArgumentParser, **options: Any) -> None:
        to.add_argument("--snapshot", type=_month, metavar="YYYY-MM", **options)

    def wikis(to: ArgumentParser) -> None:
        to.add_argument(
            "--wiki", action="append", default=[], metavar="W", help="only this wiki; may be repeated"
        )

    def groups(to: ArgumentParser) -> None:
        to.add_argument(
            "--group", action="append", default=[], metavar="G", help="only this group; may be repeated"
        )

    def private(to: ArgumentParser) -> None:
        to.add_argument("--private", action="store_true", help=_PRIVATE)

    def zone(to: ArgumentParser) -> None:
        to.set_defaults(zone="public")
        either = to.add_mutually_exclusive_group()
        for name, meaning in (("internal", _INTERNAL), ("private", _PRIVATE)):
            either.add_argument(f"--{name}", dest="zone", action="store_const", const=name, help=meaning)

    init = command("init", "write a new project: settings, wiki list, Dagster instance and workspace")
    init.add_argument("directory", type=Path, metavar="DIR")
    source = init.add_mutually_exclusive_group()
    source.add_argument(
        "--sample", action="store_true", help="with an invented farm on SQLite, in two months"
    )
    source.add_argument(
        "--from-dumps",
        nargs="+",
        metavar=("PLACE", "WIKI"),
        help="read these wikis from an address or folder laid out as Wikimedia's dumps, or one XML file",
    )

    doctor = command("doctor", "try each wiki's database, grants, schema and API")
    snapshot(doctor, help="the month to try; default: last month")
    wikis(doctor)

    run = command("run", "materialize a month through Dagster; running again redoes what is missing or held")
    snapshot(run, help="default: last month")
    groups(run)
    wikis(run)
    run.add_argument("--select", metavar="S", help="assets in Dagster's syntax, such as group:tables")
    private(run)
    run.add_argument(
        "--until", metavar="TIMESTAMP", help="with --private: leave out rows from this UTC time on"
    )
    run.add_argument("--refresh", action="store_true", help="read again, and replace what is published")
    run.add_argument(
        "--allow-late", action="store_true", help="read a month although the database has moved on"
    )

    status = command("status", "show what is done, running, held and failed")
    snapshot(status, help="default: the newest month that was run")
    wikis(status)
    private(status)
    status.add_argument("--json", action="store_true", help="every wiki and asset, with rows and bytes")

    accept = command("accept", "publish what a size or growth check holds, and build what waited for it")
    snapshot(accept, required=True)
    accept.add_argument("--wiki", required=True, metavar="W")
    accept.add_argument(
        "--reason", required=True, metavar="TEXT", help="published with the data, in its manifest"
    )
    accept.add_argument("--by", default="", metavar="NAME", help="who accepts; default: your account")
    private(accept)

    discard = command("discard", "delete a held refresh, and keep the published copy")
    snapshot(discard, required=True)
    discard.add_argument("--wiki", required=True, metavar="W")
    private(discard)

    reconcile = command("reconcile", "compare the lake's revisions with the live databases")
    snapshot(reconcile, help="default: last month")
    reconcile.add_argument("--since", metavar="SPAN", help="a window such as 24h; default: all time")
    reconcile.add_argument(
        "--against", type=Path, metavar="PATH", help="your own Parquet table, not the lake"
    )
    groups(reconcile)
    wikis(reconcile)

    redact = command("redact", "apply today's hiding and settings to every stored month")
    wikis(redact)
    redact.add_argument("--dry-run", action="store_true", help="list the changes, and make none")
    redact.add_argument(
        "--withdraw", action="store_true", help="move the wiki out of the public roots instead"
    )
    redact.add_argument("--yes", "-y", action="store_true", help="do not ask first")
    snapshot(redact, help="fills {snapshot} in `database`; default: the newest month")

    found = command("wikis", "find the farm's wikis, and print a proposed wiki list")
    found.add_argument(
        "--site-matrix", metavar="URL", help="an api.php or a saved reply; default: the database"
    )
    found.add_argument("--groups", type=int, metavar="N", help="how many groups; default: as now")

    export = command("export", "copy a published month in another format, in the same layout")
    export.add_argument(
        "directory", type=Path, nargs="?", default=Path("export"), metavar="DIR", help="default: export"
    )
    export.add_argument("--format", choices=["avro"], required=True)
    snapshot(export, help="default: the newest month that was run")
    wikis(export)
    zone(export)

    sql = command("sql", "query the lake in DuckDB's or Spark's SQL, with a view for each table")
    sql.add_argument("query", metavar="QUERY")
    sql.add_argument(
        "--dialect",
        choices=["duckdb", "spark"],
        default="duckdb",
        help="spark also reads Hive's; default: duckdb",
    )
    sql.add_argument(
        "--define", "-d", action="append", default=[], metavar="NAME=VALUE", help="with spark: fills ${NAME}"
    )
    sql.add_argument(
        "--format",
        choices=["table", "csv", "csv-exact", "json", "parquet"],
        help="default: table in a terminal, else csv, which keeps spreadsheets from running text as formulas",
    )

    verify = command("verify", "compare published files with the checksums in their manifests")
    snapshot(verify, help="default: every month")
    wikis(verify)

    ddl = command("ddl", "print the Hive and Spark statements that declare the lake's tables")
    ddl.add_argument(
        "--database", metavar="NAME", help="one for all tables; default: wmf_raw, and wmf for history"
    )
    ddl.add_argument("--location", metavar="URI", help="the lake's root as the cluster sees it")
    ddl.add_argument("--dialect", choices=["spark", "hive"], default="spark", help="default: spark")
    zone(ddl)

    ui = command("ui", "start the Dagster UI and daemon on loopback")
    ui.add_argument("--port", type=int, default=3000, help="default: 3000")
    return parser
