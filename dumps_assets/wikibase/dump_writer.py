"""One dump's share of a batch: it takes over what it can from earlier parts, and is given the rest."""

import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from dumps_assets.lake.work_folder import ScratchChecksum, WorkFolder
from dumps_assets.wikibase.entity_json import EntityLine
from dumps_assets.wikibase.mapping.context import Context, Graph
from dumps_assets.wikibase.mapping.serialise import Serialiser
from dumps_assets.wikibase.members import Index, MemberWriter, Record
from dumps_assets.wikibase.pages import Page
from dumps_assets.wikibase.parts import EXAMPLES, BatchResult, PartCounts, finish_part
from dumps_assets.work.compression import Codecs

_NOTE_TEXTS = {
    "datatype": "unknown datatype {}",
    "broken": "unparsable value of {}",
    "strict": "strict parsers reject {}",
}


@dataclass(frozen=True)
class Output:
    dump: str
    formats: tuple[str, ...]
    compressions: tuple[str, ...]
    folder: WorkFolder

    @property
    def is_json(self) -> bool:
        return self.formats == ("json",)

    @property
    def endings(self) -> list[str]:
        return [f"{form}.{compression}" for form in self.formats for compression in self.compressions]


class DumpWriter:
    def __init__(
        self, output: Output, serialisers: Mapping[str, Serialiser], codecs: Codecs, files: ExitStack
    ) -> None:
        self.records: dict[int, Record] = {}
        self.is_json = output.is_json
        self._output = output
        self._truthy = output.dump == "truthy"
        self._codecs = codecs
        # Each try writes under names of its own, so two tries of one batch can run at once.
        self._stem = uuid.uuid4().hex
        self._files = files.enter_context(ExitStack())
        self._writers = {
            form: MemberWriter(
                self._files.enter_context(output.folder.create(f"{self._stem}.{form}.gz")), codecs
            )
            for form in output.formats
        }
        self._serialisers = [
            (serialisers[form], writer) for form, writer in self._writers.items() if not self.is_json
        ]
        self._facts: set[str] = set()
        self._failures: list[str] = []
        self._reused = 0

    def reuse(
        self, folder: WorkFolder, receipt: BatchResult, stamps: Mapping[int, str], context: Context
    ) -> None:
        """Take over the unchanged entities of an earlier batch, unless its files are lacking or damaged."""
        parts: dict[str, tuple[ScratchChecksum, Index]] = {}
        for form in self._writers:
            part = receipt.files.get(f"{form}.gz")
            index = (
                part and folder.is_intact(part) and folder.load(receipt.files[f"{form}.index"].name, Index)
            )
            if not part or not index:
                return
            parts[form] = part, index
        index = next(iter(parts.values()))[1]
        records = {
            page_id: record
            for page_id, record in index.still_true(stamps, context).items()
            if page_id not in self.records
        }
        for form, (part, index) in parts.items():
            with folder.open(part.name) as file:
                self._writers[form].carry_over(file, index.members, records)
        self.records |= records
        self._facts.update(index.facts)
        self._reused += len(records)

    def add(self, page: Page, graph: Graph) -> None:
        facts = [*graph.facts, *[citation.facts for citation in graph.citations]]
        needs = [] if self._truthy else [*graph.shared, *[citation.names for citation in graph.citations]]
        for serialise, writer in self._serialisers:
            writer.add(page.page_id, serialise(graph.truthy if self._truthy else graph.full))
            if self._truthy:
                continue
            for nodes in (
                graph.shared,
                *[each.nodes for each in graph.citations if each.key not in writer.keys],
            ):
                for name, node in nodes.items():
                    if name not in writer.keys:
                        writer.add(name, serialise((node,)))
        notes = []
        if graph.notes:
            counts = Counter(note for note in graph.notes if note[0] != "strict")
            counts.update(("strict", term) for term in graph.strict_rejects(self._truthy))
            notes = [(kind, subject[:300], count) for (kind, subject), count in counts.items()]
        self._facts.update(facts)
        self.records[page.page_id] = Record(
            page.stamp, "\0".join(facts), " ".join(needs), graph.redirect, notes
        )

    def add_line(self, page: Page, line: EntityLine) -> None:
        self._writers["json"].add(page.page_id, line.text)
        self._facts.update(line.properties)
        self.records[page.page_id] = Record(page.stamp, "\0".join(line.properties), "", not line.text, [])

    def fail(self, page: Page, cause: str) -> None:
        self._failures.append(f"{page}: {cause}")

    def finish(
        self, pages: Sequence[Page], expected: int, withheld: int, context: Context
    ) -> tuple[PartCounts, dict[str, ScratchChecksum]]:
        folder = self._output.folder
        for writer in self._writers.values():
            writer.flush()
        self._files.close()
        tally, log = self._tally(pages, expected)
        tally.withheld = withheld
        files: dict[str, ScratchChecksum] = {}
        facts = {name: context.fact(name) for names in self._facts for name in names.split("\0")}
        for form, writer in self._writers.items():
            stem = f"{self._stem}.{form}"
            parts, tally.triples = finish_part(
                folder, stem, writer.members, self._output.compressions, self._codecs
            )
            folder.save(f"{stem}.index", Index(self.records, writer.members, facts))
            parts["index"] = folder.describe(f"{stem}.index")
            files |= {f"{form}.{ending}": stored for ending, stored in parts.items()}
        with folder.create(f"{self._stem}.log") as file:
            file.writelines(f"{' '.join(line.split())}\n".encode() for line in log)
        return tally, files | {"log": folder.describe(f"{self._stem}.log")}

    def _tally(self, pages: Sequence[Page], expected: int) -> tuple[PartCounts, list[str]]:
        """The counts, taken from what the members of every format hold, and the lines for the log."""
        tally = PartCounts(expected, failures=len(self._failures), reused=self._reused)
        tally.first_failures = self._failures[:EXAMPLES]
        log = [f"unreadable: {failure}" for failure in self._failures]
        held = set(self.records)
        for writer in self._writers.values():
            held.intersection_update(key for member in writer.members for key in member.keys)
        for page in pages:
            if page.page_id not in held:
                continue
            record = self.records[page.page_id]
            tally.redirects += record.redirect
            tally.written += not record.redirect
            for kind, subject, count in record.notes:
                log.append(f"note: {page}: {_NOTE_TEXTS[kind].format(subject)} ({count}x)")
                if kind == "datatype":
                    tally.unknown_datatypes[subject] = tally.unknown_datatypes.get(subject, 0) + count
                elif kind == "broken":
                    tally.broken_values += count
                else:
                    tally.strict_rejects += count
        return tally, log
