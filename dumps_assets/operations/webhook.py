"""Posts alerts to a chat's incoming webhook.

Its address is a password. So errors are worded here, quote neither the address nor the server's reply, and
are chained to no other exception. The request is made with urllib, as httpx logs each address.
"""

import json
import re
import ssl
import urllib.request
from functools import partial
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import URLError
from urllib.parse import urlsplit

from dumps_assets.errors import Fault, describe
from dumps_assets.lake.outbox import Outbox
from dumps_assets.settings.model import Settings
from dumps_assets.settings.operations import Webhook
from dumps_assets.sources.http import TIMEOUT_SECONDS, user_agent

_FAILURE = "cannot post to the webhook"
_CUT = "…\nThe rest is on the page of the asset farm_status."
# What would call a chat's members, or make a link under another name. Causes can quote a wiki's API.
_MARKUP = re.compile(r"<(?=\S)|(?<!\w)@(?=\w)|\](?=\()")
_PHRASES = {each.value: each.phrase for each in HTTPStatus}


def post(settings: Settings, webhook: Webhook, subject: str, body: str) -> None:
    _outbox(settings, webhook).send(f"{' '.join(subject.split())}\n{body}".encode())


def post_waiting(settings: Settings, webhook: Webhook) -> None:
    _outbox(settings, webhook).send_waiting()


def _outbox(settings: Settings, webhook: Webhook) -> Outbox:
    return Outbox(settings.lake, ".chat", _FAILURE, partial(_deliver, settings, webhook))


def _deliver(settings: Settings, webhook: Webhook, path: Path) -> str | None:
    """Raises if no server answers, as the other messages would then fare no better."""
    text = (settings.lake.store.read(path) or b"").decode(errors="replace")
    text = _MARKUP.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
    if len(text) > webhook.max_characters:
        text = text[: webhook.max_characters - len(_CUT)] + _CUT
    status = _request(settings, webhook, json.dumps({webhook.field: text}).encode())
    if isinstance(status, str):
        raise Fault(f"{_FAILURE}: {status}; the message waits in {path}")
    return None if 200 <= status < 300 else f"it answered {status} {_PHRASES.get(status, '')}".strip()


def _request(settings: Settings, webhook: Webhook, payload: bytes) -> int | str:
    """The reply's status, or why there is none. No redirect is followed, as that would drop the text."""
    file = settings.root / webhook.url_file
    try:
        url = file.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        return f"cannot read url_file: {describe(error)}"
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler(context=ssl.create_default_context()))
    headers = {"Content-Type": "application/json", "User-Agent": user_agent(settings.contact)}
    unusable = f"{file} must hold one http or https address, without a user name, and nothing else"
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or url.split()[1:]:
            return unusable
        with opener.open(urllib.request.Request(url, payload, headers), timeout=TIMEOUT_SECONDS) as reply:
            return int(reply.status)
    except OSError as error:
        return _cause(error.reason if isinstance(error, URLError) else error)
    except ValueError:
        return unusable
    except HTTPException as error:
        return f"the address or the reply is not valid HTTP ({type(error).__name__})"


def _cause(error: object) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):  # its own words name the host
        return "its certificate is not trusted, or is another host's; SSL_CERT_FILE can name your authority"
    return (error.strerror if isinstance(error, OSError) else None) or type(error).__name__
