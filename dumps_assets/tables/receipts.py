"""The record of which ranges of a large wiki are read, so that a later run continues from there."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from dumps_assets import months
from dumps_assets.lake.files import fresh_folder, read_json, remove, write_json
from dumps_assets.lake.manifest import DataFile, is_intact
from dumps_assets.tables.delivery import Tally
from dumps_assets.tables.query import Key, Range

MAX_AGE = timedelta(days=1)


@dataclass(frozen=True)
class Part:
    tally: Tally
    file: DataFile | None
    id_files: dict[str, str]  # by the name of their reference


@dataclass(frozen=True)
class Receipt:
    parts: dict[str, Part]  # by table
    rest: list[Range]  # what the piece left of its range


@dataclass
class Ledger:
    """The ranges of one unit. Only the run that holds the wiki's lock writes to it."""

    folder: Path
    fingerprint: str  # of all that decides what its files hold
    read_at: str
    ranges: list[Range]
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    receipts: dict[str, Receipt] = field(default_factory=dict)

    def begin(self) -> "Ledger":
        fresh_folder(self.folder)
        self._write_plan()
        return self

    def _write_plan(self) -> None:
        plan = {"fingerprint": self.fingerprint, "read_at": self.read_at, "token": self.token}
        write_json(self.folder / "plan.json", plan | {"ranges": _dump(self.ranges)})

    def keep_only(self, still_right: Callable[[Range, Receipt], bool]) -> None:
        """Forget the other pieces. A new token then makes what was filtered by them be read again."""
        for name, keys in self.walk():
            receipt = self.receipts.get(name)
            if receipt and not still_right(
                Range(keys.low, receipt.rest[0].low) if receipt.rest else keys, receipt
            ):
                self.token = uuid.uuid4().hex
                self._write_plan()
                remove(self.folder / f"{name}.json")
                del self.receipts[name]

    def record(self, name: str, receipt: Receipt) -> None:
        write_json(self.folder / f"{name}.json", {"parts": receipt.parts, "rest": _dump(receipt.rest)})
        self.receipts[name] = receipt

    def walk(self, ranges: list[Range] | None = None) -> Iterator[tuple[str, Range]]:
        """Every range, in key order. Together they cover all keys exactly once."""
        for keys in self.ranges if ranges is None else ranges:
            name = uuid.uuid5(uuid.NAMESPACE_OID, repr(keys)).hex[:16]
            yield name, keys
            if name in self.receipts:
                yield from self.walk(self.receipts[name].rest)

    def pending(self) -> list[tuple[str, Range]]:
        return [(name, keys) for name, keys in self.walk() if name not in self.receipts]

    def parts(self, table: str) -> list[Part]:
        return [self.receipts[name].parts[table] for name, _ in self.walk()]


def resume(folder: Path, fingerprint: str, wanted: bool) -> Ledger | None:
    """What an earlier run read, if it is recent, was read the same way, and still has its files."""
    plan = read_json(folder / "plan.json")
    if not plan or plan["fingerprint"] != fingerprint:
        return None
    if months.now() - datetime.fromisoformat(plan["read_at"]) > MAX_AGE:
        return None
    ledger = Ledger(folder, fingerprint, plan["read_at"], _load(plan["ranges"]), plan["token"])
    for name, _ in ledger.walk():
        if raw := read_json(path := folder / f"{name}.json"):
            parts = {
                table: Part(
                    Tally(**part["tally"]), part["file"] and DataFile(**part["file"]), part["id_files"]
                )
                for table, part in raw["parts"].items()
            }
            ledger.receipts[name] = Receipt(parts, _load(raw["rest"]))
        elif path.exists():  # damaged, and other tables may have been filtered by what it said
            return None
    files = (part.file for receipt in ledger.receipts.values() for part in receipt.parts.values())
    return ledger if not wanted or all(file and is_intact(folder, file) for file in files) else None


def _dump(ranges: list[Range]) -> list[list[Any]]:
    return [
        [key.hex() if isinstance(key, bytes) else key for key in (each.low, each.high)] for each in ranges
    ]


def _load(ranges: list[list[Any]]) -> list[Range]:
    def key(value: Any) -> Key | None:
        return bytes.fromhex(value) if isinstance(value, str) else value

    return [Range(key(low), key(high)) for low, high in ranges]
