"""The piece that joins a header and the batches' parts into one file of a dump."""

import hashlib
import uuid
from dataclasses import dataclass

from zlib_ng import zlib_ng

from dumps_assets.errors import Fault
from dumps_assets.lake.work_folder import Stored, WorkFolder
from dumps_assets.wikibase.compression import Codecs
from dumps_assets.wikibase.members import MemberWriter
from dumps_assets.wikibase.parts import finish_part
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
    parts: list[Stored]
    codecs: Codecs
    staging: WorkFolder
    name: str

    @property
    def family(self) -> str:
        return self.dump

    def run(self) -> Assembled:
        """Every part was decompressed when it was made. Here the whole file is read back against them."""
        stem = uuid.uuid4().hex
        parts = [self._header_part(stem), *self.parts]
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

    def _header_part(self, stem: str) -> Stored:
        compression = self.name.rpartition(".")[2]
        with self.folder.create(f"{stem}.gz") as file:
            writer = MemberWriter(file, self.codecs)
            writer.add("header", self.header)
            writer.flush()
        return finish_part(self.folder, stem, writer.members, [compression], self.codecs)[0][compression]
