"""Puts the graph together."""

import dagster as dg

from dumps_assets.definitions.assets import build_assets
from dumps_assets.definitions.engines import engine_resources
from dumps_assets.definitions.jobs import jobs_and_schedules
from dumps_assets.definitions.partitions import build_partitions
from dumps_assets.definitions.resources import Deployment, Farm
from dumps_assets.definitions.schemas import asset_specs
from dumps_assets.definitions.sensors import mail_sensors
from dumps_assets.project import registry_of
from dumps_assets.settings.model import Settings
from dumps_assets.work.progress import Reporter


def build_definitions(
    settings: Settings, terminal: Reporter | None = None, private: bool = False
) -> dg.Definitions:
    """Without `private_snapshots` or `private`, the private assets show, but "Materialize all" leaves
    them out.
    """
    deployment = Deployment(settings, registry_of(settings), terminal or Reporter())
    private = private or settings.private_snapshots
    twins = (
        [build_assets(deployment, True)]
        if private
        else asset_specs(deployment.registry, build_partitions(settings), True)
    )
    jobs, schedules = jobs_and_schedules(deployment, private)
    return dg.Definitions(
        assets=[build_assets(deployment, False), *twins],
        jobs=jobs,
        schedules=schedules,
        sensors=mail_sensors(settings),
        resources={"farm": Farm(), **engine_resources(settings)},
        executor=dg.in_process_executor,  # a step spreads its own pieces over the workers
    )
