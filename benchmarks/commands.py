"""Every command, and a backfill from the UI, on a small and a large input. All sources are SQLite."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx

from benchmarks import sqlite_wiki
from benchmarks.harness import Bench, Cost
from dumps_assets.lake.partition import FilePartition, Partition
from dumps_assets.project import registry_of, scope_of
from dumps_assets_tests.support.project import OCTOBER, Project
from dumps_assets_tests.support.ui import running_ui, wait_until

WIKIS = 982
REVISIONS = 200_000
_LOAD = "from dumps_assets.definitions import defs; defs().get_repository_def().load_all_definitions()"
_PANDAS = "from dumps_assets.api import open_project; open_project().pandas('mediawiki_history')"
_HIVE = (
    "SELECT wiki_db, count(*) FROM wmf.mediawiki_history WHERE size(event_user_groups) > 0 GROUP BY wiki_db"
)

Action = Callable[[Project], object]


def _place(partition: Partition) -> Path:
    return (
        partition.folder / partition.file_name if isinstance(partition, FilePartition) else partition.folder
    )


def _widened(small: Project, folder: Path, wikis: int) -> Project:
    """A farm whose lake links to the small wiki's folders under many names."""
    farm = sqlite_wiki.project(folder, metrics=True)
    farm.wikis |= {f"wiki{number}": "1" for number in range(1, wikis)}
    scope = scope_of(farm.settings, OCTOBER)
    source = small.partition("page", OCTOBER, sqlite_wiki.WIKI).wiki_month
    stored = [each for each in scope.registry.datasets() if each.of(source).is_present()]
    farm.settings.lake.prepare()
    for wiki_month in map(scope.wiki_month, scope.settings.wikis.values()):
        shutil.copytree(source.commit_folder, wiki_month.commit_folder)
        for dataset in stored:
            link, target = (_place(dataset.of(each)) for each in (wiki_month, source))
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
    scope.enrol()
    return farm


def _python(*arguments: str) -> Action:
    return lambda project: subprocess.run(
        [sys.executable, *arguments], cwd=project.folder, stdout=subprocess.DEVNULL, check=True
    )


def _command(*arguments: str) -> Action:
    return _python("-m", "dumps_assets", "--quiet", *arguments)


def _backfill(project: Project, url: str) -> None:
    """Materializes the month's assets again, and waits for the run."""

    def ask(query: str, **variables: object) -> dict:
        return httpx.post(
            f"{url}/graphql", json={"query": query, "variables": variables}, timeout=120
        ).json()["data"]

    def ended() -> list[dict]:
        query = '{ runsOrError(filter: {tags: [{key: "benchmark", value: "1"}], statuses: [SUCCESS, FAILURE]}) { ... on Runs { results { status } } } }'
        return ask(query)["runsOrError"]["results"]

    parameters = {
        "assetSelection": [
            {"path": each.name.split("/")} for each in registry_of(project.settings).tabular()
        ],
        "partitionNames": [f"{OCTOBER}|1"],
        "tags": [{"key": "benchmark", "value": "1"}],
    }
    launch = (
        "mutation($p: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $p) { __typename } }"
    )
    assert ask(launch, p=parameters)["launchPartitionBackfill"]["__typename"] == "LaunchBackfillSuccess"
    assert wait_until(ended) == [{"status": "SUCCESS"}]


def _in_the_ui(bench: Bench, project: Project) -> tuple[Cost, Cost]:
    with ExitStack() as stack:
        urls = []
        start = bench.measure(lambda: urls.append(stack.enter_context(running_ui(project))))
        return start, bench.measure(partial(_backfill, project, *urls))


def _cell(cost: Cost) -> str:
    """Memory is sampled, which a short command may escape."""
    peak = f", {cost.peak_bytes / 1e6:,.0f} MB" if cost.cpu > 1 else ""
    return f"{cost.wall:.2f} / {cost.cpu:.2f}{peak}"


def lines(bench: Bench) -> Iterator[str]:
    """A table of its own, as there is no peer."""
    wikis, revisions = bench.size(WIKIS), bench.size(REVISIONS)
    small, long = (sqlite_wiki.project(bench.folder / name, metrics=True) for name in ("small", "long"))
    sqlite_wiki.lengthen(long, revisions)
    small.write()
    sizes = {long.write().parent: f"{revisions:,} revisions"}

    def line(title: str, large: Project, costs: list[Cost]) -> str:
        return f"| {title} | {_cell(costs[0])} | {_cell(costs[1])} | {sizes[large.folder]} |"

    def once(title: str, large: Project, action: Action) -> str:
        return line(f"{title} *", large, [bench.measure(partial(action, each)) for each in (small, large)])

    def repeated(title: str, large: Project, action: Action) -> str:
        turns = (partial(bench.measure, partial(action, each)) for each in (small, large))
        return line(title, large, bench.in_turns(*turns))

    yield "\nSeconds are wall / CPU, with start-up. The small input is one wiki of 350 revisions. * marks a single run.\n"
    yield "| Command | Small input | Large input | Which is |\n|---|---|---|---|"
    yield once("`run`, from SQLite", long, _command("run"))
    farm = _widened(small, bench.folder / "farm", wikis)
    sizes[farm.write().parent] = f"{wikis:,} wikis, linked to the same files"
    count = _command("sql", "SELECT wiki_db, event_entity, count(*) FROM mediawiki_history GROUP BY ALL")
    yield repeated("`--help`", farm, _command("--help"))
    yield repeated("`status`", farm, _command("status"))
    yield once("`ddl`", farm, _command("ddl"))
    yield repeated("`sql`, counting history", farm, count)
    yield repeated("`sql`, counting history", long, count)
    for large in farm, long:
        yield repeated("`sql --dialect spark`", large, _command("sql", "--dialect", "spark", _HIVE))
        yield repeated("History as a DataFrame", large, _python("-c", _PANDAS))
    yield repeated("`verify`", long, _command("verify"))
    yield once("`verify`", farm, _command("verify"))
    yield once("Loading the definitions", farm, _python("-c", _LOAD))
    yield once("`doctor`", farm, _command("doctor"))
    yield once("`run`, with all done but the download site", farm, _command("run"))
    yield once("`run`, with all done", farm, _command("run"))
    yield once("`run` of the metrics", long, _command("run", "--select", "group:metrics", "--refresh"))
    yield once("`redact --dry-run`", long, _command("redact", "--dry-run"))
    yield once("`export`", long, _command("export", "--format", "avro"))
    yield once("`reconcile`", long, _command("reconcile"))
    yield once("`run --private`", long, _command("run", "--private"))
    starts, backfills = zip(*(_in_the_ui(bench, each) for each in (small, farm)), strict=True)
    yield line("`ui`, until it answers *", farm, list(starts))
    yield line(
        "A backfill of a finished partition, with Dagster's tick of up to 30 s *", farm, list(backfills)
    )
    for project in (small, long):
        sqlite_wiki.change(
            project, "UPDATE revision SET rev_deleted = rev_deleted | 2 WHERE rev_id % 100 = 0"
        )
    yield once(
        "`redact`, hiding 1% of the summaries", long, _command("redact", "--yes", "--wiki", sqlite_wiki.WIKI)
    )
