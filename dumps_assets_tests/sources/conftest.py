import pytest

from dumps_assets_tests.support.project import OCTOBER, Project


@pytest.fixture
def make_source(server, tmp_path):
    """Makes a source on the empty database `plain`, with these settings."""
    server.sql("DROP DATABASE IF EXISTS plain; CREATE DATABASE plain")

    def make(**defaults):
        project = Project(tmp_path, server.url("plain"), {"wiki": "1"}, defaults=defaults)
        return project.settings.wiki("wiki").source(OCTOBER)

    return make
