"""`snapshot_complete`, which sums up a group's month, and its check."""

from collections.abc import Sequence

import dagster as dg

from dumps_assets.datasets.status import Status
from dumps_assets.datasets.task import Scope, Task
from dumps_assets.definitions.metadata import RESULT, as_markdown, figures, table
from dumps_assets.definitions.names import COVERAGE
from dumps_assets.definitions.places import roots
from dumps_assets.definitions.report import data_version
from dumps_assets.definitions.schemas import TOTALS
from dumps_assets.errors import Fault
from dumps_assets.lake.manifest import Manifest
from dumps_assets.sources.discovery import discover

_PREVIEWED = 20


def totals(key: dg.AssetKey, found: Sequence[Status], scope: Scope, group: str) -> dg.MaterializeResult[None]:
    by_wiki: dict[str, list[Manifest]] = {}
    for each in found:
        by_wiki.setdefault(each.wiki, []).extend(filter(None, [each.manifest]))
    rows = [
        (
            wiki,
            sum(each.applicable for each in manifests),
            sum(each.rows for each in manifests),
            sum(each.bytes for each in manifests),
            min(each.read_at for each in manifests),
        )
        for wiki, manifests in by_wiki.items()
    ]
    public = [row for row in rows if scope.zone(scope.settings.wikis[row[0]]) == "public"]
    counts = {"wikis": len(rows), "rows": sum(row[2] for row in rows), "bytes": sum(row[3] for row in rows)}
    return dg.MaterializeResult(
        asset_key=key,
        data_version=data_version(found),
        metadata={
            **figures(counts, scope.settings, group),
            **roots(scope.settings, scope.private),
            **({"preview": table([name for name, _, _ in TOTALS], public[:_PREVIEWED])} if public else {}),
        },
    )


def coverage(key: dg.AssetKey, task: Task) -> dg.AssetCheckResult:
    settings = task.settings
    try:
        found = discover(settings, task.scope.snapshot, task.api, settings.site_matrix, sizes=False)
        unlisted = [each.name for each in found if each.name not in settings.wikis]
        fault = unlisted and (
            f"the wiki list lacks {', '.join(unlisted[:10])}{' and more' if unlisted[10:] else ''}; "
            "see `dumps-assets wikis`, or name them in ignore_wikis"
        )
    except Fault as error:
        unlisted, fault = [], f"cannot look for wikis: {error}"
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=COVERAGE,
        passed=not fault,
        severity=dg.AssetCheckSeverity.WARN,
        description=as_markdown(fault) if fault else None,
        metadata={
            RESULT: fault or "The wiki list has every wiki that was found.",
            "listed wikis": len(settings.wikis),
            "unlisted wikis": len(unlisted),
        },
    )
