"""Dated folders, links, checksums, holds, pruning and the catalogue."""

import json
import os
import subprocess
import time

import pyoxigraph
import pytest
from dumps_assets.definitions.previews import dump_preview
from dumps_assets.lake.state import standings

from dumps_assets.datasets.task import Scope
from dumps_assets.lake.files import remove
from dumps_assets.wikibase import published
from dumps_assets.wikibase.checks import integrity
from dumps_assets.wikibase.parts import Tally
from dumps_assets.wikibase.project import Project
from dumps_assets_tests.rdf.support import PUBLISHER, damage_in, graph_of, item, tree, wikibase_graph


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

    store = Project(farm.settings, "wikidata").store
    listed = store.files()
    assert len(listed) == len(names)
    for file in listed:
        assert file.bytes == file.path.stat().st_size
    assert damage_in(store) == []
    listed[0].path.write_bytes(b"")
    assert [str(listed[0].path) in found for found in damage_in(store)] == [True]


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
    Project(farm.settings, "wikidata").store.withdraw("20261201", "lexemes")
    farm.publish("lexemes", month="2026-09", refresh=True)
    assert not farm.latest("lexemes").is_symlink()


def test_a_release_that_was_cut_short_is_completed(farm, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("dumps_assets.lake.dumps.write_sums", full_disk)
        assert farm.run("lexemes")["lexemes"].cause == "No space left on device"
    assert not farm.latest("lexemes").is_symlink()
    farm.publish("lexemes")
    assert graph_of(farm.latest("lexemes")) == wikibase_graph("wikidata-lexemes")
    assert not list(farm.root().glob(".*"))
    assert tree(farm.folder / "private/_work") == []
    assert_sums(farm.dated("2026-10"))


def test_a_withdrawal_that_was_cut_short_is_completed(farm, monkeypatch):
    def killed(path):
        if "lexemes" in path.name and path.parent.name == "20261101":
            raise KeyboardInterrupt
        remove(path)

    farm.publish("lexemes")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("dumps_assets.lake.dumps.remove", killed)
        Project(farm.settings, "wikidata").store.withdraw("20261101", "lexemes")
    farm.publish("lexemes")
    assert graph_of(farm.latest("lexemes")) == wikibase_graph("wikidata-lexemes")
    assert not list(farm.root().glob(".*"))


def test_the_checksums_of_other_tools_stay(farm):
    farm.publish("lexemes")
    ours, theirs = (farm.dated("2026-10") / f"{name}-20261101-md5sums.txt" for name in ("wikidata", "extra"))
    line = "0123  wikidata-20261101-all.json.gz\n"
    ours.write_text(ours.read_text() + line)
    theirs.write_text("4567 *stats.csv")
    store = Project(farm.settings, "wikidata").store
    assert store.faults("20261101") == []
    farm.publish("truthy")
    for dump in ("lexemes", "truthy"):
        store.withdraw("20261101", dump)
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

    assert published.accept(farm.settings, "2026-11", "wikidatawiki", "a clean-up", "keeper") == ["rdf/all"]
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
    [finding] = integrity(Tally(expected=3, written=1, redirects=1), farm.settings.rdf, "")
    assert (finding.level, finding.acceptable) == ("error", False)


def test_pruning_spares_the_young_and_the_linked(farm):
    farm.publish("lexemes", "truthy", month="2026-08")
    for month in ("2026-09", "2026-10", "2026-11"):
        farm.publish("lexemes", month=month)
    for month, days in (("2026-08", 71), ("2026-09", 71), ("2026-10", 69), ("2026-11", 400)):
        age(farm.dated(month), days)
    age(farm.folder / "private/_logs", 71)
    farm.publish("lexemes", month="2026-11")
    assert [(file.date, file.dump) for file in Project(farm.settings, "wikidata").store.files()] == [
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


@pytest.mark.parametrize("compression", ["gz", "bz2", "zst"])
def test_a_dump_is_previewed_in_any_compression(farm, compression):
    farm.wikidata["compressions"] = [compression]
    farm.publish("truthy")
    group = standings(Project(farm.settings, "wikidata").store.wiki_month("2026-10"), ["rdf/truthy"])
    records = dump_preview(Scope(farm.settings, "2026-10"), group)["preview"].records
    assert (len(records), records[0].data["object"]) == (20, "schema:Dataset")
