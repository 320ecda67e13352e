"""The Dagster UI in a real browser."""

import re
from contextlib import suppress

import httpx
from playwright.sync_api import expect

from dumps_assets.lake.locks import locked
from dumps_assets.tables.catalog import TABLES_JOB
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, Project
from dumps_assets_tests.support.ui import browser_page, running_ui, wait_until


def choose(page, url, months):
    page.goto(f"{url}/assets/tables/revision")
    page.get_by_role("button", name="Materialize").first.click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("textbox").first.fill(months)
    dialog.get_by_role("textbox").first.press("Enter")
    dialog.get_by_role("button", name="All", exact=True).last.click()
    return dialog


def shows(page, text, exact=False):
    """Waits for a text on a run's page. Its live log can miss a run's last line, so it is reloaded now and then."""

    def found():
        with suppress(AssertionError):
            expect(page.get_by_text(text, exact=exact).first).to_be_visible(timeout=20_000)
            return True
        page.reload()
        return False

    wait_until(found)


def launch(url, options):
    """What the launchpad sends, for November's `tables/revision`. Returns the run's id."""
    selector = {
        "repositoryLocationName": "dumps_assets",
        "repositoryName": "__repository__",
        "jobName": "monthly_snapshot",
    }
    parameters = {
        "selector": selector
        | {"assetSelection": [{"path": ["tables", "revision"]}], "assetCheckSelection": []},
        "runConfigData": {"resources": {"farm": {"config": options}}},
        "executionMetadata": {"tags": [{"key": "dagster/partition", "value": f"{NOVEMBER}|main"}]},
    }
    query = "mutation($p: ExecutionParams!) { launchRun(executionParams: $p) { ... on LaunchRunSuccess { run { runId } } } }"
    reply = httpx.post(f"{url}/graphql", json={"query": query, "variables": {"p": parameters}}, timeout=120)
    return reply.json()["data"]["launchRun"]["run"]["runId"]


def test_materialize_backfill_read_a_failed_check_cancel_and_accept(mariadb, scratch, tmp_path):
    scratch("dewiki", OCTOBER, f"ui_{OCTOBER}")
    mariadb.sql("DELETE FROM revision WHERE rev_id % 20 = 0", scratch("dewiki", NOVEMBER, f"ui_{NOVEMBER}"))
    project = Project(tmp_path, mariadb.url("ui_{snapshot}"), {"dewiki": "main"}, last_snapshot=NOVEMBER)
    project.config["auto_redact"] = False  # so that October keeps its version
    october, november = (project.partition("revision", month, "dewiki") for month in (OCTOBER, NOVEMBER))

    with running_ui(project) as url, browser_page() as page:
        choose(page, url, OCTOBER).get_by_role("button", name="Launch 1 run").click()
        version = wait_until(october.manifest).version

        choose(page, url, f"{OCTOBER}, {NOVEMBER}").get_by_role(
            "button", name=re.compile("Launch.*backfill")
        ).click()
        wait_until(november.held.exists)

        def shows_failure():
            page.goto(f"{url}/assets/tables/revision?view=checks&checkDetail=growth")
            expect(page.get_by_text("Latest execution")).to_be_visible()
            page.wait_for_timeout(2000)
            return page.get_by_role("row", name=re.compile("^dewiki error")).count()

        wait_until(shows_failure)
        row = page.get_by_role("row", name=re.compile("^dewiki error")).first
        (finding,) = november.held_manifest().errors
        expect(row).to_contain_text(f"{OCTOBER}{finding.before}{finding.now}")
        expect(page.get_by_text("accept_reason").first).to_be_visible()
        page.screenshot(path=tmp_path / "check.png")

        page.goto(f"{url}/assets/tables/revision")
        expect(page.get_by_text("One row for each revision").first).to_be_visible()
        expect(page.get_by_text("rev_timestamp").first).to_be_visible()
        page.screenshot(path=tmp_path / "asset.png")
        assert october.manifest().version == version
        assert not november.folder.exists()

        # The launchpad's options accept the hold. First the run is kept waiting, and cancelled.
        options = {"wikis": ["dewiki"], "accept_reason": "a purge", "accept_by": "Ada"}
        with locked([TABLES_JOB.lock_of(november.wiki_month)]):
            page.goto(f"{url}/runs/{launch(url, options)}")
            shows(page, "dewiki: waiting for another run")
            page.get_by_role("button", name="Terminate").click()
            page.get_by_role("dialog").get_by_role("button", name="Terminate").click()
            shows(page, "Canceled", exact=True)
        assert not november.folder.exists()
        page.goto(f"{url}/runs/{launch(url, options)}")
        shows(page, "Success", exact=True)
    assert (november.manifest().accepted.by, november.manifest().accepted.reason) == ("Ada", "a purge")


def test_a_ui_that_was_started_in_the_background_can_be_stopped(tmp_path):
    project = Project(tmp_path, "sqlite:///wiki.sqlite", {"wiki": "1"})
    with running_ui(project, "sh", "-c", 'trap "" INT; exec "$@"', "sh"):
        project.ui.terminate()
        assert project.ui.wait(180) == 0
