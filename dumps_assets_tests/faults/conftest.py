import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing

import pytest

from dumps_assets.cli import main
from dumps_assets.datasets.status import wiki_statuses
from dumps_assets.lake.manifest import is_intact
from dumps_assets.lake.partition import manifest_in
from dumps_assets.operations.run import run_month
from dumps_assets_tests.faults.month import monthly_datasets
from dumps_assets_tests.rdf.support import damage_in, graph_of
from dumps_assets_tests.support.project import FARM, OCTOBER, Project, contents

# As MediaWiki suppresses a page: its revisions move to `archive`, with every bit set.
SUPPRESSED_LEXEME = """
INSERT INTO archive (ar_id, ar_namespace, ar_title, ar_comment_id, ar_actor, ar_timestamp, ar_minor_edit,
        ar_rev_id, ar_deleted, ar_page_id, ar_sha1)
    SELECT 10000 + rev_id, page_namespace, page_title, rev_comment_id, rev_actor, rev_timestamp, rev_minor_edit,
        rev_id, 15, page_id, rev_sha1
    FROM revision JOIN page ON page_id = rev_page WHERE page_title = 'L1';
DELETE FROM revision WHERE rev_page IN (SELECT page_id FROM page WHERE page_title = 'L1');
DELETE FROM page WHERE page_title = 'L1'
"""


def cut(path):
    path.write_bytes(path.read_bytes()[:40])
    return path


def alter(path):
    """A manifest that still parses, and lacks what its readers look up."""
    path.write_text(path.read_text().replace('"stats": {', '"stats": {}, "stets": {'))


class Sample(Project):
    """Two sample wikis: one that is read whole and has RDF dumps, and one that is read in ranges."""

    def __init__(self, folder, template):
        self.template = template
        sample = tomllib.loads((template / "dumps.toml").read_text())
        defaults = {
            key: value.replace("wikis/", f"{template}/wikis/")
            for key, value in sample["defaults"].items()
            if key not in ("xml", "history_tsv")
        }
        wikidata = sample["wikibase"]["wikidata"] | {"formats": ["nt"], "compressions": ["gz"], "json": False}
        super().__init__(
            folder,
            "",
            {"wikidatawiki": "1", "enwiki": "1"},
            defaults=defaults | {"api": str(template / "siteinfo" / "{wiki}.json")},
            overrides={"wikidatawiki": sample["wikis"]["wikidatawiki"]},
            wikibase={"wikidata": wikidata},
            pieces={"whole_wiki_rows": 10_000, "batch_rows": 10_000},
        )

    def run(self, month=OCTOBER, datasets=None):
        """A run in this process, with its takedown. Returns the causes of what is not published."""
        task = self.task(month)
        datasets = datasets or monthly_datasets(task.scope.registry)
        with closing(task.api):
            outcome = run_month(task, datasets)
        assert outcome.refusals == []
        assert [line for each in outcome.takedowns for line in (*each.faults(), *each.unbuilt)] == []
        found = (each for wiki in task.wikis for each in wiki_statuses(task.scope, wiki, datasets))
        return {f"{each.wiki}:{each.dataset}": each.cause for each in found if each.state != "published"}

    def change(self, wiki, statements, month=OCTOBER):
        """Run SQL on a copy of a wiki's month, which the project reads from now on."""
        copy = shutil.copy(self.template / "wikis" / month / f"{wiki}.sqlite", self.folder)
        self.config["wikis"].setdefault(wiki, {})["database"] = f"sqlite:///{wiki}.sqlite"
        with closing(sqlite3.connect(copy)) as database:
            database.executescript(statements)

    def start(self, *wrapper):
        command = [*wrapper, sys.executable, "-m", "dumps_assets_tests.faults.month", str(self.write())]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=FARM.parents[2]
        )

    def finish(self, *wrapper):
        """The steps that a whole run took, and its failures."""
        steps, causes = self.start(*wrapper).communicate()
        assert "Traceback" not in causes, causes
        return steps.splitlines(), causes

    def data(self):
        dumps = {path.name: graph_of(path) for path in (self.folder / "dumps").rglob("latest-*")}
        return contents(self.folder / "lake"), dumps

    def assert_nothing_partial(self):
        lake = self.settings.lake
        for folder in lake.public.rglob("wiki_db=*"):
            files = manifest_in(lake.store, folder).files
            assert sorted(path.name for path in folder.glob("*.parquet")) == [file.name for file in files]
            assert all(is_intact(folder / file.name, file) for file in files)
        # The files of a dump arrive one by one after its commit, and each is whole.
        assert [fault for fault in damage_in(self) if not fault.endswith("is missing")] == []
        for marker in lake.public.rglob("_SUCCESS"):
            assert len([*marker.parent.glob("wiki_db=*"), *marker.parent.glob("[!.]*.json")]) == len(
                self.wikis
            )

    def assert_tidy(self):
        lake = self.settings.lake
        assert damage_in(self) == []
        assert [path for path in lake.temp.rglob("*") if path.is_file()] == []
        assert [path for root in (lake.public, lake.dumps) for path in root.rglob(".*")] == []


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    assert main(["init", str(folder), "--sample", "--quiet"]) == 0
    return folder


@pytest.fixture(scope="session")
def clean(template, tmp_path_factory):
    """A run without any fault."""
    project = Sample(tmp_path_factory.mktemp("clean"), template)
    project.steps, causes = project.finish()
    assert causes == ""
    project.expected = project.data()
    return project


@pytest.fixture
def sample(template, tmp_path):
    return Sample(tmp_path / "project", template)


@pytest.fixture
def finished(clean, sample):
    shutil.copytree(clean.folder, sample.folder, symlinks=True, dirs_exist_ok=True)
    return sample
