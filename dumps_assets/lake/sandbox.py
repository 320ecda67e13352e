"""An executor's own stand-in for the driver's scratch folders."""

import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dumps_assets.lake.files import fresh_folder, remove

# Differs whenever a scratch file's content might.
Stamp = tuple[int, int, int]

_PROCESS = uuid.uuid4().hex[:8]


def stamps(paths: Iterable[Path]) -> dict[Path, Stamp]:
    """The files among these paths and under them. Links are not followed into folders."""
    files = [
        file
        for path in paths
        for file in [path, *(Path(folder, name) for folder, _, names in os.walk(path) for name in names)]
    ]
    found = ((file, file.stat()) for file in files if file.is_file())
    return {file: (each.st_ino, each.st_size, each.st_mtime_ns) for file, each in found}


@dataclass(frozen=True)
class Sandbox:
    """The driver's `/a/b` is `root/a/b` here."""

    root: Path
    copies: Path  # of stored files, which all the executor's tasks share

    def inside(self, path: Path) -> Path:
        return self.root.joinpath(*path.parts[1:])

    def outside(self, path: Path) -> Path:
        return Path("/", *path.parts[len(self.root.parts) :])

    def share_copies(self, folder: Path) -> None:
        """Make the driver's folder of copies lead to the executor's."""
        self.inside(folder).parent.mkdir(parents=True, exist_ok=True)
        self.inside(folder).symlink_to(self.copies)


@contextmanager
def sandbox_in(local_folder: Path) -> Iterator[Sandbox]:
    """Its place is the same for each task of a process, so that what a piece caches by path stays good."""
    (own := local_folder.resolve() / "dumps-assets").mkdir(mode=0o700, exist_ok=True)
    (own / "copies").mkdir(exist_ok=True)
    root = fresh_folder(own / f"{_PROCESS}-{os.getpid()}")
    try:
        yield Sandbox(root, own / "copies")
    finally:
        remove(root)


def is_open_to_all(folder: Path) -> bool:
    """Whether any account of this machine can enter a folder."""
    folder = folder.resolve()
    return all(each.stat().st_mode & stat.S_IXOTH for each in (folder, *folder.parents))
