"""Against a dump server on loopback."""

import bz2
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest

from dumps_assets.errors import UsageError
from dumps_assets.sources.dump_files.web import DumpServer
from dumps_assets.tables.from_files import fetching
from dumps_assets_tests.dump_files.support import DUMPS, document, dump_server, files_project, page, revision
from dumps_assets_tests.support.project import NOVEMBER, Project

STUBS = "stub-meta-history.xml.gz"


@pytest.fixture
def site():
    with dump_server(DUMPS) as server:
        yield server


@pytest.fixture
def project(site, tmp_path):
    return files_project(tmp_path, site.url + "/{wiki}", "enwiki")


def asked(site, ending=STUBS):
    return [(time, part) for time, path, part in site.requests if path.endswith(ending)]


def test_only_what_is_needed_is_fetched_and_only_once(site, project):
    assert project.snapshot(NOVEMBER, ["revision"]) == {}
    assert project.snapshot(NOVEMBER, ["revision"], refresh=True) == {}
    files = [
        path.partition("-20261201-")[2]
        for _, path, _ in site.requests
        if not path.endswith("dumpstatus.json")
    ]
    assert files == [STUBS, "siteinfo2-namespacesv2.json.gz"]
    assert project.messages.lines[0].startswith("enwiki: downloading 1 of its files, 236kB")
    assert project.messages.lines[1].startswith("enwiki: 236kB of 236kB")


@pytest.mark.parametrize("faults", [["drop"], ["drop", "no range"]])
def test_a_broken_download_resumes(site, project, faults):
    site.faults[STUBS] = faults
    assert project.snapshot(NOVEMBER, ["revision"]) == {}
    assert [part for _, part in asked(site)] == [None, "bytes=118130-"]


def test_a_long_download_reports_as_it_goes(site, project, monkeypatch):
    monkeypatch.setattr(fetching, "SECONDS_IN_A_PIECE", 0)
    assert project.snapshot(NOVEMBER, ["revision"]) == {}
    assert len({line for line in project.messages.lines if " of 236kB" in line}) > 2


def test_a_wrong_checksum_is_never_read_or_kept(site, project):
    site.faults[STUBS] = ["garble"] * 3
    assert f"{STUBS} is damaged or wrong" in project.snapshot(NOVEMBER, ["revision"])["enwiki:revision"].cause
    assert project.snapshot(NOVEMBER, ["revision"]) == {}
    next(project.folder.rglob(f"*{STUBS}")).write_bytes(b"damaged in the cache")
    assert project.snapshot(NOVEMBER, ["revision"], refresh=True) == {}


def test_retry_after_is_honoured(site, project):
    site.faults[STUBS] = ["busy 99999", "busy 1"]
    assert "asks for a wait of 99999 s" in project.snapshot(NOVEMBER, ["revision"])["enwiki:revision"].cause
    assert project.snapshot(NOVEMBER, ["revision"]) == {}
    _, (refused, _), (served, _) = asked(site)
    assert served - refused >= 1


def test_connections_are_capped(site, tmp_path):
    site.delay, server = 0.15, DumpServer(tmp_path, 2, None)
    with ThreadPoolExecutor(5) as pool:
        assert all(pool.map(server.read, [f"{site.url}/enwiki/"] * 5))
    assert site.most_open == 2


def test_one_file_at_an_address(site, tmp_path):
    project = files_project(tmp_path, site.url + "/single/jawiki-special-export.xml.gz", "jawiki")
    assert project.snapshot(NOVEMBER, ["page"]) == {}
    assert len(project.rows("page", NOVEMBER, "jawiki")) == 12


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ({"dump_files": "ftp://127.0.0.1/dumps"}, "give a folder"),
        ({"dump_files": "https://me:secret@127.0.0.1/dumps"}, "no account, password"),
        ({"dump_files": "mirror", "database": "sqlite:///wiki"}, "not both"),
    ],
)
def test_bad_settings(tmp_path, own, cause):
    with pytest.raises(UsageError, match=cause) as error:
        Project(tmp_path, "sqlite:///wiki", {"wiki": "1"}, overrides={"wiki": own}).task(NOVEMBER)
    assert "secret" not in str(error.value)


def test_from_init_to_history_on_the_command_line(site, tmp_path):
    def command(*arguments, status=0):
        config = ("--config", tmp_path / "dumps.toml")
        result = subprocess.run(
            [sys.executable, "-m", "dumps_assets", *config, *arguments], capture_output=True, text=True
        )
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    command("init", tmp_path, "--from-dumps", site.url, "jawiki")
    settings = tmp_path / "dumps.toml"
    settings.write_text(
        f'last_snapshot = "{NOVEMBER}"\n'
        + re.sub(r'first_snapshot = ".*"', f'first_snapshot = "{NOVEMBER}"', settings.read_text())
    )
    assert "ok: jawiki: 11 tables from" in command("doctor")
    assert not asked(site, ".gz")
    assert "jawiki: downloading 8 of its files" in command("run")
    assert command("sql", "SELECT count(revision_id) AS n FROM mediawiki_history").split() == ["n", "497"]
    assert "no database to compare with" in command("reconcile", status=2)


def test_content_file_exports_are_found_by_listings_and_their_checksums(tmp_path):
    (folder := tmp_path / "wiki/2026-12-01/xml/bzip2").mkdir(parents=True)
    parts = {
        "p1p1": [page(1, [revision(1)])],
        "p2r2r2": [page(2, [revision(2)])],
        "p2r3r3": [page(2, [revision(3)])],
    }
    files = {f"wiki-2026-12-01-{name}.xml.bz2": bz2.compress(document(each)) for name, each in parts.items()}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (folder / "SHA256SUMS").write_text(
        "".join(f"{sha256(each).hexdigest()}  {name}\n" for name, each in files.items())
    )
    with dump_server(tmp_path) as site:
        project = files_project(tmp_path, site.url + "/{wiki}", "wiki")
        (last := folder / name).rename(tmp_path / "aside")
        assert f"{last.name} answers HTTP 404" in project.snapshot(NOVEMBER, ["page"])["wiki:page"].cause
        (tmp_path / "aside").rename(last)
        assert project.snapshot(NOVEMBER, ["page"]) == {}
    assert [row["page_latest"] for row in project.rows("page", NOVEMBER, "wiki")] == [1, 3]
