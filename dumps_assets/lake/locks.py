"""Locks between processes. The kernel frees them when their holder dies, so none goes stale."""

import resource
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from dumps_assets.lake.files import read_json, remove, write_json
from dumps_assets.lake.store import Store

_LONG_BREAK_SECONDS = 30


@contextmanager
def locked(paths: Iterable[Path]) -> Iterator[None]:
    """Hold all these locks. Everyone takes them in one order, so no two holders wait for each other."""
    wanted = sorted(set(paths))
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < (needed := len(wanted) + 512):
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed if hard < 0 else min(needed, hard), hard))
    with ExitStack() as stack:
        for path in wanted:
            stack.enter_context(FileLock(path))
        yield


def holding(store: Store, path: Path) -> AbstractContextManager[object]:
    """Wait for a lock of the store, and take it."""
    while (lock := store.try_lock(path)) is None:
        time.sleep(0.02)
    return lock


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path).acquire(blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def slot(folder: Path, name: str, count: int) -> Iterator[None]:
    """Hold one of `count` locks called `name`, waiting until one is free. Any thread may release it."""
    locks = [FileLock(_file(folder, name, number), thread_local=False) for number in range(count)]
    # Only the holder of this lock may take a slot, so whoever has just freed one cannot jump the queue.
    # Many waiters on a cluster must not flood the lock server, so those behind the first ask ever less often.
    with _first_free([FileLock(_file(folder, name, "queue"))], longest_pause=1):
        held = _first_free(locks, longest_pause=0.02)
    with held:
        yield


def _first_free(locks: list[FileLock], longest_pause: float) -> AbstractContextManager[object]:
    pause = 0.02
    while True:
        for lock in locks:
            with suppress(Timeout):
                return lock.acquire(blocking=False)
        time.sleep(pause)
        pause = min(longest_pause, pause + 0.002)


def slot_is_wanted(folder: Path, name: str) -> bool:
    """Whether some process waits in `slot`."""
    return is_locked(_file(folder, name, "queue"))


def _file(folder: Path, name: str, ending: object) -> Path:
    return folder / f"{quote(name, safe='')[-200:]}.{ending}"


def waited_together(folder: Path, name: str) -> float:
    """Seconds since the first process began to wait for `name`. A long break between calls restarts it."""
    path, now = _file(folder, name, "wait"), time.time()
    with locked([_file(folder, name, "wait-lock")]):
        since, last = read_json(path) or (now, now)
        since = since if now - last < _LONG_BREAK_SECONDS else now
        write_json(path, [since, now])
    return float(now - since)


def end_wait(folder: Path, name: str) -> None:
    remove(_file(folder, name, "wait"))
