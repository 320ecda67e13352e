"""Asks a dump server politely: within its connection cap, and waiting as long as it says."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from dumps_assets.errors import Fault, Transient
from dumps_assets.lake.locks import slot
from dumps_assets.sources.http import asked_wait, http_client, http_fault

MAX_WAIT_SECONDS = 900  # for one request, over all its tries
MAX_INDEX_BYTES = 50_000_000
_SHORTEST_WAIT_SECONDS = 1
_LOG = logging.getLogger(__name__)


class NotFound(Fault):
    """The server has no such file."""


@dataclass(frozen=True)
class DumpServer:
    slots: Path  # where connections are counted, across all runs
    max_connections: int
    contact: str | None

    @contextmanager
    def get(self, url: str, headers: Mapping[str, str] | None = None) -> Iterator[httpx.Response]:
        """A reply with a body, or with the status 416. A wait keeps its slot, so it holds others back too."""
        # Sizes, ranges and checksums are those of the file as it is stored.
        headers = {"Accept-Encoding": "identity", **(headers or {})}
        waited = 0.0
        with (
            slot(self.slots, urlsplit(url).netloc, self.max_connections),
            http_client(self.contact) as client,
        ):
            try:
                while True:
                    with client.stream("GET", url, headers=headers) as response:
                        if (status := response.status_code) in (200, 206, 416):
                            yield response
                            return
                    answer = f"{url} answers HTTP {status}"
                    if status != 429 and status < 500:
                        raise (NotFound if status in (404, 410) else Fault)(answer)
                    if (wait := asked_wait(response.headers.get("Retry-After"))) is None:
                        raise Transient(answer)
                    wait = max(wait, _SHORTEST_WAIT_SECONDS)
                    if (waited := waited + wait) > MAX_WAIT_SECONDS:
                        raise Fault(f"{answer}, and asks for a wait of {waited:.0f} s; run again later")
                    _LOG.warning(f"{answer}; waiting {wait:.0f} s, as it asks")
                    time.sleep(wait)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise http_fault(url, error) from None

    def read(self, url: str) -> bytes | None:
        """A listing or another small file, or None if there is none."""
        body = bytearray()
        try:
            with self.get(url) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_INDEX_BYTES:
                        raise Fault(f"{url} has more than {MAX_INDEX_BYTES:,} bytes, the limit for an index")
        except NotFound:
            return None
        return bytes(body)

    def size(self, url: str) -> int | None:
        """As the server states it, from a request for the first byte."""
        with self.get(url, {"Range": "bytes=0-0"}) as response:
            return stated_size(response)


def stated_size(response: httpx.Response) -> int | None:
    """Of the whole file."""
    size = response.headers.get("Content-Length" if response.status_code == 200 else "Content-Range", "")
    return int(digits) if (digits := size.rpartition("/")[2]).isdecimal() else None
