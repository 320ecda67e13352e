"""A farm of small wikis: its first run beside Spark JDBC, its second run, and its traffic."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import cycle

from benchmarks.generated_wiki import generate
from benchmarks.harness import Bench, Row
from benchmarks.spark_peer import SparkPeer, spark_peer
from benchmarks.tables import digest, print_figure, snapshot_cost
from dumps_assets.tables.catalog import TABLES
from dumps_assets_tests.support.project import FARM, OCTOBER, Project
from dumps_assets_tests.support.proxy import Proxy

WIKIS = 300
SAMPLE = 4
_SHAPES = ((OCTOBER, "dewiki"), (OCTOBER, "arwiki"))


def _spark(bench: Bench, peer: SparkPeer, tables: dict[str, list[str]]) -> None:
    """Masks only: the peer is spared the joins that decide which actors and comments are public."""
    for wiki, names in tables.items():
        for table in names:
            peer.write(peer.read(wiki, table, partitions=1), bench.folder / "peer" / wiki / table)


def _traffic(bench: Bench, wikis: list[str], **pieces: int) -> Proxy:
    """What a first run on two workers sends to the server. Each round trip costs the network's delay once."""
    with Proxy(bench.mariadb.port) as proxy:
        project = Project(
            bench.folder / "traffic",
            proxy.url("{wiki}"),
            dict.fromkeys(wikis, "1"),
            pieces=pieces,
            auto_redact=False,
        )
        snapshot_cost(bench, project, "group:tables")
    return proxy


def load_wikis(bench: Bench, count: int) -> dict[str, list[str]]:
    """Copies of two fixture wikis, each with its tables."""
    mariadb = bench.mariadb
    tables = {}
    for month, fixture in _SHAPES:
        mariadb.load(fixture, FARM / month / f"{fixture}.sql.gz")
        present = [name for (name,) in mariadb.sql("SHOW TABLES", fixture)]
        unread = [
            name
            for name in present
            if name != "revision_comment_temp" and (name not in TABLES or TABLES[name].private_only)
        ]
        mariadb.sql(f"DROP TABLE {', '.join(unread)}", fixture)
    for number, (_, fixture) in zip(range(count), cycle(_SHAPES)):
        mariadb.copy(fixture, f"wiki{number}")
        tables[f"wiki{number}"] = [name for (name,) in mariadb.sql("SHOW TABLES", fixture) if name in TABLES]
    return tables


def rows(bench: Bench) -> Iterator[Row]:
    mariadb, tables = bench.mariadb, load_wikis(bench, max(SAMPLE, bench.size(WIKIS)))
    generate(mariadb, "middling", 100_000, ("revision", "pagelinks"))
    trips = _traffic(bench, ["middling"]).round_trips
    print_figure("Round trips for a wiki of 200,000 rows", "", str(trips), "200 at most")
    connections = _traffic(bench, list(tables)[:3], whole_wiki_rows=0).connections
    print_figure("Connections for three small wikis, read in pieces", "", str(connections), "under 30")
    farm, alone = (
        Project(
            bench.folder / name,
            mariadb.url(),
            dict.fromkeys(wikis, "1"),
            workers=os.cpu_count(),
            auto_redact=False,
        )
        for name, wikis in (("farm", tables), ("alone", ["wiki0"]))
    )
    sample = dict(list(tables.items())[:SAMPLE])
    again = ("--snapshot", OCTOBER, "--select", "group:tables")
    snapshot_cost(bench, alone, "group:tables")
    with spark_peer(bench) as peer:
        _spark(bench, peer, sample)
        first, second, fixed, spark = bench.in_turns(
            partial(snapshot_cost, bench, farm, "group:tables"),
            partial(bench.run, farm, *again),
            partial(bench.run, alone, *again),
            partial(bench.measure, partial(_spark, bench, peer, sample)),
        )
    for table in ("page", "pagelinks", "logging", "archive"):
        assert digest(farm.partition(table, OCTOBER, "wiki1").folder) == digest(
            bench.folder / "peer" / "wiki1" / table
        )
    name = f"{len(tables)} small wikis, all tables"
    yield Row(
        name,
        f"Spark JDBC, warm, scaled from {SAMPLE} wikis",
        first,
        spark.times(len(tables) / SAMPLE),
        "wall 10",
        fixed,
    )
    yield Row(f"{name}, run again", "Their first run", second, first, "wall 20", fixed, fixed)
