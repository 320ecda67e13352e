"""The wikis that each month consists of, and the `_SUCCESS` files that say they have all arrived."""

from collections.abc import Collection, Iterable, Iterator
from glob import iglob
from pathlib import Path

from dumps_assets.lake.files import read_json, remove, write_json
from dumps_assets.lake.layout import REDACTED, Lake, Month, Partition, Realm, names_in
from dumps_assets.lake.locks import locked

SUCCESS = "_SUCCESS"


def _folder(lake: Lake, realm: Realm) -> Path:
    """Private, as a list may name a wiki that turns out not to be public."""
    return lake.private / "_months" / realm


def _file(month: Month) -> Path:
    return _folder(month.lake, month.realm) / f"{month.snapshot}.json"


def _lock(month: Month) -> Path:
    return month.lake.private / "_locks" / month.realm / f"snapshot={month.label}" / "_roster"


def _wikis_in_tables(month: Month) -> Iterator[str]:
    pattern = f"tables/*/snapshot={month.label}/wiki_db=*"
    return (path.rpartition("=")[2] for path in iglob(pattern, root_dir=month.lake.root(month.realm)))


def recorded_months(lake: Lake, realm: Realm) -> list[str]:
    """Also those that have tables but have lost their list."""
    listed = {name.removesuffix(".json") for name in names_in(_folder(lake, realm)) if name[0] != "."}
    folders = iglob("tables/*/snapshot=*", root_dir=lake.root(realm))
    others = {folder.rpartition("=")[2][:7] for folder in folders}
    return sorted(
        listed | {each for each in others - listed if any(_wikis_in_tables(lake.month(realm, each)))}
    )


def recorded(month: Month) -> list[str]:
    """If the month's list is lost or damaged, the wikis that have tables in it."""
    if (wikis := read_json(_file(month))) is not None:
        return list(wikis)
    return sorted(set(_wikis_in_tables(month)))


def members(month: Month, listed: Collection[str], invited: Collection[str] = ()) -> list[str]:
    """Which of the realm's listed wikis belong to a month.

    A wiki that is listed later joins the newest month, and earlier ones only by invitation.
    """
    lake = month.lake
    realms: tuple[Realm, ...] = ("private",) if month.realm == "private" else REDACTED
    known = {snapshot for realm in realms for snapshot in recorded_months(lake, realm)}
    if month.snapshot not in known or month.snapshot == max(known):
        return list(listed)
    before = {wiki for realm in realms for wiki in recorded(lake.month(realm, month.snapshot))}
    return [wiki for wiki in listed if wiki in before or wiki in invited]


def enrol(month: Month, wikis: Collection[str]) -> None:
    """Record that these wikis belong to a month."""
    with locked([_lock(month)]):
        before = recorded(month)
        if not set(wikis) <= set(before):
            # The month is no longer whole, in any of its datasets.
            root, folder = month.lake.root(month.realm), f"snapshot={month.label}/{SUCCESS}"
            for marker in (*root.glob(f"*/{folder}"), *root.glob(f"*/*/{folder}")):
                marker.unlink()
        if (after := sorted({*before, *wikis})) and after != read_json(_file(month)):
            write_json(_file(month), after)


def make_internal(month: Month, wiki: str) -> None:
    """Move a wiki from a public month's list to the internal one."""
    enrol(month.lake.month("internal", month.snapshot), [wiki])
    with locked([_lock(month)]):
        write_json(_file(month), [name for name in recorded(month) if name != wiki])


def _lacking(folder: Path, wikis: Collection[str]) -> list[str]:
    """Those of these wikis that have nothing in a dataset's folder for a month."""
    present = set(names_in(folder))
    return [wiki for wiki in wikis if f"wiki_db={wiki}" not in present and f"{wiki}.json" not in present]


def vanished(month: Month, datasets: Iterable[str], wikis: Collection[str]) -> Iterator[Partition]:
    """The partitions that a `_SUCCESS` counts on, and that are gone."""
    for dataset in datasets:
        if ((folder := month.folder(dataset)) / SUCCESS).exists():
            yield from (month.wiki(wiki).partition(dataset) for wiki in _lacking(folder, wikis))


def mark_success(month: Month, datasets: Collection[str], wikis: Collection[str]) -> None:
    """Leave `_SUCCESS` in exactly those of these datasets that hold all the month's `wikis`."""
    with locked([_lock(month)]):
        for dataset in datasets:
            folder = month.folder(dataset)
            if not wikis or _lacking(folder, wikis):
                remove(folder / SUCCESS)
            elif not (folder / SUCCESS).exists():
                (folder / SUCCESS).touch()
