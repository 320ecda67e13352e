"""Finding the dumps that hold what a wiki has hidden since."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dumps_assets.errors import Fault, describe
from dumps_assets.lake.dump_parts import PartFolder
from dumps_assets.lake.dumps import Copy, DumpStore
from dumps_assets.lake.files import fresh_folder, remove
from dumps_assets.lake.layout import names_in
from dumps_assets.lake.locks import locked
from dumps_assets.lake.manifest import Manifest, damage, is_intact, part_name, sound_manifest, write_manifest
from dumps_assets.lake.parquet import ParquetFile, arrow_schema, read_batches
from dumps_assets.settings.database import Source
from dumps_assets.sources.database import connect
from dumps_assets.tables.hiding import Hiding
from dumps_assets.tables.id_sets import Ids, among, distinct, numbers
from dumps_assets.tables.query import in_lists
from dumps_assets.tables.rules import TEXT
from dumps_assets.wikibase.compression import read_text

# In a literal every quote is escaped, so wiki text cannot imitate this.
_VERSION = re.compile(rb'version>? "(\d+)"\^\^')
_OVERLAP = 40
_LIST = arrow_schema({"rev_id": "bigint"})
_IDS_AT_ONCE = 250_000
_IDS_IN_A_QUERY = 2000


class Tainted(NamedTuple):
    """A dump with its hidden revisions, or with the damage that keeps it from being searched."""

    copy: Copy
    revisions: tuple[int, ...] = ()
    damage: str = ""


def hidden_revisions(source: Source, hiding: Hiding) -> Ids:
    """Those whose text is hidden, on live and deleted pages. A page's latest cannot be hidden."""
    marked = hiding.revisions.ids[hiding.revisions.bits & TEXT != 0]
    with connect(source) as session:
        latest = [
            rev_id
            for condition in in_lists("rev_id", map(str, marked), _IDS_IN_A_QUERY)
            for (rev_id,) in session.rows(
                f"SELECT rev_id FROM {session.table('revision')} JOIN {session.table('page')} "
                f"ON page_id = rev_page AND page_latest = rev_id WHERE {condition}"
            )
        ]
    return np.setdiff1d(marked, np.array(latest, np.int64))


def search(store: DumpStore, hidden: Ids, wanted: Callable[[Copy], bool] = lambda _: True) -> list[Tainted]:
    """The dumps that hold any of these sorted revisions. It does not wait for a running dump."""
    lists = store.revision_lists
    with locked([store.revision_lists_lock]):
        copies = store.copies()
        for name in set(names_in(lists)) - {copy.manifest.version for copy in copies if copy.manifest}:
            remove(lists / name)
        found = [_searched(copy, hidden, lists) for copy in copies if len(hidden) and wanted(copy)]
    remaining = store.copies()  # one that was replaced or pruned meanwhile is not damaged
    return [each for each in found if (each.revisions or each.damage) and each.copy in remaining]


def _searched(copy: Copy, hidden: Ids, lists: Path) -> Tainted:
    try:
        held = _listed(copy, copy.manifest, lists) if copy.manifest else _read(copy.folder, copy.files)
        return Tainted(copy, tuple(distinct(ids[among(ids, [hidden])] for ids in held).tolist()))
    except (Fault, FileNotFoundError) as error:
        return Tainted(copy, damage=describe(error))


def _listed(copy: Copy, manifest: Manifest, lists: Path) -> Iterator[Ids]:
    """A dump is decompressed once, and later searches read the list that this leaves."""
    folder = lists / manifest.version
    if not (kept := sound_manifest(folder)) or damage(folder, kept):
        quickest = sorted(manifest.files, key=lambda file: (".bz2" in file.name, ".nt." in file.name))
        # A file that is cut short may still decompress.
        intact = (file.name for file in quickest if is_intact(copy.folder, file))
        with ParquetFile(fresh_folder(folder) / part_name(0), _LIST) as file:
            for ids in _read(copy.folder, list(islice(intact, 1))):
                file.write(pa.table([ids], schema=_LIST))
        write_manifest(folder, Manifest(manifest.read_at, [file.entry()]))
    return (numbers(rows["rev_id"]) for rows in read_batches(folder / part_name(0), _IDS_AT_ONCE))


def _read(folder: Path, names: list[str]) -> Iterator[Ids]:
    if not names:
        raise Fault(f"it has no intact file in {folder}")
    versions = (rev_id for name in names for rev_id in _versions(folder, name))
    while len(ids := np.fromiter(islice(versions, _IDS_AT_ONCE), np.int64)):
        yield ids


def _versions(folder: Path, name: str) -> Iterator[int]:
    tail = b""
    with PartFolder(folder).open(name) as stored:
        for chunk in read_text(name.rpartition(".")[2], stored):
            text = tail + chunk
            yield from map(int, _VERSION.findall(text))
            tail = text[-_OVERLAP:]
