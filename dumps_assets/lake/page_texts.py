"""The store of page text: each text once, under the private root, shared between a wiki's months.

It is a set of packs, which are Parquet files that never change. A pack has its texts in the order of their
pages, so that revisions of one page compress together. A text's key is its content id with the hash that
the `content` table gave, so an id that a restored database has used again finds no old text.
"""

import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dumps_assets.errors import Fault
from dumps_assets.lake.files import as_json, from_json, names_in
from dumps_assets.lake.id_sets import Ids
from dumps_assets.lake.layout import Lake
from dumps_assets.lake.parquet import arrow_schema, take_rows

PACK_FILE = "texts.parquet"
KEY_COLUMNS = {
    "content_id": "bigint",
    "content_sha1": "string",
    "sha1": "string",
    "bytes": "bigint",
    "cause": "string",
}

_SCHEMA = arrow_schema(KEY_COLUMNS | {"text": "string"})
_GROUP_BYTES = 4 * 2**20  # what must be decompressed to read one text


class PageText(NamedTuple):
    content_id: int
    content_sha1: str
    sha1: str | None  # this and `bytes` describe the text as the wiki stores it
    bytes: int | None
    cause: str | None  # why there is no text
    text: "Utf8 | None"  # cleaned for XML


Utf8 = bytes  # in `PageText`, `bytes` names a field


def _writer(folder: Path) -> pq.ParquetWriter:
    folder.mkdir(parents=True, exist_ok=True)
    return pq.ParquetWriter(
        folder / PACK_FILE,
        _SCHEMA,
        compression="zstd",
        compression_level=3,
        use_dictionary=False,
        write_statistics=["content_id"],
        write_page_checksum=True,
        data_page_size=2 * _GROUP_BYTES,
    )


def write_pack(folder: Path, texts: Iterable[PageText]) -> None:
    """Make a pack in a local folder, for `PageTexts.add`."""

    def flush() -> None:
        *keys, content = zip(*group, strict=True)
        writer.write_table(
            pa.table([*keys, pa.array(content, pa.large_binary()).view(pa.large_string())], _SCHEMA)
        )
        group.clear()

    group: list[PageText] = []
    size = 0
    with _writer(folder) as writer:
        for each in texts:
            group.append(each)
            if (size := size + 100 + len(each.text or b"")) >= _GROUP_BYTES:
                flush()
                size = 0
        if group:
            flush()


def wikis_with_text(lake: Lake) -> list[str]:
    names = lake.store.names(lake.private / "_text")
    return [name.removeprefix("wiki_db=") for name in names if name.startswith("wiki_db=")]


@dataclass(frozen=True)
class PageTexts:
    """Of one wiki. Whoever changes it holds the lock of that wiki's XML job."""

    lake: Lake
    wiki: str

    @property
    def folder(self) -> Path:
        return self.lake.private / f"_text/wiki_db={self.wiki}"

    def packs(self) -> list[str]:
        return [name for name in self.lake.store.names(self.folder) if name.isalnum()]

    def path(self, pack: str) -> Path:
        return self.folder / pack / PACK_FILE

    def file(self, pack: str) -> Path:
        """A local file, for reading."""
        return self.lake.store.fetch(self.path(pack))

    def files(self, packs: Sequence[str]) -> list[Path]:
        """The same, once each is known to be Parquet."""
        for pack in packs:
            with self._reading(pack) as path:
                pq.read_metadata(path)
        return [self.file(pack) for pack in packs]

    def add(self, local: Path) -> None:
        self.lake.store.upload(local, self.folder / uuid.uuid4().hex)

    def needs(self) -> set[str] | None:
        """A digest for each month whose texts may be here. None if that record is lost."""
        listed = from_json(self.lake.store.read(self.folder / "_needs.json"))
        return None if listed is None and self.packs() else set(listed or ())

    def save_needs(self, needs: Collection[str]) -> None:
        self.lake.store.write(self.folder / "_needs.json", as_json(sorted(needs)))

    def indexes(self, version: str) -> Path:
        """The folder that says where each compressed stream lies in the files of one dump."""
        return self.folder / "_streams" / version

    def keep_indexes(self, version: str, local: Path) -> None:
        if names_in(local):
            self.lake.store.upload(local, self.indexes(version))

    def drop_indexes(self, keep: Collection[str]) -> None:
        """Also removes what a killed run left of a pack."""
        store = self.lake.store
        for version in set(store.names(self.indexes(""))).difference(keep):
            store.delete(self.indexes(version))
        for name in store.names(self.folder):
            if name.startswith("."):
                store.delete(self.folder / name)

    def read(self, pack: str, rows: Ids) -> list[bytes]:
        """The texts in these sorted rows of a pack."""
        with self._reading(pack) as path:
            texts: list[bytes] = take_rows(path, rows, ["text"])["text"].cast(pa.large_binary()).to_pylist()
        return texts

    def erase(self, pack: str, rows: Ids, scratch: Path) -> None:
        """Replace a pack with one that lacks these rows."""
        with self._reading(pack) as path:
            if remains := len(rows) < pq.read_metadata(path).num_rows:
                with (
                    _writer(scratch) as writer,
                    pq.ParquetFile(path, page_checksum_verification=True) as file,
                ):
                    start = 0
                    for number in range(file.num_row_groups):
                        group = file.read_row_group(number, use_threads=False)
                        kept = group.filter(~np.isin(np.arange(start, start := start + len(group)), rows))
                        if len(kept):
                            writer.write_table(kept)
        if remains:
            self.add(scratch)
        self.lake.store.delete(self.folder / pack)

    @contextmanager
    def _reading(self, pack: str) -> Iterator[Path]:
        try:
            yield self.file(pack)
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None) and not isinstance(error, FileNotFoundError):
                raise
            raise Fault(
                f"the stored text in {self.folder / pack} is damaged; "
                "remove that folder and run again, to read the text from the database"
            ) from None
