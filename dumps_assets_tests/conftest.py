import pytest
from hypothesis import settings

from dumps_assets_tests.support.mariadb import MariaDB

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def mariadb():
    with MariaDB() as server:
        yield server
