"""Each wiki's durable record of what it has hidden, by which a backup can unhide nothing."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import zstandard

from dumps_assets.errors import Fault
from dumps_assets.lake.dumps import snapshot_of
from dumps_assets.lake.files import as_json, from_json
from dumps_assets.lake.layout import Lake
from dumps_assets.privacy.hiding import Hiding

# A wiki's highest revision id and highest log id. A database with a lower one is an older copy.
HighestIds = tuple[int, int]


@dataclass(frozen=True)
class HidingRecord:
    # What was hidden while each month was the newest stored one. It holds for that month and the earlier
    # ones,
    # so that what the wiki shows again appears in later months only.
    through: dict[str, Hiding] = field(default_factory=dict)
    within: dict[str, Hiding] = field(default_factory=dict)  # what holds for one month alone
    highest_ids: HighestIds = (0, 0)
    last_seen: str = ""  # a digest of what the database last hid
    settled: str = ""  # a digest of the hiding, settings and commits, when no stored month needed any change
    excluded_at_upgrade: tuple[str, ...] | None = None  # `exclude_tables`, when this record was begun
    overrides: dict[str, Any] = field(
        default_factory=dict
    )  # its `[wikis.NAME]`, for when it has left the list

    def for_month(self, snapshot: str) -> Hiding:
        found = self.within.get(snapshot, Hiding())
        for month, hiding in self.through.items():
            found |= hiding if month >= snapshot else Hiding()
        return found

    def for_read(self, snapshot: str, highest_ids: HighestIds) -> Hiding:
        """What a fresh read must hide, besides what its own database does."""
        return self.for_month(snapshot) | self._unknown_to(highest_ids)

    def _unknown_to(self, highest_ids: HighestIds) -> Hiding:
        is_backup = any(theirs < ours for theirs, ours in zip(highest_ids, self.highest_ids, strict=True))
        return self.through[max(self.through)] if is_backup and self.through else Hiding()

    def with_seen(self, hiding: Hiding, highest_ids: HighestIds, newest: str) -> "HidingRecord":
        """After a look at the database, while `newest` is the newest stored month that it speaks for."""
        layer = hiding | self._unknown_to(highest_ids) | self.through.get(newest, Hiding())
        through = {month: each - layer if month < newest else each for month, each in self.through.items()}
        # Only a database whose answer has changed was checked to be this wiki's.
        trusted = highest_ids if hiding.digest() != self.last_seen else self.highest_ids
        return replace(
            self,
            through={month: each for month, each in (through | {newest: layer}).items() if each},
            highest_ids=(max(trusted[0], self.highest_ids[0]), max(trusted[1], self.highest_ids[1])),
            last_seen=hiding.digest(),
        )

    def with_found(self, snapshot: str, found: Hiding) -> "HidingRecord":
        return replace(self, within=self.within | {snapshot: found | self.within.get(snapshot, Hiding())})

    def as_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self, enc_hook=lambda ids: ids.tobytes(), order="deterministic")


def _path(lake: Lake, wiki: str) -> Path:
    return lake.private / "_hidden" / f"wiki_db={wiki}" / "record.zst"


def record_lock(lake: Lake, wiki: str) -> Path:
    return lake.locks / "hidden" / f"wiki_db={wiki}"


def withdrawn_months(lake: Lake, wiki: str) -> list[str]:
    """Those that left the public roots because the wiki's API refused readers."""
    return list(from_json(lake.store.read(_path(lake, wiki).with_name("withdrawn.json"))) or ())


def note_withdrawn(lake: Lake, wiki: str, snapshots: list[str]) -> None:
    path = _path(lake, wiki).with_name("withdrawn.json")
    if snapshots:
        lake.store.write(path, as_json(snapshots))
    else:
        lake.store.delete(path)


def load_record(lake: Lake, wiki: str) -> HidingRecord:
    record = HidingRecord()
    if (text := lake.store.read(path := _path(lake, wiki))) is not None:
        try:
            content = zstandard.decompress(text)
            record = msgspec.msgpack.decode(content, type=HidingRecord, dec_hook=_ids)
        except (zstandard.ZstdError, msgspec.DecodeError):
            raise Fault(
                f"{path}, the record of what {wiki} has hidden, is damaged; restore it, "
                "or remove it and run `dumps-assets redact` against the live database"
            ) from None
    # Format 1 kept an empty file for each revision for which a dump was withdrawn.
    for name in lake.store.names(lake.private / "_withheld" / f"wiki_db={wiki}"):
        if mark := re.fullmatch(r"(\d{8})-(\d+)", name):
            month, hiding = snapshot_of(mark[1]), Hiding.of_ids(hidden_texts=[int(mark[2])])
            record.through[month] = record.through.get(month, Hiding()) | hiding
    return record


def _ids(_: type, content: bytes) -> Any:
    return np.frombuffer(content, np.int64)


def save_record(lake: Lake, wiki: str, record: HidingRecord) -> None:
    """The caller holds `record_lock`."""
    lake.store.write(
        _path(lake, wiki), zstandard.ZstdCompressor(write_checksum=True).compress(record.as_bytes())
    )
