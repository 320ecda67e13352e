"""XML dumps from month to month: the store of text, reuse, parts, holds, takedowns and retention."""

import hashlib
import json
import shutil
from contextlib import closing

import pytest

from dumps_assets.lake.store import LocalStore
from dumps_assets.operations.accept import accept
from dumps_assets.operations.retention import keep_house
from dumps_assets.operations.sql_views import lake_connection
from dumps_assets.operations.takedown import follow_wikis, redact, withdraw
from dumps_assets.project import registry_of
from dumps_assets.xml import month as month_module
from dumps_assets.xml import streams
from dumps_assets.xml.catalog import PAGE_TABLES
from dumps_assets.xml.characters import text_hash
from dumps_assets.xml.fetching import FetchTexts
from dumps_assets.xml.writing import WriteBatch
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER
from dumps_assets_tests.xml_dumps.support import (
    KINDS,
    dump_file,
    make,
    publish,
    root_of,
    stored_texts,
    text_of,
    tree,
)

HISTORY = "pages-meta-history.xml.bz2"
SECRET = "a home address"


@pytest.fixture
def project(one_wiki):
    return one_wiki(defaults={"xml": KINDS})


def edit(project, text, page=1):
    """Save a revision, and give its id."""
    [(new,)] = project.sql("SELECT GREATEST(MAX(rev_id) + 1, 100000) FROM revision")
    project.sql(
        f"""INSERT INTO text (old_id, old_text, old_flags) VALUES ({new}, %s, 'utf-8');
        INSERT INTO content (content_id, content_size, content_sha1, content_model, content_address)
            VALUES ({new}, {len(text)}, %s, 1, 'tt:{new}');
        INSERT INTO slots VALUES ({new}, 1, {new}, {new});
        INSERT INTO revision (rev_id, rev_page, rev_actor, rev_timestamp) VALUES ({new}, {page}, 1, '20261015000000');
        UPDATE page SET page_latest = {new} WHERE page_id = {page}""",
        [text, text_hash(text.encode())],
    )
    return int(new)


def fetched(project):
    """How many texts were read from the database since the last call."""
    ran, project.engine.ran = project.engine.ran, []
    return sum(len(piece.rows) for piece in ran if isinstance(piece, FetchTexts))


def holding(project, words):
    files = [path for path in project.folder.rglob("*") if path.is_file()]
    packed = [path for path in files if path.suffix in (".gz", ".bz2")]
    found = [path.name for path in packed if words.encode() in text_of(path)]
    return found + ["the store"] * any(words in text for text in filter(None, stored_texts(project)))


def test_the_next_month_reads_only_new_text_and_copies_unchanged_streams(project, monkeypatch):
    monkeypatch.setattr(streams, "_STREAM_BYTES", 20_000)
    publish(project, OCTOBER, "history")
    assert fetched(project) > 500
    edit(project, "new words")
    project.sql("DELETE FROM text WHERE old_id < 100000")
    second = publish(project, NOVEMBER, "history")["wiki:history"]
    assert fetched(project) == 1
    assert 0.7 * second.bytes < second.stats["reused_bytes"] < second.bytes
    text = text_of(dump_file(project, NOVEMBER, HISTORY))
    assert b">new words<" in text
    assert (project.folder / f"dumps/wiki/latest/wiki-latest-{HISTORY}").resolve().parent.name == "20261201"

    # A damaged file is made again, and nothing damaged is copied.
    path = dump_file(project, NOVEMBER, HISTORY)
    path.write_bytes(path.read_bytes()[:5000] + bytes(20_000))
    assert publish(project, NOVEMBER, "history")["wiki:history"].version == second.version


def test_parts_are_whole_documents_that_add_up_to_the_dump(project, monkeypatch):
    publish(project, OCTOBER)
    folder = dump_file(project, OCTOBER, HISTORY).parent
    whole = {path.name.split("-", 2)[2].split(".")[0]: root_of(path) for path in folder.glob("*.xml.*")}
    monkeypatch.setattr(month_module, "BATCH_BYTES", 150_000)  # so that pages run over the ends of batches
    monkeypatch.setattr(streams, "_STREAM_BYTES", 5_000)
    monkeypatch.setattr(streams, "_BYTES_WITHIN_A_PAGE", 5_000)
    project.config["xml"] = {"part_bytes": 8_000}
    manifests = publish(project, OCTOBER, refresh=True)
    for name, root in whole.items():
        parts = sorted(folder.glob(f"*-{name}[0-9.]*"), key=lambda path: int(root_of(path)[1].findtext("id")))
        assert [tree(each) for part in parts for each in root_of(part)[1:]] == [
            tree(each) for each in root[1:]
        ]
    history = manifests["wiki:history"].files
    assert len(history) > 5
    for number, file in enumerate(history, 1):
        ids = [page.findtext("id") for page in root_of(folder / file.name)[1:]]
        assert file.name == f"wiki-20261101-pages-meta-history{number}.xml-p{ids[0]}p{ids[-1]}.bz2"
        assert file.bytes < 8_000 or len(ids) <= 3
    assert not (folder.parent / f"latest/wiki-latest-{HISTORY}").is_symlink()
    data, index = manifests["wiki:articles"].files[:2]
    assert index.name == data.name.replace("multistream1.xml", "multistream-index1.txt") != data.name


def test_a_takedown_erases_the_text_and_rebuilds_without_it(project):
    secret = edit(project, SECRET)
    publish(project, OCTOBER)
    edit(project, "harmless")
    publish(project, NOVEMBER, "history")
    assert "the store" in holding(project, SECRET)
    project.sql(f"UPDATE revision SET rev_deleted = 9 WHERE rev_id = {secret}; DROP TABLE text")
    [report] = redact(project.task(NOVEMBER), "manual")
    assert (report.faults(), report.notes) == ([], [])
    assert holding(project, SECRET) == holding(project, text_hash(SECRET.encode())) == []
    assert b'<text deleted="deleted" />' in text_of(dump_file(project, OCTOBER, "pages-meta-current.xml.bz2"))
    assert b">harmless<" in text_of(dump_file(project, NOVEMBER, HISTORY))


@pytest.mark.parametrize(("allowed", "state"), [(0, "held"), (10, "published")])
def test_text_that_a_rebuild_has_lost_is_not_put_down_to_the_takedown(project, allowed, state):
    project.config["xml"] = {"max_missing": allowed, "max_missing_share": 0}
    secret, lost = edit(project, SECRET), edit(project, "harmless")
    publish(project, OCTOBER, "history")
    shutil.rmtree(project.folder / "private/_text")
    project.sql(f"UPDATE revision SET rev_deleted = 1 WHERE rev_id = {secret}")
    project.sql(f"DELETE FROM text WHERE old_id = {lost}")
    redact(project.task(OCTOBER), "manual")
    found = make(project, OCTOBER, "xml/history")["wiki:history"]
    assert found.state == state
    assert [each for each in found.manifest.findings if f"({lost})" in each.message]
    assert holding(project, SECRET) == []


def test_a_takedown_compresses_only_the_streams_that_change(project, monkeypatch):
    monkeypatch.setattr(streams, "_STREAM_BYTES", 20_000)
    secret = edit(project, SECRET)
    publish(project, OCTOBER, "history")
    project.sql(f"UPDATE revision SET rev_deleted = 1 WHERE rev_id = {secret}")
    redact(project.task(OCTOBER), "manual")
    assert holding(project, SECRET) == []
    rebuilt = publish(project, OCTOBER, "history")["wiki:history"]
    assert 0.7 * rebuilt.bytes < rebuilt.stats["reused_bytes"] < rebuilt.bytes


@pytest.mark.parametrize("state", ["switched off", "failed"])
def test_a_takedown_erases_text_that_no_rebuild_follows(project, state, monkeypatch):
    secret = edit(project, SECRET)
    if state == "failed":
        project.snapshot(OCTOBER, PAGE_TABLES)
        monkeypatch.setattr(WriteBatch, "run", lambda _: open("/nonexistent/file"))  # noqa: SIM115
        assert make(project, OCTOBER, "xml/history")["wiki:history"].state == "failed"
    else:
        publish(project, OCTOBER, "history")
        project.config["defaults"]["xml"] = []
    assert "the store" in holding(project, SECRET)
    edit(project, "harmless")
    project.sql(f"UPDATE revision SET rev_deleted = 1 WHERE rev_id = {secret}")
    redact(project.task(OCTOBER), "manual")
    assert holding(project, SECRET) == []


def test_a_wiki_that_has_left_the_list_keeps_its_dumps_through_a_takedown(project):
    project.config["defaults"]["policy"] = "stock"
    secret = edit(project, SECRET, page=2)
    edit(project, "harmless")
    publish(project, OCTOBER, "history")
    project.wikis = {"another": "1"}
    project.sql(f"UPDATE revision SET rev_deleted = 1 WHERE rev_id = {secret}; DROP TABLE text")
    [report] = follow_wikis(project.task(OCTOBER))
    assert (report.faults(), report.unbuilt, holding(project, SECRET)) == ([], [], [])
    assert b">harmless<" in text_of(dump_file(project, OCTOBER, HISTORY))
    assert [each.lines() for each in follow_wikis(project.task(OCTOBER))] == [[]]


def test_a_mirror_sees_a_dump_that_is_still_being_made(project, monkeypatch):
    publish(project, OCTOBER, "logging")
    status, seen, run = project.folder / "dumps/wiki/20261101/dumpstatus.json", [], WriteBatch.run
    monkeypatch.setattr(WriteBatch, "run", lambda piece: seen.append(status.read_text()) or run(piece))
    publish(project, OCTOBER, "stubs")
    jobs = json.loads(seen[0])["jobs"]
    assert (jobs["xmlstubsdump"]["status"], jobs["metacurrentdump"]["status"]) == ("in-progress", "skipped")


@pytest.mark.parametrize("change", ["UPDATE revision SET rev_deleted = 1", "DELETE FROM revision"])
def test_text_that_was_hidden_after_the_tables_were_read_is_not_read(project, change):
    project.config["defaults"]["policy"] = "stock"
    secret = edit(project, SECRET)
    project.snapshot(OCTOBER, PAGE_TABLES)
    project.sql(f"CREATE TABLE kept SELECT * FROM revision; {change} WHERE rev_id = {secret}")
    history = publish(project, OCTOBER, "history", "stubs")["wiki:history"]
    assert holding(project, SECRET) == holding(project, text_hash(SECRET.encode())) == []
    [warning] = [each.message for each in history.findings if each.level == "warning"]
    assert f"1 revisions with {month_module.NO_LONGER_SHOWN} ({secret})" in warning

    # Once the wiki shows it again, so does a dump that has no text.
    project.sql("REPLACE INTO revision SELECT * FROM kept")
    publish(project, NOVEMBER, "stubs")
    assert "wiki-20261201-stub-meta-history.xml.gz" in holding(project, text_hash(SECRET.encode()))


def test_no_text_is_read_of_a_wiki_that_is_now_in_doubt(project):
    project.snapshot(OCTOBER, PAGE_TABLES)
    project.config["defaults"]["ignore_doubts"] = []
    found = make(project, OCTOBER, "xml/history")["wiki:history"]
    assert (found.state, stored_texts(project)) == ("failed", [])
    assert "ignore_doubts" in found.cause


def test_retention_frees_the_text_that_no_month_needs(project):
    project.config["defaults"]["xml"] = ["history"]
    gone = edit(project, SECRET)
    for month in (OCTOBER, NOVEMBER):
        task = project.task(month)
        assert {
            each.state
            for each in make(project, month, *(d.name for d in task.scope.registry.tabular())).values()
        } == {"published"}
        publish(project, month, "history")
        edit(project, "kept")
        project.sql(f"DELETE FROM revision WHERE rev_id = {gone}")
    before = stored_texts(project)
    project.config["keep_snapshots"] = 1
    keep_house(project.task(NOVEMBER))
    assert (
        sorted(stored_texts(project)) == sorted(text for text in before if text != SECRET) != sorted(before)
    )
    assert sorted(path.name for path in (project.folder / "dumps/wiki").iterdir()) == ["20261201", "latest"]


def test_text_that_fails_its_hash_is_withheld_and_holds_the_dump_until_it_is_mended(project):
    project.sql(
        "CREATE TABLE sound SELECT * FROM text; UPDATE text SET old_text = %s, old_flags = 'utf-8' WHERE old_id %% 20 = 0",
        [SECRET],
    )
    project.snapshot(OCTOBER, PAGE_TABLES)
    found = make(project, OCTOBER, "xml/history", "xml/stubs")
    assert (found["wiki:history"].state, found["wiki:stubs"].state) == ("held", "published")
    assert "revisions with text that does not match its hash" in found["wiki:history"].cause
    assert holding(project, SECRET) == []
    status = json.loads((project.folder / "dumps/wiki/20261101/dumpstatus.json").read_text())["jobs"]
    assert (status["metahistorybz2dump"]["status"], status["xmlstubsdump"]["status"]) == ("waiting", "done")

    task = project.task(OCTOBER)
    assert accept(task, task.wikis[0], "known damage", "a test") == ["xml/history"]
    missing = publish(project, OCTOBER, "history")["wiki:history"].stats["missing"]
    fetched(project)
    project.sql("REPLACE INTO text SELECT * FROM sound")
    assert publish(project, NOVEMBER, "history")["wiki:history"].stats["missing"] == 0
    assert 10 < fetched(project) <= missing


def test_a_lost_revision_or_a_shrunken_dump_is_held(project, monkeypatch):
    publish(project, OCTOBER, "history")
    project.config["xml"] = {"growth_slack": 0, "max_growth": 0}
    edit(project, "one more")
    project.snapshot(NOVEMBER, PAGE_TABLES)
    assert "items of pages-meta-history" in make(project, NOVEMBER, "xml/history")["wiki:history"].cause
    read = WriteBatch._read
    monkeypatch.setattr(WriteBatch, "_read", lambda piece: read(piece).slice(1))
    held = make(project, NOVEMBER, "xml/stubs")["wiki:stubs"]
    assert (held.state, held.is_acceptable) == ("held", False)
    assert "the tables give" in held.cause


def test_without_the_text_table_only_dumps_with_text_fail(project):
    project.sql("DROP TABLE text")
    project.snapshot(OCTOBER, [*PAGE_TABLES, "logging"])
    found = make(project, OCTOBER, *(f"xml/{kind}" for kind in KINDS))
    assert {name for name, each in found.items() if each.state == "published"} == {
        "wiki:logging",
        "wiki:stubs",
    }
    jobs = json.loads((project.folder / "dumps/wiki/20261101/dumpstatus.json").read_text())["jobs"]
    assert (jobs["metahistorybz2dump"]["status"], jobs["xmlstubsdump"]["status"]) == ("failed", "done")


def test_a_damaged_pack_is_named_and_its_removal_is_the_repair(project):
    publish(project, OCTOBER, "current")
    [pack] = (project.folder / "private/_text").rglob("texts.parquet")
    pack.write_bytes(pack.read_bytes()[:-10])
    assert str(pack.parent) in make(project, OCTOBER, "xml/history")["wiki:history"].cause
    shutil.rmtree(pack.parent)
    publish(project, OCTOBER, "history")


def test_a_withdrawn_wiki_leaves_nothing_in_the_public_root(project):
    publish(project, OCTOBER)
    task = project.task(OCTOBER)
    withdraw(task, task.wikis[0])
    assert not (project.folder / "dumps/wiki").exists()
    assert (project.folder / f"private/internal/dumps/wiki/latest/wiki-latest-{HISTORY}").exists()
    assert stored_texts(project)


def test_sql_has_the_text_of_the_months_that_were_dumped(project):
    hidden = edit(project, SECRET)
    edit(project, "a <b> & c")
    project.sql(f"UPDATE revision SET rev_deleted = 1 WHERE rev_id = {hidden}")

    def rows(query):
        with (
            closing(project.task(OCTOBER).api),
            lake_connection(project.settings, registry_of(project.settings), query) as database,
        ):
            return database.sql(query).fetchall()

    assert rows("FROM mediawiki_wikitext_history") == []
    publish(project, OCTOBER, "history")
    project.snapshot(NOVEMBER, PAGE_TABLES)
    for view, name in (("history", HISTORY), ("current", "pages-meta-current.xml.bz2")):
        publish(project, OCTOBER, view)
        found = rows(f"SELECT revision_id, page_title, revision_text FROM wmf.mediawiki_wikitext_{view}")
        dumped = [
            (
                int(each.findtext("id")),
                page.findtext("title"),
                None if each.find("text").get("deleted") else each.findtext("text"),
            )
            for page in root_of(dump_file(project, OCTOBER, name))[1:]
            for each in page.iter("revision")
        ]
        assert sorted(found) == sorted(dumped)
    formats = "SELECT DISTINCT revision_content_format FROM mediawiki_wikitext_current WHERE revision_content_model = 'wikitext'"
    assert rows(formats) == [("text/x-wiki",)]
    project.config.setdefault("xml", {})["formats"] = {"wikitext": "text/x-own"}
    assert rows(formats) == [("text/x-own",)]


def test_there_is_no_xml_until_the_settings_ask(project):
    del project.config["defaults"]["xml"]
    assert make(project, OCTOBER, "xml/history", "history/tsv") == {}


def test_a_wiki_without_pages_or_log_gets_empty_documents(project):
    project.sql(
        "; ".join(
            f"TRUNCATE {table}" for table in ("page", "revision", "archive", "slots", "content", "logging")
        )
    )
    for manifest in publish(project, OCTOBER).values():
        for file in (file for file in manifest.files if ".xml" in file.name):
            assert [each.tag for each in root_of(project.folder / "dumps/wiki/20261101" / file.name)] == [
                "siteinfo"
            ]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("step", range(2, 40, 7))
def test_the_next_run_completes_one_that_died_between_two_changes(project, monkeypatch, step):
    project.sql("DELETE FROM page WHERE page_id > 5; DELETE FROM revision WHERE rev_page > 5")
    project.snapshot(OCTOBER, PAGE_TABLES)
    steps = iter(range(step, -1, -1))

    def dying(change):
        def wrapped(*arguments):
            if not next(steps, 0):
                raise Killed
            return change(*arguments)

        return wrapped

    with monkeypatch.context() as patch, pytest.raises(Killed):
        for name in ("write", "move", "delete", "alias"):
            patch.setattr(LocalStore, name, dying(getattr(LocalStore, name)))
        make(project, OCTOBER, "xml/history", "xml/articles")
    manifests = publish(project, OCTOBER, "history", "articles")
    sums = (project.folder / "dumps/wiki/latest/wiki-latest-sha1sums.txt").read_text()
    for file in (file for manifest in manifests.values() for file in manifest.files):
        content = (
            project.folder / "dumps/wiki/latest" / file.name.replace("20261101", "latest")
        ).read_bytes()
        assert f"{hashlib.sha1(content).hexdigest()}  {file.name}\n" in sums
    assert len(stored_texts(project)) <= manifests["wiki:history"].rows
