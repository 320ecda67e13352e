"""What the public may know of a wiki's month: states and files, and never a cause."""

from collections.abc import Collection
from typing import Any

from dumps_assets.datasets.status import Status, statuses
from dumps_assets.datasets.task import Scope
from dumps_assets.settings.wiki import Wiki


def job_titles(scope: Scope) -> dict[str, str]:
    return {name: job.title for name, job in scope.registry.jobs.items() if job.title}


def _state(found: Collection[Status]) -> str:
    states = {each.state for each in found}
    worst = next((state for state in ("failed", "held") if state in states), None)
    return worst or ("done" if states == {"published"} else "waiting")


def month_summary(scope: Scope, wiki: Wiki) -> dict[str, dict[str, Any]]:
    """By job: its state, its bytes and its published files."""
    wiki_month, lake, summary = scope.wiki_month(wiki), scope.settings.lake, {}
    for job in map(scope.registry.jobs.__getitem__, job_titles(scope)):
        datasets = [
            each
            for each in job.datasets_for(scope.settings, wiki_month)
            if each.is_public and not each.is_report
        ]
        if not (found := statuses(wiki_month, job, datasets)):
            continue
        files = []
        for dataset, each in zip(datasets, found, strict=True):
            if each.state == "published" and each.manifest and each.manifest.applicable and each.folder:
                place = each.folder.relative_to(lake.public if dataset.is_parquet else lake.dumps)
                files += [
                    {
                        "name": f"{place}/{file.name}" if dataset.is_parquet else file.name,
                        "link": None if dataset.is_parquet else f"{place}/{file.name}",
                        "rows": file.rows,
                        "bytes": file.bytes,
                        "sha256": file.sha256,
                    }
                    for file in each.manifest.files
                ]
        summary[job.name] = {
            "state": _state(found),
            "bytes": sum(int(file["bytes"] or 0) for file in files),
            "files": files,
        }
    return summary
