"""The daily search for hidden revisions that only a dump holds."""

from datetime import timedelta

import numpy as np
import pytest
from dumps_assets.lake.state import standings

from dumps_assets.lake.locks import locked
from dumps_assets.operations.takedown import redact_wiki
from dumps_assets.reconciliation.job import findings_shelf, reconcile
from dumps_assets.wikibase import revisions
from dumps_assets.wikibase.project import Project
from dumps_assets_tests.rdf.support import item

WIKI = "wikidatawiki"
DAY = timedelta(days=1)


def hidden_since(farm, month, since):
    task = farm.task(month, wikis=[WIKI])
    reconcile(task, since)
    dataset = "recent_revision_mismatches" if since else "revision_mismatches"
    [status] = standings(findings_shelf(task, task.wikis[0]), [dataset])
    return [(each.level, each.message) for each in status.manifest.findings if each.check == "hidden_since"]


def found(farm, revision):
    tainted = revisions.search(Project(farm.settings, "wikidata").store, np.array([revision]))
    return [(copy.date, ids) for copy, ids, _ in tainted]


@pytest.mark.parametrize(("visibility", "level"), [("public", "error"), ("internal", "warning")])
def test_a_revision_saved_between_the_tables_and_the_dump_is_found(farm, visibility, level):
    farm.with_all_tables()
    farm.config["defaults"]["visibility"] = visibility
    for month in ("2026-10", "2026-11"):
        assert farm.snapshot(month, ["revision"], wikis=[WIKI]) == {}
    secret = farm.edit("Q21", item("Q21", "a home address"))
    farm.publish("truthy", "lexemes")
    farm.edit("Q21", item("Q21"))
    farm.sql(f"UPDATE revision SET rev_deleted = 6 WHERE rev_id = {secret}")  # dumps have no such fields
    assert hidden_since(farm, "2026-11", DAY) == [("ok", "")]

    farm.sql(f"UPDATE revision SET rev_deleted = 9 WHERE rev_id = {secret}")
    message = "2026-10 shows 1 entity in rdf/truthy that the wiki has hidden since; run: dumps-assets redact"
    exposed = [(level, f"{message} --wiki {WIKI}")]
    with locked([Project(farm.settings, "wikidata").store.lock]):  # as a running dump does
        assert hidden_since(farm, "2026-11", DAY) == exposed
    assert hidden_since(farm, "2026-10", None) == exposed
    assert hidden_since(farm, "2026-11", None) == [("ok", "")]
    redact_wiki(farm.task("2026-11", wikis=[WIKI]), lambda _: True)
    assert hidden_since(farm, "2026-11", DAY) == [("ok", "")]

    farm.publish("truthy")
    next(Project(farm.settings, "wikidata").store.root.glob("2*/*truthy*")).write_bytes(b"")
    level, message = hidden_since(farm, "2026-11", DAY)[1]
    assert level == "error"
    assert message.startswith("2026-10 was not searched in full: rdf/truthy: it has no intact file")


def test_a_dump_is_decompressed_once_and_its_list_goes_with_it(farm, monkeypatch):
    reads, read_text = [], revisions.read_text
    monkeypatch.setattr(revisions, "read_text", lambda *file: reads.append(file) or read_text(*file))
    monkeypatch.setattr(revisions, "_IDS_AT_ONCE", 7)
    secret = farm.edit("Q21", item("Q21", "a home address"))
    farm.publish("truthy")
    assert found(farm, secret + 1) == []
    assert found(farm, secret) == [("20261101", (secret,))]
    assert len(reads) == 1

    later = farm.edit("Q21", item("Q21"))
    farm.publish("truthy", refresh=True)
    assert found(farm, secret) == []
    assert found(farm, later) == [("20261101", (later,))]
    assert len(list((farm.folder / "private/_revisions").rglob("*.parquet"))) == 1


@pytest.mark.parametrize("name", ["*.parquet", "_manifest.json"])
@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
def test_a_damaged_list_is_made_again(farm, name, harm):
    secret = farm.edit("Q21", item("Q21", "a home address"))
    farm.publish("truthy")
    found(farm, secret)
    harm(*(farm.folder / "private/_revisions").rglob(name))
    assert found(farm, secret) == [("20261101", (secret,))]


def test_a_dump_that_is_withdrawn_during_the_search_is_not_called_damaged(farm, monkeypatch):
    secret = farm.edit("Q21", item("Q21", "a home address"))
    farm.publish("truthy")
    store = Project(farm.settings, "wikidata").store
    monkeypatch.setattr(revisions, "is_intact", lambda *_: store.withdraw("20261101", "truthy") or True)
    assert found(farm, secret) == []


@pytest.mark.parametrize("passage", ["release", "refresh", "withdrawal"])
def test_a_dump_that_a_kill_left_half_in_or_out_is_found(farm, monkeypatch, passage):
    def killed(*_):
        raise KeyboardInterrupt

    store = Project(farm.settings, "wikidata").store
    if passage == "refresh":
        farm.publish("truthy")
        assert found(farm, 10**9) == []  # which leaves the old dump's list
    secret = farm.edit("Q21", item("Q21", "a home address"))
    if passage == "withdrawal":
        farm.publish("truthy")
        (store.root / "20261101/_manifest.json").unlink()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("dumps_assets.lake.dumps.write_sums", killed)
        store.withdraw("20261101", "truthy") if passage == "withdrawal" else farm.run("truthy", refresh=True)
    assert found(farm, secret) == [("20261101", (secret,))]
    assert ("does not list" in "".join(store.faults("20261101"))) == (passage == "withdrawal")
