"""From a dump's finished batches to its checked files."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from dumps_assets.datasets.build import Built
from dumps_assets.lake.checksums import DIGESTS
from dumps_assets.lake.dumps import DumpPartition, file_name
from dumps_assets.lake.files import move_folder, remove
from dumps_assets.lake.manifest import DataFile, Finding, Manifest
from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.settings.wikibase import JSON_DUMPS
from dumps_assets.wikibase import checks
from dumps_assets.wikibase.assembly import Assembled, Assembly
from dumps_assets.wikibase.mapping.entities import header
from dumps_assets.wikibase.mapping.serialise import Turtle, ntriples
from dumps_assets.wikibase.mapping.vocabulary import Node
from dumps_assets.wikibase.parts import BatchResult, PartCounts, parts_of, receipt_name
from dumps_assets.wikibase.plan import DumpPlan
from dumps_assets.wikibase.project import Project
from dumps_assets.wikibase.revisions import keep_list
from dumps_assets.work.compression import Codecs


@dataclass(frozen=True)
class Dump:
    project: Project
    partition: DumpPartition
    name: str
    receipts: list[BatchResult]  # in the order of their pages
    plan: DumpPlan

    @property
    def _is_json(self) -> bool:
        return self.name in JSON_DUMPS

    @property
    def _parts(self) -> WorkFolder:
        return parts_of(self.partition)

    @property
    def _assembled(self) -> WorkFolder:
        return WorkFolder(self.partition.work / "assembled")

    @cached_property
    def read_at(self) -> str:
        return min(receipt.read_at for receipt in self.receipts)

    @cached_property
    def _header(self) -> Node:
        return header(self.project.config.license, datetime.fromisoformat(self.read_at))

    def assemblies(self) -> list[Assembly]:
        config, partition = self.project.config, self.partition
        turtle = Turtle(self.plan.context.options.prefixes())
        headers = {"nt": ntriples([self._header]), "ttl": turtle.preamble + turtle([self._header])}
        suffix = "" if self._is_json else config.file_suffix
        remove(self._assembled.path)
        return [
            Assembly(
                f"{config.wiki}:{self.name}",
                self._parts,
                headers.get(form, b""),
                [receipt.files[ending] for receipt in self.receipts],
                Codecs.of(self.project.settings),
                self._assembled,
                file_name(
                    self.project.name,
                    partition.folder.name,
                    self.partition.dataset.rpartition("/")[2],
                    suffix,
                    ending,
                ),
            )
            for form in config.formats_of(self.name)
            for ending in (f"{form}.{compression}" for compression in config.compressions_of(self.name))
        ]

    def built(self, files: list[Assembled]) -> Built:
        """Check the assembled files, and keep the dump's log and the list of its revisions."""

        def joined(*parts: str) -> Iterator[bytes]:
            names = (receipt.files[part].name for receipt in self.receipts for part in parts)
            return (chunk for name in names for chunk in self._parts.chunks(name))

        self.partition.dumps.logs.write(self.partition.log_name, joined("log", "gaps"))
        manifest = self._manifest(sorted(files, key=lambda file: file.name), self.partition.log_name)
        keep_list(self.partition.dumps, manifest.version, joined("revisions"))
        return Built(self.partition.dataset, self._assembled.path, manifest)

    def keep_parts(self) -> None:
        """Keep for the next dump what it can reuse, in place of the last one's."""
        kept = self.partition.dumps.reusable(self.name).path
        remove(kept)
        if self.project.settings.rdf.reuse:
            parts = {file.name for receipt in self.receipts for file in receipt.files.values()}
            needed = {name for name in parts if name.endswith((".gz", ".index", ".revisions"))}
            needed |= {f"{receipt_name(receipt.start, receipt.end)}.receipt" for receipt in self.receipts}
            for name in set(self._parts.names()) - needed:
                self._parts.remove(name)
            move_folder(self._parts.path, kept)

    def _manifest(self, files: list[Assembled], log: str) -> Manifest:
        limits = self.project.settings.rdf
        tally = sum(
            (receipt.tally for receipt in self.receipts),
            PartCounts(triples=0 if self._is_json else len(self._header[1])),
        )
        sizes = {file.name.split(".", 1)[1]: file.bytes for file in files}
        stats: dict[str, Any] = {
            **{name: value for name, value in vars(tally).items() if name not in ("first_failures", "gaps")},
            "entities": tally.written + tally.redirects,
            "batches": len(self.receipts),
            "sizes": sizes,
            **{digest: {file.name: file.digests[digest] for file in files} for digest in DIGESTS},
        }
        if self._is_json:  # its lines are entities, and it omits redirects
            stats["entities"] = stats.pop("triples")
        baseline = self.partition.baseline(self.read_at)
        may_be_empty = not baseline.manifest.stats["entities"] if baseline.manifest else self.plan.is_empty
        min_entities = (
            0 if may_be_empty and "min_entities" not in limits.model_fields_set else limits.min_entities
        )
        min_bytes = next(
            (size for dump, size in self.project.config.min_bytes.items() if dump == self.name), 0
        )
        return Manifest(
            read_at=self.read_at,
            files=[DataFile(file.name, tally.triples, file.bytes, file.digests["sha256"]) for file in files],
            findings=[
                *checks.integrity(tally, limits, log),
                *([Finding("integrity", "warning", self.plan.late)] if self.plan.late else []),
                checks.size(tally, sizes, min_bytes, min_entities),
                *checks.growth(stats, baseline.manifest.stats if baseline.manifest else None, limits),
                *baseline.warnings("growth"),
            ],
            baseline=baseline.month,
            stats=stats,
        )
