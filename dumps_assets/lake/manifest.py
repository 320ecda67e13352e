"""`_manifest.json`: what a partition holds, where it came from, and what its checks found."""

import hashlib
import os
import uuid
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import orjson

from dumps_assets.errors import Fault
from dumps_assets.lake.files import write_bytes

FORMAT = 1
MANIFEST = "_manifest.json"
REMEDY = "restore it, or run its month again with --refresh"

_Kind = TypeVar("_Kind")
_SEAL = b',\n  "crc32": '  # the last key, about the text before it


class Damaged(Fault):
    """Something stored that cannot be trusted."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"{fault}; {REMEDY}")
        self.fault = fault


@dataclass(frozen=True)
class DataFile:
    name: str
    rows: int
    bytes: int
    sha256: str


@dataclass(frozen=True)
class Finding:
    """What one check says of one partition. An error holds the partition back.

    Findings are published with the manifest, so they give counts and never row values.
    """

    check: str
    level: Literal["ok", "warning", "error"]
    message: str
    now: int | None = None
    before: int | None = None
    acceptable: bool = False  # whether `accept` may release this error

    @property
    def change(self) -> float | None:
        if self.now is None or self.before is None:
            return None
        return (self.now - self.before) / max(self.before, 1)


@dataclass(frozen=True)
class Acceptance:
    by: str
    at: str
    reason: str


@dataclass(frozen=True)
class Manifest:
    read_at: str  # ISO 8601, in UTC
    files: list[DataFile]
    findings: list[Finding] = field(default_factory=list)
    baseline: str | None = None  # the month that the findings compare with
    stats: dict[str, Any] = field(default_factory=dict)  # what next month's checks need
    inputs: dict[str, str] = field(default_factory=dict)  # the version of each dataset that this came from
    applicable: bool = True  # false where the wiki has no such table
    accepted: Acceptance | None = None
    version: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def bytes(self) -> int:
        return sum(file.bytes for file in self.files)

    @property
    def errors(self) -> list[Finding]:
        """The findings that hold this partition back."""
        return [each for each in self.findings if each.level == "error" and not self.accepted]


@dataclass(frozen=True)
class Baseline:
    """The month that checks compare with, if there is one."""

    month: str | None = None
    manifest: Manifest | None = None
    damaged: tuple[str, ...] = ()  # later months that were passed over

    def warnings(self, check: str) -> list[Finding]:
        message = "is no baseline, as its manifest is damaged or missing; run: dumps-assets verify --snapshot"
        return [Finding(check, "warning", f"{month} {message} {month}") for month in self.damaged]


def part_name(number: int) -> str:
    return f"part-{number:05}.parquet"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe_file(path: Path, rows: int) -> DataFile:
    return DataFile(path.name, rows, path.stat().st_size, checksum(path))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_as_manifest(folder, {"rows": manifest.rows, "bytes": manifest.bytes} | vars(manifest))


def write_as_manifest(folder: Path, content: dict[str, Any]) -> None:
    body = orjson.dumps({"format": FORMAT} | content, option=orjson.OPT_INDENT_2).removesuffix(b"\n}")
    write_bytes(folder / MANIFEST, _sealed(body))


def _sealed(body: bytes) -> bytes:
    return b"%b%b%d\n}\n" % (body, _SEAL, zlib.crc32(body))


class _Stored(msgspec.Struct):
    format: int


def read_manifest_as(kind: type[_Kind], folder: Path | str) -> _Kind | None:
    """None if there is none. A large group reads ten thousand of these, so this stays clear of `Path`."""
    try:
        with open(f"{folder}/{MANIFEST}", "rb", buffering=0) as file:
            text = file.readall()
        if (version := msgspec.json.decode(text, type=_Stored).format) > FORMAT:
            raise Fault(
                f"{folder} is in lake format {version}, and this release reads format {FORMAT}; "
                "upgrade dumps-assets"
            )
        if (body := text.rpartition(_SEAL)[0]) and text.rstrip() != _sealed(body).rstrip():
            raise Damaged(f"{folder}/{MANIFEST} is damaged: it does not match its own crc32")
        return msgspec.json.decode(text, type=kind)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Damaged(f"{folder}/{MANIFEST} is damaged: {error}") from None


def read_manifest(folder: Path | str) -> Manifest | None:
    """None only if there is no such folder: one that has lost its manifest is damaged."""
    if (manifest := read_manifest_as(Manifest, folder)) or not os.path.exists(folder):
        return manifest
    if manifest := read_manifest_as(Manifest, folder):  # published in this very moment
        return manifest
    raise Damaged(f"{folder}/{MANIFEST} is missing")


def sound_manifest(folder: Path) -> Manifest | None:
    """None also if it is damaged. For what is not published, and so can be made again."""
    with suppress(Damaged):
        return read_manifest(folder)
    return None


def damage(folder: Path, manifest: Manifest) -> list[str]:
    """How a folder differs from its manifest. Reads every byte."""
    found = []
    for file in manifest.files:
        path = folder / file.name
        if not path.is_file():
            found.append(f"{path} is missing")
        elif (size := path.stat().st_size) != file.bytes:
            found.append(f"{path} has {size:,} bytes, and its manifest says {file.bytes:,}")
        elif checksum(path) != file.sha256:
            found.append(f"{path} does not match the checksum in its manifest")
    listed = {file.name for file in manifest.files}
    strays = (path for path in folder.glob("*.parquet") if path.name not in listed)
    return found + [f"{path} is not in the manifest" for path in strays]


def sound_files(folder: Path, manifest: Manifest) -> list[Path]:
    """A partition's files, for use as input. Refuses damaged ones."""
    if found := damage(folder, manifest):
        raise Damaged(f"damaged input: {found[0]}")
    return [folder / file.name for file in manifest.files]


def is_intact(folder: Path, file: DataFile) -> bool:
    path = folder / file.name
    return path.is_file() and checksum(path) == file.sha256
