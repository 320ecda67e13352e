"""What `run`, `status` and `doctor` say of odd wikis and of an incomplete lake."""

import json

import pytest

from dumps_assets.cli import main
from dumps_assets_tests.commands.sample import Sample
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER


@pytest.fixture
def odd(one_wiki):
    def make(fixture):
        project = one_wiki(last_snapshot=OCTOBER)
        project.sql((FARM.parent / "odd" / f"{fixture}.sql").read_text())
        return project

    return make


@pytest.fixture
def said(capsys):
    def run(project, status, *arguments):
        capsys.readouterr()
        found = main(["--config", str(project.write()), *arguments])
        text = "".join(capsys.readouterr())
        assert found == status, text
        return text

    return run


def lines_with(part, text):
    return [line for line in text.splitlines() if part in line]


def test_accept_is_not_proposed_for_a_hold_that_it_cannot_lift(odd, said):
    project = odd("accept-hint-misleads")
    for text in (said(project, 1, "run", "--select", "tables/revision"), said(project, 0, "status")):
        assert "wiki:revision held: 1 rows repeat the key" in text
        assert "accept" not in text


def test_a_warning_shows_beside_another_wikis_failure(odd, said, server):
    project = odd("warnings-hidden-by-failure")
    project.wikis["lostwiki"] = "1"
    project.config["wikis"]["lostwiki"] = {"database": server.url("lostwiki")}
    for text in (
        said(project, 1, "run", "--select", "+history/mediawiki_history"),
        said(project, 0, "status"),
    ):
        assert [line for line in lines_with("warning: wiki:", text) if " 38 " in line], text
        [failure] = lines_with("Unknown database", text)
        assert failure.startswith("lostwiki:")
    assets = json.loads(said(project, 0, "status", "--json"))["wikis"]["wiki"]
    assert any("38" in line for line in assets["history/mediawiki_history"]["warnings"])


def test_a_schema_that_is_too_old_gets_one_line_and_nothing_is_published(odd, said):
    project = odd("too-old-not-named")
    for text in (
        said(project, 1, "run", "--select", "group:tables", "--quiet"),
        "\n".join(lines_with("failed: ", said(project, 0, "status"))),
        "\n".join(lines_with("error: ", said(project, 1, "doctor"))),
    ):
        [line] = text.splitlines()
        assert "older than MediaWiki 1.35" in line and "update.php" in line
    assert list(project.folder.glob("lake/**/*.parquet")) == []


def test_one_edit_in_the_future_is_published_with_a_warning(odd, said):
    project = odd("one-future-timestamp")
    for text in (said(project, 0, "run", "--select", "tables/revision"), said(project, 0, "status")):
        [line] = lines_with("warning: wiki:revision", text)
        assert line.endswith("with ids such as 12")
    assert "2038" not in said(project, 0, "doctor")
    assert 12 in {row["rev_id"] for row in project.rows("revision", OCTOBER, "wiki")}


def test_a_month_that_is_due_and_a_file_that_is_empty_are_named(tmp_path, said):
    project = Sample(tmp_path, {"simplewiki": "1"})
    assert f"due and missing: {OCTOBER}, {NOVEMBER};" in said(project, 0, "status")
    assert project.snapshot(OCTOBER) == {}
    [file] = project.partition("page", OCTOBER, "simplewiki").folder.glob("*.parquet")
    file.write_bytes(b"")
    for text in (said(project, 0, "status"), said(project, 0, "doctor")):
        assert f"due and missing: {NOVEMBER}; run: dumps-assets run --snapshot {NOVEMBER}" in text
        assert f"simplewiki:page failed: {file} has 0 bytes" in text
    # A month that was begun, but in which a wiki has nothing, is no less missing.
    project.wikis["jawiki"] = "2"
    project.config["wikis"]["jawiki"] = {"table_prefix": "mw_"}
    assert project.snapshot(NOVEMBER, group="1") == {}
    for command in ("status", "doctor"):
        assert f"{NOVEMBER} is due and missing for jawiki; run: " in said(project, 0, command)
