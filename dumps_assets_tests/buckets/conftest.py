import pytest

from dumps_assets_tests.faults.conftest import Sample, clean, template  # noqa: F401
from dumps_assets_tests.rdf.support import graph_of
from dumps_assets_tests.support.project import contents


@pytest.fixture
def sample(template, ceph, tmp_path):  # noqa: F811
    """The sample of the tests of faults, with all its roots in buckets."""
    project = Sample(tmp_path / "project", template)
    project.config["paths"] = ceph.paths()
    return project


def data_in(folder):
    """As `Sample.data`, of a downloaded lake."""
    return contents(folder / "lake"), {
        path.name: graph_of(path) for path in (folder / "dumps").rglob("latest-*")
    }


def bucket_of(url):
    return url.split("/")[2]
