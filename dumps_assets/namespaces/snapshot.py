"""Takes one wiki's namespace map from its API, and checks it."""

from typing import Any

import pyarrow as pa

from dumps_assets import months
from dumps_assets.datasets.build import Build, Built
from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault
from dumps_assets.lake.files import fresh_folder
from dumps_assets.lake.manifest import Finding, Manifest, part_name
from dumps_assets.lake.parquet import arrow_schema, write_parquet
from dumps_assets.lake.partition import Partition
from dumps_assets.namespaces.mapping import COLUMNS, NAMESPACE_MAPPING, namespace_rows
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.database import connect
from dumps_assets.sources.doubts import other_wiki
from dumps_assets.sources.lateness import TooLate, lateness
from dumps_assets.sources.site_api import Refused

_CORE_NAMESPACES = set(range(-2, 16))


def take_namespaces(task: Task, build: Build, on_time: bool) -> Built:
    """`on_time` says that this run has just read the wiki's tables for this month."""
    partition = build.partition(NAMESPACE_MAPPING.name)
    if build.doubt:  # the reply may be another wiki's, so it is not kept
        raise Fault(build.doubt)
    # A month whose tables were taken in time may still get its first map.
    completes = not partition.is_present() and build.partition("tables/revision").is_present()
    if not on_time and not completes and task.scope.snapshot < months.last_month():
        _refuse_false_month(task, build.wiki)
    try:
        return namespaces_from(partition, build.wiki, task.api.siteinfo(build.wiki, task.scope.snapshot))
    except Refused as refusal:
        advice = "; point `api` at a reply that you saved while logged in"
        raise Fault(f"{refusal}{advice if build.wiki.visibility == 'internal' else ''}") from None


def _refuse_false_month(task: Task, wiki: Wiki) -> None:
    try:
        with connect(wiki.source(task.scope.snapshot, task.scope.private)) as session:
            lateness(session, task.scope.snapshot, task.allow_late)
    except TooLate:
        raise
    except Fault:
        return  # the tables report what is wrong with the database


def namespaces_from(partition: Partition, wiki: Wiki, siteinfo: dict[str, Any]) -> Built:
    read_at = months.now().isoformat()
    rows = namespace_rows(wiki, siteinfo)
    try:
        table = pa.Table.from_pylist(rows, arrow_schema(COLUMNS))
    except (pa.ArrowException, OverflowError):
        raise Fault("the siteinfo holds a value of the wrong type") from None
    numbers = [row["namespace"] for row in rows]
    baseline = partition.baseline(read_at)
    before, findings = baseline.manifest, baseline.warnings("integrity")
    if not wiki.dump_files and (doubt := other_wiki(wiki, partition.wiki_month.snapshot, siteinfo)):
        findings.append(Finding("integrity", "warning", doubt))
    if absent := sorted(_CORE_NAMESPACES.difference(numbers)):
        findings.append(
            Finding("integrity", "error", f"the core namespaces {absent} are missing", acceptable=True)
        )
    if before and (gone := sorted(set(before.stats["namespaces"]).difference(numbers))):
        findings.append(
            Finding("integrity", "warning", f"the namespaces {gone} are gone", len(rows), before.rows)
        )
    file = write_parquet(fresh_folder(partition.work) / part_name(0), table)
    stats: dict[str, object] = {"namespaces": numbers}
    if isinstance(statistics := siteinfo.get("statistics"), dict):
        stats["statistics"] = {name: count for name, count in statistics.items() if isinstance(count, int)}
    return Built(
        partition.dataset, partition.work, Manifest(read_at, [file], findings, baseline.month, stats)
    )
