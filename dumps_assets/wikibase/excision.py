"""Cutting entities out of a finished dump file, from its text alone.

JSON has one entity a line. Both RDF formats have one triple a line.
There, an entity's triples run from its `schema:Dataset` node to the next
one, with shared nodes (values, references and sites) in between, wherever a batch first needed them.
One pass notes where everything is and what links to what, SQL chooses the byte ranges to drop, and a
second pass copies the rest.
"""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import duckdb

from dumps_assets.errors import Fault
from dumps_assets.lake.checksums import file_digests
from dumps_assets.lake.id_sets import Ids
from dumps_assets.lake.scratch_database import scratch_database
from dumps_assets.wikibase.entity_json import LAST_REVISION, SEPARATOR
from dumps_assets.wikibase.mapping.vocabulary import T
from dumps_assets.work.compression import Codecs, read_text


def _spellings(*names: str) -> frozenset[bytes]:
    return frozenset(spelling.encode() for name in names for spelling in (name, T[name]))


_DATASET = _spellings("schema:Dataset")
_SHARED_CLASSES = _spellings(
    *(f"wikibase:{name}" for name in ("Reference", "TimeValue", "QuantityValue", "GlobecoordinateValue"))
)
_ROLES = {
    spelling: role
    for role, names in {
        "type": ["a"],
        "version": ["schema:version"],
        "site": ["wikibase:wikiGroup"],
        "conversion": ["wikibase:quantityNormalized"],
        "link": ["prov:wasDerivedFrom", "schema:isPartOf"],
    }.items()
    for spelling in _spellings(*names)
}
_VALUE_PREDICATE = re.compile(rb"(?:/value|p[sqr]v|(-normalized|p[sqr]n))[/:]P\d+>?$")

# An empty `node` is an entity. References link to values, and no shared node links to a reference.
# A quantity's link to its converted value stays only while some snak has that normalized value.
_CUTS = (
    """
CREATE TABLE links AS FROM read_csv($links, {options},
    columns = {{'node': 'VARCHAR', 'target': 'VARCHAR', 'normalized': 'BOOLEAN'}})
""",
    """
WITH used AS (
    SELECT DISTINCT target, normalized FROM links
    WHERE node IS NULL OR node IN (SELECT target FROM links WHERE node IS NULL)
)
SELECT start, stop FROM read_csv($spans, {options},
    columns = {{'start': 'BIGINT', 'stop': 'BIGINT', 'node': 'VARCHAR', 'converted': 'VARCHAR'}})
WHERE node IS NULL OR node NOT IN (SELECT target FROM used)
    OR (converted IS NOT NULL AND converted NOT IN (SELECT target FROM used WHERE normalized))
ORDER BY start
""",
)
_JSON_TAIL = 100  # the bytes at the end of a line that hold its revision
_TSV = "delim = '\t', quote = '', escape = '', header = false, auto_detect = false"


@dataclass(frozen=True)
class Excised:
    entities: int  # removed
    triples: int  # left; in JSON, the entities that are left
    bytes: int
    digests: dict[str, str]


def excise(source: Path, target: Path, revisions: Ids, codecs: Codecs) -> Excised:
    """Copy a dump without the entities of these sorted revisions, or the shared nodes that only they use.

    Working files go in the target's folder. A failure leaves no target.
    """
    *_, form, compression = "", *source.name.split(".")
    if form not in ("nt", "ttl", "json") or compression not in ("gz", "bz2", "zst"):
        raise Fault(f"{source.name} is not a dump: its name must end in nt, ttl or json, then gz, bz2 or zst")
    removed: list[int] = []
    with TemporaryDirectory(dir=target.parent, prefix=".excision-") as name:
        copy = Path(name) / "copy"
        text = partial(_text, source, compression)
        kept = (
            _json_without(text(), revisions, removed)
            if form == "json"
            else _rdf_without(text, revisions, removed, Path(name))
        )
        try:
            with copy.open("wb") as file, closing(kept):
                if compression == "gz":
                    file.writelines(codecs.gzip(memoryview(chunk)) for chunk in kept)
                else:
                    codecs.compress(compression, kept, file)
        except ValueError:
            raise Fault(f"{source.name} does not hold one whole triple or entity on each line") from None
        rows = sum(not line.startswith((b"@prefix", b"[", b"]")) for line in _lines(_text(copy, compression)))
        digests = file_digests(copy)
        copy.replace(target)
    return Excised(sum(removed), rows, target.stat().st_size, digests)


def _is_among(revision: int, revisions: Ids) -> bool:
    place = revisions.searchsorted(revision)
    return bool(place < len(revisions) and revisions[place] == revision)


def _json_without(text: Iterable[bytes], revisions: Ids, removed: list[int]) -> Generator[bytes, None, None]:
    kept, separator, count = bytearray(b"["), b"\n", 0
    for line in _lines(text):
        if line in (b"[", b"]"):
            continue
        if not (match := LAST_REVISION.search(line[-_JSON_TAIL:])):
            raise ValueError("the line has no revision")
        if _is_among(int(match[1]), revisions):
            count += 1
            continue
        kept += separator + line.removesuffix(b",")
        separator = SEPARATOR
        if len(kept) > 2**20:
            yield bytes(kept)
            kept.clear()
    removed.append(count)
    yield bytes(kept + b"\n]\n")


def _rdf_without(
    text: Callable[[], Iterable[bytes]], revisions: Ids, removed: list[int], folder: Path
) -> Generator[bytes, None, None]:
    with (folder / "spans").open("wb") as spans, (folder / "links").open("wb") as links:
        removed.append(_survey(_lines(text()), revisions, spans, links))
    with scratch_database(folder / "spill", threads=1, large=True) as database:
        yield from _without(text(), _cuts(database, folder))


def _text(path: Path, compression: str) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from read_text(compression, file)


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
    if rest:
        raise ValueError("the last line is cut short")


@lru_cache(maxsize=2**17)
def _role(predicate: bytes) -> str | None:
    if match := _VALUE_PREDICATE.search(predicate):
        return "normalized" if match[1] else "link"
    return _ROLES.get(predicate)


def _survey(lines: Iterable[bytes], revisions: Ids, spans: IO[bytes], links: IO[bytes]) -> int:
    """Write the byte ranges of shared nodes and of unwanted entities, and the links of all but the latter.

    Gives the number of unwanted entities.
    """
    entities = start = end = 0
    unwanted = False
    subject = node = converted = b""  # `node` is the subject while that is a shared node

    def end_span(at: int) -> int:
        if (node or unwanted) and at > start:
            spans.write(b"%d\t%d\t%b\t%b\n" % (start, at, node, converted))
        return at

    for line in lines:
        at, end = end, end + len(line) + 1
        if line.startswith(b"\t"):
            about, (predicate, term) = subject, line[1:].split(b" ", 1)
        else:
            about, predicate, term = line.split(b" ", 2)
        role, term = _role(predicate), term[:-2]
        if about != subject or converted or role == "conversion":
            subject = about
            shared = role in ("site", "conversion") or (role == "type" and term in _SHARED_CLASSES)
            begins_entity = role == "type" and term in _DATASET
            if shared or node or begins_entity:
                start = end_span(at)
                node, converted = about if shared else b"", term if role == "conversion" else b""
                unwanted &= not begins_entity
        if role == "version":
            unwanted = _is_among(int(term.partition(b"^")[0].strip(b'"')), revisions)
            entities += unwanted
        elif role in ("link", "normalized") and (node or not unwanted):
            links.write(b"%b\t%b\t%d\n" % (node, term, role == "normalized"))
    end_span(end)
    return entities


def _cuts(database: duckdb.DuckDBPyConnection, folder: Path) -> Iterator[tuple[int, int]]:
    for statement, name in zip(_CUTS, ("links", "spans"), strict=True):
        database.execute(statement.format(options=_TSV), {name: str(folder / name)})
    while rows := database.fetchmany(10_000):
        yield from rows


def _without(chunks: Iterable[bytes], cuts: Iterator[tuple[int, int]]) -> Iterator[bytes]:
    """The text, less these sorted byte ranges."""
    cut, offset = next(cuts, None), 0
    for chunk in chunks:
        kept, position, end = [], 0, offset + len(chunk)
        while cut and cut[0] < end:
            kept.append(chunk[position : max(cut[0] - offset, 0)])
            position = cut[1] - offset
            if cut[1] > end:
                break
            cut = next(cuts, None)
        if text := b"".join([*kept, chunk[position:]]):
            yield text
        offset = end
