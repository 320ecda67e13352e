"""The job behind the `xml` assets: fetch new text, list the rows in order, write streams, and join them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dumps_assets.datasets.accepted_loss import accepted_loss
from dumps_assets.datasets.build import Build, Builder, Built
from dumps_assets.datasets.task import Task
from dumps_assets.errors import Fault
from dumps_assets.lake.checksums import checksum_stats
from dumps_assets.lake.files import copy_file, fresh_folder, names_in, remove, remove_empty
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Finding, Manifest
from dumps_assets.lake.page_texts import PageTexts
from dumps_assets.lake.store import LocalStore
from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.lake.xml_dumps import XmlPartition
from dumps_assets.settings.xml import XmlSettings
from dumps_assets.sources.text import TextStore
from dumps_assets.work.compression import Codecs
from dumps_assets.work.receipts import Receipts, digest
from dumps_assets.work.runner import Flow, values_of
from dumps_assets.xml import checks, retention
from dumps_assets.xml.assembly import AssembleFiles, XmlFiles
from dumps_assets.xml.catalog import DOCUMENTS, Document
from dumps_assets.xml.fetching import FetchTexts, ListNewTexts
from dumps_assets.xml.listing import Listed, ListRows
from dumps_assets.xml.month import MonthInputs
from dumps_assets.xml.streams import EarlierFile
from dumps_assets.xml.writing import Segment, WriteBatch, Writing, XmlOutput


class XmlBuilder(Builder):
    def build(self, build: Build) -> Flow[None]:
        """The log comes first, as it needs no text, and so no database."""
        build.writer.mend()  # `dumpstatus.json` shows what is in progress
        for is_log in (True, False):
            documents = [
                each for each in DOCUMENTS if each.dataset in build.due and (each.rows == "logging") == is_log
            ]
            if documents and (inputs := build.inputs(build.datasets[documents[0].dataset].inputs)):
                with build.on_its_own([each.dataset for each in documents]):
                    yield from _Dumping(self.task, build, documents, inputs).run()

    def set_aside(self, build: Build) -> None:
        """So the rebuild compresses only the streams that the takedown changes."""
        for name in build.datasets:
            if files := _published_files(build.wiki_month, name):
                with suppress(OSError):  # without room for copies, it compresses all
                    folder = fresh_folder(build.wiki_month.set_aside / name)
                    for store, data, index in files:
                        copy_file(store.fetch(data), folder / data.name)
                        copy_file(store.fetch(index), folder / f"{data.name}.index")

    def tidy(self, build: Build) -> None:
        """After a failure the streams are kept for the next run, as long as the tables are the same."""
        current = _work_folder(build)
        for name in names_in(current.parent):
            if name != current.name or not build.writer.commit.failures:
                remove(current.with_name(name))
        remove_empty(current.parent)
        for name in build.datasets:
            remove(build.partition(name).work)
        retention.free_unneeded(self.task.settings, build)
        build.writer.mend()  # `dumpstatus.json` shows what has failed


def _published_files(wiki_month: WikiMonth, dataset: str) -> list[EarlierFile]:
    """Those that have an index of their streams."""
    entry, lake = wiki_month.commits().entry(dataset), wiki_month.lake
    if not (entry and entry.published):
        return []
    folder = XmlPartition(wiki_month, dataset).folder
    indexes = PageTexts(lake, wiki_month.wiki).indexes(entry.published.version)
    return [
        EarlierFile(lake.store, folder / file.name, indexes / file.sha256)
        for file in entry.published.files
        if lake.store.info(indexes / file.sha256)
    ]


def _files_set_aside(folder: Path) -> list[EarlierFile]:
    return [EarlierFile(LocalStore(), folder / name, folder / f"{name}.index") for name in names_in(folder)]


def _work_folder(build: Build) -> Path:
    names = sorted({name for dataset in build.datasets.values() for name in dataset.inputs})
    versions = [each.manifest and each.manifest.version for each in build.published(names).values()]
    return build.wiki_month.work / "xml-pieces" / digest(versions)[:16]


@dataclass
class _Dumping:
    """Of documents that have the same inputs."""

    task: Task
    build: Build
    documents: list[Document]
    inputs: Mapping[str, Manifest]

    def __post_init__(self) -> None:
        self.settings, self.refresh = self.task.settings, self.task.refresh
        self._name = "logging" if self.documents[0].rows == "logging" else "pages"
        self._work = WorkFolder(_work_folder(self.build) / self._name)
        self._texts = PageTexts(self.settings.lake, self.build.wiki.name)
        limits = self.settings.xml
        self._codecs = replace(
            Codecs.of(self.settings), gzip_level=limits.gzip_level, zstd_level=limits.zstd_level
        )

    @property
    def _outputs(self) -> list[XmlOutput]:
        return [
            XmlOutput(document, compression)
            for document in self.documents
            for compression in (
                dict.fromkeys(self.settings.xml.compressions) if document.with_text else ["gz"]
            )
        ]

    def run(self) -> Flow[None]:
        if self.refresh:
            remove(self._work.path)
        if with_text := [each.dataset for each in self.documents if each.with_text]:
            with self.build.on_its_own(with_text):
                yield from self._fetch()
        self.documents = [each for each in self.documents if each.dataset in self.build.due]
        if not self.documents:
            return
        if self._name == "pages" and not any(each.with_text for each in self.documents):
            yield from self._fetch()  # stubs seldom need any, and so may succeed where the others have failed
        inputs, listing = self._month(), self._work.path / f"{self._name}.parquet"
        [listed] = yield from values_of(
            [ListRows(inputs, self.documents, self.settings.xml.formats, listing)]
        )
        recipe = digest(
            version("dumps-assets"), listed.site.language, self._codecs.gzip_level, self._codecs.zstd_level
        )
        fingerprint = digest(recipe, inputs.packs, self._outputs, listed.batches, self.settings.xml.formats)
        writing = Writing(
            listing,
            self._outputs,
            self._texts,
            inputs.packs,
            listed.site.language,
            self._codecs,
            recipe,
            {output: self._earlier(output) for output in self._outputs if output.document.with_text},
            Receipts(self._work, dict[str, Segment], fingerprint),
        )
        batches = yield from values_of([WriteBatch(writing, rows) for rows in listed.batches])
        segments = {
            output: [each[output.name] for each in batches if output.name in each] for output in self._outputs
        }
        assembled = yield from values_of([self._assembly(*each, listed) for each in segments.items()])
        for dataset in dict.fromkeys(each.dataset for each in self.documents):
            own = {
                o: each for o, each in zip(segments, assembled, strict=True) if o.document.dataset == dataset
            }
            reused = sum(segment.reused for output in own for segment in segments[output])
            partition = XmlPartition(self.build.wiki_month, dataset)
            manifest = self._manifest(partition, own, listed, reused)
            self._texts.keep_indexes(manifest.version, self._work.path / partition.dump)
            self.build.publish([Built(dataset, partition.work, manifest)])

    def _month(self) -> MonthInputs:
        tables = {self.build.partition(name): manifest for name, manifest in self.inputs.items()}
        return MonthInputs(tables, self._texts, self._texts.packs() if self._name == "pages" else [])

    def _fetch(self) -> Flow[None]:
        """Each pack is stored as it ends, so that a later run continues from there."""
        build, listing = self.build, self._work.path / "new.parquet"
        # What a takedown has removed must be rebuilt whether the database answers or not.
        retry = self.refresh or all(build.entry(each.dataset).removed != "owed" for each in self.documents)
        [batches] = yield from values_of([ListNewTexts(self._month(), self.documents, retry, listing)])
        if not batches:
            return
        if build.wiki_month.zone == "public" and (
            doubt := self.task.api.doubt(build.wiki, build.wiki_month.snapshot)
        ):
            raise Fault(f"no text is read, as {doubt}")
        retention.note_need(self._texts, build.wiki_month)
        source = TextStore.of(build.wiki, build.wiki_month.snapshot)
        pieces, errors = [FetchTexts(build.wiki.name, source, listing, rows) for rows in batches], []
        for place in range(len(pieces)):
            _, outcome = yield () if place else pieces
            try:
                if outcome.error:
                    raise Fault(outcome.error)
                self._texts.add(outcome.value)
            except (Fault, OSError) as error:  # the other pieces must end first
                errors.append(error)
        if errors:
            raise errors[0]

    def _earlier(self, output: XmlOutput) -> list[EarlierFile]:
        """This document's files in the nearest month that has them, which may be this one."""
        own, dataset = self.build.wiki_month, output.document.dataset
        stored = list(self.settings.lake.committed_months(own.zone, own.wiki))
        before = [each for each in stored if each.snapshot <= own.snapshot]
        published = (_published_files(each, dataset) for each in [*reversed(before), *stored[len(before) :]])
        files = _files_set_aside(own.set_aside / dataset) or next(filter(None, published), [])
        return [each for each in files if each.data.name.endswith(output.compression)]

    def _assembly(self, output: XmlOutput, segments: list[Segment], listed: Listed) -> AssembleFiles:
        partition = XmlPartition(self.build.wiki_month, output.document.dataset)
        return AssembleFiles(
            output,
            partition.file_prefix,
            listed.site.header(),
            self._work,
            segments,
            self._codecs,
            self.settings.xml.part_bytes,
            partition.work,
            self._work.path / partition.dump,
        )

    def _manifest(
        self, partition: XmlPartition, assembled: Mapping[XmlOutput, XmlFiles], listed: Listed, reused: int
    ) -> Manifest:
        table = "tables/logging" if self._name == "logging" else "tables/revision"
        written: dict[Document, list[XmlFiles]] = {}
        for output, each in assembled.items():
            written.setdefault(output.document, []).append(each)
        logs = {each: self._keep_log(partition, each, listed.expected[each].shortfalls) for each in written}
        files = [file for each in assembled.values() for file in each.files]
        main, (first, *_) = next(iter(written.items()))
        stats: dict[str, Any] = {
            "pages": first.pages,
            "written": first.items,
            "missing": sum(each.count for each in listed.expected[main].shortfalls),
            "reused_bytes": reused,
            "items": {document.name: copies[0].items for document, copies in written.items()},
            "sizes": {
                output.name: sum(one.file.bytes for one in each.files) for output, each in assembled.items()
            },
            "siteinfo": listed.site.siteinfo(),
            **checksum_stats(files),
        }
        read_at = max(each.read_at for each in self.inputs.values())
        baseline = partition.baseline(read_at)

        def judged(limits: XmlSettings) -> Manifest:
            findings: list[Finding] = []
            for document, copies in written.items():
                findings += checks.integrity(
                    document, listed.expected[document], copies, limits, logs[document]
                )
                findings.append(checks.size(document, copies[0].items, self.inputs[table].rows))
            findings += checks.growth(stats, baseline.manifest.stats if baseline.manifest else None, limits)
            findings += baseline.warnings("growth")
            return Manifest(read_at, [each.file for each in files], findings, baseline.month, stats)

        manifest, loss = judged(self.settings.xml), accepted_loss(self.inputs)
        if loss and not judged(checks.allowing_for(loss, self.settings.xml)).errors:
            return loss.covering(manifest)
        return manifest

    def _keep_log(self, partition: XmlPartition, document: Document, shortfalls: Sequence[object]) -> str:
        name, logs = f"{partition.folder.name}-{document.name}.csv", partition.dumps.logs
        logs.remove(name)
        if shortfalls:
            logs.write(name, self._work.chunks(f"{document.name}.csv"))
        return name
