"""`farm_status`: one page with every open hold and failure of the farm. Each run brings it up to date."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import dagster as dg

from dumps_assets.datasets.status import Status, listed, status_lines
from dumps_assets.definitions.metadata import NEXT_STEP, RESULT, as_markdown, first_lines
from dumps_assets.definitions.names import FARM_STATUS, OVERVIEW
from dumps_assets.definitions.report import Result, as_events
from dumps_assets.definitions.resources import Deployment
from dumps_assets.errors import Fault, describe
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.roster import taken_months
from dumps_assets.operations.advice import next_steps
from dumps_assets.operations.open_faults import OpenFaults, is_fault, open_faults

_CHECK = "nothing_open"
_STEPS = 30


def farm_status_asset(deployment: Deployment) -> dg.AssetsDefinition:
    names = deployment.names
    spec = dg.AssetSpec(
        names.key(FARM_STATUS),
        description="Every hold and failure that is still open, by month and wiki. Each run brings it up to "
        "date, and materializing it searches the whole lake. It has no files of its own.",
        group_name=names.of(OVERVIEW),
        metadata={"read from": dg.MetadataValue.path(str(deployment.settings.lake.commits))},
        skippable=True,
    ).with_io_manager_key(names.resource("lake"))
    check = dg.AssetCheckSpec(
        _CHECK, asset=spec.key, description="Nothing is held, has failed or is stale, in any month."
    )

    @dg.multi_asset(name=names.of(FARM_STATUS), specs=[spec], check_specs=[check], can_subset=True)
    def farm_status(context: dg.AssetExecutionContext) -> Iterator[Any]:
        try:
            results = _results(deployment, open_faults(deployment.settings, deployment.registry, search=True))
        except (Fault, OSError) as error:
            raise dg.Failure(describe(error), allow_retries=False) from None
        for each in results:
            is_check = isinstance(each, dg.AssetCheckResult)
            if context.selected_asset_check_keys if is_check else context.selected_asset_keys:
                yield each

    return farm_status


def update_farm_status(
    deployment: Deployment,
    context: dg.OpExecutionContext,
    changed: Iterable[WikiMonth] = (),
    seen: Iterable[Status] = (),
    search: bool = False,
) -> None:
    """From another asset's step. The events belong to no run, so that a backfill does not count them."""
    suspects = {
        each.partition.wiki_month for each in seen if each.partition and is_fault(each, deployment.registry)
    }
    try:
        found = open_faults(deployment.settings, deployment.registry, set(changed), suspects, search)
        results = _results(deployment, found)
    except (Fault, OSError) as error:
        context.log.warning(f"cannot update {FARM_STATUS}: {describe(error)}")
        return
    for event in as_events(results, None, f"After run {context.run_id}."):
        context.instance.report_runless_asset_event(event)


def _results(deployment: Deployment, found: Sequence[OpenFaults]) -> list[Result]:
    """An entry for each month and wiki, as the UI can filter by those labels."""
    key, entries = deployment.names.key(FARM_STATUS), dict(map(_entry, found))
    if not (found or any(taken_months(deployment.settings.lake, private) for private in (False, True))):
        return [dg.MaterializeResult(asset_key=key, metadata={RESULT: "No month has been run yet."})]
    result = f"Look at {listed(list(entries), 5)}." if found else "Nothing is held or has failed."
    metadata: dict[str, Any] = {RESULT: result, **entries}
    if steps := first_lines(
        (step for each in found for step in next_steps(each.scope, each.statuses)), _STEPS
    ):
        metadata[NEXT_STEP] = dg.MetadataValue.md("\n".join(f"- {as_markdown(step)}" for step in steps))
    return [
        dg.MaterializeResult(asset_key=key, metadata=metadata),
        dg.AssetCheckResult(
            asset_key=key, check_name=_CHECK, passed=not found, description=as_markdown(result)
        ),
    ]


def _entry(faults: OpenFaults) -> tuple[str, str]:
    scope = faults.scope
    wiki = scope.settings.wikis[faults.statuses[0].wiki]
    found = (
        replace(each, state="failed", cause="; ".join(error.message for error in each.manifest.errors))
        if each.state == "published" and each.manifest
        else each
        for each in faults.statuses
    )
    label = f"{scope.snapshot} {wiki.name} (group {wiki.group}{', private' if scope.private else ''})"
    return label, ". ".join(line.replace(f"{wiki.name}:", "") for line in status_lines(found))
