"""A manifest: what a partition holds, where it came from, and what its checks found."""

import hashlib
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import orjson

from dumps_assets.errors import Fault

FORMAT = 2
MANIFEST = "_manifest.json"
REMEDY = "restore it, or run its month again with --refresh"

_Kind = TypeVar("_Kind")
_SEAL = b',\n  "crc32": '  # the last key, which is a checksum of the text before it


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

    Findings are published with the manifest, so they give counts and ids, and never wiki text.
    """

    check: str
    level: Literal["ok", "warning", "error"]
    message: str
    now: int | None = None
    before: int | None = None
    acceptable: bool = False  # whether `accept` may publish in spite of this error
    remedy: str = ""  # the command that mends it, if there is one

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
    version: str = ""  # if empty, a hash of the files takes its place; format 1 had random ones
    # Format 1 had none of the following.
    schema: dict[str, str] | None = None  # the files' columns and types
    rules: dict[str, Any] | None = None  # the privacy settings that it was made under
    private_stats: dict[str, Any] = field(default_factory=dict)  # in the commit only, and in no view

    def __post_init__(self) -> None:
        if not self.version:
            hashes = "\n".join(file.sha256 for file in self.files)
            object.__setattr__(self, "version", hashlib.sha256(hashes.encode()).hexdigest()[:32])
        for name in ("schema", "rules"):
            object.__setattr__(self, name, _shared(orjson.dumps(getattr(self, name))))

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

    @property
    def is_acceptable(self) -> bool:
        """Whether it has errors, and `accept` covers them all."""
        return bool(self.errors) and all(error.acceptable for error in self.errors)

    @property
    def format(self) -> int:
        """A manifest keeps format 1 until it has something to say that format 1 cannot."""
        return 1 if self.schema is None and self.rules is None else FORMAT

    def stat(self, name: str, default: Any = None) -> Any:
        return self.private_stats.get(name, self.stats.get(name, default))

    def shown(self) -> dict[str, Any]:
        """As `_manifest.json` has it."""
        findings = [
            {key: value for key, value in _as_dict(each).items() if key != "remedy" or value}
            for each in self.findings
        ]
        content = _as_dict(self) | {"findings": findings}
        left_out = ("private_stats", *(key for key in ("schema", "rules") if content[key] is None))
        return {key: value for key, value in content.items() if key not in left_out}

    def as_file(self) -> "Text":
        return sealed(self.format, {"rows": self.rows, "bytes": self.bytes} | self.shown())


Text = bytes  # in `Manifest`, `bytes` names a property


@dataclass(frozen=True)
class Baseline:
    """The month that checks compare with, if there is one."""

    month: str | None = None
    manifest: Manifest | None = None
    damaged: tuple[str, ...] = ()  # later months that were passed over
    folder: Path | None = None

    def warnings(self, check: str) -> list[Finding]:
        message = "is no baseline, as its manifest is damaged or missing; run: dumps-assets verify --snapshot"
        return [Finding(check, "warning", f"{month} {message} {month}") for month in self.damaged]


@lru_cache(1024)
def _shared(text: bytes) -> Any:
    """One copy of a value that a farm's manifests repeat, and that would be half of their memory."""
    return orjson.loads(text)


def _as_dict(record: Finding | Manifest) -> dict[str, Any]:
    """Unlike `vars`, it has the defaults of a record that was decoded without them."""
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def part_name(number: int) -> str:
    return f"part-{number:05}.parquet"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe_file(path: Path, rows: int) -> DataFile:
    return DataFile(path.name, rows, path.stat().st_size, checksum(path))


def is_intact(path: Path, file: DataFile) -> bool:
    """Whether a local file is the one described."""
    return path.is_file() and checksum(path) == file.sha256


def sealed(lake_format: int, content: dict[str, Any]) -> bytes:
    """JSON that starts with its format and ends with its checksum, as manifests and commits do."""
    body = orjson.dumps({"format": lake_format} | content, option=orjson.OPT_INDENT_2)
    return _with_seal(body.removesuffix(b"\n}"))


def _with_seal(body: bytes) -> bytes:
    return b"%b%b%d\n}\n" % (body, _SEAL, zlib.crc32(body))


class _Versioned(msgspec.Struct):
    format: int


def unsealed(kind: type[_Kind], text: bytes, path: Path) -> _Kind:
    """Raises `Damaged`, or refuses a newer format."""
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
            raise Fault(
                f"{path.parent} is in lake format {version}, and this release reads format {FORMAT}; "
                "upgrade dumps-assets"
            )
        if (body := text.rpartition(_SEAL)[0]) and text.rstrip() != _with_seal(body).rstrip():
            raise Damaged(f"{path} is damaged: it does not match its own crc32")
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Damaged(f"{path} is damaged: {error}") from None
