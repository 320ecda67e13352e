"""Whole dumps against what Wikibase wrote for the same databases."""

import hashlib
import re
import subprocess

import pytest

from dumps_assets_tests.rdf.support import FIXTURES, OUTSIDE, graph, graph_of, text_of, wikibase_graph

EXPECTED = {
    "all": "wikidata-all",
    "truthy": "wikidata-truthy",
    "lexemes": "wikidata-lexemes",
    "mediainfo": "commons-mediainfo",
}
outside = pytest.mark.skipif(not OUTSIDE.is_dir(), reason="needs data that is not part of the project")


@pytest.mark.parametrize(("batch_size", "workers", "lbzip2"), [(10**9, 1, "lbzip2"), (7, 2, "")])
def test_every_file_equals_wikibase(farm, batch_size, workers, lbzip2):
    farm.rdf |= {"batch_size": batch_size, "workers": workers, "lbzip2": lbzip2}
    for project in (farm.wikidata, farm.commons):
        project |= {"formats": ["ttl", "nt"], "compressions": ["gz", "bz2", "zst"]}
    stats = farm.publish()
    assert {dump: (each["written"], each["redirects"]) for dump, each in stats.items()} == {
        "all": (128, 4),
        "truthy": (128, 4),
        "lexemes": (12, 1),
        "mediainfo": (32, 0),
    }
    for dump, name in EXPECTED.items():
        expected = wikibase_graph(name)
        for form, syntax in (("ttl", "turtle"), ("nt", "ntriples")):
            [text] = {text_of(farm.latest(dump, f"{form}.{ending}")) for ending in ("gz", "bz2", "zst")}
            assert graph(text, form) == expected
            assert not re.search(rb"withdrawn|superseded|suppressed|draft", text)
            serdi = subprocess.run(["serdi", "-i", syntax, "-"], input=text, capture_output=True, check=True)
            assert serdi.stdout.count(b"\n") == stats[dump]["triples"]


def test_one_page_a_batch(farm):
    farm.rdf["batch_size"] = 1
    assert farm.publish("lexemes")["lexemes"]["batches"] == 13
    assert graph_of(farm.latest("lexemes")) == wikibase_graph("wikidata-lexemes")


def test_unit_conversion_adds_only_the_link_that_wikibase_loses(farm):
    farm.wikidata["units_file"] = str(FIXTURES / "units.json")
    farm.publish("all")
    ours, theirs = graph_of(farm.latest("all")), wikibase_graph("wikidata-all-units")
    assert theirs <= ours
    assert [triple[:2] for triple in ours - theirs] == [
        (
            "<http://www.wikidata.org/value/33a170149af991701b2b024d1bc9baf9>",
            "<http://wikiba.se/ontology#quantityNormalized>",
        )
    ]


def test_newer_addresses_a_table_prefix_and_a_store_in_another_database(farm):
    farm.sql(
        "UPDATE content JOIN text ON content_address = CONCAT('tt:', old_id) "
        "SET content_address = CONCAT('es:', old_text, '?flags=', REPLACE(old_flags, ',external', '')) "
        "WHERE old_flags LIKE '%external'; DELETE FROM text WHERE old_flags LIKE '%external'; "
        "DROP TABLE blobs_cluster1, blobs_cluster2"
    )
    farm.sql(";".join(f"RENAME TABLE {table} TO mw_{table}" for (table,) in farm.sql("SHOW TABLES")))
    wiki = farm.config["wikis"]["wikidatawiki"]
    wiki["table_prefix"] = "mw_"
    wiki["external_store"] = {
        "cluster1": {"table": "blobs_cluster1", "database": "rdf_{wiki}"},
        "cluster2": {"table": "blobs_cluster2", "database": farm.server.url("rdf_{wiki}")},
    }
    farm.publish("all")
    assert graph_of(farm.latest("all")) == wikibase_graph("wikidata-all")


def test_another_wikibase_gets_its_own_uris_and_namespaces(farm):
    farm.sql("UPDATE page SET page_namespace = page_namespace DIV 60 + 120 WHERE page_namespace IN (0, 120)")
    farm.config["wikibase"] = {
        "lights": {
            "wiki": "wikidatawiki",
            "concept_uri": "https://lights.example/entity/",
            "data_uri": "https://lights.example/wiki/Special:EntityData/",
            "namespaces": {"item": 120, "property": 122},
        }
    }
    assert farm.publish().keys() == {"all", "truthy"}
    assert sorted(path.name for path in farm.dated("2026-10").glob("*.gz")) == [
        "lights-20261101-all.nt.gz",
        "lights-20261101-all.ttl.gz",
        "lights-20261101-truthy.nt.gz",
    ]
    ours = graph_of(farm.latest("all", "ttl.gz"))

    def plain(triples):
        hosts = re.compile(r"https?://(www\.wikidata\.org|lights\.example)")
        return {tuple(hosts.sub("", term) for term in triple) for triple in triples}

    assert plain(ours) == plain(wikibase_graph("wikidata-all"))
    assert not [triple for triple in ours if "http://www.wikidata.org" in triple[0] + triple[1]]


@outside
def test_real_entities(farm):
    farm.server.load("real_wikidatawiki", OUTSIDE / "real/wikidatawiki.sql.gz")
    farm.prefix = "real"
    farm.wikidata["formats"] = ["ttl", "nt"]
    farm.publish("all", "lexemes", allow_late=True)
    for dump in ("all", "lexemes"):
        for ending in ("ttl.gz", "nt.gz"):
            assert graph_of(farm.latest(dump, ending)) == wikibase_graph(f"wikidata-{dump}", OUTSIDE / "real")


@outside
def test_bulk_wiki_has_the_digests_of_wikibase(farm):
    farm.server.load("bulk_wikidatawiki", OUTSIDE / "bulk.sql.gz")
    farm.prefix = "bulk"
    farm.publish("all", "truthy", allow_late=True)
    for dump, digest in (
        ("all", "07287046f535c929421b984ef1ce40a1ab2abef658fa0166fd5ebbca1455cfce"),
        ("truthy", "52bc5fb10f2263896d67eb428c90d172cf52eb3486155298a17e6847cdd9fcc2"),
    ):
        lines = sorted(set(text_of(farm.latest(dump)).splitlines(keepends=True)))
        header_or_blank = (b"<http://wikiba.se/ontology#Dump> ", b"_:")
        named = (line for line in lines if not line.startswith(header_or_blank) and b"> _:" not in line)
        assert hashlib.sha256(b"".join(named)).hexdigest() == digest
