"""Dumps that hold what the wiki has hidden since."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from dumps_assets.lake.locks import locked
from dumps_assets.operations.overview import still_public
from dumps_assets.operations.takedown import withdraw
from dumps_assets.wikibase.catalog import RDF_JOB
from dumps_assets_tests.rdf.support import (
    PUBLISHER,
    about,
    claims,
    faults_of,
    full_disk_at,
    graph_of,
    item,
    lose_commits,
    snak,
    text_of,
    tree,
)
from dumps_assets_tests.rdf.test_faults import interrupted

SECRET = "a-home-address"
WIKI = "wikidatawiki"
CUT = "2026-10 truthy: 1 entity removed"


@pytest.mark.parametrize(("form", "compression"), [("nt", "gz"), ("ttl", "bz2"), ("ttl", "zst")])
def test_a_hidden_revision_is_cut_out_of_the_dumps(farm, form, compression):
    farm.wikidata |= {"formats": [form], "compressions": [compression]}
    farm.rdf["publisher"] = PUBLISHER
    farm.with_all_tables()
    farm.publish("truthy", month="2026-09")
    secret = farm.edit("Q21", item("Q21", "a home address"))
    farm.publish("truthy", "lexemes")
    ending = f"{form}.{compression}"
    before = graph_of(latest := farm.latest("truthy", ending))

    farm.sql(f"UPDATE revision SET rev_deleted = 9 WHERE rev_id = {secret}")
    assert farm.redact("dry run") == []  # the wiki still shows it
    farm.edit("Q21", item("Q21"))
    assert farm.redact("dry run") == [CUT]
    farm.hide(secret)

    assert farm.redact() == [CUT]
    assert graph_of(latest) == before - about(before, "Q21") != before
    assert [name for name in tree(farm.folder) if "truthy" in name] == [
        f"dumps/wikibase/wikidatawiki/20261001/wikidata-20261001-truthy-BETA.{ending}",
        f"dumps/wikibase/wikidatawiki/20261101/wikidata-20261101-truthy-BETA.{ending}",
        f"dumps/wikibase/wikidatawiki/latest-truthy.{ending}",
        "private/_logs/rdf/public/wiki_db=wikidatawiki/20261001-truthy.log",
    ]
    assert f">{latest.stat().st_size}<" in (farm.root() / "dcatap.rdf").read_text()
    assert farm.latest("lexemes", ending).exists()
    assert faults_of(farm) == []
    farm.publish("truthy")
    assert farm.redact("dry run") == []

    withdraw(farm.task("2026-10"), farm.settings.wiki(WIKI))
    assert tree(farm.folder / "dumps/wikibase") == []
    moved = farm.folder / "private/internal/wikibase" / WIKI / latest.name
    assert graph_of(moved) == before - about(before, "Q21")
    assert faults_of(farm) == []


def holding(folder, text):
    return [
        name
        for name in tree(folder)
        if text.encode() in (text_of(folder / name) if name.endswith(".gz") else (folder / name).read_bytes())
    ]


@pytest.mark.parametrize("visibility", ["public", "internal"])
def test_redact_changes_the_dumps_of_a_suppressed_entity_and_no_others(farm, visibility):
    farm.with_all_tables()
    farm.config["defaults"]["visibility"] = visibility
    root = farm.partition("rdf/all", "2026-10", WIKI).dumps.root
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
    assert farm.redact("dry run") == ["2026-10 all: 1 entity removed", CUT]
    assert holding(farm.folder, SECRET) == exposed

    farm.redact()
    assert holding(farm.folder, SECRET) == []
    assert {path: path.read_bytes() for path in others} == others
    assert [link.resolve().parent.name for link in root.glob("latest-*")] == ["20261101"] * 3
    farm.publish("all")
    assert not about(graph_of(farm.latest("all")), "Q21")


def test_held_dumps_and_kept_parts_go_only_if_they_hold_a_hidden_revision(farm):
    def take_down(revision):
        farm.hide(revision)
        return farm.redact()

    farm.publish("truthy", "lexemes")
    revision = farm.edit("Q21", item("Q21", SECRET))
    farm.wikidata["min_bytes"] = {"truthy": 10**6}
    assert farm.run("truthy", refresh=True)["truthy"].state == "held"
    before = tree(farm.folder / "private/_held"), tree(farm.folder / "private/_reuse")
    assert take_down(revision + 100) == []
    assert (tree(farm.folder / "private/_held"), tree(farm.folder / "private/_reuse")) == before
    assert take_down(revision) == ["2026-10 truthy (held): 1 entity removed"]
    assert holding(farm.folder, SECRET) == []
    assert farm.latest("truthy").exists()

    # A discarded refresh leaves its parts.
    farm.edit("Q21", item("Q21"))  # it takes the id that is hidden now
    revision = farm.edit("Q21", item("Q21", SECRET))
    farm.run("truthy", refresh=True)
    assert farm.discard("2026-10") == ["rdf/truthy"]
    assert holding(farm.folder, SECRET) != []
    assert take_down(revision) == []
    assert holding(farm.folder, SECRET) == []
    assert farm.publish("lexemes", month="2026-11")["lexemes"]["reused"] == 13


def test_a_backup_brings_no_withdrawn_revision_back(farm):
    revision = farm.edit("Q21", item("Q21", SECRET))
    whole = farm.publish("truthy")["truthy"]["entities"]
    farm.sql(
        "CREATE TABLE old_revision SELECT * FROM revision; CREATE TABLE old_archive SELECT * FROM archive"
    )
    farm.hide(revision)
    assert farm.redact() == [CUT]
    farm.sql("DROP TABLE revision, archive; RENAME TABLE old_revision TO revision, old_archive TO archive")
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
    [line] = still_public(farm.task("2026-10").scope)
    assert line.endswith("redact --withdraw --wiki wikidatawiki")
    del farm.wikis["wikidatawiki"], farm.config["wikis"]["wikidatawiki"], farm.config["wikibase"]
    assert farm.cli("redact", "--withdraw", "--wiki", "wikidatawiki", "--yes").returncode == 0
    assert not farm.root().exists()


@pytest.mark.parametrize("has_commit", [True, False])
def test_a_held_dump_with_a_damaged_manifest_is_searched_too(farm, has_commit):
    revision = farm.edit("Q21", item("Q21", SECRET))
    farm.wikidata["min_bytes"] = {"truthy": 10**6}
    assert farm.run("truthy")["truthy"].state == "held"
    next((farm.folder / "private/_held").rglob("_manifest.json")).write_text("")
    if not has_commit:
        lose_commits(farm)
    farm.hide(revision)
    farm.redact()
    assert holding(farm.folder, SECRET) == []


def test_the_finished_batches_of_a_failed_dump_are_searched_too(farm):
    revision = farm.edit("Q21", item("Q21", SECRET))
    interrupted(farm)
    assert holding(farm.folder, SECRET) != []
    farm.hide(revision)
    farm.redact()
    assert holding(farm.folder, SECRET) == []


def test_a_dump_on_its_way_out_is_searched_too(farm, monkeypatch):
    revision = farm.edit("Q21", item("Q21", SECRET))
    with monkeypatch.context() as patch:
        full_disk_at(patch, "sums.txt")
        assert farm.run("truthy")["truthy"].state == "failed"
    farm.hide(revision)
    lock = RDF_JOB.lock_of(farm.partition("rdf/truthy", "2026-10", WIKI).wiki_month)
    with ThreadPoolExecutor() as threads:
        with locked([lock]):  # as a running dump does
            takedown = threads.submit(farm.redact)
            with pytest.raises(TimeoutError):
                takedown.result(0.3)
        assert takedown.result() == [CUT]
    assert holding(farm.folder, SECRET) == []


@pytest.mark.parametrize("has_commit", [True, False])
@pytest.mark.parametrize("harm", ["manifest gone", "manifest cut", "file cut"])
def test_a_dump_that_is_too_damaged_to_cut_is_withdrawn(farm, harm, has_commit):
    secret = farm.edit("Q21", item("Q21", SECRET))
    farm.publish("truthy", "lexemes")
    path = farm.latest("truthy") if harm == "file cut" else farm.dated("2026-10") / "_manifest.json"
    if harm == "manifest gone":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:-20])
    if not has_commit:
        lose_commits(farm)
    farm.hide(secret)
    [line] = farm.redact("dry run")
    assert farm.redact() == [line]
    if has_commit and harm != "file cut":
        assert (line, faults_of(farm)) == (CUT, [])
    else:
        assert line.startswith("2026-10 truthy: withdrawn")
        assert [name for name in tree(farm.folder) if "truthy" in name] == []
    assert holding(farm.folder, SECRET) == []
    assert farm.latest("lexemes").exists()


@pytest.mark.parametrize("listed", [True, False])
def test_an_emptied_file_does_not_clear_the_other_files_of_its_dump(farm, listed):
    farm.wikidata |= {"formats": ["nt"], "compressions": ["gz", "bz2"]}
    secret = farm.edit("Q21", item("Q21", "a home address"))
    farm.publish("truthy")
    farm.latest("truthy", "nt.gz").write_bytes(b"")
    shutil.rmtree(farm.folder / "private/_revisions")
    if not listed:
        (farm.dated("2026-10") / "_manifest.json").unlink()
        lose_commits(farm)
    farm.hide(secret)
    [line] = farm.redact()
    assert line.startswith("2026-10 truthy: withdrawn, as it holds 1 hidden entity")
    assert tree(farm.root()) == []
