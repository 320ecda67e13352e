"""Messages that wait under the private root until their server has taken them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dumps_assets.errors import Fault
from dumps_assets.lake.layout import Lake
from dumps_assets.lake.locks import holding


@dataclass(frozen=True)
class Outbox:
    lake: Lake
    ending: str  # of its files
    failure: str  # how an error begins
    deliver: Callable[[Path], str | None]  # sends one message, and returns the refusal if there is one

    @property
    def folder(self) -> Path:
        return self.lake.private / "_outbox"

    def send(self, message: bytes) -> None:
        """Sends a message, after any that wait. Raises if the server does not take this one."""
        self.lake.prepare()
        path = self.folder / f"{time.time_ns()}{self.ending}"
        self.lake.store.write(path, message)
        if refusal := self._flush().get(path):
            raise Fault(f"{self.failure}: {refusal}; the message waits in {path}")

    def send_waiting(self) -> None:
        """Tries every message that waits. Raises if the server does not take them all."""
        if refusals := self._flush():
            causes = "; ".join(list(dict.fromkeys(refusals.values()))[:3])
            raise Fault(f"{self.failure}: {causes}; messages that wait in {self.folder}: {len(refusals)}")

    def _waiting(self) -> list[Path]:
        return [
            self.folder / name for name in self.lake.store.names(self.folder) if name.endswith(self.ending)
        ]

    def _flush(self) -> dict[Path, str]:
        """One that is refused holds up no other."""
        if not self._waiting():
            return {}
        refusals = {}
        with holding(self.lake.store, self.lake.locks / f"outbox{self.ending}"):
            for path in self._waiting():
                if refusal := self.deliver(path):
                    refusals[path] = refusal
                else:
                    self.lake.store.delete(path)
        return refusals
