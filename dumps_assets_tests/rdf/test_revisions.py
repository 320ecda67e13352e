"""The daily search for hidden revisions that only a dump holds."""

import shutil
from datetime import timedelta

import numpy as np
import pytest

from dumps_assets.lake.dumps import DumpPartition
from dumps_assets.lake.locks import locked
from dumps_assets.wikibase import revisions
from dumps_assets.wikibase.catalog import RDF_JOB
from dumps_assets_tests.rdf.support import item, published_dumps, text_of
from dumps_assets_tests.support.jobs import reconcile, statuses_of
from dumps_assets_tests.support.project import Inline

WIKI = "wikidatawiki"
DAY = timedelta(days=1)


def hidden_since(farm, month, since):
    task = farm.task(month, wikis=[WIKI])
    reconcile(task, since)
    dataset = "recent_revision_mismatches" if since else "revision_mismatches"
    [status] = statuses_of(task, [dataset])
    return [(each.level, each.message) for each in status.manifest.findings if each.check == "hidden_since"]


def found(farm, revision):
    hidden = np.array([revision])
    results = [
        (each.folder.name, revisions.SearchDump(each, each.folder, manifest, hidden).run())
        for each, manifest in published_dumps(farm)
    ]
    return [(date, tuple(ids)) for date, ids in results if len(ids)]


def lose_lists(farm):
    """Format 1 had none until a dump's first search."""
    shutil.rmtree(farm.folder / "private/_revisions")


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
    partition = farm.partition("rdf/truthy", "2026-10", WIKI)
    with locked([RDF_JOB.lock_of(partition.wiki_month)]):  # as a running dump does
        assert hidden_since(farm, "2026-11", DAY) == exposed
    assert hidden_since(farm, "2026-10", None) == exposed
    assert hidden_since(farm, "2026-11", None) == [("ok", "")]
    farm.redact()
    assert hidden_since(farm, "2026-11", DAY) == [("ok", "")]

    farm.publish("truthy", refresh=True)
    next(partition.folder.glob("*truthy*")).write_bytes(b"")
    lose_lists(farm)
    level, message = hidden_since(farm, "2026-11", DAY)[1]
    assert level == "error"
    assert message.startswith("2026-10 was not searched in full: rdf/truthy: ")
    assert "it has no intact file" in message


def test_a_dump_is_decompressed_once_and_its_list_goes_with_it(farm, monkeypatch):
    reads, read_text = [], revisions.read_text
    monkeypatch.setattr(revisions, "read_text", lambda *file: reads.append(file) or read_text(*file))
    monkeypatch.setattr(revisions, "_IDS_AT_ONCE", 7)
    secret = farm.edit("Q21", item("Q21", "a home address"))
    farm.publish("truthy")
    assert (found(farm, secret), reads) == ([("20261101", (secret,))], [])
    lose_lists(farm)
    assert found(farm, secret + 1) == []
    assert found(farm, secret) == [("20261101", (secret,))]
    assert len(reads) == 1

    later = farm.edit("Q21", item("Q21"))
    farm.publish("truthy", refresh=True)
    assert found(farm, secret) == []
    assert found(farm, later) == [("20261101", (later,))]
    assert len(list((farm.folder / "private/_revisions").rglob("*.ids"))) == 1


@pytest.mark.parametrize("name", ["*.ids", "*.written"])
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
    farm.hide(secret)
    lose_lists(farm)
    farm.engine = Inline()
    monkeypatch.setattr(revisions, "file_damage", lambda *_: farm.withdraw("2026-10", "truthy"))
    assert farm.redact("dry run") == []


@pytest.mark.parametrize("passage", ["release", "refresh", "withdrawal"])
def test_a_dump_that_a_kill_left_half_in_or_out_is_found(farm, monkeypatch, passage):
    def killed(*_):
        raise KeyboardInterrupt

    if passage == "refresh":
        farm.publish("truthy")
    secret = farm.edit("Q21", item("Q21", "a home address"))
    if passage == "withdrawal":
        farm.publish("truthy")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DumpPartition, "clear" if passage == "withdrawal" else "place", killed)
        farm.withdraw("2026-10", "truthy") if passage == "withdrawal" else farm.run("truthy", refresh=True)
    farm.hide(secret)
    [line] = farm.redact("dry run")
    assert line.startswith("2026-10 truthy: ")
    farm.redact()
    files = list(farm.folder.rglob("*.gz"))
    assert bool(list(farm.root().rglob("*.gz"))) == (passage != "withdrawal")
    assert not any(b"a home address" in text_of(path) for path in files)
    assert farm.redact("dry run") == []
