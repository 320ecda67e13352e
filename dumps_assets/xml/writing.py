"""The piece that turns one batch of listed rows into compressed streams of every document."""

import hashlib
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from zlib_ng import zlib_ng

from dumps_assets.lake.id_sets import Ids
from dumps_assets.lake.page_texts import PageTexts
from dumps_assets.lake.parquet import stored_rows, take_rows
from dumps_assets.lake.work_folder import ScratchChecksum
from dumps_assets.work.compression import Codecs
from dumps_assets.work.pieces import Needs, Piece
from dumps_assets.work.receipts import Receipts
from dumps_assets.xml.catalog import Document
from dumps_assets.xml.characters import clean, escape, fold
from dumps_assets.xml.month import script
from dumps_assets.xml.streams import PAGES_IN_A_STREAM, EarlierFile, EarlierStreams, Stream, stream_ends

_ROWS_IN_A_STUB_STREAM = 2000


@dataclass(frozen=True)
class Segment:
    """One batch's streams of one document in one compression."""

    file: ScratchChecksum
    streams: str  # the name of the record that lists them
    reused: int  # bytes that were copied from an earlier dump


@dataclass(frozen=True)
class XmlOutput:
    document: Document
    compression: str

    @property
    def name(self) -> str:
        return f"{self.document.name}.{self.compression}"


@dataclass(frozen=True)
class Writing:
    """What all batches of a listing share."""

    listing: Path
    outputs: list[XmlOutput]
    texts: PageTexts
    packs: Sequence[str]
    language: str
    codecs: Codecs
    recipe: str  # a digest of what decides a stream's bytes, besides its rows
    earlier: Mapping[XmlOutput, list[EarlierFile]]
    receipts: Receipts[dict[str, Segment]]


@cache
def _database() -> duckdb.DuckDBPyConnection:
    """It holds macros and no data, and is kept from batch to batch."""
    database = duckdb.connect(config={"threads": 1})
    database.execute("SET enable_progress_bar = false")
    return database.execute(script("elements"))


class _Strings:
    """An Arrow column, of which any run of values is at hand as one piece of bytes."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        array = column.cast(pa.large_binary()).combine_chunks()
        self._offsets = np.frombuffer(array.buffers()[1], np.int64)[array.offset :].tolist()
        self._bytes = memoryview(array.buffers()[2])

    def joined(self, start: int, stop: int) -> memoryview:
        return self._bytes[self._offsets[start] : self._offsets[stop]]


@dataclass(frozen=True)
class WriteBatch(Piece[dict[str, Segment]]):
    writing: Writing
    rows: range

    @property
    def family(self) -> str:
        return f"{self.writing.texts.wiki}:{self.writing.listing.stem}"

    @property
    def _name(self) -> str:
        return f"{self.writing.listing.stem}-{self.rows.start}"

    def needs(self) -> Needs:
        writing = self.writing
        done = (writing.receipts.load(self._name) or {}).values()
        names = [name for each in done for name in (each.file.name, each.streams)]
        earlier = [
            path
            for files in writing.earlier.values()
            for each in files
            for path in (each.data, each.stream_index)
        ]
        return Needs([writing.listing, *earlier, *writing.receipts.paths(self._name, names)])

    def run(self) -> dict[str, Segment]:
        writing, receipts, name = self.writing, self.writing.receipts, self._name
        if (done := receipts.load(name)) and all(
            receipts.folder.is_intact(each.file) for each in done.values()
        ):
            return done
        batch, segments = self._read(), dict[str, Segment]()
        texts: dict[tuple[int, int], bytes] = {}
        for document in dict.fromkeys(output.document for output in writing.outputs):
            segments |= _DocumentWriter(writing, document, _rows_of(batch, document)).write(texts)
        receipts.save(name, segments)
        return segments

    def _read(self) -> pa.Table:
        """The batch's rows, each with whether it opens and closes its page, and closes its revision."""
        listing, start, stop = self.writing.listing, self.rows.start, self.rows.stop
        before, after = int(start > 0), int(stop < stored_rows(listing))
        rows = take_rows(listing, np.arange(start - before, stop + after))
        ids, is_main = rows["id"].to_numpy(), rows["role"].is_null().to_numpy()
        changes = ids[1:] != ids[:-1]
        rows = rows.append_column("opens", [np.append(True, changes)])
        rows = rows.append_column("closes", [np.append(changes, True)])
        rows = rows.append_column("closes_revision", [np.append(is_main[1:], True)])
        return rows.slice(before, len(self.rows))


def _rows_of(batch: pa.Table, document: Document) -> pa.Table:
    if document.rows in ("history", "logging"):
        return batch
    rows = batch.filter(batch["is_current"])
    if document.rows == "articles":
        rows = rows.filter(rows["is_article"])
    rows = rows.drop_columns(["opens", "closes"])
    return rows.append_column("opens", rows["role"].is_null()).append_column(
        "closes", rows["closes_revision"]
    )


class _DocumentWriter:
    def __init__(self, writing: Writing, document: Document, rows: pa.Table) -> None:
        self._writing, self._document, self._rows = writing, document, rows
        self._outputs = [output for output in writing.outputs if output.document == document]
        self._ids: Ids = rows["id"].to_numpy()
        self._opens = rows["opens"].to_numpy()

    def write(self, texts: dict[tuple[int, int], bytes]) -> dict[str, Segment]:
        """`texts` has those that this batch has read so far, by pack and row."""
        if not len(self._rows):
            return {}
        folder, stem = self._writing.receipts.folder, uuid.uuid4().hex
        streams: dict[XmlOutput, list[Stream]] = {output: [] for output in self._outputs}
        reused = dict.fromkeys(self._outputs, 0)
        with ExitStack() as stack:
            files = {
                each: stack.enter_context(folder.create(f"{stem}.{each.compression}")) for each in streams
            }
            for rows, fingerprint, found, text in self._streams(texts):
                counts = self._count(text)
                place = int(self._ids[rows.start]), int(self._ids[rows[-1]]), bool(self._opens[rows.start])
                for output, file in files.items():
                    stored, *held = found.get(output) or (
                        self._writing.codecs.stream(output.compression, text),
                        *counts,
                    )
                    reused[output] += len(stored) if found.get(output) else 0
                    size, crc = file.write(stored), zlib_ng.crc32(stored)
                    streams[output].append(
                        Stream(*place, fingerprint, size, crc, held[0], held[1], self._titles(rows))
                    )
        segments = {}
        for output, listed in streams.items():
            name = f"{stem}.{output.compression}"
            folder.save(f"{name}.streams", listed)
            segments[output.name] = Segment(folder.describe(name), f"{name}.streams", reused[output])
        return segments

    def _count(self, text: bytes) -> tuple[int, int]:
        """Pages and items. Wiki text is escaped, so it holds no tag."""
        if self._document.rows == "logging":
            return 0, text.count(b"\n  </logitem>\n")
        return text.count(b"\n  </page>\n"), text.count(b"\n    </revision>\n")

    def _titles(self, rows: range) -> list[bytes]:
        if not self._document.is_multistream:
            return []
        part = self._rows.slice(rows.start, len(rows))
        pages = part.select(["id", "title"]).filter(part["opens"]).to_pydict().values()
        lines = (b"%d:%b" % (page, escape(clean(title.encode()))) for page, title in zip(*pages, strict=True))
        return [fold(line, self._writing.language) for line in lines]

    def _ranges(self) -> list[range]:
        rows = self._rows
        if self._document.is_multistream:
            ends = np.flatnonzero(self._opens)[PAGES_IN_A_STREAM::PAGES_IN_A_STREAM]
        elif self._document.with_text:
            columns = (rows[name].to_numpy() for name in ("id", "rev_id", "weight", "closes_revision"))
            ends = stream_ends(*columns)[:-1]
        else:
            starts = np.flatnonzero(self._opens)
            ends = starts[np.diff(starts // _ROWS_IN_A_STUB_STREAM, prepend=0) > 0]
        return list(map(range, [0, *ends], [*ends, len(rows)]))

    def _elements(self, columns: str) -> pa.Table:
        database, document = _database(), self._document
        source = script("log_items" if document.rows == "logging" else "slots").format(
            with_text=document.with_text
        )
        database.register("batch", self._rows)
        try:
            return database.sql(f"SELECT {columns} FROM ({source})").to_arrow_table()
        finally:
            database.unregister("batch")

    def _streams(
        self, texts: dict[tuple[int, int], bytes]
    ) -> Iterator[tuple[range, bytes, dict[XmlOutput, tuple[bytes, int, int] | None], bytes]]:
        """Each stream's rows, fingerprint, earlier copies, and text, which is empty if those copies do."""
        writing = self._writing
        if not self._document.with_text:
            xml = _Strings(self._elements("head || tail").column(0))
            for rows in self._ranges():
                yield rows, b"", {}, fold(bytes(xml.joined(rows.start, rows.stop)), writing.language)
            return
        heads, tails = map(_Strings, self._elements("head, tail").columns)
        first, last = int(self._ids[0]), int(self._ids[-1])
        earlier = {each: EarlierStreams(writing.earlier.get(each, ()), first, last) for each in self._outputs}
        planned, fresh = [], np.zeros(len(self._rows), np.bool_)
        for rows in self._ranges():
            # A head has its text's hash, so it stands for the text.
            digest = hashlib.sha256(writing.recipe.encode())
            digest.update(heads.joined(rows.start, rows.stop))
            digest.update(tails.joined(rows.start, rows.stop))
            found = {output: streams.find(digest.digest()) for output, streams in earlier.items()}
            fresh[rows.start : rows.stop] = not all(found.values())
            planned.append((rows, digest.digest(), found))
        packs, pack_rows = (pc.fill_null(self._rows[name], -1).to_numpy() for name in ("pack", "pack_row"))
        for pack in np.unique(packs[fresh & (packs >= 0)]).tolist():
            if wanted := [
                row
                for row in np.unique(pack_rows[fresh & (packs == pack)]).tolist()
                if (pack, row) not in texts
            ]:
                read = writing.texts.read(writing.packs[pack], np.array(wanted))
                texts.update(((pack, row), escape(text)) for row, text in zip(wanted, read, strict=True))
        places = list(zip(packs.tolist(), pack_rows.tolist(), strict=True))
        for rows, fingerprint, found in planned:
            pieces: list[bytes | memoryview] = []
            for row in rows if fresh[rows.start] else ():
                text = texts[places[row]] if places[row][0] >= 0 else b""
                pieces += heads.joined(row, row + 1), text, tails.joined(row, row + 1)
            yield rows, fingerprint, found, fold(b"".join(pieces), writing.language)
