"""Puts the graph together."""

import dagster as dg

from dumps_assets.definitions.assets import build_assets
from dumps_assets.definitions.engines import engine_resources
from dumps_assets.definitions.farm_status import farm_status_asset
from dumps_assets.definitions.inputs import LakeInputs
from dumps_assets.definitions.jobs import jobs_and_schedules
from dumps_assets.definitions.month_totals import month_totals_spec
from dumps_assets.definitions.resources import Deployment, Farm
from dumps_assets.definitions.schemas import asset_specs
from dumps_assets.definitions.sensors import alert_sensors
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
    twins = [build_assets(deployment, True)] if private else asset_specs(deployment, True)
    jobs, schedules = jobs_and_schedules(deployment, private)
    inputs = dg.IOManagerDefinition(
        lambda _: LakeInputs(deployment), description="Gives the farm's datasets to the assets downstream."
    )
    resources = {"farm": Farm(), "lake": inputs, **engine_resources(settings)}
    return dg.Definitions(
        assets=[
            build_assets(deployment, False),
            *twins,
            farm_status_asset(deployment),
            month_totals_spec(deployment),
        ],
        jobs=jobs,
        schedules=schedules,
        sensors=alert_sensors(deployment),
        resources={deployment.names.resource(name): each for name, each in resources.items()},
    )
