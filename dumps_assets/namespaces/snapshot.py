"""The job: a month of namespace maps, for the wikis of a task."""

import pyarrow as pa

from dumps_assets import months
from dumps_assets.errors import Fault, describe
from dumps_assets.lake.files import fresh_folder, remove_empty
from dumps_assets.lake.layout import Partition
from dumps_assets.lake.manifest import Finding, Manifest, part_name
from dumps_assets.lake.parquet import arrow_schema, write_parquet
from dumps_assets.lake.publish import Staged, settle
from dumps_assets.lake.state import Setback, note_end
from dumps_assets.namespaces.mapping import COLUMNS, NAMESPACE_MAPPING, namespace_rows
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.database import connect
from dumps_assets.sources.doubts import other_wiki
from dumps_assets.sources.lateness import TooLate, lateness
from dumps_assets.sources.site_api import Refused, SiteApi
from dumps_assets.work.task import Task

DATASET = NAMESPACE_MAPPING.name
_CORE_NAMESPACES = set(range(-2, 16))


def snapshot_namespaces(task: Task, api: SiteApi) -> None:
    with task.writing([DATASET]):
        partitions = [task.scope.shelf(wiki).partition(DATASET) for wiki in task.wikis]
        due = {each.shelf.wiki for each in partitions if task.refresh or not each.folder.exists()}
        with task.runner.progress(DATASET, len(due)) as progress:
            for wiki, partition in zip(task.wikis, partitions, strict=True):
                setbacks = {}
                if wiki.name in due:
                    setbacks = _tried(task, partition, wiki, api)
                    progress.advance()
                note_end(partition.shelf, [DATASET], setbacks)


def _tried(task: Task, partition: Partition, wiki: Wiki, api: SiteApi) -> dict[str, Setback]:
    try:
        if partition.shelf.month.realm == "public":
            api.doubt(wiki, partition.shelf.month.snapshot)
        _refuse_false_month(task, partition, wiki)
        _take(partition, wiki, api)
    except Refused as refusal:
        advice = (
            "; point `api` at a reply that you saved while logged in" if wiki.visibility == "internal" else ""
        )
        return {DATASET: Setback(f"{refusal}{advice}")}
    except (Fault, OSError) as error:
        return {DATASET: Setback(describe(error))}
    finally:
        remove_empty(partition.shelf.work)
    return {}


def _refuse_false_month(task: Task, partition: Partition, wiki: Wiki) -> None:
    """As for tables, except that a month whose tables were taken in time may still get its first map."""
    snapshot = task.scope.snapshot
    completes = not partition.folder.exists() and partition.shelf.partition("tables/revision").folder.exists()
    if completes or snapshot >= months.last_month():
        return
    try:
        with connect(wiki.source(snapshot, task.scope.private)) as session:
            lateness(session, snapshot, task.allow_late)
    except TooLate:
        raise
    except Fault:
        return  # the tables report what is wrong with the database


def _take(partition: Partition, wiki: Wiki, api: SiteApi) -> None:
    read_at = months.now().isoformat()
    siteinfo = api.siteinfo(wiki, partition.shelf.month.snapshot)
    rows = namespace_rows(wiki, siteinfo)
    try:
        table = pa.Table.from_pylist(rows, arrow_schema(COLUMNS))
    except (pa.ArrowException, OverflowError):
        raise Fault("the siteinfo holds a value of the wrong type") from None
    numbers = [row["namespace"] for row in rows]
    baseline = partition.baseline(read_at)
    before, findings = baseline.manifest, baseline.warnings("integrity")
    if doubt := other_wiki(wiki, partition.shelf.month.snapshot, siteinfo):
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
    settle([Staged(partition, partition.work, Manifest(read_at, [file], findings, baseline.month, stats))])
