"""What a task carries, and the executor's side of a piece.

A piece names scratch files by their paths on the driver. On an executor those paths lead into a sandbox,
which is given the files that the piece reads. What the piece changes there goes back with its outcome.
"""

import io
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dumps_assets.lake.sandbox import Sandbox, sandbox_in, stamps
from dumps_assets.lake.transit import Parcel, Transit
from dumps_assets.settings.database import standing_in
from dumps_assets.sources.keeper import close_idle
from dumps_assets.work.pieces import Outcome, Retries, attempt, overhearing

_MESSAGE_BYTES = 16 * 2**20  # past this, even small files go through the store


@dataclass(frozen=True)
class Order:
    piece: bytes  # from `packed`
    retries: Retries
    files: Mapping[Path, Parcel]
    secrets: Mapping[Path, bytes]  # the password and TLS files of its databases
    copies: Path  # where the driver's store keeps its copies


@dataclass(frozen=True)
class Report:
    outcome: bytes  # from `packed`
    files: Mapping[Path, Parcel]
    removed: Sequence[Path]
    messages: Sequence[str]  # what the piece logged


def packed(value: object, folders: Sequence[Path]) -> bytes:
    """A pickle in which the paths within these folders are left for `unpacked` to place."""
    starts = tuple(f"{folder}/" for folder in folders)

    class Packer(pickle.Pickler):
        def persistent_id(self, item: object) -> str | None:
            return str(item) if isinstance(item, Path) and f"{item}/".startswith(starts) else None

    Packer(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def unpacked(message: bytes, place: Callable[[Path], Path]) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, name: str) -> Path:
            return place(Path(name))

    return Unpacker(io.BytesIO(message)).load()


def parcels(files: Iterable[Path], send: Callable[[Path, bool], Parcel]) -> dict[Path, Parcel]:
    sent, room = {}, _MESSAGE_BYTES
    for file in files:
        sent[file] = parcel = send(file, room > 0)
        room -= len(parcel) if isinstance(parcel, bytes) else 0
    return sent


@contextmanager
def on_executor(transit: Transit) -> Iterator[tuple[Transit, Sandbox]]:
    # Spark tells its Python workers where it keeps its own files, and removes those when the run ends.
    with sandbox_in(Path(os.environ["SPARK_LOCAL_DIRS"].split(",")[0])) as sandbox:
        yield transit.on_machine(sandbox.copies), sandbox


def run_order(transit: Transit, sealed: bytes) -> bytes:
    with on_executor(transit) as (transit, sandbox):
        key = transit.key()
        return key.seal(
            pickle.dumps((str(sandbox.root), _run(pickle.loads(key.unseal(sealed)), transit, sandbox)))
        )


def _run(order: Order, transit: Transit, sandbox: Sandbox) -> Report:
    sandbox.share_copies(order.copies)
    for path, parcel in {**order.files, **order.secrets}.items():
        transit.receive(parcel, sandbox.inside(path))
    before, messages = stamps([sandbox.root]), list[str]()
    try:
        with (
            overhearing(messages.append),
            standing_in({path: sandbox.inside(path) for path in order.secrets}),
        ):
            outcome: Outcome[Any] = attempt(unpacked(order.piece, sandbox.inside), order.retries)
    finally:
        close_idle()  # the driver holds the connection's slot only until the task ends
    if outcome.error:
        outcome = replace(outcome, error=outcome.error.replace(str(sandbox.root), ""))
    after = stamps([sandbox.root])
    # Of the lock files of connections, the driver has its own.
    changed = [file for file in after if after[file] != before.get(file) and "_locks" not in file.parts]
    return Report(
        packed(outcome, [sandbox.root]),
        {sandbox.outside(file): parcel for file, parcel in parcels(changed, transit.send).items()},
        [sandbox.outside(file) for file in before.keys() - after.keys()],
        messages,
    )
