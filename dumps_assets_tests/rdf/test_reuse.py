"""A dump that reuses the last one equals a dump made from nothing."""

import json
import shutil

import pytest

from dumps_assets.wikibase import plan
from dumps_assets_tests.rdf.support import DUMPS, FIXTURES, about, claims, graph_of, item, snak, text_of


def second_month(farm, *dumps):
    """Dump November with reuse and from nothing, see that they agree, and give the former's counts."""
    stats = farm.publish(*dumps, month="2026-11")
    fresh = farm.from_nothing()
    for dump, counts in fresh.publish(*dumps, month="2026-11").items():
        assert counts["reused"] == 0
        for name in ("entities", "triples", "strict_rejects", "broken_values"):
            assert stats[dump][name] == counts[name]
        for form in farm.wikidata["formats"]:
            assert graph_of(farm.latest(dump, f"{form}.gz")) == graph_of(fresh.latest(dump, f"{form}.gz"))
    return stats


def test_unchanged_entities_are_not_fetched(farm):
    farm.publish()
    farm.edit("Q22", item("Q22"))
    farm.sql("DELETE FROM text WHERE old_id < 10000; DELETE FROM blobs_cluster1; DELETE FROM blobs_cluster2")
    stats = farm.publish(month="2026-11")
    assert {dump: each["entities"] - each["reused"] for dump, each in stats.items()} == {
        "all": 1,
        "truthy": 1,
        "lexemes": 0,
        "mediainfo": 0,
    }
    assert b'"edited"@en' in text_of(farm.latest("all"))


@pytest.mark.parametrize("sizes", [(10_000, 10_000), (25, 60), (60, 25)])
def test_edits_and_deletions(farm, sizes):
    farm.wikidata["formats"] = farm.commons["formats"] = ["ttl", "nt"]
    farm.rdf["batch_size"] = sizes[0]
    reference = [{"snaks": {"P2": [snak("P2", "only cited here")]}}]
    farm.edit("Q21", item("Q21", claims=claims("Q21", snak("P2", "x"), references=reference)))
    farm.publish("all", "truthy")
    assert b"only cited here" in text_of(farm.latest("all"))

    # Q22 and Q25 are the first to use references and values that later items share.
    farm.edit("Q22", item("Q22"))
    farm.edit("Q100", {"entity": "Q100", "redirect": "Q1"})
    farm.sql("DELETE FROM page WHERE page_title IN ('Q21', 'Q25', 'Q26')")
    farm.rdf["batch_size"] = sizes[1]
    assert second_month(farm, "all", "truthy")["all"]["reused"] == 127
    assert b"only cited here" not in text_of(farm.latest("all"))
    assert not about(graph_of(farm.latest("all")), "Q25")


@pytest.mark.parametrize(
    ("changed_dumps", "change"),
    [
        ("all truthy mediainfo", "UPDATE wb_property_info SET pi_info = REPLACE(pi_info, 'register', 'new')"),
        ("all", """UPDATE wb_property_info SET pi_info = '{"type":"string"}' WHERE pi_property_id = 20"""),
        ("all truthy", """INSERT INTO wb_property_info VALUES (94, 'url', '{"type":"url"}')"""),
        ("all", "DELETE FROM wb_property_info WHERE pi_property_id = 12"),
        ("all", "UPDATE sites SET site_group = 'other' WHERE site_global_key = 'dewiki'"),
        ("all", "DELETE FROM sites WHERE site_global_key = 'dewiki'"),
        ("mediainfo", """UPDATE image SET img_metadata = REPLACE(img_metadata, '"3"', '"4"')"""),
        ("mediainfo", "DELETE FROM image WHERE img_name = 'Skerry_Light_at_dusk.jpg'"),
    ],
)
def test_changed_side_tables_touch_only_their_entities(farm, changed_dumps, change):
    dumps, wiki = changed_dumps.split(), "commonswiki" if " image " in change else "wikidatawiki"
    farm.publish(*dumps)
    before = {dump: graph_of(farm.latest(dump)) for dump in dumps}
    farm.sql(change, wiki=wiki)
    for dump, stats in second_month(farm, *dumps).items():
        assert 0 < stats["reused"] < stats["entities"]
        assert graph_of(farm.latest(dump)) != before[dump]


def test_changed_units_settings_and_code_reuse_nothing(farm, monkeypatch):
    def reused(**options):
        return farm.publish("all", refresh=True)["all"]["reused"]

    units = farm.folder / "units.json"
    shutil.copy(FIXTURES / "units.json", units)
    farm.wikidata["units_file"] = "units.json"
    assert (reused(), reused()) == (0, 132)
    units.write_text(json.dumps({"Q8": {"factor": "999", "unit": "Q7"}}))
    assert reused() == 0
    farm.wikidata["data_uri"] = "https://moved.example/data/"
    assert reused() == 0
    monkeypatch.setattr(plan, "converter_version", lambda: "next")
    assert (reused(), reused()) == (0, 132)
    farm.rdf["reuse"] = False
    assert reused() == 0


@pytest.mark.parametrize("pattern", ["*.gz", "*.index", "*.receipt"])
def test_damaged_parts_are_not_reused(farm, pattern):
    farm.publish("all")
    [path] = (farm.folder / "private/_reuse").rglob(pattern)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert second_month(farm, "all")["all"]["reused"] == 0


def test_dumps_made_apart_each_keep_their_parts(farm):
    for dump in DUMPS:
        farm.publish(dump)
    assert all(each["reused"] == each["entities"] for each in second_month(farm).values())
