"""What must be true on an executor, and a Spark job that asks them."""

import hashlib
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from pyspark import SparkContext

from dumps_assets.errors import Fault, describe
from dumps_assets.lake.sandbox import is_open_to_all
from dumps_assets.lake.store import Store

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
    store: Store
    markers: Sequence[Path]  # files that the driver has just stored
    versions: Mapping[str, str] = field(default_factory=versions)
    digest: str | None = None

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
        for marker in self.markers:
            try:
                if self.store.read(marker) is None:
                    found.append(
                        f"does not see {marker.parent}; give it the driver's store, at the same path"
                    )
            except (Fault, OSError) as error:
                found.append(f"cannot use the store: {describe(error)}")
        # Spark tells its Python workers where it keeps shuffled and spilled rows.
        spill = [Path(name) for name in os.environ.get("SPARK_LOCAL_DIRS", "").split(",") if name]
        return found + [
            f"spills rows to {folder.parent}, which every account can read; run `chmod 700` on it"
            for folder in spill
            if is_open_to_all(folder)
        ]
