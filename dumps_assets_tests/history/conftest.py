import inspect
import shutil

import pytest

from dumps_assets.history.catalog import HISTORY_DATASETS
from dumps_assets_tests.history import sketch
from dumps_assets_tests.support.farm import farm_project
from dumps_assets_tests.support.jobs import build_history, statuses_of
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER


def story(function):
    """Make a test of a generator that writes a wiki, yields, and then examines the wiki's history."""

    def test(stories):
        running, history = stories[function]
        with pytest.raises(StopIteration):
            running.send(history)

    test.story = function
    return test


@pytest.fixture(scope="module")
def stories(request, tmp_path_factory):
    """The module's stories are built in one run, which also shows that wikis in a run stay apart."""
    functions = [test.story for _, test in inspect.getmembers(request.module) if hasattr(test, "story")]
    wikis = [sketch.Sketch() for _ in functions]
    running = [function(wiki) for function, wiki in zip(functions, wikis, strict=True)]
    for each in running:
        next(each)
    histories = sketch.build(wikis, tmp_path_factory.mktemp("stories"))
    return dict(zip(functions, zip(running, histories, strict=True), strict=True))


def run_history(project, snapshot, **options):
    """Build and check history. Returns what is not published, as {"wiki:table": status}."""
    task = project.task(snapshot, **options)
    build_history(task)
    found = statuses_of(task, [each.name for each in HISTORY_DATASETS])
    return {
        f"{each.wiki}:{each.dataset.removeprefix('history/')}": each
        for each in found
        if each.state != "published"
    }


@pytest.fixture(scope="package")
def history_farm(farm, farm_server, tmp_path_factory):
    """The fixture farm, with the history of both months."""
    folder = tmp_path_factory.mktemp("history") / "farm"
    shutil.copytree(farm.folder, folder)
    project = farm_project(farm_server, folder)
    assert run_history(project, OCTOBER) == {}
    assert run_history(project, NOVEMBER) == {}
    return project
