"""Receipts: what the pieces of a long job have finished, so that a later run continues from there."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from dumps_assets import months
from dumps_assets.lake.work_folder import WorkFolder

T = TypeVar("T")

MAX_AGE = timedelta(days=1)


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values, order="deterministic", enc_hook=str)).hexdigest()


@dataclass(frozen=True)
class _Receipt:
    fingerprint: str
    written_at: str
    result: msgspec.Raw


@dataclass(frozen=True)
class Receipts(Generic[T]):
    """A piece's receipt is written after its files, so a piece that has one is done."""

    folder: WorkFolder
    kind: type[T]
    fingerprint: str = ""  # of all that decides what the pieces make

    def names(self) -> list[str]:
        return [name.removesuffix(".receipt") for name in self.folder.names() if name.endswith(".receipt")]

    def save(self, name: str, result: T) -> None:
        encoded = msgspec.Raw(msgspec.msgpack.encode(result))
        self.folder.save(f"{name}.receipt", _Receipt(self.fingerprint, months.now().isoformat(), encoded))

    def load(self, name: str, any_run: bool = False) -> T | None:
        """None if it is missing or damaged. Without `any_run`, also if too old or of another fingerprint."""
        if not (receipt := self.folder.load(f"{name}.receipt", _Receipt)):
            return None
        age = months.now() - datetime.fromisoformat(receipt.written_at)
        if not any_run and (receipt.fingerprint != self.fingerprint or age > MAX_AGE):
            return None
        try:
            return msgspec.msgpack.decode(receipt.result, type=self.kind)
        except msgspec.DecodeError:  # another release wrote it
            return None

    def paths(self, name: str, files: Iterable[str]) -> list[Path]:
        """Of a receipt, and of these files that it names."""
        return [self.folder.path / each for each in (f"{name}.receipt", *files)]

    def remove(self, name: str) -> None:
        self.folder.remove(f"{name}.receipt")
