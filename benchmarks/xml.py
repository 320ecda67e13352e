"""XML dumps against MediaWiki's `dumpBackup.php`, and entity JSON against Wikibase's `dumpJson.php`.

Our XML starts from the month's tables, which are taken beforehand, and reads its text from the database.
`dumpJson.php` is not run. Its cost is stated as a multiple of `gzip -9` on the same JSON, which is timed here.
"""

import gzip
import shutil
import subprocess

from benchmarks import rdf_wiki
from benchmarks.harness import Row
from benchmarks.xml_wiki import REVISIONS_OF_A_PAGE, ArticleWiki
from dumps_assets.xml.catalog import PAGE_TABLES
from dumps_assets_tests.support.mediawiki import SOURCE
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, Project

PAGES = 5_000
ITEMS = 30_000
LONG_HISTORY_BYTES = 5e9
JSON_PHP_AND_GZIP = 6.6


def _shell(bench, script, environment=None):
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    return bench.measure(lambda: subprocess.run(command, cwd=bench.folder, env=environment, check=True))


class XmlDumper:
    def __init__(self, bench, name, pages, long_history=0):
        self.bench, self.wiki = bench, ArticleWiki(bench.mariadb, bench.folder / f"{name}-php", name, pages)
        if long_history:
            self.wiki.add_long_history(long_history)
        options = {"workers": 1, "auto_redact": False, "defaults": {"xml": ["stubs", "history"]}}
        self.project = Project(bench.folder / name, bench.mariadb.url(), {name: "1"}, **options)
        self._saved = bench.folder / f"{name}-saved"
        self._take_tables(OCTOBER)

    def _take_tables(self, month):
        assert self.project.snapshot(month, PAGE_TABLES) == {}
        shutil.rmtree(self._saved, ignore_errors=True)
        shutil.copytree(self.project.folder, self._saved, symlinks=True)
        self.month = month

    def next_month(self):
        """From now on each run starts with the last run's dump as the month before."""
        self.wiki.next_month(0.05, 0.02)
        self._take_tables(NOVEMBER)

    def ours(self, dump, compression="bz2"):
        shutil.rmtree(self.project.folder)
        shutil.copytree(self._saved, self.project.folder, symlinks=True)
        self.project.config["xml"] = {"compressions": [compression]}
        return self.bench.run(self.project, "--snapshot", self.month, "--select", f"xml/{dump}")

    def theirs(self, options, compressor):
        php = f"php -d opcache.enable_cli=1 {SOURCE}/maintenance/dumpBackup.php --quiet {options}"
        return _shell(self.bench, f"{php} | {compressor} > {self.wiki.name}.out", self.wiki.environment)

    def size_against_theirs(self, name):
        ours = self.project.folder / f"dumps/{self.wiki.name}/latest/{self.wiki.name}-latest-{name}"
        return ours.stat().st_size / (self.bench.folder / f"{self.wiki.name}.out").stat().st_size - 1


def _xml_rows(bench):
    pages = bench.size(PAGES)
    large, tiny = XmlDumper(bench, "large", pages), XmlDumper(bench, "tiny", 1)

    def row(job, dump, name, options, compressor, target):
        compression = name.rpartition(".")[2]
        costs = bench.in_turns(
            lambda: large.ours(dump, compression),
            lambda: large.theirs(options, compressor),
            lambda: tiny.ours(dump, compression),
            lambda: tiny.theirs(options, compressor),
        )
        job = f"{job} (file {large.size_against_theirs(name):+.1%})"
        return Row(job, f"dumpBackup.php {options} into {compressor}", *costs[:2], target, *costs[2:])

    size = f"{pages * REVISIONS_OF_A_PAGE:,} revisions, one worker"
    yield row(
        f"XML stubs, all three, {size}", "stubs", "stub-meta-history.xml.gz", "--full --stub", "gzip", "5x"
    )
    yield row(
        "XML history as zstd, first month", "history", "pages-meta-history.xml.zst", "--full", "zstd", "3x"
    )
    as_bzip2 = "history", "pages-meta-history.xml.bz2", "--full", "lbzip2 -n 1"
    yield row("The same as bzip2", *as_bzip2, "none")
    large.next_month()
    tiny.next_month()
    yield row("The next month as bzip2, with 2% new revisions on 5% of pages", *as_bzip2, "4x")


def _long_page_row(bench):
    size = bench.size(LONG_HISTORY_BYTES)
    dumper = XmlDumper(bench, "long", 1, size)
    job, peer = (
        f"XML history as zstd, one page of {size / 1e9:.1f} GB, run once",
        "dumpBackup.php --full into zstd",
    )
    return Row(job, peer, dumper.ours("history", "zst"), dumper.theirs("--full", "zstd"), "2,000 MB at most")


def _json_row(bench):
    items, projects = bench.size(ITEMS), {}
    for wiki, count in (("entities", items), ("entity", 1)):
        rdf_wiki.create(bench.mariadb, wiki, count)
        projects[wiki] = Project(
            bench.folder / wiki,
            bench.mariadb.url(),
            {wiki: "1"},
            workers=1,
            defaults={"external_store": {"cluster1": {"table": "blobs_cluster1"}}},
            wikibase={"wikidata": {"wiki": wiki, "json": True}},
        )

    def ours(wiki):
        for name in ("dumps", "private"):
            shutil.rmtree(projects[wiki].folder / name, ignore_errors=True)
        return bench.run(projects[wiki], "--snapshot", OCTOBER, "--select", "json/all")

    ours("entities")
    dump = projects["entities"].folder / "dumps/wikibase/entities/latest-all.json.gz"
    with gzip.open(dump) as packed, (bench.folder / "all.json").open("wb") as file:
        shutil.copyfileobj(packed, file)
    large, fixed, gzip9 = bench.in_turns(
        lambda: ours("entities"),
        lambda: ours("entity"),
        lambda: _shell(bench, "gzip -9 < all.json > all.json.gz"),
    )
    larger = dump.stat().st_size / (bench.folder / "all.json.gz").stat().st_size - 1
    job = f"Entity JSON as gzip, {items:,} items, one worker (file {larger:+.1%})"
    peer = f"dumpJson.php with gzip -9, as {JSON_PHP_AND_GZIP} times gzip -9"
    return Row(job, peer, large, gzip9.times(JSON_PHP_AND_GZIP), "5x", fixed)


def rows(bench):
    yield from _xml_rows(bench)
    yield _long_page_row(bench)
    yield _json_row(bench)
