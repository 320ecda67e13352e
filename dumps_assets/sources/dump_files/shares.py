"""Lets several workers read one file. Each decompresses all of it, and parses its own share."""

from dataclasses import dataclass
from pathlib import Path

from dumps_assets.sources.dump_files.compression import compression_of

# With more workers than this on one file, most of their time would go to decompressing.
_MAX_SHARES = 4


@dataclass(frozen=True)
class Share:
    path: Path
    number: int = 0
    count: int = 1
    threads: int = 1  # for decompressing

    def owns(self, chunk: int) -> bool:
        return chunk % self.count == self.number


def shares_of(path: Path, workers: int, share_bytes: int) -> list[Share]:
    """Up to one for each worker, and for each `share_bytes` of the file."""
    if compression_of(path) not in ("", "gz"):  # decompressing is most of the work, or needs much memory
        return [Share(path, threads=min(workers, _MAX_SHARES))]
    count = max(1, min(workers, _MAX_SHARES, path.stat().st_size // share_bytes))
    return [Share(path, number, count) for number in range(count)]
