"""A run's hold on Spark: started on first use, checked, and given back at the end."""

import atexit
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from threading import Event, Thread
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession

from dumps_assets.errors import Fault
from dumps_assets.lake.transit import Transit, transit_of
from dumps_assets.settings.model import Settings
from dumps_assets.spark.config import EXECUTOR_WAIT, PYTHON, spark_config
from dumps_assets.spark.failures import explained
from dumps_assets.spark.probe import Probe


@contextmanager
def _deadline(context: SparkContext, seconds: int, message: str) -> Iterator[None]:
    """Left alone, Spark waits for executors for ever."""
    ended, expired = Event(), Event()

    def watch() -> None:
        while not ended.wait(1 if expired.is_set() else seconds):
            expired.set()
            context.cancelAllJobs()

    (watcher := Thread(target=watch, daemon=True)).start()
    try:
        yield
    except Fault:
        if expired.is_set():
            raise Fault(message) from None
        raise
    finally:
        ended.set()
        watcher.join()


class Cluster:
    def __init__(self, settings: Settings, start: Callable[[], SparkSession] | None = None) -> None:
        self.config = spark_config(settings)
        self.settings, self._lake = settings, settings.lake
        self._start = start or (lambda: SparkSession.builder.config(map=dict(self.config)).getOrCreate())
        self._stack = ExitStack()
        self.deserted: Fault | None = None

    @cached_property
    def transit(self) -> Transit:
        return self._stack.enter_context(transit_of(self._lake))

    @property
    def cores(self) -> int:
        with explained("Spark has stopped"):
            return self.session.sparkContext.defaultParallelism

    @property
    def session(self) -> SparkSession:
        """Refuses a cluster on which results, limits or privacy would not hold."""
        if self.deserted:
            raise self.deserted
        if isinstance(self._checked, Fault):
            raise self._checked
        return self._checked

    @cached_property
    def _checked(self) -> SparkSession | Fault:
        """A failure is kept, so that a run waits for a dead master only once."""
        try:
            problems = self.problems()
        except Fault as fault:
            return fault
        if problems:
            return Fault(f"Spark: {problems[0]}")
        if not self.config["spark.master"].startswith("local"):
            ended = Event()
            self._stack.callback(ended.set)
            Thread(target=self._watch_executors, args=[ended], daemon=True).start()
        return self._connected

    def _watch_executors(self, ended: Event) -> None:
        """Cancel jobs that have waited too long for any executor, as after the workers have stopped."""
        context = self._connected.sparkContext
        starved = 0
        with suppress(Fault), explained("watching executors"):  # Spark may stop at any moment
            tracker = context.statusTracker()
            while not ended.wait(1):
                # The driver is listed among the executors.
                starved = (
                    starved + 1 if tracker.getActiveJobsIds() and len(tracker.getExecutorInfos()) < 2 else 0
                )
                if starved >= (wait := int(self.config[EXECUTOR_WAIT])):
                    self.deserted = Fault(
                        f"{context.master} has had no executor for {wait} s; check its workers"
                    )
                if self.deserted:
                    context.cancelAllJobs()

    def problems(self, **more: Any) -> list[str]:
        """What the executors find wrong. `more` are further fields of the `Probe`."""
        context, lake = self._connected.sparkContext, self._lake
        wait = int(self.config[EXECUTOR_WAIT])
        late = (
            f"{context.master} gave no executor in {wait} s; check that its workers are up and have "
            f"free cores and spark.executor.memory, or raise {EXECUTOR_WAIT}"
        )
        markers = [root / f".marker-{self.transit.folder.name}" for root in (lake.public, lake.private)]
        try:
            for path in markers:
                lake.store.write(path, b"")
            with (
                _deadline(context, wait, late),
                explained(f"Spark's executors cannot run dumps-assets with {self.config[PYTHON]}"),
            ):
                return Probe(lake.store, markers, **more).ask(context)
        finally:
            lake.store.each(lake.store.delete, markers)

    @cached_property
    def _connected(self) -> SparkSession:
        self._lake.prepare()
        os.environ["PYSPARK_PYTHON"] = self.config[PYTHON]  # only spark-submit reads the property
        os.environ["DUMPS_ASSETS_SPARK_LOG"] = log = str(self._lake.logs / "spark.log")
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # we give it Arrow
        master = self.config["spark.master"]
        with explained(f"cannot start Spark, which needs Java 17 and a master at {master} (see {log})"):
            session = self._start()
        self._stack.callback(self._stop, session)
        # The JVM serves later runs too. It ends when its input closes, and must not outlive this process.
        gateway: Any = SparkContext._gateway
        atexit.register(gateway.proc.communicate)
        return session

    @staticmethod
    def _stop(session: SparkSession) -> None:
        with suppress(Fault), explained("stopping Spark"):  # its JVM may be gone already
            session.stop()

    def close(self) -> None:
        self._stack.close()
