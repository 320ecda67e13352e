"""A local folder that exports are written to, in the lake's layout. Several exports may share it at once."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dumps_assets.errors import Fault
from dumps_assets.lake.files import names_in, remove, remove_if_empty
from dumps_assets.lake.layout import Month
from dumps_assets.lake.manifest import MANIFEST, Manifest
from dumps_assets.lake.partition import SUCCESS
from dumps_assets.lake.store import LocalStore

_STORE = LocalStore()


@dataclass(frozen=True)
class ExportFolder:
    path: Path
    month: Month

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A hidden folder for this export's unfinished files. Exports take turns, so it is its own."""
        is_public = self.month.zone == "public"
        self.path.mkdir(0o777 if is_public else 0o700, parents=True, exist_ok=True)
        if not is_public and self.path.stat().st_mode & 0o077:
            raise Fault(f"{self.path} is open to other users; run `chmod 700` on it, or choose a new folder")
        with locked_folder(self.path):
            remove(staging := self.path / ".staging")
            try:
                yield staging
            finally:
                remove(staging)

    def _folder(self, dataset: str) -> Path:
        return self.path / dataset / f"snapshot={self.month.label}"

    def datasets(self) -> set[str]:
        """Those that an export has copied here for this month, declared or not."""
        manifests = f"snapshot={self.month.label}/wiki_db=*/{MANIFEST}"
        found = (path for depth in ("*", "*/*") for path in self.path.glob(f"{depth}/{manifests}"))
        return {
            path.parents[2].relative_to(self.path).as_posix()
            for path in found
            if any(path.parent.glob("*.avro"))
        }

    def wikis(self, dataset: str) -> list[str]:
        return [
            name.removeprefix("wiki_db=")
            for name in names_in(self._folder(dataset))
            if name.startswith("wiki_db=")
        ]

    def put(self, dataset: str, wiki: str, staged: Path, manifest: Manifest) -> None:
        (staged / MANIFEST).write_bytes(manifest.as_file())
        _STORE.upload(staged, self._folder(dataset) / f"wiki_db={wiki}")

    def remove(self, dataset: str, wiki: str) -> None:
        _STORE.delete(self._folder(dataset) / f"wiki_db={wiki}")

    def mark(self, dataset: str, is_whole: bool) -> None:
        if is_whole:
            _STORE.write(self._folder(dataset) / SUCCESS, b"")
        else:
            _STORE.delete(self._folder(dataset) / SUCCESS)
            remove_if_empty(self._folder(dataset))


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Locks the folder itself, so that no lock file is left in it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
