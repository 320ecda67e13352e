"""Which revisions a dump holds. Its writer lists them; a dump that has no list is searched once."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from dumps_assets.errors import Fault, describe
from dumps_assets.lake.dumps import DumpPartition, WikiDumps
from dumps_assets.lake.id_sets import Ids, among, distinct
from dumps_assets.lake.manifest import Manifest
from dumps_assets.lake.partition import file_damage
from dumps_assets.lake.work_folder import ScratchChecksum, WorkFolder
from dumps_assets.privacy.hiding import Hiding, counted
from dumps_assets.privacy.policies import PrivacySettings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.wikibase.entity_json import LAST_REVISION
from dumps_assets.work.compression import read_text
from dumps_assets.work.pieces import Piece

# In a literal every quote is escaped, so wiki text cannot imitate this.
_VERSION = re.compile(rb'version>? "(\d+)"\^\^')
_IN_LOG = re.compile(rb", revision (\d{1,18})\)")
_OVERLAP = 40
_IDS_AT_ONCE = 250_000


def hidden_revisions(hiding: Hiding, wiki: Wiki) -> Ids:
    """Those whose entities no dump may hold."""
    is_stock = PrivacySettings.of(wiki).policy == "stock"
    return distinct([hiding.ids("hidden_texts"), *([hiding.ids("deleted_revisions")] if is_stock else [])])


def keep_list(dumps: WikiDumps, version: str, chunks: Iterable[bytes]) -> ScratchChecksum:
    lists = dumps.revision_lists
    lists.save(f"{version}.written", written := lists.write(f"{version}.ids", chunks))
    return written


def _intact_list(lists: WorkFolder, version: str) -> ScratchChecksum | None:
    written = lists.load(f"{version}.written", ScratchChecksum)
    return written if written and lists.is_intact(written) else None


def keep_list_without(dumps: WikiDumps, version: str, cut_version: str, revisions: Ids) -> None:
    """The list of a dump that these revisions were cut out of, so that it need not be decompressed."""
    if version != cut_version and (written := _intact_list(dumps.revision_lists, version)):
        lists = (np.frombuffer(chunk, np.int64) for chunk in dumps.revision_lists.chunks(written.name))
        keep_list(dumps, cut_version, (ids[~among(ids, [revisions])].tobytes() for ids in lists))


def keep_lists_of(dumps: WikiDumps, versions: Collection[str]) -> None:
    """Remove the lists of all other dumps."""
    for name in dumps.revision_lists.names():
        if name.lstrip(".").partition(".")[0] not in versions:
            dumps.revision_lists.remove(name)


def is_quoted_in(logs: WorkFolder, name: str, hidden: Ids) -> bool:
    """Whether a dump's log has a line about one of these revisions."""
    if name not in logs.names():
        return False
    with logs.open(name) as lines:
        named = (int(rev_id) for line in lines for rev_id in _IN_LOG.findall(line))
        return bool(among(np.fromiter(named, np.int64), [hidden]).any())


def hidden_in(folder: WorkFolder, name: str, hidden: Ids) -> Ids:
    """Those in a file of revision ids."""
    lists = (np.frombuffer(chunk, np.int64) for chunk in folder.chunks(name))
    return distinct(ids[among(ids, [hidden])] for ids in lists)


@dataclass(frozen=True, eq=False)
class SearchDump(Piece[Ids | str]):
    """Gives the hidden revisions in one copy of a dump, or the damage for which it must go whole."""

    partition: DumpPartition
    folder: Path
    manifest: Manifest | None
    hidden: Ids
    is_arriving: bool = False  # it is committed, but its files may not be in place yet

    @property
    def family(self) -> str:
        return f"{self.partition.wiki_month.wiki}:{self.partition.dump}"

    def run(self) -> Ids | str:
        try:
            found = self._search()
        except (Fault, FileNotFoundError) as error:
            return f"it cannot be searched: {describe(error)}"
        if len(found) and not self.is_arriving:
            damage = (
                self.partition.damage(self.manifest, self.folder) if self.manifest else ["it has no manifest"]
            )
            if damage:
                return f"it holds {counted(len(found), 'hidden entity')}, and cannot be cut: {damage[0]}"
        return found

    def _search(self) -> Ids:
        partition, manifest, lists = self.partition, self.manifest, self.partition.dumps.revision_lists
        if not manifest:
            found = self._read(partition.file_names(self.folder))
            return distinct(ids[among(ids, [self.hidden])] for ids in found)
        if not (written := _intact_list(lists, manifest.version)):
            quickest = sorted(manifest.files, key=lambda file: (".bz2" in file.name, ".nt." in file.name))
            # A file that is cut short may still decompress.
            intact = (file.name for file in quickest if not file_damage(partition.store, self.folder, file))
            chunks = (ids.tobytes() for ids in self._read(list(islice(intact, 1))))
            written = keep_list(partition.dumps, manifest.version, chunks)
        return hidden_in(lists, written.name, self.hidden)

    def _read(self, names: list[str]) -> Iterator[Ids]:
        if not names:
            raise Fault(f"it has no intact file in {self.folder}")
        versions = (
            rev_id for name in names for rev_id in _versions(self.partition.store.fetch(self.folder / name))
        )
        while len(ids := np.fromiter(islice(versions, _IDS_AT_ONCE), np.int64)):
            yield ids


def _versions(path: Path) -> Iterator[int]:
    tail, pattern = b"", LAST_REVISION if ".json." in path.name else _VERSION
    with WorkFolder(path.parent).open(path.name) as stored:
        for chunk in read_text(path.suffix[1:], stored):
            text = tail + chunk
            yield from map(int, pattern.findall(text))
            tail = text[-_OVERLAP:]
