"""The real UI, with its daemon, and a real browser."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
from playwright.sync_api import expect, sync_playwright

from dumps_assets_tests.support.mariadb import free_port, program

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return result


@contextmanager
def service(command, log, environment=None):
    """Runs a command in the log's folder, and ends it with all its children."""
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, cwd=log.parent, env=environment, start_new_session=True
        )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def running_ui(project, *wrapper):
    """Yields the URL of `dumps-assets ui`, whose process is `project.ui`."""
    port, log = free_port(), project.folder / "ui.log"
    url = f"http://127.0.0.1:{port}"
    environment = {name: value for name, value in os.environ.items() if name != "DAGSTER_HOME"}

    def answers():
        assert project.ui.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/server_info").is_success

    with service([*wrapper, *project.command("ui", "--port", str(port))], log, environment) as project.ui:
        wait_until(answers)
        yield url


@contextmanager
def browser_page():
    """A page of Debian's Chromium that can reach nothing but this machine."""
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=[*_QUIET, loopback_only]
        )
        page = browser.new_page(viewport={"width": 1500, "height": 950})
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield page
        browser.close()


def choose_partitions(page, button, months):
    """Opens a button's dialog, and chooses these months of every group."""
    page.get_by_role("button", name=button).first.click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("textbox").first.fill(months)
    dialog.get_by_role("textbox").first.press("Enter")
    dialog.get_by_role("button", name="All", exact=True).last.click()
    return dialog
