"""A wiki's siteinfo, from its `api.php` or from a saved reply."""

import ipaddress
import time
from typing import Any
from urllib.parse import urlsplit

import httpx
import orjson

from dumps_assets.errors import Fault, Transient, describe
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki, is_url
from dumps_assets.sources.doubts import other_wiki, restricted_reading
from dumps_assets.sources.http import TIMEOUT_SECONDS, asked_wait, http_client, http_fault

MAX_REPLY_BYTES = 20_000_000
MAX_WAIT_SECONDS = 120
_SITEINFO = {
    "action": "query",
    "meta": "siteinfo",
    "siprop": "general|namespaces|namespacealiases|statistics|extensions",
}


class Refused(Fault):
    """The API does not let anonymous visitors read.

    `is_private` is true if MediaWiki itself says so. Any other refusal may come from a proxy or a firewall.
    """

    def __init__(self, message: str, is_private: bool = False) -> None:
        super().__init__(message)
        self.is_private = is_private


class NotAsked(Fault):
    """The settings keep us from asking, so the API has had no chance to refuse."""


class _Busy(Transient):
    def __init__(self, message: str, retry_after: str | None) -> None:
        super().__init__(message)
        self.seconds = asked_wait(retry_after)


class SiteApi:
    """Asks one wiki at a time, and each once a run."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: httpx.Client | None = None
        self._answers: dict[tuple[str, str], dict[str, Any] | Fault] = {}

    def close(self) -> None:
        if self._client:
            self._client.close()

    def siteinfo(self, wiki: Wiki, snapshot: str) -> dict[str, Any]:
        """The reply's `query` member, in either format version."""
        if (wiki.name, snapshot) not in self._answers:
            try:
                reply = self.ask(wiki.fill(wiki.api, snapshot), _SITEINFO)
                self._answers[wiki.name, snapshot] = reply.get("query", reply)
            except Fault as fault:
                self._answers[wiki.name, snapshot] = fault
        answer = self._answers[wiki.name, snapshot]
        if isinstance(answer, Fault):
            raise answer
        return answer

    def doubt(self, wiki: Wiki, snapshot: str) -> str | None:
        """Why a wiki that is set to be public must be held for now, with the remedy; or None.

        Raises `Refused` if the wiki turns anonymous readers away, and `NotAsked` for bad settings.
        """
        if wiki.dump_files:  # it has no API to ask
            return None
        try:
            siteinfo = self.siteinfo(wiki, snapshot)
            _require_shape(siteinfo)
        except Refused as refusal:
            raise Refused(f'{refusal}; set visibility = "internal"', refusal.is_private) from None
        except NotAsked:
            raise
        except Fault as fault:
            return (
                f"the API has not confirmed that the wiki is public ({describe(fault)}); "
                "run again when it answers, or correct `api`"
            )
        return other_wiki(wiki, snapshot, siteinfo) or restricted_reading(wiki, siteinfo)

    def may_be_named(self, wiki: Wiki, snapshot: str) -> bool:
        """Whether public pages may show that this wiki exists."""
        try:
            return self.doubt(wiki, snapshot) is None
        except Fault:
            return False

    def ask(self, place: str, parameters: dict[str, str]) -> dict[str, Any]:
        """The reply of an API at a URL, or the saved reply at a path."""
        if not is_url(place):
            path = self._settings.root / place
            try:
                with path.open("rb") as file:
                    return _parsed(file.read(MAX_REPLY_BYTES + 1), str(path))
            except OSError as error:
                raise Fault(f"cannot read the saved API reply: {describe(error)}") from None
        pieces = self._settings.pieces
        for tries in range(1, pieces.tries):
            try:
                return self._get(place, parameters)
            except Transient as fault:
                asked = fault.seconds if isinstance(fault, _Busy) else None
                if asked and asked > MAX_WAIT_SECONDS:
                    raise Fault(f"{fault}, and asks for a wait of {asked:.0f} s") from None
                time.sleep(pieces.retry_wait * 2 ** (tries - 1) if asked is None else asked)
        return self._get(place, parameters)

    def _get(self, url: str, parameters: dict[str, str]) -> dict[str, Any]:
        parts = urlsplit(url)
        name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        if parts.username:
            raise NotAsked(
                f"{name}: the API is asked as an anonymous visitor; take the account out of its URL"
            )
        if not self._settings.contact and not _is_loopback(parts.hostname or ""):
            raise NotAsked(
                f'{name}: set contact = "you@example.org", so that the site can tell who is asking'
            )
        if self._client is None:
            self._client = http_client(self._settings.contact)
        body = bytearray()
        deadline = time.monotonic() + 4 * TIMEOUT_SECONDS
        try:
            query = parameters | {"format": "json", "formatversion": "2", "maxlag": "5"}
            with self._client.stream("GET", httpx.URL(url).copy_merge_params(query)) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                        break
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise http_fault(name, error) from None
        status, retry_after = response.status_code, response.headers.get("Retry-After")
        if status in (401, 403):
            raise Refused(f"{name} refuses anonymous readers (HTTP {status})")
        if status == 200 and response.history and not body.lstrip().startswith(b"{"):
            raise Refused(f"{name} sends anonymous readers to another page, as for a login")
        if status == 429 or status >= 500:
            raise _Busy(f"{name} answers HTTP {status}", retry_after)
        if status != 200:
            raise Fault(f"{name} answers HTTP {status}; is this the address of api.php?")
        return _parsed(bytes(body), name, retry_after)


def _parsed(body: bytes, name: str, retry_after: str | None = None) -> dict[str, Any]:
    if len(body) > MAX_REPLY_BYTES:
        raise Fault(f"{name}: an API reply may hold at most {MAX_REPLY_BYTES:,} bytes")
    try:
        reply = orjson.loads(body.decode("utf-8-sig"))
    except ValueError as error:
        raise Fault(f"{name} is not a JSON reply of api.php: {error}") from None
    if not isinstance(reply, dict):
        raise Fault(f"{name} is not a reply of api.php")
    if not (problem := reply.get("error")):
        return reply
    code = str(problem.get("code") if isinstance(problem, dict) else problem)[:80]
    if code == "readapidenied":
        raise Refused(f"{name} refuses anonymous readers (readapidenied)", is_private=True)
    if code in ("maxlag", "ratelimited") or code.startswith("internal_api_error"):
        raise _Busy(f"{name} answers with the error {code}", retry_after)
    raise Fault(f"{name} answers with the error {code}")


def _require_shape(siteinfo: Any) -> None:
    match siteinfo:
        case {"general": {"sitename": _}}:
            extensions = siteinfo.get("extensions", [])
            if isinstance(extensions, list) and all(isinstance(each, dict) for each in extensions):
                return
    raise Fault(f"the reply is not a siteinfo with siprop={_SITEINFO['siprop']}")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
