"""Leases: locks between machines.

A lease is a folder. A run writes its claim there and then lists the folder. It has the lease if no other
claim is alive. Of two runs that do so at once, at least one sees the other. This needs no conditional write,
which Ceph gets wrong in a versioned bucket.

A holder renews its claims in the background. It stops writing well before one could run out, so a run
that was paused finds out before its next write.
"""

import random
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from dumps_assets.errors import Fault, Transient
from dumps_assets.lake.address import Address
from dumps_assets.lake.bucket import client
from dumps_assets.lake.store import FileInfo, in_threads

SECONDS = 60  # after its last renewal, for which a claim keeps others out
_TRUSTED = 0.5  # the share of that time in which its holder writes. The rest is for a request's retries
_CLOCK_ERROR = 2  # S3 gives times in whole seconds


class _Claim(NamedTuple):
    """An object named `<place>.<holder>.<seconds>.claim`, which is empty once it is freed."""

    path: Address
    info: FileInfo

    def is_alive(self, now: float, own_place: str) -> bool:
        """To a caller that has the lease's local lock, so that any other holder from its place is dead."""
        place, _, seconds, _ = self.path.name.split(".")
        runs_out = self.info.modified + int(seconds) + _CLOCK_ERROR
        return bool(self.info.bytes) and place != own_place and now < runs_out


@dataclass
class _Held:
    renewed: tuple[float, float]
    is_lost: bool = False

    @property
    def age(self) -> float:
        """By the larger of two clocks: one stands still while a machine sleeps, and one can be set back."""
        return max(now - then for now, then in zip(_now(), self.renewed, strict=True))


def _now() -> tuple[float, float]:
    return time.monotonic(), time.time()


def _claims(folder: Address) -> list[_Claim]:
    found = client.list_deep(folder).items()
    return [_Claim(folder / name, info) for name, info in found if name.endswith(".claim")]


class Leases:
    """Those of one store. `place` is the same for exactly those runs that share their local locks."""

    def __init__(self, holder: str, place: str) -> None:
        self._name, self._place = f"{place}.{holder}.{SECONDS}.claim", place
        self._held: dict[Address, _Held] = {}
        self._contested: set[Address] = set()
        self._ahead = 0.0  # how far the store's clock is ahead of ours. Machines need not agree on the time
        self._lock = threading.RLock()
        self._renewer: threading.Thread | None = None

    def _write(self, lease: Address, content: bytes = b"held") -> None:
        client.put(lease / self._name, content, guard=lambda: None)

    def _any_alive(self, claims: Iterable[_Claim]) -> bool:
        return any(each.is_alive(time.time() + self._ahead, self._place) for each in claims)

    def take(self, lease: Address, since: float) -> bool | None:
        """None if another run has it. Otherwise, whether one may have had it after the time `since`."""
        if lease in self._contested:
            time.sleep(random.random() / 4)  # so that two who wait do not keep meeting
            if self.is_held_elsewhere(lease):
                return None
        held = _Held(_now())
        self._write(lease)
        claims = {each.path.name: each for each in _claims(lease)}
        if own := claims.pop(self._name, None):
            self._ahead = own.info.modified - time.time()
        if not own or self._any_alive(claims.values()):
            self._write(lease, b"")
            self._contested.add(lease)
            return None
        self._contested.discard(lease)
        with suppress(Transient):  # Ceph may refuse while a contender writes its claim; the next holder tries
            client.delete([each.path for each in claims.values()])
        with self._lock:
            self._held[lease] = held
            if not self._renewer:
                self._renewer = threading.Thread(target=self._keep_alive, name="leases", daemon=True)
                self._renewer.start()
        last = since + self._ahead - _CLOCK_ERROR
        return any(each.info.bytes or each.info.modified >= last for each in claims.values())

    def free(self, lease: Address) -> None:
        """The empty claim tells the next holder when the lease was last used."""
        with self._lock:
            del self._held[lease]
        with suppress(Fault):  # it then runs out
            self._write(lease, b"")

    def is_held_elsewhere(self, lease: Address) -> bool:
        """It needs no right to write."""
        return self._any_alive(_claims(lease))

    def claimed_in(self, folder: Address) -> set[Address]:
        """The leases that were not freed."""
        return {each.path.parent for each in _claims(folder) if each.info.bytes}

    def check(self) -> None:
        """Call this before every write. It raises if another run may have one of our leases."""
        if any(held.is_lost or held.age > SECONDS * _TRUSTED for held in list(self._held.values())):
            self._renew(SECONDS * _TRUSTED)
            if lost := [lease for lease, held in list(self._held.items()) if held.is_lost]:
                raise Fault(
                    f"this run stood still for too long, and another has taken over its lease {lost[0]}; "
                    "it writes nothing more there, so run again"
                )

    def _renew(self, older: float) -> None:
        def renew(lease: Address) -> None:
            held, began = self._held[lease], _now()
            self._write(lease)
            # Whoever has had the lease meanwhile has left a claim, alive or freed.
            held.is_lost = held.age > SECONDS and any(each.path.name != self._name for each in _claims(lease))
            held.renewed = began
            if held.is_lost:
                self._write(lease, b"")

        with self._lock:
            in_threads(
                renew, [key for key, held in self._held.items() if not held.is_lost and held.age > older]
            )

    def _keep_alive(self) -> None:
        while True:
            time.sleep(SECONDS / 12)
            with self._lock, suppress(Fault, RuntimeError):  # the latter, when Python is shutting down
                if not self._held:
                    self._renewer = None
                    return
                self._renew(SECONDS / 6)
