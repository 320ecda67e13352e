"""The `AWS_*` variables. Their values are never repeated, as any might be a credential."""

import os
import re
from pathlib import Path

from dumps_assets.errors import Fault

_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_WORDS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
)
_URL = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[\w./-]*)?", re.ASCII)


def endpoint() -> str | None:
    return next(filter(None, map(os.environ.get, _ENDPOINTS)), None)


def region() -> str | None:
    return os.environ.get("AWS_REGION") or None


def has_key() -> bool:
    return bool(os.environ.get("AWS_ACCESS_KEY_ID"))


def certificates() -> bytes | None:
    try:
        return Path(name).read_bytes() if (name := os.environ.get("AWS_CA_BUNDLE")) else None
    except OSError as error:
        raise Fault(f"cannot read the file that AWS_CA_BUNDLE names: {error.strerror}") from None


def check() -> None:
    """Refuse what the libraries would crash on, or would report as a fault of the network."""
    for name in _WORDS:
        if re.search(r"[^!-~]", os.environ.get(name, "")):
            raise Fault(f"{name} has a space, a line break or another stray character; remove that")
    for name in (each for each in _ENDPOINTS if os.environ.get(each) == (endpoint() or "")):
        if not _URL.fullmatch(os.environ[name]):
            raise Fault(f"{name} must be an address such as https://s3.example:9000, or be unset")
    if has_key() and not os.environ.get("AWS_SECRET_ACCESS_KEY"):
        raise Fault("AWS_ACCESS_KEY_ID is set without AWS_SECRET_ACCESS_KEY; set both")
    certificates()
