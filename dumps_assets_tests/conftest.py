import os
import shutil

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from dumps_assets.sources.keeper import close_idle
from dumps_assets_tests.support.ceph import Ceph
from dumps_assets_tests.support.farm import farm_project, load_farm
from dumps_assets_tests.support.mariadb import MariaDB, MySQL
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, Project

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever modules are loaded, which would vary with the order of tests.
providers._get_local_constants = providers.Constants


@pytest.fixture(scope="session")
def mariadb():
    with MariaDB() as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    with MySQL() as server:
        yield server


@pytest.fixture(scope="session")
def ceph():
    """An S3 server, which this process and its children are pointed at."""
    with Ceph() as server, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in server.variables().items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def server(request):
    """Where `one_wiki` and `scratch` make their databases: MariaDB, unless the test is marked `on_both_servers`."""
    return request.getfixturevalue(getattr(request, "param", "mariadb"))


@pytest.fixture(autouse=True)
def _no_kept_connection():
    """A connection keeps the global grants that its account had at login."""
    yield
    close_idle()


@pytest.fixture(scope="session")
def farm_server(mariadb):
    """The server, with both months of the fixture farm loaded."""
    load_farm(mariadb)
    return mariadb


@pytest.fixture(scope="session")
def farm(farm_server, tmp_path_factory):
    """A project with the tables and namespaces of both months. To change it, use `farm_copy`."""
    project = farm_project(farm_server, tmp_path_factory.mktemp("farm"))
    assert project.snapshot(OCTOBER) == {}
    assert project.snapshot(NOVEMBER) == {}
    return project


@pytest.fixture
def farm_copy(farm, farm_server, tmp_path):
    shutil.copytree(farm.folder, tmp_path / "farm")
    return farm_project(farm_server, tmp_path / "farm")


@pytest.fixture
def scratch(server):
    """Makes a database that a test may change, from a month of a fixture wiki: `scratch("dewiki")`."""
    made = []

    def make(wiki, month=OCTOBER, name=None):
        made.append(name or f"scratch_{wiki}")
        server.load(made[-1], FARM / month / f"{wiki}.sql.gz")
        return made[-1]

    yield make
    for name in made:
        server.sql(f"DROP DATABASE IF EXISTS `{name}`")


@pytest.fixture
def one_wiki(server, scratch, tmp_path):
    """Makes a project whose only wiki, `wiki`, is a copy of a fixture wiki. `project.sql` changes it."""

    def make(fixture="dewiki", **config):
        database = scratch(fixture)
        project = Project(tmp_path / "project", server.url(database), {"wiki": "1"}, **config)
        project.database = database
        project.sql = lambda statements, args=None: server.sql(statements, database, args)
        return project

    return make


@pytest.fixture(params=["whole", "pieces"])
def pieces(request):
    """The `[pieces]` settings under which a fixture wiki is read whole, or in many ranges."""
    return {} if request.param == "whole" else {"batch_rows": 250}


SLOW = ("spark/", "operation/", "commands/", "faults/")


def _slowness(item):
    """The folder's place in `SLOW`, or the place after the last."""
    path = item.nodeid.removeprefix("dumps_assets_tests/")
    return next((place for place, folder in enumerate(SLOW) if path.startswith(folder)), len(SLOW))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make quick` runs the tests that start no server and no whole project."""
    items.sort(key=_slowness)  # slow files go first, so that both workers end together
    for item in items:
        needs_server = not {"mariadb", "mysql", "server", "ceph"}.isdisjoint(item.fixturenames)
        if not needs_server and _slowness(item) == len(SLOW):
            item.add_marker("quick")
