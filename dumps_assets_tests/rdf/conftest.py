import pytest

from dumps_assets.work.pool import Pool
from dumps_assets_tests.rdf.support import FIXTURES, Farm


@pytest.fixture(scope="session")
def pool():
    engine = Pool(2)
    yield engine
    engine.close()


@pytest.fixture(scope="session")
def server(mariadb):
    for wiki in ("wikidatawiki", "commonswiki"):
        mariadb.load(f"rdf_{wiki}", FIXTURES / f"{wiki}.sql.gz")
    return mariadb


@pytest.fixture
def farm(tmp_path, server, pool):
    """A project on the fixture wikis. Its first `sql` call moves it to copies of them."""
    return Farm(tmp_path, server, pool)
