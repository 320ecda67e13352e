"""Content addresses, and the rows that they name."""

import re
from typing import Literal, NamedTuple
from urllib.parse import parse_qs

from dumps_assets.sources.text.causes import Cause, UnreadableText

_TEXT_ID = re.compile(r"([0-9]{1,18})(\?.*)?")
_BLOB = re.compile(r"DB://([\w.-]{1,100})/([0-9]{1,18})(?:/([^/]{1,100})?)?", re.ASCII)


class StoredRow(NamedTuple):
    """A row of the wiki's `text` or `cur` table, or of an external cluster's table of blobs."""

    table: Literal["text", "cur", "blobs"]
    id: int
    cluster: str = ""

    def __str__(self) -> str:
        return f"blob {self.id} of {self.cluster}" if self.cluster else f"{self.table} row {self.id}"


class ExternalAddress(NamedTuple):
    row: StoredRow
    key: str | None  # if the blob holds many texts, the key of one
    flags: list[str]


def parse_external(url: str, flags: list[str]) -> ExternalAddress:
    if not (match := _BLOB.fullmatch(url)):
        raise UnreadableText(Cause.BAD_ADDRESS, "the external address is not of the form DB://cluster/id")
    return ExternalAddress(StoredRow("blobs", int(match[2]), match[1]), match[3], flags)


def parse_content_address(address: str) -> StoredRow | ExternalAddress:
    scheme, _, rest = address.partition(":")
    match scheme.lower():
        case "tt" if number := _TEXT_ID.fullmatch(rest):
            return StoredRow("text", int(number[1]))
        case "es":
            url, _, query = rest.partition("?")
            return parse_external(url, ",".join(parse_qs(query).get("flags", ())).split(","))
        case "bad":
            raise UnreadableText(Cause.LOST, "the content is marked as lost")
    raise UnreadableText(Cause.BAD_ADDRESS, "the content address is malformed, or of an unknown kind")
