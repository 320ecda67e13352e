"""Local copies of objects, for readers that need a file. They are removed when their run ends."""

import atexit
import hashlib
import uuid
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from dumps_assets.lake.address import Address
from dumps_assets.lake.files import move_file, names_in, remove
from dumps_assets.lake.locks import is_locked, locked


@cache
def folder_of_process(parent: Path) -> Path:
    """A folder that goes when this process ends. Those of processes that were killed are removed."""
    folder, stack = parent / uuid.uuid4().hex, ExitStack()
    parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked([parent.with_name(f"{parent.name}.lock")]):
        for name in names_in(parent):
            if not is_locked(parent / name / "owner"):
                remove(parent / name)
        stack.enter_context(locked([folder / "owner"]))
    stack.callback(remove, folder)
    atexit.register(stack.close)
    return folder


@dataclass(frozen=True)
class Copies:
    """A run's workers share the folder."""

    folder: Path

    def _under(self, path: Address) -> Path:
        return self.folder.joinpath(path.parts[0].rstrip(":"), *path.parts[1:])

    def place(self, path: Address, tag: str) -> Path:
        """Where the copy of this version is, if there is one. It keeps the object's name."""
        return self._under(path) / hashlib.sha256(tag.encode()).hexdigest()[:16] / path.name

    def new_folder(self) -> Path:
        (folder := self.folder / uuid.uuid4().hex).mkdir(parents=True)
        return folder

    def save(self, path: Address, tag: str, chunks: Iterable[bytes]) -> None:
        arriving = self.folder / uuid.uuid4().hex
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with arriving.open("wb") as file:
                file.writelines(chunks)
            move_file(arriving, self.place(path, tag))
        finally:
            remove(arriving)

    def drop(self, path: Address) -> None:
        """Of a file, or of all files in a folder."""
        remove(self._under(path))
