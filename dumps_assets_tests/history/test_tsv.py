"""History as Wikimedia's TSV."""

import bz2
import shutil

import duckdb

from dumps_assets.history import tsv
from dumps_assets_tests.support.farm import farm_project
from dumps_assets_tests.support.project import NOVEMBER
from dumps_assets_tests.xml_dumps.support import make


def field(value):
    if isinstance(value, list):
        value = ",".join(each.replace(",", "\\,") for each in value)
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return text.translate({9: "\\t", 10: "\\n", 13: "\\r"})


def test_the_files_hold_the_dated_events_in_order(history_farm, farm_server, tmp_path, monkeypatch):
    shutil.copytree(history_farm.folder, tmp_path / "farm")
    project = farm_project(farm_server, tmp_path / "farm", defaults={"history_tsv": True})
    monkeypatch.setattr(tsv, "_BATCH_BYTES", 300_000)
    buckets = {"enwiki": slice(7), "jawiki": slice(4), "simplewiki": None}
    found = make(project, NOVEMBER, "history/tsv", wikis=list(buckets))
    assert [each.state for each in found.values()] == ["published"] * 3
    for wiki, bucket in buckets.items():
        wanted = {}
        for row in project.rows("history/mediawiki_history", NOVEMBER, wiki):
            del row["page_artificial_id"]
            if time := row["event_timestamp"]:
                name = f"{NOVEMBER}.{wiki}.{time[bucket] if bucket else 'all-time'}.tsv.bz2"
                wanted.setdefault(name, []).append([wiki, *map(field, row.values())])
        folder = project.folder / f"dumps/other/mediawiki_history/{NOVEMBER}/{wiki}"
        assert {path.name for path in folder.glob("*.bz2")} == wanted.keys()
        for name, rows in wanted.items():
            lines = [
                line.split("\t")
                for line in bz2.decompress((folder / name).read_bytes()).decode().split("\n")[:-1]
            ]
            assert sorted(lines) == sorted(rows)
            assert [line[4] for line in lines] == sorted(line[4] for line in lines)
            assert {len(line) for line in lines} == {78}


def test_tabs_line_breaks_and_commas_are_escaped():
    text, items = (
        tsv._field(tsv.columns.HistoryColumn("x", kind, "")) for kind in (tsv.columns.TEXT, tsv.columns.LIST)
    )
    with duckdb.connect() as database:
        for sql, value in ((text, 'a\tb\nc\rd\\e,"'), (items, ["a,b", "c\td"]), (items, [])):
            kind = "VARCHAR[]" if isinstance(value, list) else "VARCHAR"
            assert database.execute(f"SELECT {sql} FROM (SELECT ?::{kind} AS x)", [value]).fetchall() == [
                (field(value),)
            ]
