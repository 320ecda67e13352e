"""Projects that earlier releases stored. Never write their archives anew.

`lake-format-1` is October as 0.2.0 published it. `lake-format-1-held` adds two refreshes that it held.
`lake-format-2` is October of wikidatawiki, with its commits, after a takedown of the lexeme L1.
"""

import json
import tarfile
from itertools import count

import pytest

from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.operations.accept import accept
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.declaration import S, versioned
from dumps_assets_tests.faults.conftest import SUPPRESSED_LEXEME
from dumps_assets_tests.faults.memory_store import Killed, MemoryStore
from dumps_assets_tests.rdf.support import about, faults_of, graph_of, text_of
from dumps_assets_tests.support.jobs import redact_wiki, statuses_of
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, file_bytes, rows_in

WIKI = "wikidatawiki"
HELD = ["tables/page", "rdf/lexemes"]


def unpack(project, name):
    with tarfile.open(FARM.parent / f"{name}.tar.gz") as archive:
        archive.extractall(project.folder, filter="data")


@pytest.fixture
def settled(sample):
    unpack(sample, "lake-format-1")
    sample.wikis = {WIKI: "1", "simplewiki": "1"}
    return sample


@pytest.fixture
def old(settled):
    unpack(settled, "lake-format-1-held")
    return settled


def data_files(project):
    paths = (path for root in ("lake", "dumps") for path in (project.folder / root).rglob("*"))
    return {
        path: (path.stat().st_ino, path.read_bytes()) for path in paths if path.suffix in (".parquet", ".gz")
    }


def states(project, datasets):
    task = project.task(OCTOBER, wikis=[WIKI])
    return [each.state for each in statuses_of(task, datasets)]


def test_what_was_held_in_format_1_is_still_held_and_can_be_accepted(old):
    assert (states(old, HELD), faults_of(old)) == (["held", "held"], [])
    task = old.task(OCTOBER, wikis=[WIKI])
    assert accept(task, task.wikis[0], "a small wiki") == HELD
    assert (states(old, HELD), faults_of(old)) == (["published", "published"], [])


def test_a_run_reads_the_refreshes_that_format_1_held_again(old):
    revision = old.partition("revision", OCTOBER, WIKI)
    before = data_files(old)
    assert old.run() == {}
    assert (states(old, HELD), faults_of(old)) == (["published", "published"], [])
    changed = {path.parent for path, file in data_files(old).items() if before.get(path) != file}
    assert old.partition("page", OCTOBER, WIKI).folder in changed and revision.folder not in changed


@pytest.mark.parametrize("policy", ["wikimedia", "stock"])
def test_the_upgrade_rewrites_no_data_file_and_narrows_nothing(settled, policy):
    settled.config["defaults"]["policy"] = policy
    before = data_files(settled)
    assert settled.run() == {}
    assert data_files(settled) == before
    commits = settled.partition("page", OCTOBER, WIKI).wiki_month.commits()
    assert set(commits.tags) == {"tables", "history", "rdf"}
    assert settled.run(NOVEMBER) == {}
    for dataset in ("revision", "history/mediawiki_history", "rdf/all"):
        assert settled.partition(dataset, NOVEMBER, WIKI).manifest().baseline == OCTOBER
    assert faults_of(settled) == []
    assert settled.rows("archive", OCTOBER, "simplewiki")
    redact_wiki(settled.task(NOVEMBER, wikis=["simplewiki"]))
    assert bool(settled.rows("archive", OCTOBER, "simplewiki")) == (policy == "wikimedia")


def test_a_kill_at_any_step_of_the_upgrade_costs_nothing(settled, tmp_path, monkeypatch):
    settled.wikis, settled.config["auto_redact"] = {WIKI: "1"}, False
    files = file_bytes(settled.folder)
    before = {
        str(settled.folder / path): (content, f"old-{n}") for n, (path, content) in enumerate(files.items())
    }
    data = {key: value for key, value in before.items() if key.endswith((".parquet", ".gz"))}
    for moment in count(1):
        store = MemoryStore(tmp_path / "downloads", before).install(monkeypatch)
        store.dies_at = moment
        try:
            settled.run()
            break
        except Killed:
            store.dies_at = None
        assert (moment, settled.run()) == (moment, {})
        assert data.items() <= store.objects.items()
    assert moment > 3
    assert faults_of(settled) == []


@pytest.mark.parametrize("has_new_column", [False, True])
def test_a_month_of_format_1_can_be_redacted(old, monkeypatch, has_new_column):
    for table in ("revision", "page") if has_new_column else ():
        monkeypatch.setitem(TABLES[table].columns, f"{table}_novelty", versioned(S("Added since")))
    page, dump = (old.partition(name, OCTOBER, WIKI) for name in HELD)

    def shows_it():
        tables = [
            page.folder,
            page.held,
            old.partition("history/mediawiki_page_history", OCTOBER, WIKI).folder,
        ]
        dumps = [next(folder.glob("*lexemes*")) for folder in (dump.folder, dump.held)]
        return [
            *(any(row["page_title"] == "L1" for row in rows_in(folder)) for folder in tables),
            *(bool(about(graph_of(path), "L1")) for path in dumps),
        ]

    assert shows_it() == [True] * 5
    old.change(WIKI, SUPPRESSED_LEXEME)
    report = redact_wiki(old.task(OCTOBER, wikis=[WIKI]))
    assert (report.faults(), report.unbuilt) == ([], [])
    assert shows_it() == [False] * 5
    assert not any(b"/L1>" in text_of(path) for path in old.folder.glob("private/_reuse/**/*.gz"))
    assert faults_of(old) == []


def test_a_lake_of_format_2_opens_whole_and_remembers_its_takedown(sample):
    unpack(sample, "lake-format-2")
    sample.wikis = {WIKI: "1"}
    status = json.loads(sample.cli("status", "--json").stdout)
    assert (status["snapshot"], status["complete"], faults_of(sample)) == (OCTOBER, True, [])
    page = sample.partition("page", OCTOBER, WIKI)
    assert page.wiki_month.commits().entry(page.dataset).published.rows == 147
    before = data_files(sample)
    assert sample.run() == {}
    assert data_files(sample) == before

    # The sample's database still shows L1, as a backup would.
    materialize(sample.task(OCTOBER, refresh=True), HELD)
    assert states(sample, HELD) == ["published", "published"]
    assert {"L1", "L2"} & {row["page_title"] for row in rows_in(page.folder)} == {"L2"}
    lexemes = graph_of(sample.folder / "dumps/wikibase" / WIKI / "latest-lexemes.nt.gz")
    assert about(lexemes, "L2") and not about(lexemes, "L1")
    assert sample.run(NOVEMBER) == {}
    assert sample.partition("revision", NOVEMBER, WIKI).manifest().baseline == OCTOBER
