"""Both months of the wikis that MediaWiki wrote."""

import gzip
import json
import sqlite3

import duckdb
import pandas as pd
import pytest

from dumps_assets.cli.scaffold import SAMPLE
from dumps_assets.tables.catalog import TABLES, table_names
from dumps_assets.tables.read_range import ReadRange
from dumps_assets.tables.reference import reference
from dumps_assets_tests.support.farm import ON_MARIADB, farm_project
from dumps_assets_tests.support.oracle import expected_rows, stored_rows
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, canaries_in, contents, file_bytes


@pytest.mark.parametrize("month", [OCTOBER, NOVEMBER])
@pytest.mark.parametrize("wiki", ON_MARIADB)
def test_each_cell_is_the_databases_or_redacted_by_rule(farm, mariadb, wiki, month):
    expected = expected_rows(stored_rows(mariadb, f"{month}_{wiki}", "mw_" if wiki == "jawiki" else ""))
    assert len(expected["revision"]) > 400
    for table, rows in expected.items():
        assert sorted(map(repr, farm.rows(table, month, wiki))) == sorted(map(repr, rows)), table


def test_a_wiki_that_mediawiki_installed_on_sqlite(farm):
    connection = sqlite3.connect(farm.folder / f"{NOVEMBER}.sqlite")
    stored = connection.execute("SELECT rev_id, rev_timestamp FROM revision ORDER BY 1").fetchall()
    rows = farm.rows("revision", NOVEMBER, "simplewiki")
    assert sorted((row["rev_id"], row["rev_timestamp"]) for row in rows) == stored
    assert all(row["rev_comment_id"] for row in rows if not row["rev_deleted"] & 2)
    (digits,) = connection.execute("SELECT MIN(cl_timestamp) FROM categorylinks").fetchone()
    dashed = min(row["cl_timestamp"] for row in farm.rows("categorylinks", NOVEMBER, "simplewiki"))
    assert dashed == str(pd.to_datetime(str(digits), format="%Y%m%d%H%M%S"))


def test_no_canary_is_published(farm, farm_server):
    lake = farm.folder / "lake"
    assert canaries_in(lake, "canaries.txt") == []
    later = {
        month: {
            c
            for folder in lake.glob(f"tables/*/snapshot={month}")
            for c in canaries_in(folder, "canaries-2026-11.txt")
        }
        for month in (OCTOBER, NOVEMBER)
    }
    assert later[OCTOBER]
    assert not later[NOVEMBER]


def test_a_healthy_farm_raises_no_alarm(farm):
    for path in (farm.folder / "lake").rglob("_manifest.json"):
        manifest = json.loads(path.read_text())
        assert {finding["level"] for finding in manifest["findings"]} <= {"ok"}, path
        assert manifest["baseline"] == (OCTOBER if f"={NOVEMBER}" in str(path) else None)


def test_ranges_and_sqlite_give_the_same_rows_as_a_whole_read(farm, farm_server, tmp_path):
    whole = {name: rows for name, rows in contents(farm.folder / "lake").items() if OCTOBER in name}
    in_ranges = farm_project(farm_server, tmp_path / "ranges", pieces={"batch_rows": 200})
    assert in_ranges.snapshot(OCTOBER) == {}
    assert contents(tmp_path / "ranges" / "lake") == whole
    manifest = in_ranges.partition("revision", OCTOBER, "enwiki").manifest()
    assert len(manifest.files) > 10
    assert max(file.rows for file in manifest.files) <= 200
    order = [
        p.queries[0].table for p in in_ranges.engine.ran if isinstance(p, ReadRange) and p.wiki == "enwiki"
    ]
    assert max(place for place, table in enumerate(order) if table == "comment") < order.index("pagelinks")

    sample = farm_project(farm_server, tmp_path / "sample")
    sample.config["defaults"]["database"] = "sqlite:///{wiki}.sqlite"
    for wiki in ON_MARIADB:
        packed = SAMPLE / "project" / "wikis" / OCTOBER / f"{wiki}.sqlite.gz"
        (sample.folder / f"{wiki}.sqlite").write_bytes(gzip.decompress(packed.read_bytes()))
    assert sample.snapshot(OCTOBER) == {}
    assert contents(tmp_path / "sample" / "lake") == whole


def test_running_again_reads_and_changes_nothing(farm_copy):
    before = file_bytes(farm_copy.folder / "lake")
    assert farm_copy.snapshot(OCTOBER) == {}
    assert farm_copy.snapshot(NOVEMBER) == {}
    assert farm_copy.engine.ran == []
    assert file_bytes(farm_copy.folder / "lake") == before


def test_layout_manifests_and_readers(farm):
    lake = farm.folder / "lake"
    for table in table_names():
        assert (lake / "tables" / table / f"snapshot={NOVEMBER}" / "_SUCCESS").exists()
        partition = farm.partition(table, NOVEMBER, "arwiki")
        assert partition.damage(partition.manifest()) == []
    assert not farm.partition("block", NOVEMBER, "enwiki").manifest().applicable
    frame = pd.read_parquet(lake / "tables" / "revision")
    assert list(frame.columns) == [*TABLES["revision"].columns, "snapshot", "wiki_db"]
    counted = duckdb.sql(
        f"SELECT count(*), count(DISTINCT wiki_db) FROM '{lake}/tables/revision/*/*/*.parquet'"
    )
    assert counted.fetchall() == [(len(frame), 5)]
    assert (farm.folder / "private").stat().st_mode & 0o777 == 0o700
    assert file_bytes(farm.folder / "private" / "_work") == {}


def test_the_reference_page_follows_the_declarations():
    assert (FARM.parents[2] / "docs" / "tables.md").read_text() == reference(), "run `make docs`"
