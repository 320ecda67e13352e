"""When the API's answer lets a public wiki be published."""

import json
from contextlib import closing

import pytest

from dumps_assets.sources.site_api import NotAsked, Refused, SiteApi
from dumps_assets_tests.support.api import scripted_api, self_signed
from dumps_assets_tests.support.project import OCTOBER, Project

SERVER = "mysql://reader@127.0.0.1"


def siteinfo(wiki_id="dewiki", extensions=()):
    general = {"sitename": "Quillpedia", "wikiid": wiki_id}
    query = {"general": general, "extensions": [{"name": name} for name in extensions]}
    return 200, {}, json.dumps({"query": query}).encode()


@pytest.fixture
def doubt(tmp_path):
    """The doubt about the wiki `dewiki`, whose API is at a place or gives a scripted reply."""

    def ask(api, database="sqlite:///dewiki.sqlite", **defaults):
        if not isinstance(api, str):
            with scripted_api(api) as (url, _):
                return ask(url, database, **defaults)
        settings = Project(
            tmp_path, database, {"dewiki": "1"}, defaults={"api": api, "ignore_doubts": None, **defaults}
        ).settings
        with closing(SiteApi(settings)) as site:
            found = site.doubt(settings.wiki("dewiki"), OCTOBER)
            assert site.may_be_named(settings.wiki("dewiki"), OCTOBER) == (found is None)
        assert found is None or ("\n" not in found and "not published" not in found)
        return found

    return ask


@pytest.mark.parametrize(
    ("api", "cause"),
    [
        ((503, {}, b""), "HTTP 503"),
        ((200, {}, b"<html>Main Page"), "not a JSON reply"),
        ((200, {}, b"{}"), "not a siteinfo"),
        ((200, {}, b'{"query": []}'), "not a siteinfo"),
        ((200, {}, b'{"general": {"sitename": "Q"}, "extensions": ["Lockdown"]}'), "not a siteinfo"),
        ("missing.json", "cannot read the saved API reply"),
    ],
)
def test_no_usable_answer_is_a_doubt_that_no_setting_overrules(doubt, api, cause):
    found = doubt(api, ignore_doubts=["wiki_id", "api"])
    assert cause in found
    assert "run again" in found


def test_a_saved_reply_needs_neither_id_nor_extensions(doubt, tmp_path):
    (tmp_path / "saved.json").write_text('{"query": {"general": {"sitename": "Quillpedia"}}}')
    assert doubt("saved.json") is None


@pytest.mark.parametrize(
    ("reply", "is_private"),
    [((200, {}, b'{"error": {"code": "readapidenied"}}'), True), ((403, {}, b""), False)],
)
def test_only_mediawikis_own_refusal_says_that_the_wiki_is_private(doubt, reply, is_private):
    with pytest.raises(Refused, match='set visibility = "internal"') as refusal:
        doubt(reply)
    assert refusal.value.is_private == is_private
    assert "not published" not in str(refusal.value)


def test_an_account_in_the_url_is_not_used(doubt):
    with scripted_api(siteinfo()) as (url, requests), pytest.raises(NotAsked):
        doubt(url.replace("//", "//admin@"))
    assert requests == []


def test_certificates_are_verified_against_the_systems(doubt, tmp_path, monkeypatch):
    own, misnamed = self_signed(tmp_path), self_signed(tmp_path, "127.0.0.2")
    with scripted_api(siteinfo(), certificate=own) as (url, requests):
        assert "SSL_CERT_FILE" in doubt(url)
        assert requests == []
        monkeypatch.setenv("SSL_CERT_FILE", str(own))
        assert doubt(url) is None
        assert "extensions" in requests[0][1]
    monkeypatch.setenv("SSL_CERT_FILE", str(misnamed))
    with scripted_api(siteinfo(), certificate=misnamed) as (url, _):
        assert "mismatch" in doubt(url)


@pytest.mark.parametrize(
    ("database", "prefix", "own", "other"),
    [
        (f"{SERVER}/dewiki_p", "", "dewiki", "enwiki"),
        (f"{SERVER}/backup", "mw_", "dewiki-mw_", "dewiki-old_"),
        (f"{SERVER}/my-farm", "de_", "my-farm-de_", "my-farm"),
        (f"{SERVER}/farm_{{snapshot}}", "de_", "farm-de_", "farm-en_"),
        (f"{SERVER}/wiki.de", "", "Wiki.de", "wiki"),
        ("sqlite:///data/my_wiki.sqlite", "", "my_wiki", "my_wiki-de_"),
        ("sqlite:///{snapshot}/my.wiki.db", "", "my.wiki", "my"),
    ],
)
def test_a_wikis_id_follows_from_its_name_or_its_database(doubt, database, prefix, own, other):
    assert doubt(siteinfo(own), database, table_prefix=prefix) is None
    assert "another wiki's id" in doubt(siteinfo(other), database, table_prefix=prefix)
    assert doubt(siteinfo(other), database, table_prefix=prefix, ignore_doubts=["wiki_id"]) is None


@pytest.mark.parametrize(
    "name",
    [
        *("Lockdown", "CategoryLockdown", "SemanticACL", "Semantic ACL", "IntraACL", "PermissionACL2"),
        *("AccessControl", "NSFileRepo", "PagePermissions", "PageOwnership", "BlueSpicePageAccess"),
        *("Simple Security", "Restrict access by category and group"),
    ],
)
def test_an_extension_that_restricts_reading_is_named(doubt, name):
    assert f'"{name}"' in doubt(siteinfo(extensions=["Cite", name]), ignore_doubts=["wiki_id"])


def test_each_extension_is_overruled_by_its_own_name(doubt):
    both = siteinfo(extensions=["Lockdown", "Semantic ACL"])
    assert "Lockdown" not in doubt(both, ignore_doubts=["lockdown"])
    assert doubt(both, ignore_doubts=["Lockdown", "SemanticACL"]) is None


def test_extensions_that_only_sound_alike_raise_no_doubt(doubt):
    names = ["TitleBlacklist", "SecurePoll", "ProtectSite", "ProtectionIndicators", "AccessibilityToolbar"]
    assert doubt(siteinfo(extensions=[*names, "OracleSearch", "Semantic MediaWiki", "MetaClass"])) is None
