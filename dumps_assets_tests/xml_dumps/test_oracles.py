"""Our files against those that MediaWiki wrote of the same databases."""

import bz2
import hashlib
import io
import json
import re

import mwxml
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from dumps_assets.cli import main
from dumps_assets.xml.catalog import LOG_TABLES, PAGE_TABLES
from dumps_assets_tests.support.farm import farm_project
from dumps_assets_tests.support.project import FARM, NOVEMBER, Project
from dumps_assets_tests.xml_dumps.support import (
    FIXTURES,
    KINDS,
    dump_file,
    publish,
    root_of,
    stored_texts,
    text_of,
    tree,
    without_the_hidden,
)

NAMES = {
    "full.xml.bz2": "pages-meta-history.xml.bz2",
    "current.xml.bz2": "pages-meta-current.xml.bz2",
    "articles.xml.bz2": "pages-articles-multistream.xml.bz2",
    "stub.xml.gz": "stub-meta-history.xml.gz",
    "logs.xml.gz": "pages-logging.xml.gz",
}


@pytest.fixture(scope="module")
def dumped(farm_server, tmp_path_factory):
    project = farm_project(farm_server, tmp_path_factory.mktemp("xml"), defaults={"xml": KINDS})
    publish(project, NOVEMBER, wikis=["enwiki", "jawiki"])
    return project


def assert_equal(ours, theirs, start=0):
    theirs = without_the_hidden(theirs)
    assert len(ours) == len(theirs) > 1
    for our_part, their_part in zip(ours[start:], theirs[start:], strict=True):
        for our_child, their_child in zip(our_part, their_part, strict=True):
            assert tree(our_child) == tree(their_child)


@pytest.mark.parametrize("wiki", ["enwiki", "jawiki"])
@pytest.mark.parametrize("oracle", NAMES)
def test_each_dump_equals_dumpbackups(dumped, wiki, oracle):
    ours = root_of(dump_file(dumped, NOVEMBER, NAMES[oracle], wiki))
    theirs = root_of(FIXTURES / f"dumps/{wiki}-{oracle}")
    assert ours.attrib == theirs.attrib
    assert_equal(ours, theirs)


@pytest.mark.parametrize("name", ["stub-meta-current.xml.gz", "stub-articles.xml.gz"])
def test_the_other_stubs_equal_wikimedias(dumped, name):
    theirs = root_of(FIXTURES / f"dumps/enwiki-20261201-{name}")
    assert_equal(root_of(dump_file(dumped, NOVEMBER, name, "enwiki")), theirs)


def test_the_compressed_and_awkward_wiki(mariadb, tmp_path):
    mariadb.load("oldwiki", FIXTURES / "compressed/oldwiki.sql.gz")
    defaults = {
        "legacy_encoding": "windows-1252",
        "external_store": {"cluster1": {"table": "blobs_cluster1"}},
        "api": FIXTURES / "compressed/siteinfo.json",
        "xml": KINDS,
    }
    project = Project(
        tmp_path,
        mariadb.url(),
        {"oldwiki": 1},
        defaults=defaults,
        xml={"compressions": ["zst", "gz"]},
    )
    assert project.snapshot(NOVEMBER, [*PAGE_TABLES, *LOG_TABLES], allow_late=True) == {}
    manifests = publish(project, NOVEMBER)
    for oracle, name in (
        ("full", "pages-meta-history.xml.zst"),
        ("current", "pages-meta-current.xml.gz"),
        ("stub", "stub-meta-history.xml.gz"),
    ):
        ours = dump_file(project, NOVEMBER, name, "oldwiki")
        assert_equal(root_of(ours), root_of(FIXTURES / f"compressed/oldwiki-{oracle}.xml.gz"))
        assert b"447" not in b"".join(word for word in text_of(ours).split() if b"Hidden" in word)
    assert not any("Hidden" in text and "447" in text for text in filter(None, stored_texts(project)))
    [warning] = [each.message for each in manifests["oldwiki:history"].findings if each.level == "warning"]
    for cause in (
        "actor is missing (127)",
        "slot is missing (144)",
        "2 revisions with missing text (138, 142)",
    ):
        assert cause in warning
    log = next((project.folder / "private/_logs").rglob("*-pages-meta-history.csv"))
    assert len(log.read_text().splitlines()) == 1 + 7


@pytest.mark.parametrize("wiki", ["wikidatawiki", "commonswiki"])
def test_wikibase_wikis(mariadb, tmp_path, wiki):
    mariadb.load(f"xml_{wiki}", FIXTURES / f"wikibase/{wiki}.sql.gz")
    clusters = {f"cluster{n}": {"table": f"blobs_cluster{n}"} for n in (1, 2)}
    siteinfo, stored = tmp_path / "siteinfo.json", (FARM / "siteinfo/enwiki.json").read_text()
    reply = json.loads(stored)
    reply["query"]["namespaces"] = {
        each.get("key"): {"id": int(each.get("key")), "case": each.get("case"), "name": each.text or ""}
        for each in root_of(FIXTURES / f"dumps/single/{wiki}-stub.xml.gz").iter("namespace")
    }
    siteinfo.write_text(json.dumps(reply))
    defaults = {"external_store": clusters, "xml": KINDS, "api": siteinfo}
    project = Project(tmp_path, mariadb.url("xml_{wiki}"), {wiki: 1}, defaults=defaults)
    publish(project, NOVEMBER, "stubs", "history")
    stubs = root_of(dump_file(project, NOVEMBER, "stub-meta-history.xml.gz", wiki))
    assert_equal(stubs, root_of(FIXTURES / f"dumps/single/{wiki}-stub.xml.gz"), start=1)
    ours = root_of(dump_file(project, NOVEMBER, "pages-meta-history.xml.bz2", wiki))
    theirs = root_of(FIXTURES / f"dumps/{wiki}-textpass.xml.bz2")
    for our_text, their_text in zip(ours.iter("text"), theirs.iter("text"), strict=True):
        # Wikibase converts the layout from before 2014 as it dumps. We give the text that has the hash.
        if '"entity":[' in (our_text.text or "") or '"label":' in (our_text.text or ""):
            their_text.text = our_text.text
        if not their_text.text:  # Wikimedia's second pass drops `xml:space` from empty text
            their_text.attrib |= our_text.attrib
    assert_equal(ours, theirs, start=1)


def test_no_canary_is_in_any_file_or_in_the_store(dumped):
    canaries = [
        line
        for name in ("canaries.txt", "canaries-2026-11.txt")
        for line in (FARM / name).read_bytes().splitlines()
    ]
    files = list((dumped.folder / "dumps").glob("*/2*/*"))
    text = b"".join(text_of(path) if path.suffix in (".gz", ".bz2") else path.read_bytes() for path in files)
    text += "".join(stored_texts(dumped)).encode()
    pattern = b"|".join(map(re.escape, filter(None, canaries))).decode()
    texts = pa.array([text_of(FIXTURES / "dumps/enwiki-full.xml.bz2"), text])
    assert pc.match_substring_regex(texts, pattern).to_pylist() == [True, False]


def test_the_index_leads_to_each_page(dumped):
    data = dump_file(dumped, NOVEMBER, "pages-articles-multistream.xml.bz2", "enwiki").read_bytes()
    name = "pages-articles-multistream-index.txt.bz2"
    ours, theirs = (
        [line.split(b":", 2) for line in text_of(path).splitlines()]
        for path in (dump_file(dumped, NOVEMBER, name, "enwiki"), FIXTURES / f"dumps/enwiki-20261201-{name}")
    )
    assert [line[1:] for line in ours] == [line[1:] for line in theirs]
    streams = {
        offset: bz2.BZ2Decompressor().decompress(data[int(offset) :]) for offset in {line[0] for line in ours}
    }
    assert sorted(each.count(b"<page>") for each in streams.values()) == [len(ours) % 100, 100, 100]
    assert all(b"<title>%b</title>" % title in streams[offset] for offset, _, title in ours)


def test_a_mirror_finds_wikimedias_status_checksums_and_links(dumped):
    root = dumped.folder / "dumps"
    jobs = json.loads((root / "enwiki/20261201/dumpstatus.json").read_text())["jobs"]
    assert {name: job["status"] for name, job in jobs.items()} == dict.fromkeys(
        (
            "xmlstubsdump",
            "metahistorybz2dump",
            "metacurrentdump",
            "articlesmultistreamdump",
            "xmlpagelogsdump",
            "namespaces",
        ),
        "done",
    )
    files = {name: facts for job in jobs.values() for name, facts in job["files"].items()}
    assert len(files) == 9
    for digest in ("md5", "sha1"):
        lines = (root / f"enwiki/latest/enwiki-latest-{digest}sums.txt").read_text().splitlines()
        assert lines == [f"{facts[digest]}  {name}" for name, facts in sorted(files.items())]
        for name, facts in files.items():
            content = (root / facts["url"][1:]).read_bytes()
            assert (len(content), hashlib.new(digest, content).hexdigest()) == (facts["size"], facts[digest])
            assert (root / "enwiki/latest" / name.replace("20261201", "latest")).read_bytes() == content
    siteinfo = json.loads(text_of(root / "enwiki/latest/enwiki-latest-siteinfo-namespaces.json.gz"))
    assert siteinfo["query"]["namespaces"]["3"]["*"] == "User talk"


def test_mwxml_reads_pages_and_logs(dumped):
    def read(name):
        return mwxml.Dump.from_file(io.BytesIO(text_of(dump_file(dumped, NOVEMBER, name, "jawiki"))))

    revisions = [revision for page in read("pages-meta-history.xml.bz2").pages for revision in page]
    assert (len(revisions), sum(each.deleted.text for each in revisions)) == (497, 3)
    assert len(list(read("pages-logging.xml.gz").log_items)) == 248


def test_doctor_names_the_external_store_that_dumps_of_text_lack(mariadb, tmp_path, capsys):
    mariadb.load("xml_doctor", FIXTURES / "wikibase/wikidatawiki.sql.gz")
    project = Project(
        tmp_path, mariadb.url("xml_doctor"), {"wiki": 1}, defaults={"xml": ["current"]}, workers=1
    )
    assert main(["--config", str(project.write()), "doctor"]) == 1
    assert "wiki: xml: text is stored in cluster1; add [wikis.wiki.external_store.cluster1]" in "".join(
        capsys.readouterr()
    )
