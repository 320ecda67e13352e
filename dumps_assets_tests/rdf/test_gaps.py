"""Rows that point nowhere, impossible times and compressed text."""

from dumps_assets.wikibase import doctor
from dumps_assets_tests.rdf.support import FIXTURES, about, graph_of, item, text_of, wikibase_graph


def findings(status, level):
    return " ".join(each.message for each in status.manifest.findings if each.level == level)


def test_an_entity_in_a_concatenated_blob(farm):
    farm.sql((FIXTURES.parent / "compressed/compressed-item.sql").read_text())
    assert farm.publish("truthy")["truthy"]["failures"] == 0
    assert b'/Q7001> <http://www.wikidata.org/prop/direct/P2> "v2" .' in text_of(farm.latest("truthy"))


def test_sites_without_a_page_path_hold_the_dump_and_missing_ones_warn(farm):
    farm.sql("UPDATE sites SET site_data = 'a:0:{}' WHERE site_global_key IN ('enwiki', 'dewiki')")
    assert "dewiki, enwiki have no" in doctor.problems(farm.settings, "2026-10")["wikidatawiki"][0]
    found = farm.run("all", "truthy")
    assert (found["all"].state, found["truthy"].state) == ("held", "published")
    assert all(words in found["all"].cause for words in ("`sites`: 20", "enwiki (", "dewiki ("))
    farm.sql("DELETE FROM sites WHERE site_global_key IN ('enwiki', 'dewiki')")
    assert "enwiki (" in findings(farm.run("all")["all"], "warning")


def test_missing_rows_and_impossible_times_are_counted_by_kind(farm):
    new = {title: farm.edit(title, item(title)) for title in ("Q100", "Q101", "Q102", "Q103", "Q104")}
    farm.sql(
        f"""DELETE FROM revision WHERE rev_id = {new["Q100"]};
        DELETE FROM content WHERE content_id = {new["Q101"]};
        UPDATE revision SET rev_timestamp = 'Array' WHERE rev_id = {new["Q102"]};
        UPDATE revision SET rev_timestamp = '29380119031407' WHERE rev_id = {new["Q103"]};
        UPDATE revision SET rev_deleted = 1 WHERE rev_id = {new["Q104"]};
        UPDATE page SET page_latest = 0 WHERE page_title = 'Q104'"""
    )
    warnings = findings(farm.run("truthy", allow_late=True)["truthy"], "warning")
    kinds = ("names no revision", "`content` row)", "is malformed", "in the future", "`revision` row)")
    for title, kind in zip(new, kinds, strict=True):
        assert f"{kind}: 1. For example {title} (" in warnings
    ours = graph_of(farm.latest("truthy"))
    assert about(ours, "Q100") == about(wikibase_graph("wikidata-truthy"), "Q100")
    assert about(ours, "Q102") and not any("dateModified" in each[1] for each in about(ours, "Q102"))
    assert not about(ours, "Q104")


def test_file_pages_with_missing_rows_are_not_taken_for_plain_files(farm):
    slots = "slots JOIN slot_roles ON role_id = slot_role_id JOIN page ON page_latest = slot_revision_id"
    query = f"SELECT page_id, page_latest FROM {slots} WHERE role_name = 'mediainfo' LIMIT 2"
    (kept, _), (lost, revision) = farm.sql(query, wiki="commonswiki")
    damage = f"UPDATE page SET page_latest = 0 WHERE page_id = {kept}; DELETE FROM slots WHERE slot_revision_id = {revision}"
    farm.sql(damage, wiki="commonswiki")
    warnings = findings(farm.run("mediainfo")["mediainfo"], "warning")
    assert f"names no revision: 1. For example M{kept} (" in warnings
    assert f"slots are missing: 1. For example M{lost} (" in warnings
