"""What a batch leaves for each dump: a verified part per format and compression, and a receipt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from zlib_ng import zlib_ng

from dumps_assets.errors import Transient
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.work_folder import ScratchChecksum, WorkFolder, size_and_crc
from dumps_assets.wikibase.members import Member, texts
from dumps_assets.work.compression import Codecs, read_text
from dumps_assets.work.receipts import Receipts

EXAMPLES = 5
_TARGETS = 2000  # more than Wikimedia has sites


@dataclass
class GapCount:
    """How often one kind of gap occurs."""

    count: int = 0
    examples: list[str] = field(default_factory=list)  # entities
    targets: dict[str, int] = field(default_factory=dict)  # the count for each site or property

    def __add__(self, other: "GapCount") -> "GapCount":
        targets = Counter(self.targets) + Counter(other.targets)
        examples = list(dict.fromkeys(self.examples + other.examples))[:EXAMPLES]
        return GapCount(self.count + other.count, examples, dict(targets.most_common(_TARGETS)))


@dataclass
class PartCounts:
    expected: int = 0
    written: int = 0
    redirects: int = 0
    failures: int = 0
    withheld: int = 0
    reused: int = 0
    triples: int = 0
    broken_values: int = 0
    strict_rejects: int = 0
    unknown_datatypes: dict[str, int] = field(default_factory=dict)
    first_failures: list[str] = field(default_factory=list)
    gaps: dict[str, GapCount] = field(default_factory=dict)  # by kind

    def __add__(self, other: "PartCounts") -> "PartCounts":
        total = PartCounts(
            **{name: n + vars(other)[name] for name, n in vars(self).items() if type(n) is int}
        )
        total.unknown_datatypes = dict(Counter(self.unknown_datatypes) + Counter(other.unknown_datatypes))
        total.first_failures = (self.first_failures + other.first_failures)[:EXAMPLES]
        for kind in sorted({*self.gaps, *other.gaps}):
            total.gaps[kind] = self.gaps.get(kind, GapCount()) + other.gaps.get(kind, GapCount())
        return total


@dataclass(frozen=True)
class BatchResult:
    """What a batch's receipt holds."""

    start: int
    end: int
    mapping: str  # a digest of what every triple depends on
    read_at: str
    tally: PartCounts
    files: dict[str, ScratchChecksum]  # by ending: "nt.gz", "nt.index", "log", "gaps", "revisions"


def parts_of(partition: Partition) -> WorkFolder:
    return WorkFolder(partition.work / "parts")


def receipt_name(start: int, end: int) -> str:
    return f"{start}-{end}"


def receipt_ranges(folder: WorkFolder) -> list[tuple[int, int]]:
    names = Receipts(folder, BatchResult).names()
    return sorted((int(start), int(end)) for start, end in (name.split("-") for name in names))


def finish_part(
    folder: WorkFolder, stem: str, members: list[Member], compressions: Sequence[str], codecs: Codecs
) -> tuple[dict[str, ScratchChecksum], int]:
    """Verify `<stem>.gz`, and make and verify its other compressions. Gives those files, and the lines."""
    gz = f"{stem}.gz"
    others = sorted(set(compressions) - {"gz"})
    size = crc = lines = 0
    with folder.open(gz) as file:
        for text in texts(file, members):
            size += len(text)
            lines += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
            crc = zlib_ng.crc32(text, crc) if others else 0
        if size != sum(sum(member.lengths) for member in members) or file.read(1):
            raise Transient(f"{gz} does not decompress to what was written")
    files = {"gz": folder.describe(gz)}
    for compression in others:
        name = f"{stem}.{compression}"
        with folder.open(gz) as source, folder.create(name) as target:
            codecs.compress(compression, texts(source, members), target)
        with folder.open(name) as file:
            if size_and_crc(read_text(compression, file)) != (size, crc):
                raise Transient(f"{name} does not decompress to what was written")
        files[compression] = folder.describe(name)
    return files, lines
