"""RDF dumps against Wikibase's `dumpRdf.php`.

PHP is not run. Its cost is stated as a multiple of `gzip -9` on the same N-Triples, which is timed here.
"""

import gzip
import re
import shutil
import subprocess
from dataclasses import astuple

from benchmarks import rdf_wiki
from benchmarks.harness import Cost, Row
from benchmarks.tables import print_size
from dumps_assets_tests.support.project import OCTOBER, Project

ITEMS = 30_000
ONE_FILE = {"dumps": ["all"], "formats": ["nt"], "compressions": ["gz"]}
PHP_AND_GZIP = 4.4  # the full flavor, piped into gzip -9
TWO_PHP_RUNS = 6.0  # the full and the truthy flavor
_SHARED_NODES = (
    b"<http://www.wikidata.org/value/",
    b"<http://www.wikidata.org/reference/",
    b"wdv:",
    b"wdref:",
)
_is_item = re.compile(rb"\S+ (a wikibase:Item|\S+#type> \S+#Item>) ").match


class Dumper:
    def __init__(self, bench, wiki, items):
        self.bench, self.wiki, self.items = bench, wiki, items
        self.entities = rdf_wiki.create(bench.mariadb, wiki, items)
        store = {wiki: {"external_store": {"cluster1": {"table": "blobs_cluster1"}}}}
        self.project = Project(
            bench.folder / wiki, bench.mariadb.url(), {wiki: "1"}, overrides=store, auto_redact=False
        )
        self.reusable = self.project.folder / "private/_reuse"

    def latest(self, name):
        return self.project.folder / f"dumps/wikibase/{self.wiki}/latest-{name}"

    def run(self, reuse=None, workers=1, **files):
        """Dump from nothing, or with `reuse` as the parts of an earlier dump."""
        for name in ("dumps", "private"):
            shutil.rmtree(self.project.folder / name, ignore_errors=True)
        if reuse:
            shutil.copytree(reuse, self.reusable)
        self.project.config["workers"] = workers
        self.project.config["wikibase"] = {"wikidata": {"wiki": self.wiki, **files}}
        return self.bench.run(self.project, "--snapshot", OCTOBER, "--select", "group:rdf")


def _unpack(dump, target, items):
    """The dump as Wikibase would write it, with each value and reference once."""
    seen, entities, statement = set(), 0, b""
    with gzip.open(dump) as lines, target.open("wb") as file:
        for line in lines:
            statement += line
            if not line.endswith(b" .\n"):  # in Turtle, one runs over several lines
                continue
            if not statement.startswith(_SHARED_NODES):
                entities += _is_item(statement) is not None
                file.write(statement)
            elif hash(statement) not in seen:
                seen.add(hash(statement))
                file.write(statement)
            statement = b""
    assert entities == items, f"{dump} holds {entities} of {items} items"


def _shell(bench, script):
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    return bench.measure(lambda: subprocess.run(command, cwd=bench.folder, check=True))


def _together(first, second):
    return Cost(
        *(a + b for a, b in zip(astuple(first)[:3], astuple(second), strict=False)), second.peak_bytes
    )


def rows(bench):
    large, tiny = Dumper(bench, "large", bench.size(ITEMS)), Dumper(bench, "tiny", 1)
    large.run(**ONE_FILE)
    earlier = large.reusable.rename(bench.folder / "earlier")
    rdf_wiki.edit(bench.mariadb, "large", large.entities, 0.05)
    large.run(**ONE_FILE)
    _unpack(large.latest("all.nt.gz"), bench.folder / "all.nt", large.items)
    size = large.latest("all.nt.gz").stat().st_size

    fresh, reused, fixed, gzip9 = bench.in_turns(
        lambda: large.run(**ONE_FILE),
        lambda: large.run(earlier, **ONE_FILE),
        lambda: tiny.run(**ONE_FILE),
        lambda: _shell(bench, "gzip -9 < all.nt > all.nt.gz"),
    )
    larger = size / (bench.folder / "all.nt.gz").stat().st_size - 1
    peer, theirs = f"dumpRdf.php with gzip -9, as {PHP_AND_GZIP} times gzip -9", gzip9.times(PHP_AND_GZIP)
    job = f"RDF `all` to .nt.gz, {large.items:,} items, one worker"
    yield Row(f"{job} (file {larger:+.1%})", peer, fresh, theirs, "6x; file +15% at most", fixed)
    yield Row("The same, with reuse and 5% changed", peer, reused, theirs, "12x", fixed)

    every = {"dumps": ["all", "truthy"]}

    def pipeline():
        if not (bench.folder / "all.ttl").exists():
            for name in ("truthy.nt", "all.ttl"):
                _unpack(large.latest(f"{name}.gz"), bench.folder / name, large.items)
        return _shell(
            bench,
            """gzip -9 < all.ttl > all.ttl.gz
            gzip -9 < truthy.nt > truthy.nt.gz
            zcat all.ttl.gz | serdi -b -i turtle -o ntriples - | gzip -9 > all.nt.gz
            for name in all.ttl all.nt truthy.nt; do zcat $name.gz | lbzip2 -n 1 > $name.bz2; done""",
        )

    ours, fixed, rest = bench.in_turns(lambda: large.run(**every), lambda: tiny.run(**every), pipeline)
    print_size(f"RDF `all` and `truthy`, {large.items:,} items", large.project.folder / "dumps")
    yield Row(
        "RDF `all` in both formats and `truthy`, gzip and bzip2",
        f"gzip -9, serdi and lbzip2, plus {TWO_PHP_RUNS} times gzip -9 for dumpRdf.php",
        ours,
        _together(gzip9.times(TWO_PHP_RUNS), rest),
        "3x",
        fixed,
    )
