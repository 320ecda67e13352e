"""The driver's side of a piece that runs on an executor."""

import pickle
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from dumps_assets.lake.files import remove
from dumps_assets.lake.layout import Lake
from dumps_assets.lake.locks import slot
from dumps_assets.lake.sandbox import Stamp, stamps
from dumps_assets.lake.transit import Parcel, Transit
from dumps_assets.settings.database import Limits
from dumps_assets.spark.task import Order, Report, packed, parcels, unpacked
from dumps_assets.work.pieces import Needs, Outcome, Piece, Retries

Load = Sequence[tuple[Piece[Any], Needs]]  # the pieces of one task
Ended = tuple[Outcome[Any], list[str]]  # with what the piece logged


def servers_of(needs: Needs) -> dict[str, Limits]:
    return {name: each.limits for source in needs.sources for name, each in source.by_server().items()}


class Dispatcher:
    """Threads share it. A large file that many pieces read is sent once."""

    def __init__(self, lake: Lake, transit: Transit) -> None:
        self._lake, self._transit, self._key = lake, transit, transit.key()
        self._sent: dict[tuple[Path, Stamp], Parcel] = {}
        self._sending: dict[Path, threading.Lock] = {}

    def run(self, load: Load, retries: Retries, launch: Callable[[list[bytes]], list[bytes]]) -> list[Ended]:
        """As one task. `launch` makes Spark call `run_order` for each piece in turn."""
        orders = [self._key.seal(pickle.dumps(self._order(piece, needs, retries))) for piece, needs in load]
        servers = {name: limits for _, needs in load for name, limits in servers_of(needs).items()}
        with ExitStack() as stack:
            for server, limits in sorted(servers.items()):  # in one order, so no two wait for each other
                stack.enter_context(slot(limits.slots, server, limits.max_connections))
            answers = launch(orders)
        return [self._receive(answer) for answer in answers]

    def _receive(self, answer: bytes) -> Ended:
        report: Report
        root, report = pickle.loads(self._key.unseal(answer))
        for path in report.removed:
            remove(path)
        for path, parcel in report.files.items():
            self._transit.receive(parcel, path)
            self._transit.discard(parcel)
        return unpacked(report.outcome, lambda path: "/" / path.relative_to(root)), list(report.messages)

    def _order(self, piece: Piece[Any], needs: Needs, retries: Retries) -> Order:
        lake = self._lake
        scratch = [lake.temp, lake.reusable]  # other paths are the store's
        files = stamps(path for path in needs.files if any(map(path.is_relative_to, scratch)))

        def send(file: Path, inline: bool) -> Parcel:
            with self._sending.setdefault(file, threading.Lock()):
                parcel = self._sent.get((file, files[file])) or self._transit.send(file, inline)
                if isinstance(parcel, Path):
                    self._sent[file, files[file]] = parcel
                return parcel

        return Order(
            packed(piece, [*scratch, *(source.limits.slots for source in needs.sources)]),
            retries,
            parcels(files, send),
            {path: content for source in needs.sources for path, content in source.secrets().items()},
            lake.copies,
        )

    def discard_sent(self) -> None:
        """Call this while no piece is running."""
        self._transit.store.each(self._transit.discard, self._sent.values())
        self._sent.clear()
