"""Keeps a process's connections open between sessions, at most one for each server.

A kept connection still holds its slot of `max_connections`. A thread therefore closes it as soon as
another process waits for a slot, and in any case after a few idle seconds.
"""

import atexit
import threading
import time
from typing import Protocol

_LOOK_SECONDS = 0.1
_IDLE_SECONDS = 10


class Keepable(Protocol):
    """None of these methods raises an error."""

    def is_wanted(self) -> bool:
        """Whether another process waits for a slot on this server."""

    def end_transaction(self) -> None: ...

    def close(self) -> None: ...


_lock = threading.Lock()
_idle: dict[str, tuple[Keepable, float]] = {}  # by server, with the time since when
_watcher: threading.Thread | None = None


def take(server: str) -> Keepable | None:
    with _lock:
        return _idle.pop(server)[0] if server in _idle else None


def keep(server: str, connection: Keepable) -> None:
    """Its transaction may still be open: a session that follows at once ends it without a round trip."""
    global _watcher
    with _lock:
        if server in _idle:
            _idle[server][0].close()
        _idle[server] = connection, time.monotonic()
        if _watcher is None:
            _watcher = threading.Thread(target=_watch, name="idle connections", daemon=True)
            _watcher.start()


@atexit.register
def close_idle() -> None:
    with _lock:
        while _idle:
            _idle.popitem()[1][0].close()


def _watch() -> None:
    global _watcher
    while True:
        time.sleep(_LOOK_SECONDS / 2)
        with _lock:
            for server, (connection, since) in list(_idle.items()):
                idle = time.monotonic() - since
                if idle > _IDLE_SECONDS or (idle > _LOOK_SECONDS / 2 and connection.is_wanted()):
                    _idle.pop(server)[0].close()
                elif idle > _LOOK_SECONDS:
                    connection.end_transaction()
            if not _idle:
                _watcher = None
                return
