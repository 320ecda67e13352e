"""`wikis` and `export`."""

import json

import fastavro
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dumps_assets.settings.grouping import assign_groups
from dumps_assets.settings.wiki_list import parse_wiki_list
from dumps_assets_tests.support.api import scripted_api
from dumps_assets_tests.support.jobs import build_history
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, SHARED, Project, rows_in


def test_wikis_are_proposed_and_none_joins_by_itself(farm_server, tmp_path):
    project = Project(
        tmp_path,
        farm_server.url(f"{NOVEMBER}_{{wiki}}"),
        {"dewiki": "old", "gone": "old"},
        ignore_wikis=["arwiki"],
    )
    proposal = project.cli("wikis", "--groups", "2").stdout
    assert parse_wiki_list(proposal, "proposal") == {
        "dewiki": "old",
        "gone": "old",
        "enwiki": "1",
        "jawiki": "old",
    }
    assert 'jawiki,old,543  # new; needs table_prefix = "mw_"' in proposal
    assert "gone,old  # not found" in proposal

    del project.wikis["gone"]
    run = project.cli("run", "--snapshot", NOVEMBER)
    assert run.returncode == 0
    assert "coverage: the wiki list lacks enwiki, jawiki" in run.stderr
    assert [path.name for path in (tmp_path / "lake/tables/page").glob("*/wiki_db=*")] == ["wiki_db=dewiki"]


def test_a_site_matrix_is_read_page_by_page_without_private_wikis(tmp_path):
    first = {
        "sitematrix": {"count": 9, "0": {"site": [{"dbname": "aawiki", "closed": ""}]}, "1": {"site": []}}
    }
    first["query-continue"] = {"sitematrix": {"smcontinue": "language|ab"}}
    specials = [{"dbname": "boardwiki", "private": True}, {"dbname": "metawiki", "private": False}]
    second = {"sitematrix": {"0": {"site": [{"dbname": "abwiki"}]}, "specials": specials}}
    project = Project(tmp_path, "sqlite:///none", {"aawiki": "1"})
    with scripted_api(*((200, {}, json.dumps(page).encode()) for page in (first, second))) as (url, requests):
        proposal = project.cli("wikis", "--site-matrix", url).stdout
    assert list(parse_wiki_list(proposal, "proposal")) == ["aawiki", "abwiki", "metawiki"]
    assert "smcontinue=language%7Cab" in requests[1][1]


@pytest.mark.skipif(not SHARED.exists(), reason="outside data")
def test_wikimedias_site_matrix(tmp_path):
    matrix = SHARED / "fixtures" / "public" / "sitematrix.json"
    proposal = (
        Project(tmp_path, "sqlite:///none", {"enwiki": "1"}).cli("wikis", "--site-matrix", str(matrix)).stdout
    )
    assert len(parse_wiki_list(proposal, "proposal")) == 1064 - 43


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=30), st.integers(0, 5), st.integers(1, 6))
def test_groups_stay_and_new_wikis_balance_them(sizes, settled, groups):
    sizes = {f"wiki{number}": size for number, size in enumerate(sizes)}
    current = dict.fromkeys(list(sizes)[:settled], "1")
    assigned = assign_groups(current, sizes, groups)
    assert assigned.keys() == sizes.keys()
    assert assigned.items() >= current.items()
    loads = {
        str(group): sum(sizes[w] for w in sizes if assigned[w] == str(group))
        for group in range(1, groups + 1)
    }
    assert all(
        loads[assigned[wiki]] - sizes[wiki] <= min(loads.values()) for wiki in sizes.keys() - current.keys()
    )


def test_avro_has_the_same_layout_and_rows(farm_copy, tmp_path):
    build_history(farm_copy.task(OCTOBER, wikis=["simplewiki"]))
    export = ["export", "--format", "avro", "--snapshot", OCTOBER, str(tmp_path / "avro")]
    assert farm_copy.cli(*export).returncode == 0
    lake = farm_copy.folder / "lake"
    folders = list(lake.glob(f"**/snapshot={OCTOBER}/wiki_db=simplewiki"))
    assert len(folders) > 40
    for folder in folders:
        copy = tmp_path / "avro" / folder.relative_to(lake)
        with (copy / "part-00000.avro").open("rb") as file:
            rows = list(fastavro.reader(file))
        maps = ("source_log_params",)
        assert rows == [
            {k: dict(v) if k in maps and v is not None else v for k, v in row.items()}
            for row in rows_in(folder)
        ]
        assert copy.with_name("_SUCCESS").exists() == folder.with_name("_SUCCESS").exists()
    assert farm_copy.cli(*export[:-1], "--private", str(farm_copy.folder / "dumps" / "avro")).returncode == 2
