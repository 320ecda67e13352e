"""The `engine` resource: where a run's pieces are executed."""

from abc import abstractmethod
from typing import Any

import dagster as dg
from pydantic import Field

from dumps_assets.settings.model import Settings
from dumps_assets.work.pieces import Engine
from dumps_assets.work.pool import Pool


class EngineResource(dg.ConfigurableResource[Any]):
    @abstractmethod
    def start(self, settings: Settings) -> Engine:
        """The caller closes it."""


class LocalEngine(EngineResource):
    """Worker processes on this machine."""

    workers: int = Field(description="How many. Each stays under 2 GB.")

    def start(self, settings: Settings) -> Engine:
        return Pool(max(1, self.workers))


def engine_resources(settings: Settings) -> dict[str, Any]:
    if settings.engine == "spark":
        from dumps_assets.definitions.spark import (
            spark_resources,
        )  # local runs do not pay for loading pyspark

        return spark_resources(settings)
    return {"engine": LocalEngine(workers=settings.workers)}
