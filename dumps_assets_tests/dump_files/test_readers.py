"""The XML and SQL readers, on their own."""

import bz2
import gzip
import io
import tracemalloc
from functools import partial

import py7zr
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from dumps_assets.sources.dump_files import compression, sql_file, xml_tree
from dumps_assets.sources.dump_files.compression import BadFile, chunks
from dumps_assets.sources.dump_files.shares import Share
from dumps_assets.sources.dump_files.sql_file import sql_batches
from dumps_assets.sources.dump_files.xml_records import xml_batches
from dumps_assets_tests.dump_files.support import DUMPS, HEADER, SINGLE, document, page, revision
from dumps_assets_tests.support.project import FARM

CREATE = b"CREATE TABLE `t` (\n  `a` int,\n  `b` blob,\n  KEY `k` (`a`)\n) ENGINE=InnoDB;\n"
END = b"-- Dump completed on 2026-12-01\n"
ESCAPES = {0: b"\\0", 10: b"\\n", 13: b"\\r", 26: b"\\Z", 34: b'\\"', 39: b"\\'", 92: b"\\\\"}
WIKI = document(page(number, [revision(number * 10 + each) for each in range(3)]) for number in range(1, 200))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("readers") / "the.file"

    def write(content):
        path.write_bytes(content)
        return path

    return write


def records(path, name="revisions", shares=1):
    batches = (each for number in range(shares) for each in xml_batches(Share(path, number, shares)))
    return sorted(
        (row for kind, batch in batches if kind == name for row in batch.to_pylist()),
        key=lambda row: row["id"],
    )


def sql_rows(path, columns=("a", "b"), shares=1):
    batches = (each for number in range(shares) for each in sql_batches(Share(path, number, shares), columns))
    return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


def seven_zip(content):
    with py7zr.SevenZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(b"Main Page", "wiki/titles.txt")
        archive.writestr(content, "wiki/history.xml")
    return packed.getvalue()


def in_two_streams(compress):
    return lambda content: compress(content[:999]) + compress(content[999:])


@pytest.mark.parametrize(
    "pack", [bytes, seven_zip, *map(in_two_streams, (gzip.compress, bz2.compress, zstandard.compress))]
)
def test_each_compression_is_read_whole_and_a_cut_file_is_named(file, pack):
    packed = pack(WIKI)
    assert len(records(file(packed))) == 597
    for cut in (packed[: len(packed) // 2], packed[:-20], packed[:8], b""):
        with pytest.raises(BadFile, match=r"^the\.file is"):
            records(file(cut))


def test_bzip2_on_several_threads_reads_the_same_and_notices_damage(file, monkeypatch):
    monkeypatch.setattr(compression, "_THREADS_FROM_BYTES", 0)
    packed = in_two_streams(bz2.compress)(WIKI)
    assert b"".join(chunks(file(packed), threads=2)) == WIKI
    for bad in (packed[:-300], packed[:-300] + bytes(20) + packed[-280:]):
        with pytest.raises(BadFile):
            list(xml_batches(Share(file(bad), threads=2)))


def test_every_format_of_one_wiki_gives_the_same_revisions():
    def shown(*paths):
        rows = (row for path in paths for row in records(path))
        fields = ("id", "page", "timestamp", "user_name", "comment", "minor", "sha1")
        return sorted(tuple(str(row[name]).replace("\r", "") for name in fields) for row in rows)

    run = DUMPS / "jawiki" / "20261201"
    stubs = shown(run / "jawiki-20261201-stub-meta-history.xml.gz")
    assert len(stubs) == 497
    assert shown(*run.glob("*.7z")) == stubs
    assert shown(SINGLE / "jawiki-full-0.10.xml.bz2") == stubs
    assert shown(SINGLE / "jawiki-wikiteam-history.xml.zst") == stubs
    assert set(shown(SINGLE / "jawiki-special-export.xml.gz")) < set(stubs)


@pytest.mark.parametrize(
    "text", ["<text>x</text>", "<text><![CDATA[<page>]]></text>", "<!-- <page> --><text/>"]
)
@pytest.mark.parametrize("size", [100, 333, 5000])
def test_shares_together_read_each_revision_once(file, monkeypatch, text, size):
    monkeypatch.setattr(xml_tree, "chunks", partial(chunks, size=size))
    path = file(
        document(page(each, [revision(each, text=text if each > 20 else "")]) for each in range(1, 40))
    )
    assert records(path, shares=3) == records(path)
    assert [row["id"] for row in records(path, "pages", shares=2)] == list(range(1, 40))
    with pytest.raises(BadFile, match="is cut"):
        records(file(path.read_bytes()[:-13]), shares=2)


def test_tags_may_have_a_prefix(file):
    prefixed = WIKI.replace(b"<", b"<m:").replace(b"<m:/", b"</m:").replace(b"xmlns=", b"xmlns:m=")
    assert records(file(prefixed)) == records(file(WIKI))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'<!DOCTYPE m [<!ENTITY e "x">]>' + document([page(1, ["&e;"])]), "has a DOCTYPE"),
        (document([page(1, ["&e;"])]), "undefined entity"),
        (b"<html><body>Not found</body></html>", "does not start with <mediawiki>"),
        (document([page(1, [revision(1).replace("<id>1</id>", "", 1)])]), "revisions has no id"),
        (document([page("x", [revision(1)])]), "is no number"),
        (document([page(1, [revision(2**40)])]), "has an id past"),
        (WIKI + WIKI, "junk after document"),
    ],
    ids=range(7),
)
def test_bad_xml_is_named_with_its_cause(file, content, cause):
    with pytest.raises(BadFile, match=rf"^the\.file .*{cause}"):
        records(file(content))


@pytest.mark.parametrize("filling", [b" ", b"<a>"])
def test_an_endless_element_meets_the_limit(file, filling):
    bomb = zstandard.compress(HEADER.encode()) + zstandard.compress(filling * 2**20) * 5000
    with pytest.raises(BadFile, match="past the limit"):
        records(file(bomb))


def test_a_bomb_meets_the_limit(file):
    with pytest.raises(BadFile, match="more than 20,000 times"):
        sum(map(len, chunks(file(zstandard.compress(bytes(2**27)) * 3))))


def test_memory_does_not_grow_with_a_page(file):
    long = revision(1, text=f"<text>{'x' * 100_000}</text>").encode()
    start, end = document([page(1, ["|"])]).split(b"|")
    path = file(zstandard.compress(start) + zstandard.compress(long * 100) * 10 + zstandard.compress(end))
    tracemalloc.start()
    try:
        assert len(records(path)) == 1000
        assert tracemalloc.get_traced_memory()[1] < 30_000_000  # the page has 100 MB
    finally:
        tracemalloc.stop()


values = st.none() | st.binary(max_size=12) | st.sampled_from([b"NULL", b"),(", b"');", b"\\"])


@given(
    st.lists(st.tuples(st.integers(-(2**63), 2**63), values)),
    st.sampled_from([b",", b",\n", b";\nINSERT INTO `t` VALUES "]),
)
def test_any_rows_come_back_as_mysqldump_was_given_them(file, rows, between):
    def literal(value):
        return (
            b"NULL"
            if value is None
            else b"'%b'" % b"".join(ESCAPES.get(each, bytes([each])) for each in value)
        )

    listed = between.join(b"(%d,%b)" % (number, literal(value)) for number, value in rows)
    path = file(CREATE + (b"INSERT INTO `t` VALUES %b;\n" % listed if rows else b"") + END)
    assert sql_rows(path) == [(b"%d" % number, value) for number, value in rows]


@given(st.text("(),;'\\ \nNUL_0x1", max_size=20))
def test_any_damage_to_rows_is_a_named_fault_or_nothing(file, junk):
    try:
        rows = sql_rows(file(CREATE + b"INSERT INTO `t` VALUES (1,'a'),(" + junk.encode() + b"\n" + END))
    except BadFile as fault:
        assert str(fault).startswith("the.file is")
    else:
        assert rows[0] == (b"1", b"a")


def test_other_spellings_of_values_and_shares_of_lines(file, monkeypatch):
    monkeypatch.setattr(sql_file, "chunks", lambda path, threads=1, size=128: chunks(path, size=size))
    lines = b"INSERT INTO `t` (`a`, `b`) VALUES (1e+3,_binary 'a''b'),(-.5,0x00fF),(2,'\\\xc3');\r\n" * 9
    rows = [(b"1e+3", b"a'b"), (b"-.5", b"\0\xff"), (b"2", b"\xc3")] * 9
    assert sorted(sql_rows(file(CREATE + lines + END), shares=3)) == sorted(rows)


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (b"INSERT INTO `t` VALUES (1,'a');\n", "is cut"),
        (b"INSERT INTO `t` VALUES (1,'a',2);\n" + END, "its table's 2 values"),
        (b"INSERT INTO `t` VALUES (1,SLEEP(9));\n" + END, "its table's 2 values"),
        (b"INSERT INTO `other` VALUES (1,'a');\n" + END, "more than one table"),
        (b"INSERT INTO `t` (`b`, `a`) VALUES (1,'a');\n" + END, "no row of its table"),
    ],
)
def test_bad_sql_is_named_with_its_cause(file, rest, cause):
    with pytest.raises(BadFile, match=rf"^the\.file .*{cause}"):
        sql_rows(file(CREATE + rest))


def test_escaped_blobs_equal_what_the_database_holds(mariadb):
    mariadb.load("escapes", FARM.parent / "compressed" / "oldwiki.sql.gz")
    stored = mariadb.sql("SELECT CAST(old_id AS BINARY), old_text FROM text ORDER BY old_id", "escapes")
    mariadb.sql("DROP DATABASE escapes")
    assert sql_rows(SINGLE / "oldwiki-text.sql.gz", ("old_id", "old_text")) == list(stored)
