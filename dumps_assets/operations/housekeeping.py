"""Deletes what must not, or need not, be kept."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from dumps_assets.lake.files import fresh_folder, remove, remove_empty
from dumps_assets.lake.inventory import stored_datasets, taken_months
from dumps_assets.lake.layout import Lake, Shelf
from dumps_assets.lake.manifest import damage, part_name
from dumps_assets.lake.parquet import write_parquet
from dumps_assets.lake.publish import Staged, settle, unpublish
from dumps_assets.lake.roster import recorded
from dumps_assets.lake.state import standings, writing
from dumps_assets.operations.status_page.board import forget_month, recover_pages
from dumps_assets.project import month_dataset_names
from dumps_assets.settings.model import Settings
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.policy import has_expired
from dumps_assets.tables.values import lake_schema

Say = Callable[[str], None]


def keep_house(settings: Settings, say: Say) -> None:
    lake = settings.lake
    recover_pages(settings)
    for month in taken_months(lake, private=True):
        for table in (name for name in TABLES if has_expired(name, month.snapshot)):
            for wiki in recorded(month):
                _empty(month.wiki(wiki), table, say)
    if settings.keep_snapshots:
        for shelf in _superseded(lake, settings.keep_snapshots, say):
            _delete(shelf, say)
            if shelf.month.realm == "public":
                forget_month(settings, shelf.wiki, shelf.month.snapshot)


def _empty(shelf: Shelf, table: str, say: Say) -> None:
    """An empty table takes its place, so that the month stays complete and is not read again."""
    partition = shelf.partition(TABLES[table].dataset)
    unpublished = [partition.held, partition.work, shelf.work / "pieces" / table]
    manifest = partition.sound_manifest()
    doomed = [*unpublished, *([] if manifest and not manifest.rows else [partition.folder])]
    if not any(path.exists() for path in doomed):
        return
    with writing([shelf], [partition.dataset], say):
        for path in unpublished:
            remove(path)
        if manifest := partition.sound_manifest():  # a run may have published it meanwhile
            file = write_parquet(
                fresh_folder(partition.work) / part_name(0), lake_schema(table).empty_table()
            )
            settle(
                [
                    Staged(
                        partition,
                        partition.work,
                        replace(manifest, files=[file], findings=[], applicable=False),
                    )
                ]
            )
        else:
            unpublish(partition)
        remove_empty(shelf.work)
    say(f"{shelf.wiki}: deleted {table} of {shelf.month.label}, after {TABLES[table].keep_days} days")


def _superseded(lake: Lake, keep: int, say: Say) -> list[Shelf]:
    """A wiki's month goes only once `keep` later ones are complete and intact, so no fault costs data."""

    @cache
    def is_intact(shelf: Shelf) -> bool:
        for each in standings(shelf, month_dataset_names(shelf.month.realm == "private")):
            if each.state != "published" or not each.manifest:
                return False
            if faults := damage(shelf.partition(each.dataset).folder, each.manifest):
                say(f"{shelf.wiki}: {shelf.month.label} does not count towards keep_snapshots: {faults[0]}")
                return False
        return True

    found = []
    for private in (False, True):
        datasets = month_dataset_names(private)
        complete: dict[str, list[Shelf]] = {}
        for month in reversed(taken_months(lake, private)):
            for shelf in map(month.wiki, recorded(month)):
                published = [name for name in datasets if shelf.partition(name).folder.exists()]
                later = complete.setdefault(shelf.wiki, [])
                others = [each for each in later if each.month.snapshot != month.snapshot]
                if (
                    (published or shelf.held.exists())
                    and len(others) >= keep  # so that files are read only when a month is due to go
                    and len({each.month.snapshot for each in others if is_intact(each)}) >= keep
                ):
                    found.append(shelf)
                elif len(published) == len(datasets):
                    later.append(shelf)
    return found


def _delete(shelf: Shelf, say: Say) -> None:
    month = shelf.month
    findings = [] if month.realm == "private" else [month.lake.findings(month.snapshot)]
    with writing([shelf], (), say):
        for each in (month, *findings):
            for dataset in stored_datasets(month.lake, each.realm):
                unpublish(each.wiki(shelf.wiki).partition(dataset))
        for path in (shelf.held, shelf.work, shelf.journal):
            remove(path)
    say(f"{shelf.wiki}: deleted {month.label}, past keep_snapshots")
