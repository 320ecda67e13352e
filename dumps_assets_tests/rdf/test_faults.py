"""Bad entities, failing batches and interrupted runs."""

import json
import zlib
from dataclasses import replace
from datetime import timedelta

import pyoxigraph
import pytest

from dumps_assets import months
from dumps_assets.errors import UsageError
from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.wikibase import doctor
from dumps_assets.wikibase.parts import BatchResult
from dumps_assets.work.receipts import Receipts
from dumps_assets_tests.rdf.support import (
    PUBLISHER,
    about,
    claims,
    graph_of,
    item,
    snak,
    text_of,
    tree,
    wikibase_graph,
)
from dumps_assets_tests.support.proxy import Proxy


def findings(status, level):
    return " ".join(each.message for each in status.manifest.findings if each.level == level)


def test_each_kind_of_unreadable_entity_is_named_and_the_rest_is_dumped(farm):
    deflated = zlib.compress(json.dumps(item("Q1")).encode(), wbits=-15)
    cases = {
        "Q100": ("not entity JSON", b'{"type":"item","id":"Q100","lab', "utf-8"),
        "Q101": ("deflated text is damaged", b"\xff" * 20, "utf-8,gzip"),
        "Q102": ("damaged", deflated[:-9], "utf-8,gzip"),
        "Q103": ("another entity", deflated, "utf-8,gzip"),
        "Q104": ("flagged as object", b"O:1", "object"),
        "Q105": ("recompressed", b"DB://cluster1/1/2", "external"),
        "Q106": ("blob 99999 is missing", b"DB://cluster1/99999", "external"),
        "Q107": ("no external_store.cluster9", b"DB://cluster9/1", "external"),
        "Q108": ("marked as lost", b"", "", "bad:T1"),
        "Q109": ("text row 99999 is missing", b"", "", "tt:99999"),
        "Q110": ("over the limit", zlib.compress(bytes(2**27), 1, wbits=-15), "gzip"),
        "Q111": ("nested too deeply", b'{"type":"item","x":' + b"[" * 10_000 + b"]" * 10_000 + b"}", "utf-8"),
        "Q112": ("UTF-8", b'{"type":"item","labels":{"en":{"language":"en","value":"\xff"}}}', "utf-8"),
        "Q113": ("no content", b"", ""),
    }
    revisions = {title: farm.edit(title, *stored) for title, (_, *stored) in cases.items()}
    farm.sql(f"DELETE FROM slots WHERE slot_revision_id = {revisions['Q113']}")
    farm.rdf |= {"max_failures": 14, "max_failure_share": 1}
    status = farm.run("truthy")["truthy"]
    assert status.state == "published"
    assert "14 unreadable: Q100 (page " in findings(status, "warning")
    assert [status.manifest.stats[name] for name in ("expected", "written", "redirects")] == [132, 114, 4]
    [log] = (farm.folder / "private/_logs").rglob("20261101-truthy.log")
    lines = {line.split()[1]: line for line in log.read_text().splitlines() if line.startswith("unreadable")}
    for title, (cause, *_) in cases.items():
        assert cause in lines[title]
        assert f"revision {revisions[title]})" in lines[title]
    ours = graph_of(farm.latest("truthy"))
    assert not about(ours, "Q103")
    assert about(ours, "Q114") == about(wikibase_graph("wikidata-truthy"), "Q114") != set()


def test_too_many_failures_hold_the_dump_until_they_are_mended(farm):
    farm.publish("all")
    titles = [f"Q{number}" for number in range(100, 107)]
    for title in titles:
        farm.edit(title, b"{", "utf-8")
    status = farm.run("all", month="2026-11")["all"]
    assert status.state == "held"
    assert "At most 6 are allowed" in status.cause
    assert farm.accept("2026-11", "never mind") == []
    assert farm.latest("all").readlink().parent.name == "20261101"
    assert not farm.dated("2026-11").exists()

    for title in titles:
        farm.edit(title, item(title))
    assert farm.publish("all", month="2026-11")["all"]["reused"] == 125
    assert farm.latest("all").readlink().parent.name == "20261201"


def test_unknown_datatypes_and_strict_rejects_are_counted(farm):
    farm.sql("""INSERT INTO wb_property_info VALUES (70, 'edtf', '{"type":"edtf"}')""")
    snaks = (
        snak("P70", "2020~"),
        snak("P70", "2021?"),
        snak("P71", {"x": 1}, "polygon"),
        snak("P7", "no scheme"),
    )
    farm.edit("Q21", item("Q21", claims=claims("Q21", *snaks)))
    found = farm.run("all", "truthy")
    assert found["all"].state == "published"
    assert "2 unknown datatypes: edtf (2 uses), value type polygon (1 uses)" in findings(
        found["all"], "warning"
    )
    assert b'/P70> "2020~" .' in text_of(farm.latest("truthy"))
    for dump, status in found.items():
        lines = text_of(farm.latest(dump)).splitlines()
        assert status.manifest.stats["strict_rejects"] == sum(map(is_rejected, lines)) > 0
        assert status.manifest.stats["broken_values"] == 3


def is_rejected(line):
    try:
        list(pyoxigraph.parse(line, pyoxigraph.RdfFormat.N_TRIPLES))
    except SyntaxError:
        return True
    return False


def test_ordinary_pages_in_an_entity_namespace_are_not_entities(farm):
    revision = farm.edit("Q21", b"Welcome", "utf-8")
    farm.sql(f"UPDATE content SET content_model = 3 WHERE content_id = {revision}")
    farm.sql("UPDATE page SET page_title = 'Main_Page' WHERE page_title = 'Q21'")
    stats = farm.publish("truthy")["truthy"]
    assert (stats["expected"], stats["entities"], stats["failures"]) == (131, 131, 0)


def wrap_lbzip2(farm, script):
    """Have `script` run before each compression, with the number of that call in $n."""
    program, calls = farm.folder / "lbzip2.sh", farm.folder / "calls"
    calls.write_text("")
    counted = f"echo >> {calls}; n=$(wc -l < {calls}); {script}"
    program.write_text(f'#!/bin/sh\n{counted}\nexec lbzip2 "$@"\n')
    program.chmod(0o755)
    farm.wikidata["compressions"] = ["gz", "bz2"]
    farm.rdf |= {"lbzip2": "./lbzip2.sh", "workers": 1, "batch_size": 40}
    return lambda: calls.read_text().count("\n")


@pytest.mark.parametrize(
    "fault",
    [
        "exit 3",
        "lbzip2 | head -c 900; exit",
        "head -c 900 | lbzip2; cat > /dev/null; exit",
        "lbzip2; echo done; exit",  # readers of the joined file would stop at this text
        "kill -9 $PPID",
    ],
)
def test_a_batch_that_fails_once_is_tried_again_alone(farm, fault):
    calls = wrap_lbzip2(farm, f"if [ $n = 2 ]; then {fault}; fi")
    batches = farm.publish("all")["all"]["batches"]
    assert calls() == batches + 2  # the header, and the second try
    assert sum("tried again" in line for line in farm.messages.lines) == 1
    assert graph_of(farm.latest("all", "nt.bz2")) == wikibase_graph("wikidata-all")


def interrupted(farm):
    """Leave `all` with two batches done."""
    calls = wrap_lbzip2(farm, "if [ $n -gt 2 ]; then echo no space >&2; exit 1; fi")
    status = farm.run("all")["all"]
    assert status.state == "failed"
    assert "pages 80 to 119" in status.cause
    assert "no space (after 3 tries)" in status.cause
    assert calls() == 5  # the later batches never started
    assert not (farm.folder / "dumps").exists()
    [folder] = {path.parent for path in (farm.folder / "private/_work").rglob("*.receipt")}
    return WorkFolder(folder), wrap_lbzip2(farm, "true")


def test_the_next_run_continues_a_failed_dump(farm):
    _, calls = interrupted(farm)
    batches = farm.publish("all")["all"]["batches"]
    assert calls() == batches - 2 + 1
    assert graph_of(farm.latest("all", "nt.bz2")) == wikibase_graph("wikidata-all")
    assert tree(farm.folder / "private/_work") == []


def test_old_and_damaged_batches_are_made_again(farm, monkeypatch):
    folder, calls = interrupted(farm)
    receipts, yesterday = Receipts(folder, BatchResult), months.now() - timedelta(hours=25)
    old, damaged = (receipts.load(name, any_run=True) for name in ("0-40", "40-80"))
    fingerprint = folder.load("0-40.receipt", dict)["fingerprint"]
    with monkeypatch.context() as patch:
        patch.setattr(months, "now", lambda: yesterday)
        replace(receipts, fingerprint=fingerprint).save("0-40", replace(old, read_at=yesterday.isoformat()))
    (folder.path / damaged.files["nt.bz2"].name).write_bytes(b"BZh")
    batches = farm.publish("all")["all"]["batches"]
    assert calls() == batches + 1
    assert graph_of(farm.latest("all", "nt.bz2")) == wikibase_graph("wikidata-all")


def test_a_part_that_changes_before_assembly_is_never_published(farm):
    work = farm.folder / "private/_work"
    wrap_lbzip2(
        farm, f"if [ $n = 3 ]; then for f in $(find {work} -name '*.bz2' -size +0); do echo > $f; done; fi"
    )
    assert "would not decompress whole" in farm.run("all")["all"].cause
    assert not (farm.folder / "dumps").exists()
    farm.publish("all")


@pytest.mark.parametrize(
    ("query", "place"),
    [(b"pi_info", ""), (b"page_id < 120", "pages 80 to 119: "), (b"blob_text", "pages 0 to 39: ")],
)
def test_a_database_that_goes_away_publishes_nothing_until_it_is_back(farm, query, place):
    farm.rdf |= {"batch_size": 40, "workers": 1}
    clean = farm.from_nothing()
    counts = clean.publish("all", "truthy")
    with Proxy(farm.server.port, query, times=4, after=30) as farm.server:
        for status in farm.run("all", "truthy").values():
            assert status.state == "failed"
            assert status.cause.startswith(f"{place}127.0.0.1:{farm.server.port}: Lost connection")
            assert status.cause.endswith("(after 3 tries)")
        assert not (farm.folder / "dumps").exists()
        again = farm.publish("all", "truthy")  # and outlasts one more cut
    for dump, stats in again.items():
        assert graph_of(farm.latest(dump)) == graph_of(clean.latest(dump))
        assert (stats["entities"], stats["triples"]) == (counts[dump]["entities"], counts[dump]["triples"])


def test_one_dump_failing_leaves_the_others(farm):
    farm.sql("DROP TABLE image", wiki="commonswiki")
    found = farm.run()
    assert {dump for dump, each in found.items() if each.state != "published"} == {"mediainfo"}
    assert "image" in found["mediainfo"].cause


def test_a_late_month_is_refused_unless_allowed(farm):
    farm.edit("Q21", item("Q21"))
    assert "too late to stand for 2026-08" in farm.run("lexemes", month="2026-08")["lexemes"].cause
    assert "taken late" in findings(
        farm.run("lexemes", month="2026-08", allow_late=True)["lexemes"], "warning"
    )


def test_doctor_names_each_mismatch(farm):
    assert doctor.problems(farm.settings, "2026-10") == {"wikidatawiki": [], "commonswiki": []}
    farm.wikidata |= {"namespaces": {"item": 0, "property": 122}, "units_file": "absent.json"}
    farm.commons["compressions"] = ["bz2"]
    farm.rdf["lbzip2"] = "/absent/lbzip2"
    farm.config["wikis"]["wikidatawiki"]["external_store"] = {"cluster1": {}}
    found = doctor.problems(farm.settings, "2026-10")
    expected = ["units_file", "set it to 120", "external_store.cluster2]", "external_store.cluster1"]
    for words, line in zip(expected, found["wikidatawiki"], strict=True):
        assert words in line
    [line] = found["commonswiki"]
    assert "cannot run lbzip2" in line


def test_doctor_names_entities_that_a_dump_would_lack(farm):
    farm.wikidata["namespaces"] = {"property": 120}
    [line] = doctor.problems(farm.settings, "2026-10")["wikidatawiki"]
    assert "namespaces.item is not set, but those entities are in 0" in line


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"file_suffix": "beta"}, "file_suffix: must start with - or _"),
        ({"data_uri": "/wiki/"}, "data_uri: must be an absolute URI"),
        ({"publisher": PUBLISHER | {"homepage": "https://lights.example/100%"}}, "homepage: must be"),
        ({"publisher": PUBLISHER | {"dumps_url": "https://lights.example:port/"}}, "dumps_url: must be"),
        ({"namespaces": {"mediainfo": 6, "property": 120}}, "properties have one source"),
    ],
)
def test_settings_that_would_spoil_a_dump_are_refused(farm, change, words):
    farm.commons |= change
    with pytest.raises(UsageError, match=words):
        farm.run()
