"""Leases: locks between machines, kept as small objects that are only ever written conditionally.

A holder renews its leases in the background. It stops writing well before one could be taken over, so a run
that was paused finds out before its next write.
"""

import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import msgspec

from dumps_assets.errors import Fault
from dumps_assets.lake.address import Address
from dumps_assets.lake.bucket import client
from dumps_assets.lake.store import in_threads

SECONDS = 60.0  # after its last renewal, for which a lease keeps others out
_TRUSTED = 0.5  # the share of that time in which its holder writes. The rest is for a request's retries
_CLOCK_ERROR = 2  # S3 gives times in whole seconds


class _Record(msgspec.Struct):
    holder: str = ""
    place: str = ""  # the holder's folder of local locks
    seconds: float = 0  # 0 once it is freed
    nonce: str = ""  # so that no two writes have the same tag


@dataclass
class _Held:
    tag: str | None  # None once it is lost
    renewed: tuple[float, float]

    @property
    def age(self) -> float:
        """By the larger of two clocks: one stands still while a machine sleeps, and one can be set back."""
        return max(now - then for now, then in zip(_now(), self.renewed, strict=True))


def _now() -> tuple[float, float]:
    return time.monotonic(), time.time()


def _decoded(content: bytes) -> _Record:
    with suppress(msgspec.DecodeError):  # a lake that was copied from a disk has empty lock files
        return msgspec.json.decode(content, type=_Record)
    return _Record()


class Leases:
    """Those of one store. `folder` holds them, and `place` is the same for runs that share local locks."""

    def __init__(self, folder: Address, holder: str, place: str) -> None:
        self._folder, self._holder, self._place = folder, holder, place
        self._held: dict[Address, _Held] = {}
        self._lock = threading.RLock()
        self._renewer: threading.Thread | None = None

    @cached_property
    def _clock_ahead(self) -> float:
        """How far the store's clock is ahead of ours. Machines need not agree on the time."""
        client.put(path := self._folder / "_clock", b"", guard=lambda: None)
        found = client.head(path)
        return found[0].modified - time.time() if found else 0

    def refuse_lax_store(self) -> None:
        """Some servers accept a condition and ignore it."""
        _, path = self._clock_ahead, self._folder / "_clock"
        if any(in_threads(lambda tag: client.put_over(path, uuid.uuid4().bytes, tag), (None, "0" * 32))):
            raise Fault(
                f"the store of {self._folder.parent} ignores If-Match or If-None-Match on a write, so two "
                "runs could write one wiki at once; use a server that obeys them, or a local private_lake"
            )

    def _write(self, path: Address, tag: str | None, seconds: float) -> _Held:
        record, began = _Record(self._holder, self._place, seconds, uuid.uuid4().hex), _now()
        return _Held(client.put_over(path, msgspec.json.encode(record), tag), began)

    def take(self, path: Address, since: float) -> bool | None:
        """None if another run has it. Otherwise, whether one may have had it after the time `since`.

        The caller holds the lease's local lock, so an earlier holder from the same place is dead.
        """
        record, tag, used = _Record(self._holder), None, 0.0
        if found := client.get(path):
            record, tag = _decoded(found[0]), found[1].tag
            used = found[1].modified - self._clock_ahead + _CLOCK_ERROR
        if record.seconds and record.place != self._place and time.time() < used + record.seconds:
            return None
        if (held := self._write(path, tag, SECONDS)).tag is None:
            return None
        with self._lock:
            self._held[path] = held
            if not self._renewer:
                self._renewer = threading.Thread(target=self._keep_alive, name="leases", daemon=True)
                self._renewer.start()
        return record.holder != self._holder and (bool(record.seconds) or used >= since)

    def free(self, path: Address) -> None:
        with self._lock:
            held = self._held.pop(path)
        if held.tag:
            with suppress(Fault):  # it then runs out
                self._write(path, held.tag, 0)

    def is_held_elsewhere(self, path: Address) -> bool:
        """By this machine's clock, so that it needs no right to write."""
        if not (found := client.get(path)):
            return False
        record = _decoded(found[0])
        runs_out = found[1].modified + record.seconds + _CLOCK_ERROR
        return bool(record.seconds) and record.place != self._place and time.time() < runs_out

    def recent(self) -> list[Address]:
        """The leases that were written lately enough to be held."""
        start = time.time() + self._clock_ahead - SECONDS - 2 * _CLOCK_ERROR
        found = client.list_deep(self._folder).items()
        return [self._folder / name for name, info in found if info.bytes and info.modified > start]

    def check(self) -> None:
        """Call this before every write. It raises if another run may have one of our leases."""
        if any(not held.tag or held.age > SECONDS * _TRUSTED for held in list(self._held.values())):
            self._renew(SECONDS * _TRUSTED)
            if lost := [path for path, held in list(self._held.items()) if not held.tag]:
                raise Fault(
                    f"this run stood still for too long, and another has taken over its lease {lost[0]}; "
                    "it writes nothing more there, so run again"
                )

    def _renew(self, older: float) -> None:
        def renew(path: Address) -> None:
            self._held[path] = self._write(path, self._held[path].tag, SECONDS)

        with self._lock:
            in_threads(renew, [path for path, held in self._held.items() if held.tag and held.age > older])

    def _keep_alive(self) -> None:
        while True:
            time.sleep(SECONDS / 12)
            with self._lock, suppress(Fault, RuntimeError):  # the latter, when Python is shutting down
                if not self._held:
                    self._renewer = None
                    return
                self._renew(SECONDS / 6)
