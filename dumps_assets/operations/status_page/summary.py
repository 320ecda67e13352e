"""What the public may know of a wiki's month: states and files, and never a cause."""

from collections.abc import Collection
from typing import Any

from dumps_assets.lake.dumps import date_of
from dumps_assets.lake.state import Standing
from dumps_assets.operations.overview import wiki_standings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.task import Scope

JOBS = {"tables": "Tables", "history": "Edit history", "rdf": "RDF dumps"}


def job_of(dataset: str) -> str:
    return next((job for job in JOBS if dataset.startswith(job)), "tables")


def _state(standings: Collection[Standing]) -> str:
    states = {each.state for each in standings}
    worst = next((state for state in ("failed", "held") if state in states), None)
    return worst or ("done" if states == {"published"} else "waiting")


def month_summary(scope: Scope, wiki: Wiki) -> dict[str, dict[str, Any]]:
    """By job: its state, its bytes and its published files."""
    by_job: dict[str, list[Standing]] = {}
    for standing in wiki_standings(scope, wiki):
        by_job.setdefault(job_of(standing.dataset), []).append(standing)
    summary = {}
    for job, standings in by_job.items():
        files = [
            {
                "name": file.name
                if job == "rdf"
                else f"{each.dataset}/snapshot={scope.snapshot}/wiki_db={wiki.name}/{file.name}",
                "link": f"wikibase/{wiki.name}/{date_of(scope.snapshot)}/{file.name}"
                if job == "rdf"
                else None,
                "rows": file.rows,
                "bytes": file.bytes,
                "sha256": file.sha256,
            }
            for each in standings
            if each.state == "published" and each.manifest and each.manifest.applicable
            for file in each.manifest.files
        ]
        total = sum(int(file["bytes"] or 0) for file in files)
        summary[job] = {"state": _state(standings), "bytes": total, "files": files}
    return summary
