import shutil
import subprocess
import sys
import tomllib

import pytest

from dumps_assets.cli import main
from dumps_assets.lake.manifest import is_intact
from dumps_assets.lake.partition import manifest_in
from dumps_assets_tests.rdf.support import damage_in, graph_of
from dumps_assets_tests.support.project import FARM, Project, contents


def cut(path):
    path.write_bytes(path.read_bytes()[:40])
    return path


def alter(path):
    """A manifest that still parses, and lacks what its readers look up."""
    path.write_text(path.read_text().replace('"stats": {', '"stats": {}, "stets": {'))


class Sample(Project):
    """Two sample wikis: one that is read whole and has RDF dumps, and one that is read in ranges."""

    def __init__(self, folder, template):
        sample = tomllib.loads((template / "dumps.toml").read_text())
        defaults = {
            key: value.replace("wikis/", f"{template}/wikis/") for key, value in sample["defaults"].items()
        }
        wikidata = sample["wikibase"]["wikidata"] | {"formats": ["nt"], "compressions": ["gz"]}
        super().__init__(
            folder,
            "",
            {"wikidatawiki": "1", "enwiki": "1"},
            defaults=defaults | {"api": str(template / "siteinfo" / "{wiki}.json")},
            overrides={"wikidatawiki": sample["wikis"]["wikidatawiki"]},
            wikibase={"wikidata": wikidata},
            pieces={"whole_wiki_rows": 10_000, "batch_rows": 10_000},
        )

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
