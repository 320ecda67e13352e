"""Reconciliation over all time, beside Spark JDBC and anti-joins."""

import os
from collections.abc import Iterator
from functools import partial

from benchmarks.generated_wiki import generate
from benchmarks.harness import Bench, Cost, Row
from benchmarks.spark_peer import SparkPeer, spark_peer
from dumps_assets.reconciliation.compare import REVISIONS
from dumps_assets_tests.support.project import OCTOBER, Project, rows_in

ROWS = 5_000_000
_DRIFT = (
    "UPDATE revision SET rev_len = rev_len + 1 WHERE rev_id % 10007 = 0 AND NOT rev_deleted;"
    "DELETE FROM revision WHERE rev_id % 10009 = 0"
)


def _ours(bench: Bench, project: Project) -> Cost:
    return bench.run(project, "--snapshot", OCTOBER, "--select", "revision_mismatches")


def _spark(peer: SparkPeer, project: Project, found: set[int]) -> None:
    """One outer join gives both anti-joins and the differences. It does not look for hidden rows."""
    columns = tuple(REVISIONS.names)
    live = peer.read("big", "revision", 2 * (os.cpu_count() or 1), columns)
    lake = peer.session.read.parquet(str(project.partition("revision", OCTOBER, "wiki").folder)).select(
        *columns
    )
    same = " AND ".join(f"live.{name} <=> lake.{name}" for name in columns[1:])
    joined = live.alias("live").join(lake.alias("lake").hint("shuffle_hash"), "rev_id", "full")
    found.clear()
    found.update(row.rev_id for row in joined.where(f"NOT ({same})").select("rev_id").collect())


def rows(bench: Bench) -> Iterator[Row]:
    projects = []
    for name, count in (("big", bench.size(ROWS)), ("tiny", 100)):
        generate(bench.mariadb, name, count, ("revision", "page"))
        # Every wiki has this index, and the search for hidden titles uses it.
        bench.mariadb.sql("CREATE INDEX page_name_title ON page (page_namespace, page_title)", name)
        projects.append(
            Project(
                bench.folder / name,
                bench.mariadb.url(name),
                {"wiki": "1"},
                workers=os.cpu_count(),
                auto_redact=False,
            )
        )
        bench.run(projects[-1], "--snapshot", OCTOBER, "--select", "tables/revision")
        bench.mariadb.sql(_DRIFT, name)
    big, tiny = projects
    theirs: set[int] = set()
    with spark_peer(bench) as peer:
        _spark(peer, big, theirs)
        ours, fixed, spark = bench.in_turns(
            partial(_ours, bench, big),
            partial(_ours, bench, tiny),
            partial(bench.measure, partial(_spark, peer, big, theirs)),
        )
    findings = big.partition("revision_mismatches", OCTOBER, "wiki")
    assert {row["revision_id"] for row in rows_in(findings.folder)} == theirs
    yield Row(
        f"Reconciliation, {bench.size(ROWS):,} revisions",
        "Spark JDBC and a join, warm",
        ours,
        spark,
        "wall 2",
        fixed,
    )
