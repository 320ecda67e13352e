"""Withdrawing dumps that hold what a wiki has hidden since."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from dumps_assets.farm.database import connect
from dumps_assets.farm.settings import Settings
from dumps_assets.farm.source import Source
from dumps_assets.lake.dump_parts import PartFolder
from dumps_assets.lake.dumps import DumpFile, DumpStore
from dumps_assets.lake.files import remove
from dumps_assets.lake.layout import Realm
from dumps_assets.lake.locks import locked
from dumps_assets.rdf.compression import read_text
from dumps_assets.rdf.project import projects
from dumps_assets.rdf.published import write_catalog

# In a literal every quote is escaped, so wiki text cannot imitate this.
_VERSION = re.compile(rb'version>? "(\d+)"\^\^')
_OVERLAP = 40


@dataclass(frozen=True)
class Tainted:
    """A published dump, and the hidden revisions that it holds."""

    realm: Realm
    date: str
    dump: str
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


def _held(file: DumpFile, revisions: Collection[int]) -> tuple[int, ...]:
    found: set[int] = set()
    tail = b""
    with PartFolder(file.path.parent).open(file.path.name) as stored:
        for chunk in read_text(file.compression, stored):
            text = tail + chunk
            found.update(rev_id for rev_id in map(int, _VERSION.findall(text)) if rev_id in revisions)
            tail = text[-_OVERLAP:]
    return tuple(sorted(found))


def _stores(settings: Settings, wiki: str) -> list[DumpStore]:
    """Both, as a wiki whose visibility has changed has dumps in each."""
    settings.lake.prepare()
    return [DumpStore(settings.lake, "public", wiki), DumpStore(settings.lake, "internal", wiki)]


def tainted_dumps(settings: Settings, wiki: str, revisions: Collection[int]) -> list[Tainted]:
    """The published dumps that hold any of these revisions. Reads one file of each.

    A dump on its way out may hold them too, so this waits for a running one, and completes a killed release.
    """
    found = []
    for store in _stores(settings, wiki) if revisions else ():
        with locked([store.lock]):
            store.release()
            slowest_first = sorted(store.files(), key=lambda f: (f.compression != "bz2", f.format == "ttl"))
            for (date, dump), file in sorted({(f.date, f.dump): f for f in slowest_first}.items()):
                if held := _held(file, revisions):
                    found.append(Tainted(store.realm, date, dump, held))
    return found


def withdraw(settings: Settings, wiki: str, dumps: Collection[Tainted]) -> None:
    """Unpublish these dumps. Held dumps, kept parts and logs may hold the same text, so they go too."""
    for store in _stores(settings, wiki):
        with locked([store.lock]):
            for each in dumps:
                if each.realm == store.realm:
                    store.withdraw(each.date, each.dump)
            store.forget_unpublished()
            for project in projects(settings, [wiki]):
                write_catalog(project, store)


def unpublish(settings: Settings, wiki: str) -> list[DumpFile]:
    """Remove all that a wiki has under the public dumps root, whatever its settings say now."""
    store, _ = _stores(settings, wiki)
    with locked([store.lock]):
        files = store.files()
        remove(store.root)
        store.forget_unpublished()
    return files
