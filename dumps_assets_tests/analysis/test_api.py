"""The Python interface."""

import re
from pathlib import Path

import pytest

from dumps_assets.api import Fault, UsageError, open_project
from dumps_assets_tests.support.farm import GROUPS
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER


@pytest.fixture(scope="module")
def project(measured_farm):
    return open_project(measured_farm.write().parent)


def test_a_dataset_has_the_stored_rows_of_the_chosen_month_and_wikis(project, measured_farm):
    found = project.arrow("tables/page", OCTOBER, "dewiki").sort_by("page_id").to_pylist()
    stored = sorted(measured_farm.rows("page", OCTOBER, "dewiki"), key=lambda row: row["page_id"])
    assert found == [row | {"snapshot": OCTOBER, "wiki_db": "dewiki"} for row in stored]
    frame = project.pandas("mediawiki_history", columns=["wiki_db", "snapshot", "revision_id"])
    assert (set(frame.wiki_db), set(frame.snapshot)) == (set(GROUPS), {NOVEMBER})
    assert frame.revision_id.hasnans and str(frame.revision_id.dtype) == "int64[pyarrow]"
    assert project.snapshots() == [OCTOBER, NOVEMBER]
    assert "metrics/wiki_month" in project.datasets() and "xml/stubs" not in project.datasets()


def test_the_manuals_example_runs(project, measured_farm, monkeypatch):
    [code] = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / "python.md").read_text(), re.S
    )
    monkeypatch.chdir(measured_farm.folder)
    exec(code, names := {})
    edits = {
        row["month"]: row["edits"] for row in measured_farm.rows("metrics/wiki_month", NOVEMBER, "enwiki")
    }
    assert names["edits"]["enwiki"].to_dict() == edits
    assert names["pages"].num_rows == len(measured_farm.rows("page", OCTOBER, "dewiki"))
    assert names["admins"].num_rows == len(GROUPS)
    assert {name for (name,) in names["wikis"]} == set(GROUPS)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"dataset": "revisions"}, UsageError, "did you mean revision?"),
        ({"dataset": "xml/stubs"}, UsageError, "not stored as Parquet"),
        ({"dataset": "cu_changes"}, UsageError, "there is no dataset"),
        ({"snapshot": "November"}, UsageError, "is no month"),
        (
            {"snapshot": "2025-01"},
            Fault,
            "2025-01 has not been run; the months that have are: 2026-10, 2026-11",
        ),
        ({"wikis": ["enwiki", "dewik"]}, UsageError, "did you mean dewiki?"),
        ({"wikis": []}, UsageError, "at least one wiki"),
        ({"columns": []}, UsageError, "at least one column"),
        ({"columns": ['page_id" --']}, UsageError, "has no column"),
        ({"dataset": "wiki_month", "snapshot": OCTOBER}, Fault, "arwiki:wiki_month missing: not run yet"),
        ({"private": True}, Fault, "has not been run"),
    ],
)
def test_what_cannot_be_given_whole_is_refused(project, arguments, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        project.arrow(**{"dataset": "page"} | arguments)
