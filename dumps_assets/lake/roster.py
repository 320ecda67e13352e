"""The wikis that each month consists of, and the `_SUCCESS` files that say they have all arrived."""

from collections.abc import Collection, Iterable
from pathlib import Path

from dumps_assets.lake.dumps import WikiDumps, dumps_root
from dumps_assets.lake.files import as_json, from_json
from dumps_assets.lake.layout import REDACTED, Lake, Month, WikiMonth, Zone
from dumps_assets.lake.locks import holding
from dumps_assets.lake.manifest import MANIFEST
from dumps_assets.lake.partition import SUCCESS


def _folder(lake: Lake, zone: Zone) -> Path:
    """Private, as a list may name a wiki that turns out not to be public."""
    return lake.private / "_months" / zone


def _file(month: Month) -> Path:
    return _folder(month.lake, month.zone) / f"{month.snapshot}.json"


def _lock(month: Month) -> Path:
    return month.lake.locks / month.zone / f"snapshot={month.label}" / "_roster"


def _wikis_in(lake: Lake, folder: Path) -> set[str]:
    return {name.removeprefix("wiki_db=") for name in lake.store.names(folder) if name.startswith("wiki_db=")}


def _wikis_in_tables(month: Month) -> set[str]:
    tables = month.lake.store.names(month.lake.root(month.zone) / "tables")
    by_table = month.lake.store.each(
        lambda table: _wikis_in(month.lake, month.folder(f"tables/{table}")), tables
    )
    found = set[str]().union(*by_table)
    if found and month.zone == "internal":  # a public wiki keeps here the tables that are not public
        public = recorded(month.lake.month("public", month.snapshot))
        found -= {wiki for wiki in found.intersection(public) if not month.wiki(wiki).commits().tags}
    return found


def recorded_months(lake: Lake, zone: Zone) -> list[str]:
    """The months that have a list of wikis, or that have lost it but have tables."""
    listed = {name.removesuffix(".json") for name in lake.store.names(_folder(lake, zone)) if name[0] != "."}
    tables = lake.root(zone) / "tables"
    others = set[str]().union(
        *lake.store.each(lake.snapshots_in, [tables / name for name in lake.store.names(tables)])
    )
    return sorted(listed | {each for each in others - listed if _wikis_in_tables(lake.month(zone, each))})


def recorded(month: Month) -> list[str]:
    """The month's wikis. If its list is lost or damaged, those that have tables in it."""
    wikis = from_json(month.lake.store.read(_file(month)))
    return sorted(_wikis_in_tables(month)) if wikis is None else list(wikis)


def taken_months(lake: Lake, private: bool = False) -> list[Month]:
    """The private or the redacted months that were ever run, oldest first."""
    zones: tuple[Zone, ...] = ("private",) if private else REDACTED
    taken = (lake.month(zone, snapshot) for zone in zones for snapshot in recorded_months(lake, zone))
    return sorted(taken, key=lambda month: month.snapshot)


def months_by_wiki(lake: Lake, private: bool = False) -> dict[str, list[WikiMonth]]:
    """For each wiki, listed or not, the months that may have anything of it, oldest first."""
    found: set[WikiMonth] = {
        month.wiki(wiki) for month in taken_months(lake, private) for wiki in recorded(month)
    }
    zones: tuple[Zone, ...] = ("private",) if private else REDACTED
    for zone in zones:
        found.update(
            each for wiki in _wikis_in(lake, lake.commits) for each in lake.committed_months(zone, wiki)
        )
        held = _wikis_in(lake, lake.private / "_held" / "rdf" / zone)
        for wiki in held.union(lake.store.names(dumps_root(lake, zone))):
            dumps = WikiDumps(lake, zone, wiki)
            found.update(map(dumps.month, dumps.snapshots()))
    by_wiki: dict[str, list[WikiMonth]] = {}
    for each in sorted(found, key=lambda each: (each.wiki, each.snapshot, each.zone)):
        by_wiki.setdefault(each.wiki, []).append(each)
    return by_wiki


def members(month: Month, listed: Collection[str], invited: Collection[str] = ()) -> list[str]:
    """Which of the zone's listed wikis belong to a month.

    A wiki that is listed later joins the newest month, and an earlier one only if it is `invited` by name.
    """
    taken = taken_months(month.lake, month.zone == "private")
    if month.snapshot not in {each.snapshot for each in taken} or month.snapshot == taken[-1].snapshot:
        return list(listed)
    before = {wiki for each in taken if each.snapshot == month.snapshot for wiki in recorded(each)}
    return [wiki for wiki in listed if wiki in before or wiki in invited]


def enrol(month: Month, wikis: Collection[str], datasets: Iterable[str]) -> None:
    """Record that these wikis belong to a month. A new wiki removes `_SUCCESS` from `datasets`."""
    store = month.lake.store
    with holding(store, _lock(month)):
        before = recorded(month)
        if set(wikis).difference(before):
            store.each(store.delete, [month.folder(dataset) / SUCCESS for dataset in datasets])
        if (after := sorted({*before, *wikis})) and as_json(after) != store.read(_file(month)):
            store.write(_file(month), as_json(after))


def leave(month: Month, wiki: str) -> None:
    with holding(month.lake.store, _lock(month)):
        month.lake.store.write(_file(month), as_json([name for name in recorded(month) if name != wiki]))


def mark_success(month: Month, datasets: Collection[str], wikis: Collection[str]) -> None:
    """Leave `_SUCCESS` in exactly those of these datasets that hold all the month's `wikis`."""
    store = month.lake.store

    def mark(folder: Path) -> None:
        present = set(store.names(folder))

        def has_arrived(name: str) -> bool:
            return name in present and (
                store.moves_whole(folder) or bool(store.info(folder / name / MANIFEST))
            )

        if not wikis or not all(
            has_arrived(f"wiki_db={wiki}") or f"{wiki}.json" in present for wiki in wikis
        ):
            store.delete(folder / SUCCESS)
        elif SUCCESS not in present:
            store.write(folder / SUCCESS, b"")

    with holding(store, _lock(month)):
        store.each(mark, map(month.folder, datasets))


def unmark(month: Month, folders: Collection[Path]) -> None:
    """Before these folders change file by file: no `_SUCCESS` stands until each has a manifest again."""
    if folders:
        with holding(month.lake.store, _lock(month)):
            doomed = [path for folder in folders for path in (folder.with_name(SUCCESS), folder / MANIFEST)]
            for paths in (doomed[::2], doomed[1::2]):
                month.lake.store.each(month.lake.store.delete, paths)
