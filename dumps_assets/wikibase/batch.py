"""The piece that turns one range of pages into parts of every dump that wants them."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dumps_assets import months
from dumps_assets.errors import Fault, Transient, describe
from dumps_assets.lake.id_sets import Ids, among
from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.settings.database import Source
from dumps_assets.sources.database import connect
from dumps_assets.sources.text import Texts, TextStore, UnreadableText
from dumps_assets.sources.text.reader import ADDRESSES_PER_FETCH
from dumps_assets.wikibase import gaps
from dumps_assets.wikibase.dump_writer import DumpWriter, Output
from dumps_assets.wikibase.entity_json import REDIRECT, EntityPage, JsonConverter
from dumps_assets.wikibase.file_rows import FileRows
from dumps_assets.wikibase.mapping.context import Context
from dumps_assets.wikibase.mapping.entities import Converter, Revision, Unreadable
from dumps_assets.wikibase.mapping.serialise import Serialiser, Turtle, ntriples
from dumps_assets.wikibase.pages import Page, PageListing, list_pages
from dumps_assets.wikibase.parts import BatchResult, receipt_name
from dumps_assets.work.compression import Codecs
from dumps_assets.work.pieces import Needs, Piece
from dumps_assets.work.receipts import Receipts, digest

_MISSING_ROWS = {
    "revision": "`page_latest` names no revision, and the page's newest one is missing or hidden",
    "slots": "the revision has no content, as its `slots` row is missing",
    "content": "the revision has no content, as its `content` row is missing",
}


@dataclass(frozen=True, eq=False)
class Scan:
    """One walk over a wiki's pages. `all`, `truthy` and `all-json` share one."""

    name: str
    source: Source
    texts: TextStore
    namespaces: dict[int, str]
    prefixes: dict[int, str]  # of titles, by namespace
    withheld: Ids  # revisions that the wiki has hidden, which a backup may still show
    outputs: tuple[Output, ...]
    codecs: Codecs
    context_file: tuple[WorkFolder, str]  # too large to travel with each piece
    mapping: str
    job: str
    resume: bool
    reuse: bool

    def mapping_of(self, output: Output) -> str:
        """A digest of what every entity's text in this dump depends on."""
        return digest(self.mapping, sorted(self.prefixes.items())) if output.is_json else self.mapping


@dataclass(frozen=True)
class Tools:
    context: Context
    converter: Converter
    json_converter: JsonConverter
    serialisers: dict[str, Serialiser]


@lru_cache(maxsize=1)
def tools(folder: WorkFolder, name: str) -> Tools:
    """Kept from batch to batch for their caches. The file is named after its content."""
    context = folder.load(name, Context)
    if context is None:
        raise Fault(f"{folder.path / name} is missing or damaged; run again")
    return Tools(
        context,
        Converter(context),
        JsonConverter(context),
        {"nt": ntriples, "ttl": Turtle(context.options.prefixes())},
    )


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """The mapping makes millions of containers and no cycles."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@dataclass(frozen=True)
class Batch(Piece[dict[str, BatchResult]]):
    scan: Scan
    start: int
    end: int
    earlier: dict[str, tuple[WorkFolder, list[str]]]  # by dump: receipts of the last one that overlap

    @property
    def family(self) -> str:
        return self.scan.name

    def needs(self) -> Needs:
        scan, (folder, context) = self.scan, self.scan.context_file
        named = [(output.folder, receipt_name(self.start, self.end)) for output in scan.outputs]
        named += [(kept, name) for kept, names in self.earlier.values() for name in names if scan.reuse]
        files = [folder.path / context]
        for folder, name in named:
            if found := (receipts := Receipts(folder, BatchResult)).load(name, any_run=True):
                files += receipts.paths(name, [file.name for file in found.files.values()])
        return Needs(files, scan.texts.sources)

    def run(self) -> dict[str, BatchResult]:
        name = receipt_name(self.start, self.end)
        receipts = {
            output: Receipts(output.folder, BatchResult, self.scan.job) for output in self.scan.outputs
        }
        found = {output: each.load(name) for output, each in receipts.items()}
        done = {o.dump: result for o, result in found.items() if result and self._stands(o, result)}
        wanted = {o: each.load(name, any_run=True) for o, each in receipts.items() if o.dump not in done}
        if not wanted:
            return done
        try:
            with _without_cycle_collection():
                made = self._make(wanted)
        except (Fault, OSError) as error:
            kind = Transient if isinstance(error, Transient) else Fault
            raise kind(f"pages {self.start} to {self.end - 1}: {describe(error)}") from None
        for output, superseded in wanted.items():
            receipts[output].save(name, made[output.dump])
            for file in superseded.files.values() if superseded else ():
                output.folder.remove(file.name)
        return done | made

    def _stands(self, output: Output, receipt: BatchResult) -> bool:
        """Whether an interrupted run's result for this batch can be used as it is."""
        return (
            self.scan.resume
            and not receipt.tally.failures
            and receipt.files.keys() >= set(output.endings)
            and all(map(output.folder.is_intact, receipt.files.values()))
        )

    def _make(self, wanted: dict[Output, BatchResult | None]) -> dict[str, BatchResult]:
        scan, kit = self.scan, tools(*self.scan.context_file)
        read_at = months.now().isoformat()
        with ExitStack() as stack:
            texts = Texts(scan.texts, stack.enter_context(next(iter(wanted)).folder.spool()))
            listed, expected, undecided = self._pages(kit.context, texts)
            hidden = among(np.array([page.rev_id or 0 for page in listed], np.int64), [scan.withheld])
            pages = [page for page, is_hidden in zip(listed, hidden, strict=True) if not is_hidden]
            stamps = {page.page_id: page.stamp for page in pages}
            writers = {output: DumpWriter(output, kit.serialisers, scan.codecs, stack) for output in wanted}
            for output, writer in writers.items():
                for folder, receipt in self._reusable(output, wanted[output]):
                    writer.reuse(folder, receipt, stamps, kit.context)
            changed = [page for page in pages if any(page.page_id not in w.records for w in writers.values())]
            failures = []
            for page in _fetched(changed, texts):
                lacking = [w for w in writers.values() if page.page_id not in w.records]
                if cause := _convert(page, texts, kit, scan.prefixes, lacking):
                    failures.append(gaps.unreadable(page, cause))
            receipts = {}
            for output, writer in writers.items():
                tally, files = writer.finish(pages, expected, len(listed) - len(pages), kit.context)
                found = [
                    *gaps.gaps_in(pages, writer.records, kit.context, sitelinks=output.dump == "all"),
                    *(gaps.Gap(gaps.UNKNOWN_MEDIAINFO, page) for page in undecided),
                ]
                name = files["log"].name
                files["gaps"] = output.folder.write(f"{name}.gaps", (f"{gap}\n".encode() for gap in found))
                records = writer.records
                shown = [
                    each.rev_id
                    for each in pages
                    if each.page_id in records and not records[each.page_id].redirect
                ]
                files["revisions"] = output.folder.write(
                    f"{name}.revisions", [np.array(shown, np.int64).tobytes()]
                )
                failed = [gap for gap in failures if gap.page.page_id not in writer.records]
                tally.gaps = gaps.count_gaps(found + failed)
                receipts[output.dump] = BatchResult(
                    self.start, self.end, scan.mapping_of(output), read_at, tally, files
                )
            return receipts

    def _pages(self, context: Context, texts: Texts) -> PageListing:
        namespaces = self.scan.namespaces
        files = FileRows(context.options) if "mediainfo" in namespaces.values() else None
        with connect(self.scan.source) as session:
            listing = list_pages(session, namespaces, self.start, self.end)
            if files:
                files.read(session, next(iter(namespaces)), self.start, self.end)
        if files:
            files.attach({page.page_id: page for page in listing.entities}, texts)
        return listing

    def _reusable(self, output: Output, own: BatchResult | None) -> Iterator[tuple[WorkFolder, BatchResult]]:
        if not self.scan.reuse:
            return
        kept, names = self.earlier[output.dump]
        earlier = ((kept, Receipts(kept, BatchResult).load(name, any_run=True)) for name in names)
        for folder, receipt in [(output.folder, own), *earlier]:
            if receipt and receipt.mapping == self.scan.mapping_of(output):
                yield folder, receipt


def _fetched(pages: list[Page], texts: Texts) -> Iterator[Page]:
    """Each page, at a time when its text can be read."""
    for start in range(0, len(pages), ADDRESSES_PER_FETCH):
        group = pages[start : start + ADDRESSES_PER_FETCH]
        texts.fetch({page.address for page in group})
        yield from group


def _convert(
    page: Page, texts: Texts, kit: Tools, prefixes: dict[int, str], writers: list[DumpWriter]
) -> str | None:
    """Give the writers a page's entity or its failure. Returns the kind of failure, if there is one."""
    try:
        if page.missing_row:
            raise Unreadable(_MISSING_ROWS[page.missing_row])
        if not page.entity_id:
            raise Unreadable(f"the page's title is not the id of a {page.entity_type}")
        revision = Revision(page.entity_type, page.entity_id, page.rev_id, page.timestamp)
        stored = texts.read(page.address)
        as_rdf = not all(writer.is_json for writer in writers)
        graph = kit.converter.convert(revision, stored, page.file) if as_rdf else None
        line = None
        if any(writer.is_json for writer in writers):
            place = EntityPage(page.page_id, page.namespace, prefixes[page.namespace] + page.title)
            line = (
                REDIRECT if page.is_redirected_file else kit.json_converter.convert(revision, place, stored)
            )
    except (Unreadable, UnreadableText) as error:
        for writer in writers:
            writer.fail(page, str(error))
        if page.missing_row:
            return f"missing `{page.missing_row}` row"
        return error.cause if isinstance(error, UnreadableText) else "not a valid entity"
    except Exception as error:
        raise Fault(f"{page}: {describe(error)}") from error
    for writer in writers:
        if line and writer.is_json:
            writer.add_line(page, line)
        elif graph:
            writer.add(page, graph)
    return None
