"""One group with every kind of wiki: read whole, read in ranges, on SQLite, and history's hard cases."""

import inspect

from dumps_assets.project import scope_of
from dumps_assets.tables.catalog import table_names
from dumps_assets_tests.history import test_odd_rows, test_pages, test_revisions, test_users
from dumps_assets_tests.history.conftest import run_history
from dumps_assets_tests.history.sketch import Sketch
from dumps_assets_tests.support.farm import farm_project
from dumps_assets_tests.support.planting import plant
from dumps_assets_tests.support.project import NOVEMBER

WIKIS = ("enwiki", "jawiki", "simplewiki")
STORIES = {
    f"story{number}": test.story
    for number, test in enumerate(
        test
        for module in (test_odd_rows, test_pages, test_revisions, test_users)
        for _, test in inspect.getmembers(module)
        if hasattr(test, "story")
    )
}


def project_at(folder, server):
    """Every growth is a check error, and none holds a wiki back."""
    history = {"upper_bound": 0, "minimum_base": 0, "minimum_fall": 2, "wrong_row_ratio": 1}
    paths = {"temp": "work [in progress]"}  # DuckDB would take this for a pattern
    project = farm_project(server, folder, pieces={"whole_wiki_rows": 10_000}, history=history, paths=paths)
    project.config["auto_redact"] = False  # or the run would build October's history on Spark too
    project.wikis = dict.fromkeys(WIKIS, "all")
    return project


def take_month(project, month):
    assert project.snapshot(month) == {}
    assert run_history(project, month) == {}


def add_stories(project):
    """Their tables join November."""
    project.wikis |= dict.fromkeys(STORIES, "all")
    settings = project.settings
    for name, story in STORIES.items():
        next(story(sketch := Sketch()))
        source = sketch.source(project.folder / "sketches" / name)
        wiki_month = scope_of(settings, NOVEMBER).wiki_month(settings.wiki(name))
        datasets = {f"tables/{table}": source.tables.get(table, []) for table in table_names(False)}
        plant(
            wiki_month, datasets | {"namespace_mapping": source.namespace_mapping}, source.as_of.isoformat()
        )
