"""From a project's settings to its batches."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from itertools import groupby

from dumps_assets.lake.dumps import DumpPartition, dataset_name
from dumps_assets.lake.id_sets import Ids
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.privacy.observe import highest_ids
from dumps_assets.privacy.record import load_record
from dumps_assets.sources.database import connect
from dumps_assets.sources.lateness import lateness
from dumps_assets.sources.schema import Schema
from dumps_assets.sources.text import TextStore
from dumps_assets.wikibase.batch import Batch, Scan
from dumps_assets.wikibase.dump_writer import Output
from dumps_assets.wikibase.mapping.context import Context
from dumps_assets.wikibase.pages import page_ranges
from dumps_assets.wikibase.parts import parts_of, receipt_name, receipt_ranges
from dumps_assets.wikibase.project import Project
from dumps_assets.wikibase.revisions import hidden_revisions
from dumps_assets.wikibase.side_tables import read_context
from dumps_assets.work.compression import Codecs
from dumps_assets.work.pieces import Piece
from dumps_assets.work.receipts import digest

# A batch keeps a few kilobytes in memory for each page.
MAX_BATCH_SIZE = 50_000


@cache
def converter_version() -> str:
    """A digest of the code itself, so that no change to it can leave old triples in a new dump."""
    root = files("dumps_assets")
    folders = (root / "wikibase", root / "wikibase" / "mapping", root / "sources" / "text")
    modules = (each for folder in folders for each in folder.iterdir())
    code = {str(each)[len(str(root)) :]: each.read_bytes() for each in modules if each.name.endswith(".py")}
    return digest(code, version("latex2mathml"), version("pyoxigraph"))


@dataclass(frozen=True)
class DumpPlan:
    context: Context
    batches: list[Batch]
    late: str | None  # a warning, if the month is read late
    is_empty: bool  # the wiki has no entity of any type


@dataclass(frozen=True)
class PlanDumps(Piece[DumpPlan]):
    """The first reads of a run. They are tried as often as a batch is."""

    project: Project
    wiki_month: WikiMonth
    dumps: list[str]
    prefixes: dict[int, str]  # of titles, by namespace. Only JSON needs them
    allow_late: bool
    resume: bool

    @property
    def family(self) -> str:
        return f"{self.wiki_month.wiki}:{'+'.join(self.dumps)}"

    def run(self) -> DumpPlan:
        project, snapshot = self.project, self.wiki_month.month.snapshot
        with connect(project.wiki.source(snapshot)) as session:
            late = lateness(session, snapshot, self.allow_late)
            schema = Schema.of(session, ("page", "revision", "archive", "logging"))
            record = load_record(project.settings.lake, project.wiki.name)
            hiding = record.for_read(snapshot, highest_ids(schema) if record.through else (0, 0))
            namespaces: dict[int, str] = {number: kind for kind, number in project.config.namespaces.items()}
            has_pages = any(page_ranges(session, namespaces, 1))
        withheld = hidden_revisions(hiding, project.wiki)
        context = read_context(project, snapshot)
        batches = [
            batch
            for _, together in groupby(self.dumps, project.config.entity_types)
            for batch in _batches(
                project, self.wiki_month, list(together), context, withheld, self.resume, self.prefixes
            )
        ]
        return DumpPlan(context, batches, late, not has_pages or not context.properties)


def _batches(
    project: Project,
    wiki_month: WikiMonth,
    dumps: Sequence[str],
    context: Context,
    withheld: Ids,
    resume: bool,
    prefixes: dict[int, str],
) -> list[Batch]:
    """The batches of one walk over the pages, for dumps that hold the same entities."""
    config, rdf, snapshot = project.config, project.settings.rdf, wiki_month.month.snapshot
    source = project.wiki.source(snapshot)
    namespaces: dict[int, str] = {config.namespaces[kind]: kind for kind in config.entity_types(dumps[0])}
    with connect(source) as session:
        ranges = list(page_ranges(session, namespaces, min(rdf.batch_size, MAX_BATCH_SIZE)))

    outputs = tuple(
        Output(
            dump,
            config.formats_of(dump),
            config.compressions_of(dump),
            parts_of(DumpPartition(wiki_month, dataset_name(dump))),
        )
        for dump in dumps
    )
    mapping = digest(converter_version(), context.options, project.wiki.legacy_encoding)
    job = digest(
        mapping,
        context,
        sorted(namespaces.items()),
        source.identity("page"),
        withheld.tobytes(),
        sorted(prefixes.items()),
    )
    outputs[0].folder.save(f"{job}.context", context)
    scan = Scan(
        name=f"{config.wiki}:{'+'.join(dumps)}",
        source=source,
        texts=TextStore.of(project.wiki, snapshot),
        namespaces=namespaces,
        prefixes={number: prefixes.get(number, "") for number in namespaces},
        withheld=withheld,
        outputs=outputs,
        codecs=Codecs.of(project.settings),
        context_file=(outputs[0].folder, f"{job}.context"),
        mapping=mapping,
        job=job,
        resume=resume,
        reuse=rdf.reuse,
    )
    kept = {dump: project.dumps.reusable(dump) for dump in dumps}
    earlier = {dump: receipt_ranges(folder) for dump, folder in kept.items()}
    return [
        Batch(
            scan, start, end, {dump: (kept[dump], _overlapping(earlier[dump], start, end)) for dump in dumps}
        )
        for start, end in ranges or [(0, 1)]
    ]


def _overlapping(ranges: list[tuple[int, int]], start: int, end: int) -> list[str]:
    first = bisect_right(ranges, start, key=lambda each: each[1])
    return [
        receipt_name(*each) for each in ranges[first : bisect_left(ranges, end, key=lambda each: each[0])]
    ]
