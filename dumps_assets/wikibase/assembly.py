"""The piece that joins a header and the batches' parts into one file of a dump."""

import hashlib
import uuid
from dataclasses import dataclass
from itertools import chain

from zlib_ng import zlib_ng

from dumps_assets.errors import Fault
from dumps_assets.lake.work_folder import ScratchChecksum, WorkFolder
from dumps_assets.wikibase.members import MemberWriter
from dumps_assets.wikibase.parts import finish_part
from dumps_assets.work.compression import Codecs
from dumps_assets.work.pieces import Piece


@dataclass(frozen=True)
class Assembled:
    name: str
    bytes: int
    digests: dict[str, str]


@dataclass(frozen=True)
class Assembly(Piece[Assembled]):
    dump: str
    folder: WorkFolder
    header: bytes
    parts: list[ScratchChecksum]
    codecs: Codecs
    staging: WorkFolder
    name: str

    @property
    def family(self) -> str:
        return self.dump

    def run(self) -> Assembled:
        """Every part was decompressed when it was made. Here the whole file is read back against them."""
        stem = uuid.uuid4().hex
        if self.name.endswith(".json.gz"):
            parts = [*self._json_start(stem), self._part(f"{stem}.end", b"\n]\n")]
        else:
            parts = [self._part(stem, self.header), *self.parts]
        with self.folder.replacing(self.staging.path / self.name, stem) as file:
            for part in parts:
                file.writelines(self.folder.chunks(part.name))
        digests = [hashlib.new(name, usedforsecurity=False) for name in ("md5", "sha1", "sha256")]
        with self.staging.open(self.name) as file:
            for part in parts:
                left, crc = part.bytes, 0
                while left and (chunk := file.read(min(left, 2**20))):
                    left, crc = left - len(chunk), zlib_ng.crc32(chunk, crc)
                    for digest in digests:
                        digest.update(chunk)
                if left or crc != part.crc or (part is parts[-1] and file.read(1)):
                    raise Fault(f"{self.name} would not decompress whole: a part has changed; run again")
        size = sum(part.bytes for part in parts)
        return Assembled(self.name, size, {digest.name: digest.hexdigest() for digest in digests})

    def _json_start(self, stem: str) -> list[ScratchChecksum]:
        """Every entity was written after a comma. The member with the first is made again without it."""
        for place, part in enumerate(self.parts):
            if not self.folder.is_intact(part):
                raise Fault(f"{self.name} would not decompress whole: a part has changed; run again")
            chunks, rest = self.folder.chunks(part.name), b""
            while rest := rest or next(chunks, b""):
                member = zlib_ng.decompressobj(31)
                text = member.decompress(rest)
                while not member.eof:
                    text += member.decompress(next(chunks))
                rest = member.unused_data
                if text:
                    others = self.folder.write(f"{stem}.rest", chain([rest], chunks))
                    return [self._part(stem, b"[" + text[1:]), others, *self.parts[place + 1 :]]
        return [self._part(stem, b"[")]

    def _part(self, stem: str, text: bytes) -> ScratchChecksum:
        compression = self.name.rpartition(".")[2]
        with self.folder.create(f"{stem}.gz") as file:
            writer = MemberWriter(file, self.codecs)
            writer.add("header", text)
            writer.flush()
        return finish_part(self.folder, stem, writer.members, [compression], self.codecs)[0][compression]
