"""A Spark standalone master and two workers on loopback, from the pyspark package."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyspark

from dumps_assets_tests.support.mariadb import free_port

# Short-lived JVMs on few cores spend most of their time in the optimizing compiler.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
_HOME = Path(pyspark.__file__).parent


class Standalone:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"spark://127.0.0.1:{self.port}"
        self.processes = []
        self.hidden = folder / "driver"  # the workers find it empty, and cannot write there
        self.hidden.mkdir()

    def __enter__(self):
        try:
            self._start("master", "master.Master", "--port", self.port)
            self._wait("master", "I have been elected leader")
            for name in "one", "two":
                work = self.folder / name
                self._start(name, "worker.Worker", "--cores", 1, "--memory", "2g", "-d", work, self.url)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start(self, name, role, *arguments):
        environment = os.environ | {
            "SPARK_HOME": str(_HOME),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(self.folder / "local"),
            "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JVM} -Dspark.master.rest.enabled=false",
        }
        place = ["--host", "127.0.0.1", "--webui-port", 0]
        command = [_HOME / "bin/spark-class", f"org.apache.spark.deploy.{role}", *place, *arguments]
        if role.startswith("worker"):
            hide = 'mount -t tmpfs -o ro none "$0" && exec "$@"'
            command = ["unshare", "--map-root-user", "--mount", "sh", "-c", hide, self.hidden, *command]
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes.append(
                subprocess.Popen(
                    list(map(str, command)), env=environment, stdout=log, stderr=log, start_new_session=True
                )
            )

    def _wait(self, name, pattern):
        log, deadline = self.folder / f"{name}.log", time.monotonic() + 120
        while not re.search(pattern, log.read_text()):
            assert time.monotonic() < deadline and self.processes[-1].poll() is None, log.read_text()
            time.sleep(0.1)

    def working_executor(self):
        """The JVM of an executor that has run Python, and so is known to the driver; None if there is none.

        A worker's other children are executors that are starting, and at times a zombie of its launcher.
        """
        for worker in self.processes[1:]:
            for child in psutil.Process(worker.pid).children():
                with suppress(psutil.Error):
                    if any("pyspark.daemon" in each.cmdline() for each in child.children()):
                        return child
        return None

    @property
    def config(self):
        """The `[spark]` table of a project on this cluster."""
        return {
            "spark.master": self.url,
            "spark.executor.memory": "1500m",
            "spark.driver.extraJavaOptions": f"{QUICK_JVM} -Dderby.system.home={self.folder}",
            "spark.executor.extraJavaOptions": QUICK_JVM,
        }
