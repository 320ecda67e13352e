"""A farm's tables and history into buckets, and on Spark, beside the local engine on a disk."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

from benchmarks.farm import load_wikis
from benchmarks.harness import Bench, Cost, Row
from benchmarks.history_spark import SPARK
from benchmarks.tables import digest, print_figure
from dumps_assets_tests.support.ceph import Ceph
from dumps_assets_tests.support.project import OCTOBER, Project
from dumps_assets_tests.support.s3_proxy import S3Proxy

WIKIS = 100
DELAY = 0.02
_TARGET = "wall 0.67"  # at most 1.5 times as long


def _first_run(bench: Bench, name: str, wikis: list[str], **config: object) -> Cost:
    shutil.rmtree(folder := bench.folder / f"{name}-{len(wikis)}", ignore_errors=True)
    listed = dict.fromkeys(wikis, "1")
    project = Project(
        folder, bench.mariadb.url(), listed, workers=os.cpu_count(), auto_redact=False, **config
    )
    return bench.run(project, "--snapshot", OCTOBER, "--select", "group:tables,group:history")


def _in_buckets(bench: Bench, ceph: Ceph, requests: dict[int, int], delay: float, wikis: list[str]) -> Cost:
    with S3Proxy(ceph.port, delay) as proxy, patch.dict(os.environ, ceph.variables(proxy.port)):
        cost = _first_run(bench, "buckets", wikis, paths=ceph.paths())
    requests[len(wikis)] = len(proxy.requests)
    return cost


def rows(bench: Bench) -> Iterator[Row]:
    wikis = list(load_wikis(bench, max(4, bench.size(WIKIS))))
    job, requests = f"{len(wikis)} small wikis, tables and history", dict[int, int]()
    with Ceph() as ceph:
        contestants = (
            partial(_first_run, bench, "disk"),
            partial(_in_buckets, bench, ceph, requests, DELAY),
            partial(_first_run, bench, "spark", engine="spark", spark=SPARK),
        )
        disk, buckets, spark, *fixed = bench.in_turns(
            *(partial(each, chosen) for chosen in (wikis, wikis[:1]) for each in contestants)
        )
    folder = f"lake/history/mediawiki_history/snapshot={OCTOBER}/wiki_db=wiki1"
    assert len({digest(bench.folder / f"{name}-{len(wikis)}" / folder) for name in ("disk", "spark")}) == 1
    yield Row(f"{job}, in buckets 20 ms away", "On a local disk", buckets, disk, _TARGET, fixed[1], fixed[0])
    each = (requests[len(wikis)] - requests[1]) / (len(wikis) - 1)
    print_figure(
        f"Requests for each further wiki, after {requests[1]:,} for the first", "", f"{each:.0f}", ""
    )
    yield Row(f"{job}, on Spark", "The local engine", spark, disk, _TARGET, fixed[2], fixed[0])
