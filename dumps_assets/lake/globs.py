"""The patterns by which a query engine opens a dataset."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from glob import escape
from pathlib import Path

import pyarrow.parquet as pq

from dumps_assets.lake.address import Address
from dumps_assets.lake.manifest import MANIFEST, part_name
from dumps_assets.lake.store import Store


def parquet_globs(store: Store, roots: Sequence[Path], dataset: str) -> tuple[list[str], list[Path]]:
    """Patterns for a dataset's files under these roots, and one file of each month to show its columns."""
    pattern = f"{dataset}/snapshot=*/wiki_db=*"
    stored = [_folders(store, root, dataset) for root in roots]
    globs: list[str] = []
    samples: dict[tuple[Path, str], str] = {}
    for place, (root, folders) in enumerate(zip(roots, stored, strict=True)):
        # A month that was taken before and after a change of visibility counts once.
        own = folders.difference(*stored[:place])
        if isinstance(root, Address):  # its files are listed already
            files = (root / each / name for each in sorted(own) for name in store.names(root / each))
            globs += [str(file) for file in files if file.suffix == ".parquet"]
        else:
            parts = [pattern] if own and own == folders else map(escape, sorted(own))
            globs += [f"{escape(str(root))}/{part}/*.parquet" for part in parts]
        samples |= {(root, folder.rpartition("/")[0]): folder for folder in own}
    return globs, [root / folder / part_name(0) for (root, _), folder in samples.items()]


def _folders(store: Store, root: Path, dataset: str) -> set[str]:
    """Without those whose files are still arriving, or have begun to leave."""
    months = [f"{dataset}/{name}" for name in store.names(root / dataset) if name.startswith("snapshot=")]
    found = zip(months, store.each(store.names, [root / each for each in months]), strict=True)
    folders = {f"{month}/{name}" for month, names in found for name in names if name.startswith("wiki_db=")}
    return (
        folders
        if store.moves_whole(root)
        else {each for each in folders if store.info(root / each / MANIFEST)}
    )


def lack_columns(store: Store, files: Sequence[Path], columns: Collection[str]) -> bool:
    """Whether any of these stored files does."""

    def lacks(path: Path) -> bool:
        with (
            suppress(OSError, ValueError),
            store.open(path) as file,
        ):  # whoever reads its rows names the damage
            return not set(columns) <= set(pq.read_schema(file).names)
        return False

    return any(store.each(lacks, files))
