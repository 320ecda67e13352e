"""What all our HTTP requests have in common."""

import ssl
from email.utils import parsedate_to_datetime
from importlib.metadata import version

import httpx

from dumps_assets import months
from dumps_assets.errors import Fault, Transient, describe

TIMEOUT_SECONDS = 30


def user_agent(contact: str | None) -> str:
    return f"dumps-assets/{version('dumps-assets')} ({contact or 'no contact given'})"


def http_client(contact: str | None) -> httpx.Client:
    return httpx.Client(
        headers={"User-Agent": user_agent(contact)},
        timeout=TIMEOUT_SECONDS,
        follow_redirects=True,
        verify=ssl.create_default_context(),  # the system's authorities, where httpx has its own list
    )


def http_fault(name: str, error: httpx.HTTPError | httpx.InvalidURL) -> Fault:
    if isinstance(error, httpx.InvalidURL):
        return Fault(f"{name}: {error}")
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        advice = "to trust an authority of your own, add it to the system's or set SSL_CERT_FILE"
        return Fault(f"{name}: {error}; {advice}")
    return Transient(f"{name}: {describe(error)}")


def asked_wait(retry_after: str | None) -> float | None:
    """The seconds that a Retry-After header asks for."""
    if retry_after is None:
        return None
    if retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        return max(0, (parsedate_to_datetime(retry_after) - months.now()).total_seconds())
    except (TypeError, ValueError):
        return None
