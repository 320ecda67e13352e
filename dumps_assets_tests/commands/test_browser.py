"""The Dagster UI in a real browser."""

import re

from playwright.sync_api import expect

from dumps_assets.lake.manifest import read_manifest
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


def test_materialize_backfill_and_read_a_failed_check(mariadb, scratch, tmp_path):
    scratch("dewiki", OCTOBER, f"ui_{OCTOBER}")
    mariadb.sql("DELETE FROM revision WHERE rev_id % 20 = 0", scratch("dewiki", NOVEMBER, f"ui_{NOVEMBER}"))
    project = Project(tmp_path, mariadb.url("ui_{snapshot}"), {"dewiki": "main"}, last_snapshot=NOVEMBER)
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
        (finding,) = read_manifest(november.held).errors
        expect(row).to_contain_text(f"{OCTOBER}{finding.before}{finding.now}")
        expect(page.get_by_text("accept_reason").first).to_be_visible()
        page.screenshot(path=tmp_path / "check.png")

        page.goto(f"{url}/assets/tables/revision")
        expect(page.get_by_text("One row for each revision").first).to_be_visible()
        expect(page.get_by_text("rev_timestamp").first).to_be_visible()
        page.screenshot(path=tmp_path / "asset.png")
    assert october.manifest().version == version
    assert not november.folder.exists()
