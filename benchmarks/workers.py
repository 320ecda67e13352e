"""Two workers against one, on jobs that no database server limits."""

from functools import partial

from benchmarks import history, rdf, sqlite_wiki
from benchmarks.harness import Row
from benchmarks.tables import snapshot_cost
from dumps_assets_tests.support.project import OCTOBER

WIKIS = 100
REVISIONS = 1_000_000
ITEMS = 20_000


def _row(bench, job, cost, large, tiny):
    two, one, *fixed = bench.in_turns(
        *(partial(cost, each, workers) for each in (large, tiny) for workers in (2, 1))
    )
    return Row(f"{job}, two workers", "One worker", two, one, "wall near 2", *fixed)


def rows(bench):
    def tables(project, workers):
        project.config |= {"workers": workers, "auto_redact": False}
        return snapshot_cost(bench, project, "group:tables")

    def rebuilt(project, workers):
        project.config["workers"] = workers
        return bench.run(project, "--snapshot", OCTOBER, "--select", "group:history", "--refresh")

    def dumped(dumper, workers):
        return dumper.run(workers=workers, **rdf.ONE_FILE)

    wikis, revisions, items = map(bench.size, (WIKIS, REVISIONS, ITEMS))
    tiny, farm, long = (sqlite_wiki.project(bench.folder / name) for name in ("tiny", "farm", "long"))
    farm.wikis = {f"wiki{number}": "1" for number in range(wikis)}
    sqlite_wiki.lengthen(long, revisions)
    yield _row(bench, f"Tables of {wikis:,} SQLite wikis", tables, farm, tiny)
    yield _row(bench, f"Tables of a SQLite wiki, {revisions:,} revisions", tables, long, tiny)
    lakes = (history.prepare(bench.folder / f"history-{size}", size) for size in (revisions, 200))
    yield _row(bench, f"History, {revisions:,} revisions", rebuilt, *lakes)
    dumpers = (rdf.Dumper(bench, name, size) for name, size in (("large", items), ("small", 1)))
    yield _row(bench, f"RDF `all` to .nt.gz, {items:,} items", dumped, *dumpers)
