"""From a dump's finished batches to its checked files, published or held."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from dumps_assets.lake.checksum_files import DIGESTS
from dumps_assets.lake.dumps import DumpPartition, DumpShelf, file_name, log_name
from dumps_assets.lake.files import remove
from dumps_assets.lake.manifest import DataFile, Finding, Manifest
from dumps_assets.lake.publish import Staged, settle
from dumps_assets.settings.wikibase import DumpName
from dumps_assets.wikibase import checks
from dumps_assets.wikibase.assembly import Assembled, Assembly
from dumps_assets.wikibase.mapping.context import Options
from dumps_assets.wikibase.mapping.entities import header
from dumps_assets.wikibase.mapping.serialise import Turtle, ntriples
from dumps_assets.wikibase.mapping.vocabulary import Node
from dumps_assets.wikibase.parts import Receipt, Tally, receipt_name
from dumps_assets.wikibase.plan import codecs
from dumps_assets.wikibase.project import Project


@dataclass(frozen=True)
class Dump:
    project: Project
    shelf: DumpShelf
    name: DumpName
    receipts: list[Receipt]  # in the order of their pages
    late: str | None

    @cached_property
    def partition(self) -> DumpPartition:
        return self.shelf.partition(f"rdf/{self.name}")

    @cached_property
    def read_at(self) -> str:
        return min(receipt.read_at for receipt in self.receipts)

    @cached_property
    def _header(self) -> Node:
        return header(self.project.config.license, datetime.fromisoformat(self.read_at))

    def assemblies(self, options: Options) -> list[Assembly]:
        config, partition = self.project.config, self.partition
        turtle = Turtle(options.prefixes())
        headers = {"nt": ntriples([self._header]), "ttl": turtle.preamble + turtle([self._header])}
        remove(partition.staging.path)
        return [
            Assembly(
                f"{config.wiki}:{self.name}",
                partition.parts,
                headers[form],
                [receipt.files[ending] for receipt in self.receipts],
                codecs(self.project),
                partition.staging,
                file_name(self.project.name, self.shelf.date, self.name, config.file_suffix, ending),
            )
            for form in config.formats_of(self.name)
            for ending in (f"{form}.{compression}" for compression in config.compressions)
        ]

    def settle(self, files: list[Assembled]) -> Manifest:
        """Check the assembled files, and send them to the outbox or hold them."""
        partition, log = self.partition, log_name(self.shelf.date, self.name)
        with self.shelf.store.logs.create(log) as file:
            for receipt in self.receipts:
                for part in ("log", "gaps"):
                    file.writelines(partition.parts.chunks(receipt.files[part].name))
        manifest = self._manifest(sorted(files, key=lambda file: file.name), log)
        settle([Staged(partition, partition.staging.path, manifest)])
        self.shelf.store.release()
        partition.finish(self._reusable() if self.project.settings.rdf.reuse else ())
        return manifest

    def _reusable(self) -> list[str]:
        names = [receipt_name(receipt.start, receipt.end) for receipt in self.receipts]
        parts = (file.name for receipt in self.receipts for file in receipt.files.values())
        return names + [name for name in parts if name.endswith((".gz", ".index"))]

    def _manifest(self, files: list[Assembled], log: str) -> Manifest:
        limits = self.project.settings.rdf
        tally = sum((receipt.tally for receipt in self.receipts), Tally(triples=len(self._header[1])))
        sizes = {file.name.split(".", 1)[1]: file.bytes for file in files}
        stats = {
            **{name: value for name, value in vars(tally).items() if name not in ("first_failures", "gaps")},
            "entities": tally.written + tally.redirects,
            "batches": len(self.receipts),
            "sizes": sizes,
            **{digest: {file.name: file.digests[digest] for file in files} for digest in DIGESTS},
        }
        baseline = self.partition.baseline(self.read_at)
        return Manifest(
            read_at=self.read_at,
            files=[DataFile(file.name, tally.triples, file.bytes, file.digests["sha256"]) for file in files],
            findings=[
                *checks.integrity(tally, limits, log),
                *([Finding("integrity", "warning", self.late)] if self.late else []),
                checks.size(tally, sizes, self.project.config.min_bytes.get(self.name, 0), limits),
                *checks.growth(stats, baseline.manifest.stats if baseline.manifest else None, limits),
                *baseline.warnings("growth"),
            ],
            baseline=baseline.month,
            stats=stats,
        )
