"""The local engine: worker processes that start on first use and never outlive their run."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any

from dumps_assets.settings.model import Settings
from dumps_assets.sources.keeper import close_idle
from dumps_assets.work.pieces import LOG, Engine, Outcome, Piece, Retries, Supply, attempt, overhearing
from dumps_assets.work.progress import Reporter
from dumps_assets.work.runner import Runner

_DIED = "the worker process died; it may have run out of memory"
# Reading rows allocates millions of small values, and glibc by default keeps only seven of a size at hand.
_ALLOCATOR = (
    "glibc.malloc.tcache_count=1024:glibc.malloc.hugetlb=1:"
    f"glibc.malloc.mmap_threshold={32 << 20}:glibc.malloc.trim_threshold={128 << 20}"
)


class _WithoutPandas:
    """No piece uses pandas, but Arrow would import it on first use, at half a second a worker."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _serve(pipe: Connection, module: str) -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os.killpg(0, signal.SIGKILL)

    def leave(*_: object) -> None:
        close_idle()  # or the database would log an aborted connection
        os.killpg(0, signal.SIGKILL)

    # A group of its own, so that the programs that a piece starts end with the worker.
    os.setpgid(0, 0)
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = "1"
    threading.Thread(target=follow_parent, daemon=True).start()
    sys.meta_path.insert(0, _WithoutPandas())
    import_module(module)
    gc.freeze()
    signal.signal(signal.SIGTERM, leave)
    with suppress(EOFError, ConnectionError), overhearing(pipe.send):
        while True:
            pipe.send(attempt(*pipe.recv()))


class _Worker:
    """One process with its own pipe. In the standard pool, one death would break every running piece."""

    def __init__(self, like: Piece[Any]) -> None:
        os.environ.setdefault("GLIBC_TUNABLES", _ALLOCATOR)  # read when a process starts
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, type(like).__module__), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self) -> None:
        try:
            os.killpg(self.process.pid or 0, signal.SIGKILL)
        except (ProcessLookupError, PermissionError):
            self.process.kill()
        self.process.join()
        self.pipe.close()


class Pool(Engine):
    def __init__(self, workers: int) -> None:
        self._size = workers
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()

    def execute(
        self, take: Supply, retries: Retries, at_once: int | None
    ) -> Iterator[tuple[int, Outcome[Any]]]:
        busy: dict[Any, tuple[_Worker, int, Piece[Any]]] = {}
        deaths: Counter[int] = Counter()

        def start(number: int, piece: Piece[Any]) -> None:
            worker = self._start(piece, retries)
            busy[worker.pipe] = worker, number, piece

        def fill() -> bool:
            while (room := len(busy) < (at_once or self._size)) and (taken := take()):
                start(*taken)
            if busy and room and not self._idle:
                # A piece that runs alone is usually planning more, so a second worker gets ready.
                self._idle.append(_Worker(next(iter(busy.values()))[2]))
            return bool(busy)

        try:
            while fill():
                for pipe in wait(busy):
                    worker, number, piece = busy[pipe]
                    outcome = self._collect(worker)
                    if isinstance(outcome, str):
                        LOG.warning(outcome)
                        continue
                    del busy[pipe]
                    if outcome is None:
                        deaths[number] += 1
                        if deaths[number] < retries.tries:
                            start(number, piece)
                            continue
                        outcome = Outcome(error=_DIED)
                    elif deaths[number]:
                        outcome = replace(outcome, notes=(_DIED, *outcome.notes))
                    if not outcome.error:
                        fill()  # so that the worker does not wait while its outcome is committed
                    yield number, outcome
        finally:
            for worker, _, _ in busy.values():
                self._busy.discard(worker)
                worker.stop()

    def _start(self, piece: Piece[Any], retries: Retries) -> _Worker:
        worker = self._idle.pop() if self._idle else _Worker(piece)
        self._busy.add(worker)
        with suppress(ConnectionError):  # it has died, which `_collect` will find
            worker.pipe.send((piece, retries))
        return worker

    def _collect(self, worker: _Worker) -> Outcome[Any] | str | None:
        """The outcome, a line that the piece logged, or None if the worker died."""
        try:
            outcome: Outcome[Any] | str = worker.pipe.recv()
        except (EOFError, OSError):
            self._busy.discard(worker)
            worker.stop()
            return None
        if isinstance(outcome, str):
            return outcome
        self._busy.discard(worker)
        self._idle.append(worker)
        return outcome

    def interrupt(self) -> None:
        """From another thread: kill the workers that are at work."""
        for worker in list(self._busy):
            worker.process.kill()

    def close(self) -> None:
        for worker in self._idle:
            worker.process.terminate()
        while self._idle:
            wait([self._idle[-1].process.sentinel], timeout=1)
            self._idle.pop().stop()


@contextmanager
def local_runner(settings: Settings, reporter: Reporter, tries: int | None = None) -> Iterator[Runner]:
    """Workers start only when there is a piece for them."""
    with closing(Pool(settings.workers)) as pool:
        yield Runner(pool, Retries(tries or settings.pieces.tries, settings.pieces.retry_wait), reporter)
