"""The one step behind all assets.

It builds all that it can, reports what is whole, and then fails for the rest.

With a step for each job, one wiki's failure would keep Dagster from starting the other wikis' history.
"""

from collections.abc import Collection, Iterator
from typing import Any

import dagster as dg

from dumps_assets.definitions.event_log import keep_event_log_open
from dumps_assets.definitions.farm_status import update_farm_status
from dumps_assets.definitions.month_totals import update_month_totals
from dumps_assets.definitions.partitions import snapshot_and_group
from dumps_assets.definitions.recheck import recheck
from dumps_assets.definitions.record import GroupRecord
from dumps_assets.definitions.report import Result, failure
from dumps_assets.definitions.resources import Deployment, Farm
from dumps_assets.definitions.schemas import asset_specs, check_specs
from dumps_assets.definitions.takedown import tell_of_takedowns
from dumps_assets.errors import Fault, describe
from dumps_assets.operations.open_faults import watch
from dumps_assets.operations.run import run_month


def build_assets(deployment: Deployment, private: bool) -> dg.AssetsDefinition:
    names = deployment.names

    @dg.multi_asset(
        name=names.of("private_month" if private else "month"),
        specs=asset_specs(deployment, private),
        check_specs=check_specs(deployment, private),
        can_subset=True,
        required_resource_keys={names.resource("farm"), names.resource("engine")},
    )
    def assets(context: dg.AssetExecutionContext) -> Iterator[Any]:
        keys, checks = context.selected_asset_keys, context.selected_asset_check_keys
        with keep_event_log_open(context.instance), keep_event_log_open(context.instance, context.run.run_id):
            if keys or context.has_partition_key:
                yield from run_step(deployment, context.op_execution_context, private, keys, checks)
            else:
                yield from recheck(deployment, context.op_execution_context, private, checks)

    return assets


def run_step(
    deployment: Deployment,
    context: dg.OpExecutionContext,
    private: bool,
    keys: Collection[dg.AssetKey],
    checks: Collection[dg.AssetCheckKey],
) -> Iterator[Result]:
    if not context.has_partition_key:
        raise dg.Failure("choose a partition: a month and a wiki group", allow_retries=False)
    snapshot, group = snapshot_and_group(context.partition_key)
    farm: Farm = deployment.resource(context, "farm")
    names = [
        each.name
        for each in deployment.registry.datasets(private)
        if deployment.names.key(each.name, private) in keys
    ]
    errors: list[str] = []
    with deployment.task(context, snapshot, private) as (task, log):
        try:
            task = farm.applied_to(task, group)
            watch(task.settings, map(task.scope.wiki_month, task.wikis))
            with log.showing(task):
                outcome = run_month(task, names)
            errors += outcome.refusals
            tell_of_takedowns(deployment, context, task, outcome.takedowns, (context.partition_key, keys))
        except (Fault, OSError) as error:  # what is whole in the lake is still reported as such
            errors.append(describe(error))
        record = GroupRecord(deployment, task, group, keys, checks)
        yield from record.results()
        log.show_damage(task.scope, record.lacking)
        if record.is_complete and not private:
            update_month_totals(deployment, context.instance, task.scope)
        update_farm_status(deployment, context, map(task.scope.wiki_month, task.wikis), record.statuses)
    if errors or record.lacking:
        raise failure(errors, record.lacking, task.scope)
