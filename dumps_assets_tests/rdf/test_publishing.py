"""Dated folders, links, checksums, holds, pruning and the catalogue."""

import json
import os
import subprocess
import time

import pyoxigraph
import pytest

from dumps_assets.lake.store import LocalStore
from dumps_assets.wikibase.checks import integrity
from dumps_assets.wikibase.parts import PartCounts
from dumps_assets_tests.rdf.support import (
    PUBLISHER,
    damage_in,
    faults_of,
    full_disk_at,
    graph_of,
    item,
    published_dumps,
    tree,
    wikibase_graph,
)


def age(folder, days):
    then = time.time() - days * 86400
    for path in folder.rglob("*"):
        os.utime(path, (then, then))


def assert_sums(folder):
    files = sorted(path.name for path in folder.iterdir() if path.suffix in (".gz", ".bz2"))
    for digest in ("md5", "sha1"):
        [sums] = folder.glob(f"*-{digest}sums.txt")
        assert sums.read_bytes() == subprocess.check_output([f"{digest}sum", *files], cwd=folder)


def test_default_layout(farm):
    for project in (farm.wikidata, farm.commons):
        del project["formats"], project["compressions"]
    farm.publish()
    kinds = [f"{form}.{compression}" for form in ("nt", "ttl") for compression in ("bz2", "gz")]
    dumps = [(dump, kind) for dump in ("all", "lexemes") for kind in kinds] + [
        ("truthy", k) for k in kinds[:2]
    ]
    names = {
        f"latest-{dump}.{kind}": f"20261101/wikidata-20261101-{dump}-BETA.{kind}" for dump, kind in dumps
    }
    others = ["_manifest.json", "wikidata-20261101-md5sums.txt", "wikidata-20261101-sha1sums.txt"]
    assert tree(farm.root()) == sorted([*names, *names.values(), *(f"20261101/{name}" for name in others)])
    assert {name: os.readlink(farm.root() / name) for name in names} == names
    assert os.readlink(farm.latest("mediainfo", "ttl.gz")) == "20261101/commons-20261101-mediainfo.ttl.gz"
    assert_sums(farm.dated("2026-10"))
    assert_sums(farm.dated("2026-10", "mediainfo"))

    listed = {
        each.folder / file.name: file for each, manifest in published_dumps(farm) for file in manifest.files
    }
    assert len(listed) == len(names)
    for path, file in listed.items():
        assert file.bytes == path.stat().st_size
    assert damage_in(farm) == []
    (path := min(listed)).write_bytes(b"")
    assert [str(path) in found for found in damage_in(farm)] == [True]


def test_only_a_refresh_replaces_a_dump(farm):
    farm.wikidata["compressions"] = ["gz", "bz2"]
    farm.publish("truthy", "lexemes")
    before = farm.latest("truthy").read_bytes()
    farm.edit("Q21", item("Q21"))
    farm.wikidata["compressions"] = ["gz"]
    farm.publish("truthy")
    assert farm.latest("truthy").read_bytes() == before
    farm.publish("truthy", refresh=True)
    assert farm.latest("truthy").read_bytes() != before
    assert not list(farm.root().rglob("*truthy*.bz2"))
    assert_sums(farm.dated("2026-10"))


def test_links_never_move_back(farm):
    for month in ("2026-10", "2026-11", "2026-09"):
        farm.publish("lexemes", month=month)
    farm.publish("lexemes", refresh=True)
    assert farm.latest("lexemes").readlink().parent.name == "20261201"
    farm.withdraw("2026-11", "lexemes")
    farm.publish("lexemes", month="2026-09", refresh=True)
    assert not farm.latest("lexemes").is_symlink()


def test_a_release_that_was_cut_short_is_completed(farm, monkeypatch):
    with monkeypatch.context() as patch:
        full_disk_at(patch, "sums.txt")
        assert farm.run("lexemes")["lexemes"].cause == "No space left on device"
    assert not farm.latest("lexemes").is_symlink()
    farm.publish("lexemes")
    assert graph_of(farm.latest("lexemes")) == wikibase_graph("wikidata-lexemes")
    assert not list(farm.root().glob(".*"))
    assert tree(farm.folder / "private/_work") == []
    assert_sums(farm.dated("2026-10"))


def test_a_withdrawal_that_was_cut_short_is_completed(farm, monkeypatch):
    delete = LocalStore.delete

    def killed(store, path):
        if "lexemes" in path.name and path.parent.name == "20261101":
            raise KeyboardInterrupt
        delete(store, path)

    farm.publish("lexemes")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(LocalStore, "delete", killed)
        farm.withdraw("2026-10", "lexemes")
    farm.publish("lexemes")
    assert graph_of(farm.latest("lexemes")) == wikibase_graph("wikidata-lexemes")
    assert not list(farm.root().glob(".*"))


def test_the_checksums_of_other_tools_stay(farm):
    farm.publish("lexemes")
    ours, theirs = (farm.dated("2026-10") / f"{name}-20261101-md5sums.txt" for name in ("wikidata", "extra"))
    line = "0123  wikidata-20261101-all.json.gz\n"
    ours.write_text(ours.read_text() + line)
    theirs.write_text("4567 *stats.csv")
    assert faults_of(farm) == []
    farm.publish("truthy")
    for dump in ("lexemes", "truthy"):
        farm.withdraw("2026-10", dump)
    assert (ours.read_text(), theirs.read_text()) == (line, "4567 *stats.csv")


def test_a_shrunken_dump_is_held_until_it_is_accepted(farm):
    farm.publish("all")
    farm.sql("DELETE FROM page WHERE page_title LIKE 'Q1__' OR page_title = 'Q123456789'")
    status = farm.run("all", month="2026-11")["all"]
    assert status.state == "held"
    assert "entities: 132 to 91" in status.cause
    assert "triples" in status.cause
    assert "bytes as nt.gz" in status.cause
    assert not farm.dated("2026-11").exists()

    assert farm.accept("2026-11", "a clean-up", "keeper") == ["rdf/all"]
    assert farm.latest("all").readlink().parent.name == "20261201"
    assert farm.run("all", month="2026-11")["all"].manifest.accepted.reason == "a clean-up"
    assert_sums(farm.dated("2026-11"))


def test_small_and_empty_dumps_are_held(farm):
    farm.sql("DELETE FROM page WHERE page_namespace = 146")
    farm.wikidata["min_bytes"] = {"truthy": 10**6}
    found = farm.run("truthy", "lexemes")
    assert [each.state for each in found.values()] == ["held", "held"]
    assert "(minimum 1,000,000)" in found["truthy"].cause
    assert "0 entities (minimum 1)" in found["lexemes"].cause


def test_entities_that_are_unaccounted_for_hold_a_dump(farm):
    [finding] = integrity(PartCounts(expected=3, written=1, redirects=1), farm.settings.rdf, "")
    assert (finding.level, finding.acceptable) == ("error", False)


def test_pruning_spares_the_young_and_the_linked(farm):
    farm.publish("lexemes", "truthy", month="2026-08")
    for month in ("2026-09", "2026-10", "2026-11"):
        farm.publish("lexemes", month=month)
    for month, days in (("2026-08", 71), ("2026-09", 71), ("2026-10", 69), ("2026-11", 400)):
        age(farm.dated(month), days)
    age(farm.folder / "private/_logs", 71)
    farm.publish("lexemes", month="2026-11")
    assert [(each.folder.name, each.dump) for each, _ in published_dumps(farm)] == [
        ("20260901", "truthy"),
        ("20261101", "lexemes"),
        ("20261201", "lexemes"),
    ]
    assert not farm.dated("2026-09").exists()
    assert_sums(farm.dated("2026-08"))
    assert tree(farm.folder / "private/_logs") == []


def test_the_catalogue_lists_every_file_once(farm):
    farm.rdf["publisher"] = PUBLISHER
    farm.publish("truthy", "lexemes")
    farm.publish("lexemes", month="2026-11")
    store = pyoxigraph.Store()
    store.load(path=farm.root() / "dcatap.rdf", format=pyoxigraph.RdfFormat.RDF_XML)
    rows = store.query(
        "PREFIX dcat: <http://www.w3.org/ns/dcat#> SELECT ?url ?size ?name { "
        "?catalog dcat:dataset/dcat:distribution [dcat:downloadURL ?url; dcat:byteSize ?size]; "
        "<http://purl.org/dc/terms/publisher>/<http://xmlns.com/foaf/0.1/name> ?name }"
    )
    dumps = farm.folder / "dumps"
    assert sorted(tuple(term.value for term in row) for row in rows) == sorted(
        (
            f"https://dumps.lights.example/{path.relative_to(dumps)}",
            str(path.stat().st_size),
            PUBLISHER["name"],
        )
        for path in dumps.glob("wikibase/*/2*/*.gz")
    )


def test_internal_wikis_stay_off_the_public_root(farm):
    farm.config["wikis"]["wikidatawiki"]["visibility"] = "internal"
    found = farm.run("lexemes", "mediainfo")
    assert "internal wikidatawiki" in found["mediainfo"].cause
    assert (farm.folder / "private/internal/wikibase/wikidatawiki/latest-lexemes.nt.gz").exists()
    assert not (farm.folder / "dumps").exists()


def test_an_api_that_refuses_readers_vetoes_the_dump(farm):
    farm.config["defaults"]["api"] = "api.json"
    (farm.folder / "api.json").write_text(json.dumps({"error": {"code": "readapidenied"}}))
    assert "refuses anonymous readers" in farm.run("lexemes")["lexemes"].cause
    assert not (farm.folder / "dumps").exists()
