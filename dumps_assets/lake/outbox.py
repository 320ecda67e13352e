"""Messages that wait until their server has taken them. They lie on this machine, as a bucket may be down."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dumps_assets.errors import Fault
from dumps_assets.lake.files import names_in, remove, write_bytes
from dumps_assets.lake.layout import Lake
from dumps_assets.lake.locks import locked


@dataclass(frozen=True)
class Outbox:
    lake: Lake
    ending: str  # of its files
    failure: str  # how an error begins
    deliver: Callable[[Path], str | None]  # sends one message, and returns the refusal if there is one

    @property
    def folder(self) -> Path:
        return self.lake.local / "_outbox"

    def send(self, message: bytes) -> None:
        """Sends a message, after any that wait. Raises if the server does not take this one."""
        self.lake.local.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self.folder / f"{time.time_ns()}{self.ending}"
        write_bytes(path, message)
        if refusal := self._flush().get(path):
            raise Fault(f"{self.failure}: {refusal}; the message waits in {path}")

    def send_waiting(self) -> None:
        """Tries every message that waits. Raises if the server does not take them all."""
        if refusals := self._flush():
            causes = "; ".join(list(dict.fromkeys(refusals.values()))[:3])
            raise Fault(f"{self.failure}: {causes}; messages that wait in {self.folder}: {len(refusals)}")

    def _waiting(self) -> list[Path]:
        return [self.folder / name for name in names_in(self.folder) if name.endswith(self.ending)]

    def _flush(self) -> dict[Path, str]:
        """One that is refused holds up no other."""
        if not self._waiting():
            return {}
        refusals = {}
        with locked([self.lake.local / "_locks" / f"outbox{self.ending}"]):
            for path in self._waiting():
                if refusal := self.deliver(path):
                    refusals[path] = refusal
                else:
                    remove(path)
        return refusals
