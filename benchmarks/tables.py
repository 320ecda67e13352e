"""Large tables to Parquet, beside pandas, Spark JDBC, mydumper and the server's own client."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import duckdb
import pandas as pd
import pymysql

from benchmarks.generated_wiki import LARGE_TABLES, generate
from benchmarks.harness import Bench, Cost, Row
from benchmarks.spark_peer import SparkPeer, spark_peer
from dumps_assets.tables.catalog import TABLES
from dumps_assets_tests.support.mariadb import PASSWORD, program
from dumps_assets_tests.support.project import OCTOBER, Project

ROWS = 5_000_000
# What each job writes, on both sides. A table is published only with those that decide its redaction.
_WRITTEN = {"revision": ("revision", "archive"), "comment": ("revision", "archive", "logging", "comment")}


def snapshot_cost(bench: Bench, project: Project, select: str) -> Cost:
    """A first run of the product."""
    for folder in ("lake", "private"):
        shutil.rmtree(project.folder / folder, ignore_errors=True)
    return bench.run(project, "--snapshot", OCTOBER, "--select", select)


def print_figure(job: str, peer: str, figure: str, target: str) -> None:
    """A line of the report that has one figure, and no times."""
    print(f"| {job} | {peer} | | | | | | | {figure} | | {target} |", flush=True)


def print_size(job: str, *folders: Path) -> None:
    size = sum(
        file.stat().st_size
        for folder in folders
        for file in folder.rglob("*")
        if file.is_file() and not file.is_symlink()
    )
    print_figure(f"{job}: stored", "", f"{size / 1e6:,.1f} MB", "")


def _spark(peer: SparkPeer, job: str, out: Path) -> None:
    partitions = 2 * (os.cpu_count() or 1)
    for table in _WRITTEN.get(job, (job,)):
        frame = peer.read("big", table, partitions)
        if table == "comment":
            ids = peer.session.read.parquet(str(out / "revision")).select("rev_comment_id")
            ids = ids.union(peer.session.read.parquet(str(out / "logging")).select("log_comment_id"))
            frame = frame.join(ids, frame.comment_id == ids.rev_comment_id, "semi")
        peer.write(frame, out / table)


def _pandas(bench: Bench, out: Path) -> None:
    """In chunks, so that it too stays within a worker's memory. It redacts and checks nothing."""
    out.mkdir(exist_ok=True)
    login = {"host": "127.0.0.1", "port": bench.mariadb.port, "user": "reader", "password": PASSWORD}
    with pymysql.connect(**login, database="big", cursorclass=pymysql.cursors.SSCursor) as connection:
        for table in _WRITTEN["revision"]:
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT * FROM {table}")
                names = [column[0] for column in cursor.description]
                for number, chunk in enumerate(iter(partial(cursor.fetchmany, 500_000), ())):
                    frame = pd.DataFrame.from_records(chunk, columns=names)
                    frame.to_parquet(out / f"{table}-{number}.parquet", compression="zstd")


def _drain(bench: Bench, job: str) -> None:
    """Each table's rows into nothing, with one client a core."""
    client = [
        program("mariadb"),
        "--no-defaults",
        "--quick",
        "--raw",
        "-uroot",
        "-h127.0.0.1",
        f"-P{bench.mariadb.port}",
    ]
    cores = os.cpu_count() or 1
    for table in _WRITTEN.get(job, (job,)):
        key = TABLES[table].split
        ((high,),) = bench.mariadb.sql(f"SELECT MAX({key}) FROM {table}", "big")
        step = high // (4 * cores) + 1
        ranges = [
            f"SELECT * FROM big.{table} WHERE {key} BETWEEN {low} AND {low + step - 1};"
            for low in range(0, high + 1, step)
        ]
        clients = [
            subprocess.Popen([*client, "-e", "".join(ranges[n::cores])], stdout=subprocess.DEVNULL)
            for n in range(cores)
        ]
        assert not any([each.wait() for each in clients])  # noqa: C419


def _mydumper(bench: Bench, job: str, out: Path) -> None:
    shutil.rmtree(out, ignore_errors=True)
    login = ["-h", "127.0.0.1", "-P", str(bench.mariadb.port), "-u", "root", "-B", "big"]
    options = [
        "-r",
        "500000",
        "-t",
        str(os.cpu_count()),
        "--no-locks",
        "--no-schemas",
        "-v",
        "1",
        "-o",
        str(out),
    ]
    subprocess.run(
        [program("mydumper"), *login, *options, "-T", ",".join(_WRITTEN.get(job, (job,)))], check=True
    )


def digest(folder: Path, where: str = "true") -> tuple[int, int]:
    """Equal for two folders with the same rows."""
    files = f"read_parquet('{folder}/*.parquet', hive_partitioning = false)"
    return duckdb.sql(f"SELECT count(*), sum(hash(t)) FROM {files} AS t WHERE {where}").fetchall()[0]


def rows(bench: Bench) -> Iterator[Row]:
    count = bench.size(ROWS)
    generate(bench.mariadb, "big", count)
    generate(bench.mariadb, "tiny", 100)
    # Blocks and files would make a few more comments public, which the peer's SQL leaves out.
    bench.mariadb.sql("TRUNCATE block; TRUNCATE block_target; TRUNCATE image", "big")
    big, tiny = (
        Project(
            bench.folder / name,
            bench.mariadb.url(name),
            {"wiki": "1"},
            workers=os.cpu_count(),
            auto_redact=False,
            pieces={"whole_wiki_rows": 0},
        )
        for name in ("big", "tiny")
    )
    snapshot_cost(bench, tiny, "tables/page")
    out = bench.folder / "peer"
    ratios = []
    with spark_peer(bench) as peer:
        for job in LARGE_TABLES:
            _spark(peer, job, out)
            ours, fixed, spark, drain, dump = bench.in_turns(
                partial(snapshot_cost, bench, big, f"tables/{job}"),
                partial(snapshot_cost, bench, tiny, f"tables/{job}"),
                partial(bench.measure, partial(_spark, peer, job, out)),
                partial(bench.measure, partial(_drain, bench, job)),
                partial(bench.measure, partial(_mydumper, bench, job, out / "dump")),
            )
            for table in _WRITTEN.get(job, (job,)):
                assert digest(big.partition(table, OCTOBER, "wiki").folder) == digest(out / table), table
            name = f"{' + '.join(_WRITTEN.get(job, (job,)))}, {count:,} rows"
            row = Row(
                name, f"Spark JDBC, warm (after {peer.start_up.wall:.0f} s)", ours, spark, "CPU 3", fixed
            )
            ratios.append(row.wall_ratio)
            yield row
            yield Row(name, "mydumper", ours, dump, "wall 0.83", fixed)
            yield Row(name, "mariadb --quick", ours, drain, "", fixed)
            if job == "revision":
                print_size(name, big.folder / "lake")
                (pandas,) = bench.in_turns(partial(bench.measure, partial(_pandas, bench, out / "pandas")))
                yield Row(name, "pandas over PyMySQL", ours, pandas, "wall 10", fixed)
    print_figure("Geometric mean of the five", "Spark JDBC", f"{geometric_mean(ratios):.2f}", "wall 2")
