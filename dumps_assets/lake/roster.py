"""The wikis that each month consists of, and the `_SUCCESS` files that say they have all arrived."""

from collections.abc import Collection
from pathlib import Path

from dumps_assets.lake.files import read_json, remove, write_json
from dumps_assets.lake.layout import Lake, Month, Realm, names_in
from dumps_assets.lake.locks import locked

SUCCESS = "_SUCCESS"


def _file(month: Month) -> Path:
    return month.folder("_months") / "_wikis.json"


def _lock(month: Month) -> Path:
    return month.lake.private / "_locks" / month.realm / f"snapshot={month.label}" / "_roster"


def recorded_months(lake: Lake, realm: Realm) -> list[str]:
    return lake.snapshots(realm, "_months")


def recorded(month: Month) -> list[str]:
    return list(read_json(_file(month)) or [])


def members(month: Month, listed: Collection[str], invited: Collection[str] = ()) -> list[str]:
    """Which of the realm's listed wikis belong to a month.

    A wiki that is listed later joins the newest month, and earlier ones only by invitation.
    """
    lake = month.lake
    realms: tuple[Realm, ...] = ("private",) if month.realm == "private" else ("public", "internal")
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
            write_json(_file(month), sorted({*before, *wikis}))


def mark_success(month: Month, datasets: Collection[str], wikis: Collection[str]) -> None:
    """Leave `_SUCCESS` in exactly those of these datasets that hold all the month's `wikis`."""
    expected = {f"wiki_db={wiki}" for wiki in wikis}
    with locked([_lock(month)]):
        for dataset in datasets:
            folder = month.folder(dataset)
            present = set(names_in(folder))
            if not expected or not expected <= present:
                remove(folder / SUCCESS)
            elif SUCCESS not in present:
                (folder / SUCCESS).touch()
