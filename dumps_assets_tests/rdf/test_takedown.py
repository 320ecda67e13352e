"""Dumps that hold what the wiki has hidden since."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from dumps_assets.tables.hiding import FindHiding
from dumps_assets.work.exposure import still_public

from dumps_assets.lake.locks import locked
from dumps_assets.operations.takedown import redact_wiki
from dumps_assets.tables.policy import TablePolicy
from dumps_assets.wikibase import takedown
from dumps_assets.wikibase.project import Project
from dumps_assets.wikibase.revisions import hidden_revisions
from dumps_assets_tests.rdf.support import (
    PUBLISHER,
    about,
    claims,
    graph_of,
    item,
    snak,
    text_of,
    tree,
)

SECRET = "a-home-address"


@pytest.mark.parametrize(("form", "compression"), [("nt", "gz"), ("ttl", "bz2"), ("ttl", "zst")])
def test_dumps_with_a_hidden_revision_are_withdrawn(farm, form, compression):
    farm.wikidata |= {"formats": [form], "compressions": [compression]}
    farm.rdf["publisher"] = PUBLISHER
    farm.with_all_tables()
    farm.publish("truthy", month="2026-09")
    secret = farm.edit("Q21", item("Q21", "a home address"))
    farm.publish("truthy", "lexemes")

    def tainted():
        today = FindHiding(TablePolicy(farm.settings.wiki("wikidatawiki"), "2026-10"))
        hidden = hidden_revisions(today.source, today.run())
        return takedown.tainted_dumps(farm.settings, "wikidatawiki", hidden)

    farm.sql(f"UPDATE revision SET rev_deleted = 9 WHERE rev_id = {secret}")
    assert tainted() == []  # the wiki still shows it
    farm.edit("Q21", item("Q21"))
    assert [(copy.date, copy.dump, ids) for copy, ids, _ in tainted()] == [("20261101", "truthy", (secret,))]
    farm.sql(f"DELETE FROM revision WHERE rev_id = {secret}")
    farm.sql(f"UPDATE archive SET ar_rev_id = {secret}, ar_deleted = 15 LIMIT 1")

    takedown.withdraw(farm.settings, "wikidatawiki", tainted())
    ending = f"{form}.{compression}"
    assert [name for name in tree(farm.folder) if "truthy" in name] == [
        f"dumps/wikibase/wikidatawiki/20261001/wikidata-20261001-truthy-BETA.{ending}",
        "private/_logs/rdf/public/wiki_db=wikidatawiki/20261001-truthy.log",
    ]
    assert "20261101-truthy" not in (farm.root() / "dcatap.rdf").read_text()
    assert farm.latest("lexemes", ending).exists()
    farm.publish("truthy")
    assert tainted() == []

    takedown.unpublish(farm.settings, "wikidatawiki")
    assert tree(farm.folder / "dumps") == []


def holding(folder, text):
    return [
        name
        for name in tree(folder)
        if text.encode() in (text_of(folder / name) if name.endswith(".gz") else (folder / name).read_bytes())
    ]


@pytest.mark.parametrize("visibility", ["public", "internal"])
def test_redact_withdraws_the_dumps_of_a_suppressed_entity_and_no_others(farm, visibility):
    farm.with_all_tables()
    farm.config["defaults"]["visibility"] = visibility
    root = Project(farm.settings, "wikidata").store.root
    farm.publish("all", month="2026-09")
    # The URL is one that the log quotes.
    revision = farm.edit("Q21", item("Q21", SECRET, claims=claims("Q21", snak("P7", SECRET))))
    farm.publish("all", "truthy", "lexemes")
    others = {path: path.read_bytes() for path in [*root.glob("20261001/*"), *root.glob("*/*lexemes*")]}
    exposed = holding(farm.folder, SECRET)
    assert {name.rpartition(".")[2] for name in exposed} >= {"gz", "log"}

    farm.config["defaults"]["visibility"] = "public"
    farm.sql(
        f"""UPDATE archive SET ar_rev_id = {revision}, ar_deleted = 15 LIMIT 1;
        DELETE FROM revision WHERE rev_id = {revision}; DELETE FROM page WHERE page_title = 'Q21'"""
    )
    task, shown = farm.task("2026-10", wikis=["wikidatawiki"]), []
    assert redact_wiki(task, shown.extend) is None  # declined
    assert shown == ["dump all of 20261101: withdrawn", "dump truthy of 20261101: withdrawn"]
    assert holding(farm.folder, SECRET) == exposed

    redact_wiki(task, lambda _: True)
    assert holding(farm.folder, SECRET) == []
    assert {path: path.read_bytes() for path in others} == others
    assert [link.name for link in root.glob("latest-*")] == ["latest-lexemes.nt.gz"]
    farm.publish("all")
    assert not about(graph_of(farm.latest("all")), "Q21")


def test_held_dumps_and_kept_parts_go_only_if_they_hold_a_hidden_revision(farm):
    def take_down(revision):
        tainted = takedown.tainted_dumps(farm.settings, "wikidatawiki", np.array([revision]))
        takedown.withdraw(farm.settings, "wikidatawiki", tainted)
        return [(copy.date, copy.dump) for copy, *_ in tainted]

    farm.publish("truthy", "lexemes")
    revision = farm.edit("Q21", item("Q21", SECRET))
    farm.wikidata["min_bytes"] = {"truthy": 10**6}
    assert farm.run("truthy", refresh=True)["truthy"].state == "held"
    before = tree(farm.folder / "private/_held"), tree(farm.folder / "private/_reuse")
    assert take_down(revision + 1) == []
    assert (tree(farm.folder / "private/_held"), tree(farm.folder / "private/_reuse")) == before
    assert take_down(revision) == [("20261101", "truthy")]
    assert holding(farm.folder, SECRET) == []
    assert farm.latest("truthy").exists()

    # A plain run drops a held refresh, and leaves its parts.
    revision = farm.edit("Q21", item("Q21", SECRET))
    farm.run("truthy", refresh=True)
    farm.publish("truthy")
    assert holding(farm.folder, SECRET) != []
    assert take_down(revision) == []
    assert holding(farm.folder, SECRET) == []
    assert farm.publish("lexemes", month="2026-11")["lexemes"]["reused"] == 13


def test_a_backup_brings_no_withdrawn_revision_back(farm):
    revision = farm.edit("Q21", item("Q21", SECRET))
    whole = farm.publish("truthy")["truthy"]["entities"]
    tainted = takedown.tainted_dumps(farm.settings, "wikidatawiki", np.array([revision]))
    takedown.withdraw(farm.settings, "wikidatawiki", tainted)
    for month in ("2026-09", "2026-10"):  # from a database in which it is still the latest
        manifest = farm.run("all", month=month)["all"].manifest
        assert (manifest.stats["entities"], manifest.stats["withheld"]) == (whole - 1, 1)
        assert [each.message[:17] for each in manifest.findings if each.level != "ok"] == [
            "entities left out"
        ]
    assert holding(farm.folder, SECRET) == []
    assert farm.publish("all", month="2026-11")["all"]["entities"] == whole  # so it was shown again


def test_a_wiki_that_has_only_dumps_is_still_public_until_it_is_withdrawn(farm):
    farm.publish("truthy")
    farm.config["defaults"]["visibility"] = "internal"
    [line] = still_public(farm.settings)
    assert line.endswith("redact --withdraw --wiki wikidatawiki")
    del farm.wikis["wikidatawiki"], farm.config["wikis"]["wikidatawiki"], farm.config["wikibase"]
    assert farm.cli("redact", "--withdraw", "--wiki", "wikidatawiki", "--yes").returncode == 0
    assert not farm.root().exists()


def test_a_held_dump_with_a_damaged_manifest_is_searched_too(farm):
    revision = farm.edit("Q21", item("Q21", SECRET))
    farm.wikidata["min_bytes"] = {"truthy": 10**6}
    assert farm.run("truthy")["truthy"].state == "held"
    next((farm.folder / "private/_held").rglob("_manifest.json")).write_text("")
    tainted = takedown.tainted_dumps(farm.settings, "wikidatawiki", np.array([revision]))
    takedown.withdraw(farm.settings, "wikidatawiki", tainted)
    assert holding(farm.folder, SECRET) == []


def test_a_dump_on_its_way_out_is_searched_too(farm, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    revision = farm.edit("Q21", item("Q21", SECRET))
    with monkeypatch.context() as patch:
        patch.setattr("dumps_assets.lake.dumps.write_sums", full_disk)
        assert farm.run("truthy")["truthy"].state == "failed"
    settings = farm.settings
    with ThreadPoolExecutor() as threads:
        with locked([Project(settings, "wikidata").store.lock]):  # as a running dump does
            search = threads.submit(takedown.tainted_dumps, settings, "wikidatawiki", np.array([revision]))
            with pytest.raises(TimeoutError):
                search.result(0.3)
        takedown.withdraw(settings, "wikidatawiki", search.result())
    assert tree(farm.folder / "dumps") == []


@pytest.mark.parametrize("harm", ["manifest gone", "manifest cut", "file cut"])
def test_a_damaged_dump_is_withdrawn_too(farm, harm):
    farm.wikidata |= {"formats": ["nt"], "compressions": ["gz"]}
    secret = farm.edit("Q21", item("Q21", "a home address"))
    farm.publish("truthy", "lexemes")
    path = farm.latest("truthy", "nt.gz") if harm == "file cut" else farm.dated("2026-10") / "_manifest.json"
    if harm == "manifest gone":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:-20])
    tainted = takedown.tainted_dumps(farm.settings, "wikidatawiki", np.array([secret]))
    assert [(each.copy.dump, each.revisions) for each in tainted] == [
        ("truthy", () if harm == "file cut" else (secret,))
    ]
    takedown.withdraw(farm.settings, "wikidatawiki", tainted)
    assert [name for name in tree(farm.folder) if "truthy" in name] == []
    assert farm.latest("lexemes", "nt.gz").exists()


@pytest.mark.parametrize("listed", [True, False])
def test_an_emptied_file_does_not_clear_the_other_files_of_its_dump(farm, listed):
    farm.wikidata |= {"formats": ["nt"], "compressions": ["gz", "bz2"]}
    secret = farm.edit("Q21", item("Q21", "a home address"))
    farm.publish("truthy")
    farm.latest("truthy", "nt.gz").write_bytes(b"")
    if not listed:
        (farm.dated("2026-10") / "_manifest.json").unlink()
    [tainted] = takedown.tainted_dumps(farm.settings, "wikidatawiki", np.array([secret]))
    assert tainted.revisions == (secret,)
