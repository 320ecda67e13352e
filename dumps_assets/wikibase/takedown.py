"""Withdrawing dumps that hold what a wiki has hidden since."""

from collections.abc import Collection

from dumps_assets.lake.dump_parts import PartFolder
from dumps_assets.lake.dumps import DumpStore, stores_of
from dumps_assets.lake.locks import locked
from dumps_assets.lake.withheld import withhold
from dumps_assets.settings.model import Settings
from dumps_assets.tables.id_sets import Ids
from dumps_assets.wikibase.parts import Receipt, receipt_name, receipt_ranges
from dumps_assets.wikibase.project import projects
from dumps_assets.wikibase.published import write_catalog
from dumps_assets.wikibase.revisions import Tainted, search


def _stores(settings: Settings, wiki: str) -> list[DumpStore]:
    settings.lake.prepare()
    return stores_of(settings.lake, wiki)


def tainted_dumps(settings: Settings, wiki: str, hidden: Ids) -> list[Tainted]:
    """The dumps, published or held, that hold any of these sorted revisions.

    A dump on its way out may hold them too, so this waits for a running one, and completes a killed release.
    """
    found = []
    for store in _stores(settings, wiki) if len(hidden) else ():
        with locked([store.lock]):
            store.release()
            found += search(store, hidden)
    return found


def _first_read(folder: PartFolder) -> str | None:
    """The read time of the dump that these parts made, unless they are damaged."""
    receipts = [folder.load(receipt_name(*each), Receipt) for each in receipt_ranges(folder)]
    return min((receipt.read_at if receipt else "" for receipt in receipts), default=None)


def withdraw(settings: Settings, wiki: str, dumps: Collection[Tainted]) -> None:
    """Remove these dumps, and every part and log that is not known to belong to a clean one."""
    for each in dumps:
        withhold(settings.lake, wiki, each.copy.date, each.revisions)
    doomed = {(each.copy.folder, each.copy.dump) for each in dumps}
    for store in _stores(settings, wiki):
        with locked([store.lock]):
            for copy in store.copies():
                if (copy.folder, copy.dump) in doomed:
                    store.discard(copy)
            store.forget_strays(_first_read)
            for project in projects(settings, [wiki]):
                write_catalog(project, store)


def unpublish(settings: Settings, wiki: str) -> None:
    """Remove all that a wiki has under the public dumps root, whatever its settings say now."""
    store, _ = _stores(settings, wiki)
    with locked([store.lock]):
        store.erase()
