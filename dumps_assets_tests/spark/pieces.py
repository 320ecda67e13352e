"""Pieces for the engine's tests. Executors import them, so this module stays light."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from dumps_assets.errors import Fault, Transient
from dumps_assets.settings.database import Source
from dumps_assets.sources.database import connect
from dumps_assets.work.pieces import LOG, Needs, Piece


@dataclass(frozen=True)
class Scripted(Piece):
    """Does the next thing in its script on each try, and logs the process that tried."""

    name: str
    script: tuple[str, ...]
    log: Path
    is_brief: bool = False

    @property
    def family(self):
        return self.name

    @property
    def tries(self):
        return self.log.read_text().split() if self.log.exists() else []

    def needs(self):
        return Needs(is_brief=self.is_brief)

    def run(self):
        step = self.script[len(self.tries)]
        with self.log.open("a") as log:
            print(os.getpid(), file=log)
        if step == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        elif step == "hang":
            time.sleep(600)
        elif step == "talk":
            LOG.warning("waiting for the replica")
        elif step != "ok":
            raise {"blip": Transient, "fault": Fault, "bug": KeyError}[step](step)
        return self.name


@dataclass(frozen=True)
class HoldConnection(Piece):
    """Gives its executor, and the times between which it was connected."""

    source: Source
    family = "connections"

    def needs(self):
        return Needs(sources=[self.source])

    def run(self):
        with connect(self.source) as session:
            start = time.time()
            session.value("SELECT SLEEP(0.5)")
            return os.getppid(), start, time.time()


@dataclass(frozen=True)
class Double(Piece):
    """Replaces each file of a scratch folder with one of twice its content, and says where it ran."""

    folder: Path
    travels: bool = True
    family = "files"

    def needs(self):
        return Needs([self.folder]) if self.travels else None

    def run(self):
        for file in sorted(self.folder.iterdir()):
            file.with_suffix(".twice").write_bytes(file.read_bytes() * 2)
            file.unlink()
        return "SPARK_LOCAL_DIRS" in os.environ, sorted(self.folder.iterdir())
