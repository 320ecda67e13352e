"""A farm of small wikis: its first run beside Spark JDBC, and its second run beside its first."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import cycle

from benchmarks.harness import Bench, Row
from benchmarks.spark_peer import SparkPeer, spark_peer
from benchmarks.tables import digest, snapshot_cost
from dumps_assets.tables.catalog import TABLES
from dumps_assets_tests.support.project import FARM, OCTOBER, Project

WIKIS = 300
SAMPLE = 4
_SHAPES = ((OCTOBER, "dewiki"), (OCTOBER, "arwiki"))


def _spark(bench: Bench, peer: SparkPeer, tables: dict[str, list[str]]) -> None:
    """Masks only: the peer is spared the joins that decide which actors and comments are public."""
    for wiki, names in tables.items():
        for table in names:
            peer.write(peer.read(wiki, table, partitions=1), bench.folder / "peer" / wiki / table)


def rows(bench: Bench) -> Iterator[Row]:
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
    for number, (_, fixture) in zip(range(max(SAMPLE, bench.size(WIKIS))), cycle(_SHAPES)):
        mariadb.copy(fixture, f"wiki{number}")
        tables[f"wiki{number}"] = [name for (name,) in mariadb.sql("SHOW TABLES", fixture) if name in TABLES]
    farm, alone = (
        Project(bench.folder / name, mariadb.url(), dict.fromkeys(wikis, "1"), workers=os.cpu_count())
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
