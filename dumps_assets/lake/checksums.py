"""The checksums that a dump's file is published with."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from dumps_assets.lake.manifest import DataFile

DIGESTS = ("md5", "sha1")  # those of the checksum files


@dataclass(frozen=True)
class ChecksummedFile:
    file: DataFile
    digests: dict[str, str]


def file_digests(path: Path) -> dict[str, str]:
    """MD5, SHA-1 and SHA-256, from one read."""
    digests = [hashlib.new(name, usedforsecurity=False) for name in (*DIGESTS, "sha256")]
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            for digest in digests:
                digest.update(chunk)
    return {digest.name: digest.hexdigest() for digest in digests}


def describe_dump(path: Path, rows: int) -> ChecksummedFile:
    digests = file_digests(path)
    return ChecksummedFile(DataFile(path.name, rows, path.stat().st_size, digests["sha256"]), digests)


def checksum_stats(files: Iterable[ChecksummedFile]) -> dict[str, dict[str, str]]:
    """For a manifest's `stats`, from which the checksum files are written."""
    listed = list(files)
    return {digest: {each.file.name: each.digests[digest] for each in listed} for digest in DIGESTS}
