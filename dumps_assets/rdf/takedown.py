"""Withdrawing dumps that hold what a wiki has hidden since."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from dumps_assets.errors import Fault
from dumps_assets.farm.database import connect
from dumps_assets.farm.settings import Settings
from dumps_assets.farm.source import Source
from dumps_assets.lake.dump_parts import PartFolder
from dumps_assets.lake.dumps import Copy, DumpStore
from dumps_assets.lake.locks import locked
from dumps_assets.lake.manifest import is_intact
from dumps_assets.rdf.compression import read_text
from dumps_assets.rdf.parts import Receipt, receipt_name, receipt_ranges
from dumps_assets.rdf.project import projects
from dumps_assets.rdf.published import write_catalog

# In a literal every quote is escaped, so wiki text cannot imitate this.
_VERSION = re.compile(rb'version>? "(\d+)"\^\^')
_OVERLAP = 40


@dataclass(frozen=True)
class Tainted:
    """A published or held dump, and its hidden revisions: none, if it is too damaged to tell."""

    date: str
    dump: str
    folder: Path
    revisions: tuple[int, ...]


def hidden_revisions(source: Source) -> set[int]:
    """Revisions whose text is hidden, on live and deleted pages. A page's latest cannot be hidden."""
    with connect(source) as session:
        rows = session.stream(
            f"SELECT rev_id FROM {session.table('revision')} LEFT JOIN {session.table('page')} "
            "ON page_id = rev_page AND page_latest = rev_id WHERE rev_deleted & 1 <> 0 AND page_id IS NULL "
            f"UNION ALL SELECT ar_rev_id FROM {session.table('archive')} WHERE ar_deleted & 1 <> 0"
        )
        return {rev_id for (rev_id,) in rows}


def _found_in(copy: Copy, revisions: Collection[int]) -> tuple[int, ...] | None:
    """None if the dump is too damaged to tell. A file that is cut short may still decompress."""
    names = sorted(copy.files, key=lambda name: (".bz2" in name, ".nt." in name))  # the quickest first
    if copy.manifest:
        listed = {file.name: file for file in copy.manifest.files}
        intact = (name for name in names if name in listed and is_intact(copy.folder, listed[name]))
        names = list(islice(intact, 1))
    try:
        found = {rev_id for name in names for rev_id in _versions(copy.folder, name) if rev_id in revisions}
    except Fault:
        return None
    return tuple(sorted(found)) if names else None


def _versions(folder: Path, name: str) -> Iterator[int]:
    tail = b""
    with PartFolder(folder).open(name) as stored:
        for chunk in read_text(name.rpartition(".")[2], stored):
            text = tail + chunk
            yield from map(int, _VERSION.findall(text))
            tail = text[-_OVERLAP:]


def _stores(settings: Settings, wiki: str) -> list[DumpStore]:
    """Both, as a wiki whose visibility has changed has dumps in each."""
    settings.lake.prepare()
    return [DumpStore(settings.lake, "public", wiki), DumpStore(settings.lake, "internal", wiki)]


def tainted_dumps(settings: Settings, wiki: str, revisions: Collection[int]) -> list[Tainted]:
    """The dumps that hold any of these revisions, by one intact file of each or, without a manifest, by all.

    A dump on its way out may hold them too, so this waits for a running one, and completes a killed release.
    """
    found = []
    for store in _stores(settings, wiki) if revisions else ():
        with locked([store.lock]):
            store.release()
            for copy in store.copies():
                if (hidden := _found_in(copy, revisions)) != ():
                    found.append(Tainted(copy.date, copy.dump, copy.folder, hidden or ()))
    return found


def _first_read(folder: PartFolder) -> str | None:
    """The read time of the dump that these parts made, unless they are damaged."""
    receipts = [folder.load(receipt_name(*each), Receipt) for each in receipt_ranges(folder)]
    return min((receipt.read_at if receipt else "" for receipt in receipts), default=None)


def withdraw(settings: Settings, wiki: str, dumps: Collection[Tainted]) -> None:
    """Remove these dumps, and every part and log that is not known to belong to a clean one."""
    doomed = {(each.folder, each.dump) for each in dumps}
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
