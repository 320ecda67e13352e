"""The piece that joins the batches' streams into the files of one document, in one compression."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import pyarrow as pa
from zlib_ng import zlib_ng

from dumps_assets.errors import Fault
from dumps_assets.lake.checksums import ChecksummedFile, describe_dump
from dumps_assets.lake.files import write_bytes
from dumps_assets.lake.parquet import write_index
from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.work.compression import Codecs
from dumps_assets.work.pieces import Piece
from dumps_assets.xml.site import FOOTER
from dumps_assets.xml.streams import INDEX_SCHEMA, Stream
from dumps_assets.xml.writing import Segment, XmlOutput

_ROOM_FOR_ENDS = 10_000  # a part's header and closing tag


@dataclass(frozen=True)
class XmlFiles:
    files: list[ChecksummedFile]
    pages: int
    items: int


@dataclass(frozen=True)
class AssembleFiles(Piece[XmlFiles]):
    """Every part is a whole document. No page is cut, so a page over the limit makes a larger part."""

    output: XmlOutput
    prefix: str  # of file names: the wiki and the date
    header: bytes
    source: WorkFolder
    segments: list[Segment]
    codecs: Codecs
    part_bytes: int
    folder: Path  # for the files
    indexes: Path  # for the index of each file's streams, which is named after the file's SHA-256

    @property
    def family(self) -> str:
        return f"{self.prefix}:{self.output.document.dataset}"

    def run(self) -> XmlFiles:
        parts = self._parts()
        numbers = (number for number, count in enumerate(parts, 1) for _ in range(count))
        written = [
            self._write((each for _, each in group), number if len(parts) > 1 else None)
            for number, group in groupby(zip(numbers, self._contents(), strict=True), lambda pair: pair[0])
        ] or [self._write(iter(()), None)]
        files = [file for each in written for file in each.files]
        return XmlFiles(files, sum(each.pages for each in written), sum(each.items for each in written))

    def _streams(self, segment: Segment) -> list[Stream]:
        if (streams := self.source.load(segment.streams, list[Stream])) is None:
            self.source.remove(segment.file.name)
            raise Fault(f"{self.source.path / segment.streams} is missing or damaged; run again")
        return streams

    def _parts(self) -> list[int]:
        """The number of streams in each part."""
        limit = self.part_bytes - min(_ROOM_FOR_ENDS, self.part_bytes // 10)
        parts, size = [0], 0
        for count, length in self._runs():
            if size and size + length > limit:
                parts.append(0)
                size = 0
            parts[-1] += count
            size += length
        return parts

    def _runs(self) -> Iterator[tuple[int, int]]:
        """The number and bytes of the streams from each place where a part may start to the next."""
        count = length = 0
        for segment in self.segments:
            for stream in self._streams(segment):
                if stream.opens and count:
                    yield count, length
                    count = length = 0
                count, length = count + 1, length + stream.length
        yield count, length

    def _contents(self) -> Iterator[tuple[Stream, bytes]]:
        """Each stream was decompressed when it was made, so its checksum is enough here."""
        for segment in self.segments:
            with self.source.open(segment.file.name) as file:
                for stream in self._streams(segment):
                    if zlib_ng.crc32(stored := file.read(stream.length)) != stream.crc:
                        raise Fault(f"{file.name} has changed since it was written; run again")
                    yield stream, stored

    def _write(self, contents: Iterator[tuple[Stream, bytes]], number: int | None) -> XmlFiles:
        document, compression = self.output.document, self.output.compression
        scratch = self.folder / f".{self.output.name}"
        index, lines = [], bytearray()
        pages = items = first = last = 0
        with WorkFolder(self.folder).create(scratch.name) as file:
            file.write(self.codecs.stream(compression, self.header))
            for stream, stored in contents:
                offset = file.tell()
                file.write(stored)
                first, last = first or stream.first, stream.last
                pages, items = pages + stream.pages, items + stream.items
                lines += b"".join(b"%d:%b\n" % (offset, title) for title in stream.titles)
                if stream.fingerprint:
                    place = offset, stream.length, stream.crc
                    index.append((stream.first, stream.fingerprint, *place, stream.pages, stream.items))
            file.write(self.codecs.stream(compression, FOOTER))
        ending = f"-p{first}p{last}.{compression}" if number and document.with_text else f".{compression}"
        stem = f"{self.prefix}-{document.name}"
        files = [describe_dump(scratch.replace(self.folder / f"{stem}{number or ''}.xml{ending}"), items)]
        if document.is_multistream:
            path = self.folder / f"{stem}-index{number or ''}.txt{ending}"
            write_bytes(path, self.codecs.stream(compression, bytes(lines)))
            files.append(describe_dump(path, lines.count(b"\n")))
        if index:
            rows = pa.table(list(zip(*index, strict=True)), INDEX_SCHEMA)
            write_index(self.indexes / files[0].file.sha256, rows)
        return XmlFiles(files, pages, items)
