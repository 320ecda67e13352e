"""Files through which a Spark driver and its executors hand each other work and results."""

import os
import pickle
import shutil
import stat
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dumps_assets.errors import Fault
from dumps_assets.lake.files import names_in, remove, write_bytes
from dumps_assets.lake.layout import Lake
from dumps_assets.lake.locks import is_locked, locked

_MESSAGES = "messages"


@contextmanager
def exchange_folder(lake: Lake) -> Iterator[Path]:
    """A private folder for one driver. Those of drivers that were killed are removed."""
    lake.prepare()
    root = lake.temp / "spark"
    folder = root / uuid.uuid4().hex
    with ExitStack() as stack:
        with locked([lake.private / "_locks" / "spark"]):
            for name in names_in(root):
                if not is_locked(owner_lock(root / name)):
                    for ticket in (root / name).glob("*/arguments"):
                        Ticket(ticket.parent).revoke()  # its piece may have outlived the driver
                    discard(root / name)
                    for place in (lake.public, lake.private, lake.temp):
                        remove(_marker(place, name))
            stack.callback(discard, folder)
            stack.enter_context(locked([owner_lock(folder)]))
        yield folder


def discard(folder: Path) -> None:
    """Remove what can be removed. A task that was given up may still write there; a later sweep gets that."""
    shutil.rmtree(folder, ignore_errors=True)


def owner_lock(folder: Path) -> Path:
    return folder / "owner"


@dataclass(frozen=True)
class Ticket:
    """One call that any number of tasks may try to make. They take turns, and the first result stands."""

    folder: Path

    @classmethod
    def issue(cls, exchange: Path, arguments: tuple[Any, ...]) -> "Ticket":
        folder = exchange / uuid.uuid4().hex
        write_bytes(folder / "arguments", pickle.dumps(arguments))
        return cls(folder)

    def redeem(self, function: Callable[..., Any]) -> Any:
        """Call the function, unless an earlier task has. A ticket that was closed is refused."""
        self._arguments()
        with locked([self.folder / "turn"]):
            arguments = self._arguments()
            if "result" not in names_in(self.folder):
                write_bytes(self.folder / "result", pickle.dumps(function(*pickle.loads(arguments))))
            return self._result()

    def say(self, message: str) -> None:
        """Leave a message for `take_messages`."""
        write_bytes(self.folder.parent / _MESSAGES / f"{time.time_ns()}-{self.folder.name}", message.encode())

    def revoke(self) -> None:
        """Wait for a task that is still at work, and shut out later ones."""
        with locked([self.folder / "turn"]):
            remove(self.folder / "arguments")

    def close(self) -> Any:
        """Revoke the ticket, and give its result, if any."""
        self.revoke()
        result = self._result()
        discard(self.folder)
        return result

    def _arguments(self) -> bytes:
        try:
            return (self.folder / "arguments").read_bytes()
        except FileNotFoundError:
            raise Fault(f"{os.uname().nodename} does not see {self.folder}") from None

    def _result(self) -> Any:
        try:
            return pickle.loads((self.folder / "result").read_bytes())
        except FileNotFoundError:
            return None


def take_messages(exchange: Path) -> Iterator[str]:
    for name in names_in(folder := exchange / _MESSAGES):
        if not name.startswith("."):  # still being written
            yield (folder / name).read_bytes().decode()
            remove(folder / name)


def _marker(root: Path, driver: str) -> Path:
    return root / f".marker-{driver}"


@contextmanager
def markers(roots: Iterable[Path], exchange: Path) -> Iterator[list[Path]]:
    """A hidden file in each root, by which another machine can tell that it has the same folder."""
    paths = [_marker(root, exchange.name) for root in roots]
    try:
        for path in paths:
            write_bytes(path, b"")
        yield paths
    finally:
        for path in paths:
            remove(path)


def is_own_file(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.stat().st_uid == os.getuid()


def is_open_to_all(folder: Path) -> bool:
    """Whether any account of this machine can enter a folder."""
    folder = folder.resolve()
    return all(each.stat().st_mode & stat.S_IXOTH for each in (folder, *folder.parents))


def link_by_wiki(folder: Path, files_by_wiki: Sequence[Sequence[Path]]) -> None:
    """Show these files as one table, partitioned by the wiki's index."""
    for wiki, files in enumerate(files_by_wiki):
        part = wiki_part(folder, wiki)
        part.mkdir(parents=True)
        for file in files:
            (part / file.name).symlink_to(file)


def wiki_part(folder: Path, wiki: int) -> Path:
    return folder / f"wiki={wiki}"


def take_files(folder: Path, place: Callable[[int], Path]) -> list[Path]:
    """Move the Parquet files that Spark has committed to a folder, each to the place for its number."""
    names = [name for name in names_in(folder) if name.endswith(".parquet")]
    place(0).parent.mkdir(parents=True, exist_ok=True)
    return [(folder / name).rename(place(number)) for number, name in enumerate(names)]
