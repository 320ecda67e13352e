"""`farm_status`: one page with every open hold and failure of the farm. Each run brings it up to date."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import dagster as dg

from dumps_assets.datasets.status import Status, alike, listed, short_names
from dumps_assets.definitions.metadata import table
from dumps_assets.definitions.names import FARM_STATUS
from dumps_assets.definitions.report import Result, as_events
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.schemas import Column, column_schema
from dumps_assets.errors import Fault, describe
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.operations.advice import next_steps
from dumps_assets.operations.open_faults import OpenFaults, is_fault, open_faults

_CHECK = "nothing_open"
_COLUMNS: list[Column] = [
    ("month", "string", "The snapshot"),
    ("wiki", "string", "The wiki"),
    ("group", "string", "Its group, which names the partition"),
    ("state", "string", "Held, failed or waiting"),
    ("datasets", "string", "Those that are in this state for this cause"),
    ("cause", "string", "What the check or the run said"),
    ("next step", "string", "What to do about it"),
]


def farm_status_asset(deployment: Deployment) -> dg.AssetsDefinition:
    names = deployment.names
    spec = dg.AssetSpec(
        names.key(FARM_STATUS),
        description="Every hold and failure that is still open, by month and wiki. Each run brings it up to "
        "date, and materializing it searches the whole lake. It has no files of its own.",
        group_name=names.of("overview"),
        metadata=column_schema(_COLUMNS)
        | {"read from": dg.MetadataValue.path(str(deployment.settings.lake.commits))},
    )
    check = dg.AssetCheckSpec(
        _CHECK, asset=spec.key, description="No wiki is held or has failed, in any month."
    )

    @dg.multi_asset(name=names.of(FARM_STATUS), specs=[spec], check_specs=[check])
    def farm_status() -> Iterator[Result]:
        try:
            yield from _results(
                deployment, open_faults(deployment.settings, deployment.registry, search=True)
            )
        except (Fault, OSError) as error:
            raise dg.Failure(describe(error), allow_retries=False) from None

    return farm_status


def update_farm_status(
    deployment: Deployment,
    context: dg.OpExecutionContext,
    changed: Iterable[WikiMonth] = (),
    seen: Iterable[Status] = (),
    search: bool = False,
) -> None:
    """From another asset's step. The events belong to no run, so that a backfill does not count them."""
    suspects = {each.partition.wiki_month for each in seen if each.partition and is_fault(each)}
    try:
        found = open_faults(deployment.settings, deployment.registry, set(changed), suspects, search)
    except (Fault, OSError) as error:
        context.log.warning(f"cannot update {FARM_STATUS}: {describe(error)}")
        return
    for event in as_events(_results(deployment, found), None, f"After run {context.run_id}."):
        context.instance.report_runless_asset_event(event)


def _results(deployment: Deployment, found: Sequence[OpenFaults]) -> Iterator[Result]:
    key, rows = deployment.names.key(FARM_STATUS), [row for each in found for row in _rows(each)]
    places = list(dict.fromkeys(f"{wiki} in {month}" for month, wiki, *_ in rows))
    result = f"Look at {listed(places, 5)}." if rows else "Nothing is held or has failed."
    metadata: dict[str, Any] = {"result": result}
    if rows:
        metadata["open holds and failures"] = table([name for name, _, _ in _COLUMNS], rows)
    yield dg.MaterializeResult(asset_key=key, metadata=metadata | {"rows": len(rows)})
    yield dg.AssetCheckResult(
        asset_key=key, check_name=_CHECK, passed=not rows, description=result, metadata=metadata
    )


def _rows(faults: OpenFaults) -> Iterator[tuple[str, ...]]:
    scope, groups = faults.scope, alike(faults.statuses)
    for same in groups:
        first = same[0]
        follows = first.state == "waiting" and len(groups) > 1
        errors = (error.message for each in same if each.manifest for error in each.manifest.errors)
        yield (
            f"{scope.snapshot} (private)" if scope.private else scope.snapshot,
            first.wiki,
            scope.settings.wikis[first.wiki].group,
            "failed" if first.state == "published" else first.state,
            listed([short_names([each.dataset]) for each in same], 10),
            "" if follows else first.cause or "; ".join(errors),
            "" if follows else " ".join(next_steps(scope, same)),
        )
