"""The one step behind all assets.

It builds all that it can, reports what is whole, and then fails for the rest.

With a step for each job, one wiki's failure would keep Dagster from starting the other wikis' history.
"""

from collections.abc import Collection, Generator, Iterator

import dagster as dg

from dumps_assets.datasets.status import Status, wiki_statuses
from dumps_assets.datasets.task import Task
from dumps_assets.definitions.partitions import build_partitions, snapshot_and_group
from dumps_assets.definitions.report import check_results, failure, materialization
from dumps_assets.definitions.resources import RESOURCES, Deployment, Farm
from dumps_assets.definitions.schemas import COVERAGE, SUMMARY, asset_key, asset_specs, check_specs, summed_up
from dumps_assets.definitions.summary import coverage, totals
from dumps_assets.definitions.takedown import tell_of_takedowns
from dumps_assets.errors import Fault, describe
from dumps_assets.operations.accept import accept
from dumps_assets.operations.run import run_month

Result = dg.MaterializeResult[None] | dg.AssetCheckResult


def build_assets(deployment: Deployment, private: bool) -> dg.AssetsDefinition:
    registry, partitions = deployment.registry, build_partitions(deployment.settings)

    @dg.multi_asset(
        name="private_month" if private else "month",
        specs=asset_specs(registry, partitions, private),
        check_specs=check_specs(registry, partitions, private),
        can_subset=True,
        required_resource_keys=RESOURCES,
    )
    def assets(context: dg.AssetExecutionContext) -> Iterator[Result]:
        keys, checks = context.selected_asset_keys, context.selected_asset_check_keys
        yield from run_step(deployment, context.op_execution_context, private, keys, checks)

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
    farm: Farm = context.resources.farm
    names = [
        each.name for each in deployment.registry.datasets(private) if asset_key(each.name, private) in keys
    ]
    errors: list[str] = []
    with deployment.task(context, snapshot, private) as (task, log):
        try:
            task = farm.applied_to(task, group)
            with log.showing(task):
                for wiki in task.wikis if farm.accept_reason else ():
                    published = accept(task, wiki, farm.accept_reason, farm.accept_by)
                    log.info(f"{wiki.name}: accepted and published {', '.join(published) or 'nothing'}")
                outcome = run_month(task, names)
            errors += outcome.refusals
            tell_of_takedowns(context, task, outcome.takedowns, already_told=(snapshot, group, names))
        except (Fault, OSError) as error:  # what is whole in the lake is still reported as such
            errors.append(describe(error))
        lacking = yield from _report(task, group, keys, checks)
        log.show_damage(task.scope, lacking)
    if errors or lacking:
        raise failure(errors, lacking, task)


def _report(
    task: Task, group: str, keys: Collection[dg.AssetKey], checks: Collection[dg.AssetCheckKey]
) -> Generator[Result, None, list[Status]]:
    """An asset is materialized if every wiki of the group has it. Returns what makes the step fail."""
    scope, private = task.scope, task.scope.private
    summary, reported = asset_key(SUMMARY, private), {*keys, *(check.asset_key for check in checks)}
    datasets = [
        each for each in scope.registry.datasets(private) if asset_key(each.name, private) in reported
    ]
    summed = summed_up(scope.registry, private) if summary in keys else []
    found: dict[str, list[Status]] = {name: [] for name in (*(each.name for each in datasets), *summed)}
    for wiki in scope.wikis(group):
        for status in wiki_statuses(scope, wiki, found):
            found[status.dataset].append(status)
    unpublished = {
        name: [each for each in statuses if each.state != "published"] for name, statuses in found.items()
    }
    for dataset in datasets:
        key = asset_key(dataset.name, private)
        if key in keys and not unpublished[dataset.name]:
            yield materialization(key, dataset, found[dataset.name], scope)
        yield from (
            each
            for each in check_results(key, dataset, found[dataset.name], task)
            if dg.AssetCheckKey(key, each.check_name or "") in checks
        )
    if summary in keys and not any(unpublished[name] for name in summed):
        yield totals(summary, [status for name in summed for status in found[name]], scope)
    if dg.AssetCheckKey(summary, COVERAGE) in checks:
        yield coverage(summary, task)
    # A wiki that this run left alone and that has not been run yet leaves its partition missing, not failed.
    asked = {wiki.name for wiki in task.wikis}
    return [
        each
        for name, statuses in unpublished.items()
        for each in statuses
        if (name in summed or asset_key(name, private) in keys)
        and (each.wiki in asked or each.state in ("failed", "held"))
    ]
