"""The patterns by which a query engine opens a dataset."""

from collections.abc import Sequence
from glob import escape, glob
from pathlib import Path

from dumps_assets.lake.manifest import part_name


def parquet_globs(roots: Sequence[Path], dataset: str) -> tuple[list[str], list[Path]]:
    """Patterns for a dataset's files under these roots, and one file of each month to show its columns."""
    pattern = f"{dataset}/snapshot=*/wiki_db=*"
    stored = [set(glob(pattern, root_dir=root)) for root in roots]
    globs: list[str] = []
    samples: dict[tuple[Path, str], str] = {}
    for place, (root, folders) in enumerate(zip(roots, stored, strict=True)):
        # A month that was taken before and after a change of visibility counts once.
        own = folders.difference(*stored[:place])
        parts = [pattern] if own and own == folders else map(escape, sorted(own))
        globs += [f"{escape(str(root))}/{part}/*.parquet" for part in parts]
        samples |= {(root, folder.rpartition("/")[0]): folder for folder in own}
    return globs, [root / folder / part_name(0) for (root, _), folder in samples.items()]
