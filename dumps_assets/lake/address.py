"""The path of a file or folder in object storage, such as `s3://bucket/prefix`."""

import re
from pathlib import PosixPath
from typing import NoReturn

SCHEMES = ("s3", "gs", "az")
_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+.:-]*):/")
_PLACE = re.compile(r"/[a-z0-9][\w.-]*(/+(?!\.\.?(/|$))[\w.=+-]+)*/*", re.ASCII)


class Address(PosixPath):
    """It is joined and compared like a local path, but only a store can open it."""

    def __str__(self) -> str:
        text = super().__str__()
        scheme, found, rest = text.partition(":/")
        return f"{scheme}://{rest.lstrip('/')}" if found else text

    def __fspath__(self) -> NoReturn:
        raise TypeError(f"{self} is in object storage, and is not a local file")

    @property
    def bucket(self) -> str:
        """With its scheme."""
        return f"{self.parts[0]}//{self.parts[1]}"

    @property
    def key(self) -> str:
        return "/".join(self.parts[2:])


def has_scheme(text: str) -> bool:
    return bool(_URL.match(text.strip()))


def parse_address(url: str) -> Address:
    """Raises ValueError, whose text never repeats the URL: it might hold a key."""
    scheme, _, place = url.strip().partition(":/")
    if scheme.lower() not in SCHEMES:
        raise ValueError("give a folder, or a place in object storage such as s3://bucket/prefix")
    if "@" in place:
        raise ValueError("take the credentials out of the URL, and put them in the AWS_* variables")
    if not _PLACE.fullmatch(place):
        raise ValueError("write s3://bucket/prefix, with letters, digits and . _ - = + in each name")
    return Address(f"{scheme.lower()}:{place}")
