"""Debian's MediaWiki with its bundled extensions, on SQLite and loopback, and people who use it."""

import os
import re
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from dumps_assets_tests.support.mariadb import free_port, program
from dumps_assets_tests.support.ui import wait_until

SOURCE = Path("/usr/share/mediawiki")
_PASSWORD = "a long invented password"

_SETTINGS = """
# SpamBlacklist would otherwise fetch Wikimedia's list. This wiki asks no other host for anything.
$wgBlacklistSettings = ['spam' => ['files' => []], 'email' => ['files' => []]];
$wgPingback = $wgEnableEmail = $wgUseInstantCommons = false;
$wgLogSpamBlacklistHits = true;
$wgEnableUploads = true;
$wgUseImageMagick = false;
$wgUploadDirectory = __DIR__ . '/images';
$wgCacheDirectory = __DIR__ . '/cache';
$wgLocalisationCacheConf['store'] = 'array';
$wgJobRunRate = 0;
# Visitors come quickly, answer no CAPTCHA, and name their address as a proxy would.
$wgRateLimits = $wgAccountCreationThrottle = [];
$wgGroupPermissions['*']['skipcaptcha'] = $wgGroupPermissions['*']['noratelimit'] = true;
$wgCdnServersNoPurge = ['127.0.0.1'];
$wgPasswordDefault = 'B';
$wgShowExceptionDetails = true;
"""


class ApiError(Exception):
    pass


class Visitor:
    """One browser. It is anonymous until it logs in."""

    def __init__(self, client):
        self._client = client

    def _reply(self, response):
        reply = response.raise_for_status().json()
        if "error" in reply:
            raise ApiError(reply["error"])
        return reply

    def query(self, **parameters):
        """The `query` member of each reply, through all continuations."""
        further = {}
        while True:
            asked = {"action": "query", "format": "json", "formatversion": 2, **parameters, **further}
            reply = self._reply(self._client.get("/api.php", params=asked))
            assert "warnings" not in reply, reply["warnings"]
            yield reply.get("query", {})
            if not (further := reply.get("continue")):
                return

    def _token(self, kind):
        return next(self.query(meta="tokens", type=kind))["tokens"][f"{kind}token"]

    def act(self, action, files=None, **parameters):
        """Posts an action of the API with its token, and returns its result."""
        kind = action if action in ("login", "createaccount", "userrights") else "csrf"
        name = {"login": "lgtoken", "createaccount": "createtoken"}.get(action, "token")
        data = {"action": action, "format": "json", "formatversion": 2, name: self._token(kind), **parameters}
        reply = self._reply(self._client.post("/api.php", data=data, files=files))
        result = reply.get(action)
        outcome = result.get("result") or result.get("status") if isinstance(result, dict) else None
        if outcome not in (None, "Success", "PASS"):
            raise ApiError(result)
        return result

    def edit(self, title, text, summary):
        """Returns the new revision's id."""
        return self.act("edit", title=title, text=text, summary=summary)["newrevid"]

    def upload(self, name, content, summary):
        self.act(
            "upload", {"file": (name, content)}, filename=name, comment=summary, text="", ignorewarnings=1
        )

    def suppress_page(self, title, reason):
        """Deletes a page or a file, and hides it from administrators too. Only the form offers this."""
        form = {"wpSuppress": 1, "wpReason": reason, "wpDeleteReasonList": "other", "wpConfirmB": 1}
        place = {"title": title, "action": "delete"}
        page = self._client.get("/index.php", params=place).text
        token = re.search(r'value="([^"]+)"', re.search(r"<input[^>]*wpEditToken[^>]*>", page)[0])[1]
        self._client.post("/index.php", params=place, data=form | {"wpEditToken": token})
        assert any(each["title"] == title for each in self.log_entries(letype="suppress")), title

    def log_entries(self, **filters):
        return [
            each
            for part in self.query(list="logevents", lelimit="max", **filters)
            for each in part["logevents"]
        ]

    def suppress_log_entries(self, text):
        """Suppresses every public log entry that mentions a text. Returns how many there were."""
        entries = [each for each in self.log_entries() if each["type"] != "suppress" and text in str(each)]
        for entry in entries:
            self.act(
                "revisiondelete",
                type="logging",
                ids=entry["logid"],
                hide="content|comment|user",
                suppress="yes",
            )
        return len(entries)


class MediaWiki:
    """A new wiki in a folder. `admin` is an administrator and an oversighter."""

    def __init__(self, folder, name="testwiki"):
        self.folder, self.name = Path(folder), name
        self.address = f"127.0.0.1:{free_port()}"
        self.api = f"http://{self.address}/api.php"
        self.database = f"sqlite:///{self.folder / name}.sqlite"
        self._settings = self.folder / "LocalSettings.php"
        self._environment = os.environ | {"MW_CONFIG_FILE": str(self._settings)}

    def __enter__(self):
        assert SOURCE.exists(), "mediawiki is not installed; `make test` installs it"
        self._install()
        with ExitStack() as self._stack:
            log = self._stack.enter_context((self.folder / "server.log").open("w"))
            command = [program("php"), "-d", "display_errors=0", "-S", self.address, "-t", SOURCE]
            server = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)
            self._stack.callback(server.wait)
            self._stack.callback(server.terminate)
            wait_until(self._answers, 60)
            self.admin = self._logged_in("Admin")
            self.admin.act("userrights", user="Admin", add="suppress")
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _install(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        self.maintain(
            "maintenance/install.php",
            *(
                "--dbtype=sqlite",
                f"--dbpath={self.folder}",
                f"--dbname={self.name}",
                f"--confpath={self.folder}",
            ),
            *(f"--server=http://{self.address}", "--scriptpath=", "--with-extensions", "--skins=Vector"),
            *(f"--pass={_PASSWORD}", "Quillpedia", "Admin"),
        )
        with self._settings.open("a") as file:
            file.write(_SETTINGS)

    def _answers(self):
        with suppress(httpx.ConnectError):
            return httpx.get(
                self.api, params={"action": "query", "format": "json"}, timeout=120
            ).raise_for_status()

    def maintain(self, script, *arguments):
        """Runs a maintenance script, named by its path in MediaWiki's folder."""
        command = [program("php"), SOURCE / script, *arguments]
        result = subprocess.run(command, env=self._environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    def run_jobs(self):
        """Lets MediaWiki finish what it has put off, such as updates of the link tables."""
        self._answers()  # the server takes one request at a time, so earlier ones are now done
        self.maintain("maintenance/runJobs.php")

    def visitor(self, address="192.0.2.1"):
        client = httpx.Client(
            base_url=f"http://{self.address}", headers={"X-Forwarded-For": address}, timeout=120
        )
        return Visitor(self._stack.enter_context(client))

    def account(self, name, address="192.0.2.1", **fields):
        """Signs up, and returns the visitor logged in."""
        passwords = {"password": _PASSWORD, "retype": _PASSWORD}
        self.visitor(address).act(
            "createaccount", username=name, createreturnurl=self.api, **passwords, **fields
        )
        return self._logged_in(name, address)

    def _logged_in(self, name, address="192.0.2.1"):
        visitor = self.visitor(address)
        visitor.act("login", lgname=name, lgpassword=_PASSWORD)
        return visitor

    def rename_user(self, old, new):
        script = "extensions/Renameuser/maintenance/renameUser.php"
        self.maintain(
            script, f"--oldname={old}", f"--newname={new}", "--performer=Admin", "--reason=on request"
        )
