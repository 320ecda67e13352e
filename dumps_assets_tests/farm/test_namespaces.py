import gzip
import json
from contextlib import closing

import pytest

from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.sources.site_api import MAX_REPLY_BYTES
from dumps_assets_tests.support.api import scripted_api
from dumps_assets_tests.support.jobs import statuses_of
from dumps_assets_tests.support.project import FARM, OCTOBER, SHARED, Project

VERSION_2 = (FARM / "siteinfo" / "dewiki.json").read_bytes()
MAXLAG = (200, {"Retry-After": "1"}, b'{"error": {"code": "maxlag"}}')


def in_version_1(reply):
    def old(member, text):
        flags = {key: "" if value is True else value for key, value in member.items() if value is not False}
        return flags | {"*": flags.pop(text)}

    query = json.loads(reply)["query"]
    query["namespaces"] = {key: old(each, "name") for key, each in query["namespaces"].items()}
    query["namespacealiases"] = [old(each, "alias") for each in query["namespacealiases"]]
    return json.dumps({"query": query}).encode()


def take(folder, api):
    """The rows by namespace, or the cause of the failure."""
    project = Project(
        folder, "sqlite:///unused", {"dewiki": "1"}, contact="ops@wikis.example", defaults={"api": api}
    )
    task = project.task(OCTOBER)
    with closing(task.api):
        materialize(task, ["namespace_mapping"])
    (status,) = statuses_of(task, ["namespace_mapping"])
    return status.cause or {
        row["namespace"]: row for row in project.rows("namespace_mapping", OCTOBER, "dewiki")
    }


def test_both_format_versions_live_or_saved(tmp_path):
    saved = take(tmp_path / "saved", str(FARM / "siteinfo" / "dewiki.json"))
    assert (saved[2]["namespace_canonical_name"], saved[2]["namespace_localized_name"]) == (
        "User",
        "Benutzer",
    )
    assert saved[2]["namespace_aliases"] == ["Benutzerin"]
    assert [number for number, row in saved.items() if row["namespace_is_content"]] == [0]
    assert (saved[0]["hostname"], saved[0]["dbname"], saved[0]["language"]) == (
        "de.wikis.example",
        "dewiki",
        "de",
    )
    for name, body in (("one", in_version_1(VERSION_2)), ("two", VERSION_2)):
        with scripted_api((200, {}, body)) as (url, _):
            assert take(tmp_path / name, url) == saved


def test_a_busy_site_is_asked_again_when_it_says(tmp_path):
    with scripted_api(MAXLAG, (429, {}, b"<html>Slow down"), (200, {}, VERSION_2)) as (url, requests):
        assert take(tmp_path, url)[6]["namespace_localized_name"] == "Datei"
    (first, path, agent), (second, _, _), _ = requests
    assert second - first >= 1
    assert "maxlag=5" in path
    assert agent.startswith("dumps-assets/")
    assert agent.endswith("(ops@wikis.example)")


@pytest.mark.parametrize(
    ("reply", "cause", "asked"),
    [
        ((200, {}, b'{"error": {"code": "readapidenied"}}'), "refuses anonymous readers", 1),
        ((200, {}, b'{"error": {"code": "badvalue"}}'), "answers with the error badvalue", 1),
        ((200, {}, b"<html>Main Page"), "is not a JSON reply", 1),
        ((200, {}, b"[" * 10_000 + b"]" * 10_000), "is not a JSON reply", 1),
        ((200, {}, b'{"query": {"general": {"sitename": "Wiki"}}}'), "lacks 'namespacealiases'", 1),
        (
            (200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 3 * MAX_REPLY_BYTES, 1)),
            "may hold at most",
            1,
        ),
        ((404, {}, b""), "HTTP 404", 1),
        ((503, {}, b""), "HTTP 503", 3),
        ((429, {"Retry-After": "3600"}, b""), "asks for a wait of 3600 s", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_failures_name_their_cause(tmp_path, reply, cause, asked):
    with scripted_api(reply) as (url, requests):
        assert cause in take(tmp_path, url)
    assert len(requests) == asked


def test_a_reply_without_core_namespaces_is_held(tmp_path):
    reply = json.loads(VERSION_2)
    del reply["query"]["namespaces"]["2"]
    with scripted_api((200, {}, json.dumps(reply).encode())) as (url, _):
        assert take(tmp_path, url) == "the core namespaces [2] are missing"


@pytest.mark.skipif(not SHARED.exists(), reason="outside data")
def test_real_replies_agree_with_wikimedias_own_map(tmp_path):
    public = SHARED / "fixtures" / "public"
    with gzip.open(public / "project_namespace_map-2023-09.jsonl.gz") as lines:
        theirs = [
            row for row in map(json.loads, lines) if row["dbname"] == "dewiki" and row["namespace"] <= 15
        ]
    assert len(theirs) == 18
    for version in ("v1", "v2"):
        ours = take(tmp_path / version, str(public / "siteinfo" / f"dewiki.{version}.json"))
        for row in theirs:
            for column in (
                "hostname",
                "namespace_localized_name",
                "namespace_is_content",
                "namespace_case_setting",
            ):
                assert ours[row["namespace"]][column] == row.get(column, "")
    assert "WP" in take(tmp_path / "zh", str(public / "siteinfo" / "zhwiki.v2.json"))[4]["namespace_aliases"]
