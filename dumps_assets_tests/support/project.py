"""A project in a scratch folder, driven through the command line or through the jobs' own functions."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq

from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.datasets.task import Scope, Task
from dumps_assets.project import load_settings, registry_of, scope_of
from dumps_assets.sources.site_api import SiteApi
from dumps_assets.tables.catalog import table_names
from dumps_assets.work.pieces import Engine, Retries, attempt
from dumps_assets.work.progress import Reporter
from dumps_assets.work.runner import Runner
from dumps_assets_tests.support.jobs import statuses_of
from dumps_assets_tests.support.mariadb import PASSWORD

FARM = Path(__file__).parent.parent / "fixtures" / "farm"
SHARED = Path(__file__).parents[3] / "shared"
OCTOBER, NOVEMBER = "2026-10", "2026-11"


class Inline(Engine):
    """Runs pieces in the test's own process, which is quicker to start and can be watched."""

    def __init__(self):
        self.ran = []

    def execute(self, take, retries, at_once):
        while taken := take():
            number, piece = taken
            self.ran.append(piece)
            outcome = attempt(piece, retries)
            assert not outcome.trace, outcome.trace
            yield number, outcome

    def close(self):
        pass


class Messages(Reporter):
    def __init__(self):
        self.lines = []
        self.info = self.warning = self.lines.append


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(str(value) if isinstance(value, Path) else value)


class Project:
    """`wikis` maps each wiki to its group, and `config` is the settings file as a dictionary.

    Under `defaults`, None leaves a key to the product's own default.
    """

    def __init__(self, folder, database, wikis, **config):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.wikis = dict(wikis)
        defaults = {
            "database": database,
            "password_file": "db.pass",
            "visibility": "public",
            "api": str(FARM / "siteinfo" / "enwiki.json"),
            "ignore_doubts": ["wiki_id"],  # that reply serves wikis of any name
            "policy": "wikimedia",  # which publishes the most, and which the fixtures' truth files describe
        }
        self.config = {
            "first_snapshot": OCTOBER,
            "workers": 2,
            "metrics": False,
            **config,
            "pieces": {"retry_wait": 0.05, **config.get("pieces", {})},
            "defaults": {k: v for k, v in (defaults | config.get("defaults", {})).items() if v is not None},
            "wikis": config.get("overrides", {}),
        }
        self.config.pop("overrides", None)
        (self.folder / "db.pass").write_text(PASSWORD + "\n")
        self.engine = Inline()
        self.messages = Messages()

    def write(self):
        (self.folder / "wikis.csv").write_text(
            "".join(f"{wiki},{group}\n" for wiki, group in self.wikis.items())
        )
        file = self.folder / "dumps.toml"
        file.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in self.config.items()))
        return file

    @property
    def settings(self):
        return load_settings(self.write())

    def task(self, snapshot, group=None, wikis=(), private=False, **options):
        settings = self.settings
        scope = Scope(settings, registry_of(settings), snapshot, private, tuple(wikis))
        runner = Runner(
            self.engine, Retries(settings.pieces.tries, settings.pieces.retry_wait), self.messages
        )
        chosen = [each for each in scope.wikis(group) if not wikis or each.name in wikis]
        return Task(scope, chosen, runner, SiteApi(settings), **options)

    def snapshot(self, snapshot, tables=None, **options):
        """Take tables and namespaces. Returns what is not published, as {"wiki:table": status}."""
        task = self.task(snapshot, **options)
        names = tables or table_names(task.scope.private)
        datasets = [*(f"tables/{name}" for name in names), "namespace_mapping"]
        with closing(task.api):
            materialize(task, datasets)
        return {
            f"{each.wiki}:{each.dataset.removeprefix('tables/')}": each
            for each in statuses_of(task, datasets)
            if each.state != "published"
        }

    def command(self, *arguments):
        return [sys.executable, "-m", "dumps_assets", "--config", str(self.write()), *arguments]

    def cli(self, *arguments, **options):
        environment = {name: value for name, value in os.environ.items() if name != "DAGSTER_HOME"}
        result = subprocess.run(
            self.command(*arguments), capture_output=True, text=True, env=environment, **options
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert PASSWORD not in result.stdout + result.stderr
        return result

    def partition(self, dataset, snapshot, wiki, private=False):
        """`dataset` may be a bare table name."""
        settings = self.settings
        dataset = f"tables/{dataset}" if dataset in table_names(True) else dataset
        scope = scope_of(settings, snapshot, private)
        return scope.registry[dataset].of(scope.wiki_month(settings.wiki(wiki)))

    def rows(self, dataset, snapshot, wiki, private=False):
        return rows_in(self.partition(dataset, snapshot, wiki, private).folder)


def rows_in(folder):
    files = sorted(folder.glob("*.parquet"))
    assert files, f"{folder} is not published"
    return [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]


def contents(root):
    """Every partition under a root as sorted rows, however they are spread over files."""
    folders = {file.parent for file in root.rglob("*.parquet")}
    return {str(folder.relative_to(root)): sorted(map(repr, rows_in(folder))) for folder in folders}


def file_bytes(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def canaries_in(root, *lists):
    """The canaries found in any decoded value, or in any other file, under a root."""
    canaries = [line.encode() for name in lists for line in (FARM / name).read_text().splitlines() if line]
    values = set()
    for path in root.rglob("*"):
        if path.suffix == ".parquet":
            for column in pq.ParquetFile(path).read().columns:
                values.update(v if isinstance(v, bytes) else str(v).encode() for v in column.to_pylist())
        elif path.is_file():
            values.add(path.read_bytes())
    text = b"\n".join(values)
    return [canary for canary in canaries if canary in text]
