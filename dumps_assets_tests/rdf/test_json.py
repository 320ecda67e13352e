"""Entity JSON, against what `dumpJson.php` wrote."""

import json
import shutil

import numpy as np
import pytest

from dumps_assets.operations.takedown import redact
from dumps_assets.wikibase.excision import excise
from dumps_assets.work.compression import Codecs
from dumps_assets_tests.rdf.support import FIXTURES, claims, item, snak, text_of, tree
from dumps_assets_tests.xml_dumps.support import make

DATASETS = ("json/all", "json/lexemes", "json/mediainfo")


def with_json(farm):
    for config in (farm.wikidata, farm.commons):
        config["json"] = True
    farm.config["defaults"]["api"] = str(
        FIXTURES.parents[2] / "dumps_assets/sample/project/siteinfo/{wiki}.json"
    )


def publish(farm, *datasets, month="2026-10"):
    found = make(farm, month, *datasets)
    assert {(each.state, each.cause) for each in found.values()} == {("published", "")}
    return {name: each.manifest.stats for name, each in found.items()}


def entities(path):
    text = text_of(path)
    found = json.loads(text)
    assert [json.loads(line.rstrip(b",")) for line in text.splitlines()[1:-1]] == found
    return {entity["id"]: entity for entity in found}


def test_each_dump_equals_wikibases(farm):
    with_json(farm)
    farm.rdf["batch_size"] = 50
    stats = publish(farm, *DATASETS, "rdf/truthy", month="2026-11")
    for oracle in FIXTURES.glob("*.json.gz"):
        dump = oracle.name.split("-")[2].partition(".")[0]
        ours, theirs = entities(farm.dated("2026-11", dump) / oracle.name), entities(oracle)
        assert ours.keys() == theirs.keys()
        for entity_id, entity in theirs.items():
            assert ours[entity_id] == entity
        assert stats[f"{farm.root(dump).name}:{dump}"]["entities"] == len(theirs)
        assert farm.latest(dump, "json.gz").resolve().name == oracle.name
    assert "all.json.gz" in (farm.dated("2026-11") / "wikidata-20261201-md5sums.txt").read_text()


def test_there_is_no_json_until_the_settings_ask(farm):
    assert make(farm, "2026-10", *DATASETS) == {}
    assert not list(farm.folder.rglob("*.json.gz"))


def test_the_next_dump_reuses_what_is_unchanged(farm):
    with_json(farm)
    first = publish(farm, "json/all", month="2026-09")["wikidatawiki:all"]
    farm.edit("Q21", item("Q21", "new", claims=claims("Q21", snak("P2", "x"))))
    farm.sql(
        "UPDATE wb_property_info SET pi_type = 'url', pi_info = '{\"type\":\"url\"}' WHERE pi_property_id = 11"
    )
    second = publish(farm, "json/all")["wikidatawiki:all"]
    assert first["entities"] / 2 < second["reused"] < first["entities"]
    publish(fresh := farm.from_nothing(), "json/all")
    assert entities(farm.latest("all", "json.gz")) == entities(fresh.latest("all", "json.gz"))


def test_any_entities_can_be_cut_out(tmp_path):
    source = FIXTURES / "wikidata-20261201-lexemes.json.gz"
    before = list(entities(source).values())
    for kept in (before[1:], before[:-1], []):
        hidden = np.array(sorted(each["lastrevid"] for each in before if each not in kept))
        done = excise(source, tmp_path / source.name, hidden, Codecs(1, 1, None))
        assert list(entities(tmp_path / source.name).values()) == kept
        assert (done.entities, done.triples) == (len(hidden), len(kept))


@pytest.mark.parametrize("has_list", [True, False])
def test_a_takedown_cuts_the_hidden_entity_out(farm, has_list):
    with_json(farm)
    farm.with_all_tables()
    del farm.config["wikibase"]["commons"], farm.wikis["commonswiki"], farm.config["wikis"]["commonswiki"]
    imported = {"modified": "2020-01-01T00:00:00Z", "lastrevid": 7}  # as the API of another wiki gave it
    secret = farm.edit("Q21", imported | item("Q21", "a home address"))
    publish(farm, "json/all")
    before = entities(farm.latest("all", "json.gz"))
    if not has_list:
        shutil.rmtree(farm.folder / "private/_revisions")
    farm.edit("Q21", item("Q21"))
    farm.sql(f"UPDATE revision SET rev_deleted = 9 WHERE rev_id = {secret}")
    [report] = redact(farm.task("2026-10"), "manual")
    assert report.faults() == []
    del before["Q21"]
    assert entities(farm.latest("all", "json.gz")) == before
    assert publish(farm, "json/all")["wikidatawiki:all"]["entities"] == len(before)
    assert not any(
        b"home address" in text_of(farm.folder / name) for name in tree(farm.folder) if name.endswith(".gz")
    )
