"""What must be true on an executor, and a Spark job that asks them."""

import hashlib
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from pyspark import SparkContext

from dumps_assets.errors import Fault
from dumps_assets.lake.exchange import is_open_to_all, is_own_file
from dumps_assets.lake.locks import is_locked
from dumps_assets.settings.database import read_password

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("dumps-assets", "pyarrow", "numba", "pymysql")


def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def source_digest() -> str:
    """Tells apart two checkouts that have the same version number."""
    files = sorted(file for pattern in ("*.py", "*.sql") for file in _PACKAGE.rglob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@dataclass(frozen=True)
class Probe:
    markers: Sequence[Path]  # files that the driver has just made
    lock: Path  # which the driver holds
    versions: Mapping[str, str] = field(default_factory=versions)
    digest: str | None = None
    password_files: Sequence[Path] = ()

    def ask(self, context: SparkContext) -> list[str]:
        """The problems of the executors that are registered. Each task lingers, so that all get one."""
        found: set[str] = set()
        cores = 0
        while cores < (cores := context.defaultParallelism):
            found.update(context.range(cores, numSlices=cores).flatMap(self._answer).collect())
        return sorted(found)

    def _answer(self, _: int) -> list[str]:
        time.sleep(0.3)
        return [f"the executor on {os.uname().nodename} {problem}" for problem in self.problems()]

    def problems(self) -> list[str]:
        found = [
            f"has {name} {here}, and the driver has {self.versions[name]}; install the same environment"
            for name, here in versions().items()
            if here != self.versions[name]
        ]
        if not found and self.digest and self.digest != source_digest():
            found.append(f"has other code in {_PACKAGE} than the driver; install the same release")
        if unseen := [marker.parent for marker in self.markers if not is_own_file(marker)]:
            found += [
                f"does not see {root} as its own; mount it at that path, and run as the driver's account"
                for root in unseen
            ]
        elif not is_locked(self.lock):
            found.append(
                "does not see the driver's file locks, on which connection limits and retries rest; "
                "mount the private root with flock shared between machines"
            )
        for file in self.password_files:
            try:
                read_password(file)
            except Fault as fault:
                found.append(str(fault))
        # Spark tells its Python workers where it keeps shuffled and spilled rows.
        spill = [Path(name) for name in os.environ.get("SPARK_LOCAL_DIRS", "").split(",") if name]
        return found + [
            f"spills rows to {folder.parent}, which every account can read; run `chmod 700` on it"
            for folder in spill
            if is_open_to_all(folder)
        ]
