"""The Dagster UI in a real browser."""

import re
from contextlib import suppress

from playwright.sync_api import expect

from dumps_assets.lake.locks import locked
from dumps_assets.tables.catalog import TABLES_JOB
from dumps_assets_tests.support.jobs import build_history
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, Project
from dumps_assets_tests.support.ui import browser_page, choose_partitions, running_ui, wait_until


def shows(page, text, exact=False):
    """Waits for a text on a run's page. Its live log can miss a run's last line, so it is reloaded now and then."""

    def found():
        with suppress(AssertionError):
            expect(page.get_by_text(text, exact=exact).first).to_be_visible(timeout=20_000)
            return True
        page.reload()
        return False

    wait_until(found)


def launched(page):
    """Goes to the run that a button has just started."""
    page.get_by_role("link", name="View", exact=True).last.click()
    page.wait_for_url(re.compile("/runs/"))


def accept(page, url):
    page.goto(f"{url}/locations/dumps_assets/jobs/accept_hold/playground")
    page.get_by_text("snapshot", exact=True).first.click()
    page.keyboard.press("Control+A")
    page.keyboard.insert_text(f"{{snapshot: {NOVEMBER}, wiki: dewiki, reason: a purge, by: Ada}}")
    expect(page.get_by_text("No errors")).to_be_visible()
    page.wait_for_timeout(1000)  # the editor hands its text over after a pause
    page.get_by_role("button", name="Launch Run").click()
    page.wait_for_url(re.compile("/runs/"))


def test_a_held_refresh_is_read_checked_again_and_accepted(mariadb, scratch, tmp_path):
    project = Project(tmp_path, mariadb.url("ui_{snapshot}"), {"dewiki": "main"}, last_snapshot=NOVEMBER)
    for month in (OCTOBER, NOVEMBER):
        scratch("dewiki", month, f"ui_{month}")
        assert project.snapshot(month) == {}
        build_history(project.task(month))
    mariadb.sql("DELETE FROM revision WHERE rev_id % 20 = 0", f"ui_{NOVEMBER}")
    assert project.snapshot(NOVEMBER, refresh=True)["dewiki:revision"].state == "held"
    revision, history = (
        project.partition(name, NOVEMBER, "dewiki") for name in ("revision", "history/mediawiki_history")
    )
    earlier, [finding] = history.manifest().version, revision.held_manifest().errors

    with running_ui(project) as url, browser_page() as page:
        checks = f"{url}/assets/tables/revision?view=checks&checkDetail=growth"
        page.goto(f"{url}/assets/tables/revision")
        expect(page.get_by_text("One row for each revision").first).to_be_visible()
        expect(page.get_by_text("tables/revision/snapshot=<month>/wiki_db=<wiki>")).to_be_visible()
        choose_partitions(page, "Materialize", NOVEMBER).get_by_role("button", name="Launch 1 run").click()
        launched(page)
        shows(page, "Failure", exact=True)

        page.goto(f"{url}/assets/farm_status")
        expect(page.get_by_role("row", name=f"{NOVEMBER} dewiki (group main)").last).to_contain_text(
            finding.message
        )
        page.screenshot(path=tmp_path / "farm-status.png")

        page.goto(checks)
        row = page.get_by_role("row", name=re.compile("^dewiki error")).first
        expect(row).to_contain_text(f"{OCTOBER}{finding.before}{finding.now}")
        expect(page.get_by_text("launch the job accept_hold").first).to_be_visible()
        page.screenshot(path=tmp_path / "check.png")
        page.get_by_role("button", name="Execute all").click()
        launched(page)
        shows(page, "Success", exact=True)
        page.goto(checks)
        expect(row).to_contain_text(finding.message)

        # First the run that accepts is kept waiting, and cancelled.
        with locked([TABLES_JOB.lock_of(revision.wiki_month)]):
            accept(page, url)
            shows(page, "dewiki: waiting for another run")
            page.get_by_role("button", name="Terminate").click()
            page.get_by_role("dialog").get_by_role("button", name="Terminate").click()
            shows(page, "Canceled", exact=True)
        assert revision.held_manifest()
        accept(page, url)
        shows(page, "Success", exact=True)

        page.goto(checks)
        expect(page.get_by_text(re.compile("accepted by Ada on .* UTC: a purge")).first).to_be_visible()
        expect(page.get_by_text("Failed", exact=True)).to_have_count(0)
        page.goto(f"{url}/assets/farm_status")
        expect(page.get_by_text("Nothing is held or has failed.")).to_be_visible()
    assert (
        history.manifest().version != earlier and history.manifest().accepted == revision.manifest().accepted
    )
    assert " - DEBUG - " not in (tmp_path / "ui.log").read_text()


def test_a_ui_that_was_started_in_the_background_can_be_stopped(tmp_path):
    project = Project(tmp_path, "sqlite:///wiki.sqlite", {"wiki": "1"})
    with running_ui(project, "sh", "-c", 'trap "" INT; exec "$@"', "sh"):
        project.ui.terminate()
        assert project.ui.wait(180) == 0
