import shutil

import pytest

from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.metrics.catalog import METRICS_JOB
from dumps_assets_tests.history.conftest import run_history
from dumps_assets_tests.support.farm import farm_project
from dumps_assets_tests.support.project import NOVEMBER

METRICS = [each.name for each in METRICS_JOB.datasets]


@pytest.fixture(scope="package")
def measured_farm(farm, farm_server, tmp_path_factory):
    """The fixture farm, with the history and metrics of November."""
    folder = tmp_path_factory.mktemp("metrics") / "farm"
    shutil.copytree(farm.folder, folder)
    project = farm_project(farm_server, folder, metrics=True)
    assert run_history(project, NOVEMBER) == {}
    materialize(project.task(NOVEMBER), METRICS)
    return project
