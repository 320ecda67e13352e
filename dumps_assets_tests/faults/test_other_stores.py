"""The lake on a store that is no file system, and a kill at each change that is asked of that store."""

import gzip
import io
import shutil
from itertools import count

import pyarrow.parquet as pq
import pytest

from dumps_assets.operations.takedown import withdraw
from dumps_assets_tests.faults.conftest import SUPPRESSED_LEXEME
from dumps_assets_tests.faults.memory_store import Killed, MemoryStore
from dumps_assets_tests.rdf.support import about, faults_of, graph
from dumps_assets_tests.support.jobs import redact_wiki
from dumps_assets_tests.support.project import OCTOBER

WIKI = "wikidatawiki"
EDITS = """
from dumps_assets.datasets.derived import derived_dataset

EDITS = derived_dataset(
    "own/edits", "One edit.", columns={"rev_id": ("bigint", "Its id")}, inputs=("tables/revision",),
    query="SELECT rev_id FROM revision ORDER BY 1", checks={},
)
"""


@pytest.fixture
def store(tmp_path, monkeypatch):
    return MemoryStore(tmp_path / "downloads").install(monkeypatch)


def readable(project, store):
    """Every stored name outside the lake's own records, with the rows or triples of a data file."""
    found = {}
    for key, content in store.contents().items():
        name = key.removeprefix(f"{project.folder}/")
        if name.endswith(".parquet"):
            found[name] = sorted(map(repr, pq.ParquetFile(io.BytesIO(content)).read().to_pylist()))
        elif name.endswith(".gz"):
            found[name] = graph(gzip.decompress(content))
        elif not name.startswith(("dumps/status", "dumps/index.html", "private/_site.json")):
            found[name] = None
    return found


def test_a_month_and_a_takedown_need_no_rename_symlink_or_file_lock(clean, sample, store):
    assert sample.run() == {}
    tables, dumps = clean.expected
    stored = readable(sample, store)
    for folder, rows in tables.items():
        files = (found for name, found in stored.items() if name.startswith(f"lake/{folder}/part-"))
        assert sorted(row for each in files for row in each) == rows
    assert {name: stored[f"dumps/wikibase/{WIKI}/{name}"] for name in dumps} == dumps

    sample.change(WIKI, SUPPRESSED_LEXEME)
    assert sample.run() == {}
    latest = f"dumps/wikibase/{WIKI}/latest-lexemes.nt.gz"
    after = readable(sample, store)
    assert about(stored[latest], "L1") and not about(after[latest], "L1")
    history = f"lake/history/mediawiki_page_history/snapshot={OCTOBER}/wiki_db={WIKI}/part-00000.parquet"
    assert ["'L1'" in str(each[history]) for each in (stored, after)] == [True, False]
    assert faults_of(sample) == []
    local = {path.name for path in (*sample.folder.iterdir(), *(sample.folder / "private").iterdir())}
    assert local.isdisjoint({"lake", "dumps", "_commits", "_staged", "_held", "_hidden", "_months"})
    assert not list(sample.folder.glob("private/_locks/**/wiki_db=*"))


def take_down(project):
    report = redact_wiki(project.task(OCTOBER, wikis=[WIKI]), "automatic")
    assert (report.faults(), report.unbuilt) == ([], [])


def move_out(project):
    withdraw(project.task(OCTOBER), project.settings.wiki(WIKI))


@pytest.mark.parametrize("operation", [take_down, move_out])
def test_a_kill_at_any_change_of_the_store_is_finished_by_the_next_try(sample, store, monkeypatch, operation):
    (sample.folder / "edits.py").write_text(EDITS)
    sample.wikis, sample.config["dataset_files"] = {WIKI: "1"}, ["edits.py"]
    datasets = ["tables/revision", "tables/page", "own/edits", "rdf/lexemes"]
    assert sample.run(datasets=datasets) == {}
    sample.change(WIKI, SUPPRESSED_LEXEME)
    before, private = dict(store.objects), sample.folder / "private"
    local = shutil.copytree(private, sample.folder / "private as it was")
    unchanged = readable(sample, store)
    operation(sample)
    expected = readable(sample, store)
    edits = f"lake/own/edits/snapshot={OCTOBER}/wiki_db={WIKI}/part-00000.parquet"
    assert expected.get(edits) != unchanged[edits]

    for moment in count(1):
        shutil.rmtree(private)
        shutil.copytree(local, private)
        store = MemoryStore(store.downloads, before).install(monkeypatch)
        store.dies_at = moment
        try:
            operation(sample)
            break
        except Killed:
            store.dies_at = None
        operation(sample)
        found = readable(sample, store)
        assert (moment, found.keys() ^ expected.keys()) == (moment, set())
        assert (moment, [name for name in found if found[name] != expected[name]]) == (moment, [])
        assert (moment, faults_of(sample)) == (moment, [])
    assert moment > 20
