"""Stored text, against what MediaWiki dumped of a wiki that has every form."""

import gzip
import hashlib
import struct
import zlib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.sources.text import Cause, Texts, TextStore, UnreadableText, blobs
from dumps_assets_tests.support.project import OCTOBER, Project

FIXTURES = Path(__file__).parents[1] / "fixtures/compressed"


@pytest.fixture(scope="module")
def texts(mariadb, tmp_path_factory):
    mariadb.load("oldwiki", FIXTURES / "oldwiki.sql.gz")
    storage = {"legacy_encoding": "windows-1252", "external_store": {"cluster1": {"table": "blobs_cluster1"}}}
    project = Project(tmp_path_factory.mktemp("old"), mariadb.url(), {"oldwiki": 1}, defaults=storage)
    with WorkFolder(project.folder).spool() as spool:
        yield Texts(TextStore.of(project.settings.wiki("oldwiki"), OCTOBER), spool)


def test_every_text_is_mediawikis_and_each_blob_is_unpacked_once(texts, mariadb, monkeypatch):
    unpacked, unpack = [], blobs.unpack
    monkeypatch.setattr(blobs, "unpack", lambda *blob: unpacked.append(blob) or unpack(*blob))
    slots = "SELECT slot_revision_id, content_address FROM slots JOIN content ON content_id = slot_content_id JOIN slot_roles ON role_id = slot_role_id WHERE role_name = 'main'"
    addresses = {rev_id: address.decode() for rev_id, address in mariadb.sql(slots, "oldwiki")}
    found, causes, equal = dict(texts.each(addresses.values())), {}, 0
    dump = ElementTree.fromstring(gzip.decompress((FIXTURES / "oldwiki-full.xml.gz").read_bytes()))
    for revision in dump.iterfind(".//{*}revision"):
        rev_id, dumped = int(revision.findtext("{*}id")), revision.find("{*}text")
        if isinstance(text := found[addresses[rev_id]], UnreadableText):
            causes[rev_id] = text.cause
        elif not dumped.get("deleted"):
            # The dump cleans awkward characters, and then only its hash describes the stored text.
            same_hash = int(hashlib.sha1(text).hexdigest(), 16) == int(dumped.get("sha1"), 36)
            assert same_hash or text.decode() == dumped.text, rev_id
            equal += 1
    assert causes == {
        138: Cause.MISSING,
        139: Cause.FLAGGED,
        140: Cause.DAMAGED,
        141: Cause.LOST,
        142: Cause.MISSING,
    }
    assert equal > 140
    assert len(unpacked) == len(set(unpacked)) > 2


def test_a_stub_into_cur(texts, mariadb):
    stub = b'O:18:"historyblobcurstub":1:{s:6:"mCurId";s:1:"7";}'
    mariadb.sql("INSERT INTO text VALUES (9000, %s, 'object')", "oldwiki", [stub])
    assert dict(texts.each(["tt:9000"]))["tt:9000"].cause == Cause.MISSING
    mariadb.sql("CREATE TABLE cur SELECT 7 AS cur_id, x'436166e9' AS cur_text", "oldwiki")
    assert dict(texts.each(["tt:9000"])) == {"tt:9000": "Café".encode()}


def test_an_old_diff_blob_is_read_up_to_a_bomb():
    base = b"x" * 2**20
    diff = struct.pack("<II", zlib.adler32(base, 0), len(base)) + struct.pack("<BII", 2, 0, len(base)) * 9999
    parts = b'a:2:{s:4:"base";s:%d:"%s";s:5:"diffs";a:1:{i:0;s:%d:"%s";}}' % (
        len(base),
        base,
        len(diff),
        diff,
    )
    packed = zlib.compress(parts, wbits=-15)
    items = blobs.unpack(
        b'O:15:"DiffHistoryBlob":1:{s:11:"mCompressed";s:%d:"%s";}' % (len(packed), packed), False
    ).items
    assert next(items) == ("0", base)
    with pytest.raises(UnreadableText, match="over the limit of 16,777,216 bytes"):
        next(items)
