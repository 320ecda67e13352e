"""Puts the graph together."""

import dagster as dg

from dumps_assets.definitions.engines import engine_resources
from dumps_assets.definitions.history import history_assets
from dumps_assets.definitions.jobs import jobs_and_schedules
from dumps_assets.definitions.rdf import rdf_assets
from dumps_assets.definitions.reconciliation import reconciliation_assets
from dumps_assets.definitions.resources import farm_resource
from dumps_assets.definitions.sensors import mail_sensors
from dumps_assets.definitions.summary import summary_asset
from dumps_assets.definitions.tables import table_assets
from dumps_assets.settings.model import Settings
from dumps_assets.work.progress import Reporter


def build_definitions(settings: Settings, terminal: Reporter | None = None) -> dg.Definitions:
    assets = [*rdf_assets(settings), *reconciliation_assets(settings)]
    for private in (False, True):
        assets += [*table_assets(settings, private), *history_assets(settings, private)]
        assets.append(summary_asset(settings, private))
    jobs, schedules = jobs_and_schedules(settings)
    return dg.Definitions(
        assets=assets,
        jobs=jobs,
        schedules=schedules,
        sensors=mail_sensors(settings),
        resources={"farm": farm_resource(settings, terminal), **engine_resources(settings)},
        # Steps run one after another and spread their own pieces over the workers.
        executor=dg.in_process_executor,
    )
