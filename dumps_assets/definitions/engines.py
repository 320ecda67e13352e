"""The `engine` resource: where a run's pieces are executed."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import dagster as dg

from dumps_assets.farm.settings import Settings
from dumps_assets.work.pieces import Engine
from dumps_assets.work.pool import Pool


def engine_resources(settings: Settings) -> dict[str, Any]:
    @dg.resource(description="Worker processes on this machine.")
    def local() -> Iterator[Engine]:
        with closing(Pool(settings.workers)) as pool:
            yield pool

    return {"engine": local}
