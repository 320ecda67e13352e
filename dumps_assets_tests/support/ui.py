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
def running_ui(project, *wrapper):
    """Yields the URL of `dumps-assets ui`, whose process is `project.ui`."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    environment = {name: value for name, value in os.environ.items() if name != "DAGSTER_HOME"}
    with (project.folder / "ui.log").open("w") as log:
        command = [*wrapper, *project.command("ui", "--port", str(port))]
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment, start_new_session=True)
    project.ui = process

    def answers():
        assert process.poll() is None, (project.folder / "ui.log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/server_info").is_success

    try:
        wait_until(answers)
        yield url
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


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
