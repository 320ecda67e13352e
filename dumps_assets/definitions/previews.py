"""The rows that an asset's page shows. Dagster's database keeps them, so they are published, public rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import dagster as dg
from pyoxigraph import RdfFormat, parse

from dumps_assets.definitions.report import table
from dumps_assets.definitions.schemas import Column
from dumps_assets.errors import Fault
from dumps_assets.lake.dump_parts import PartFolder
from dumps_assets.lake.dumps import date_of
from dumps_assets.lake.manifest import Manifest
from dumps_assets.lake.parquet import first_rows
from dumps_assets.lake.state import Standing
from dumps_assets.wikibase.compression import read_text
from dumps_assets.wikibase.project import projects
from dumps_assets.work.task import Scope

PRIVATE_ROWS = {"preview": "None: these rows are private."}
TRIPLE: list[Column] = [
    ("subject", "IRI or blank node", "What is described: an entity, a statement, a value and so on"),
    ("predicate", "IRI", "The property"),
    ("object", "IRI, blank node or literal", "Its value"),
]
_NO_ROWS = {"preview": "None: no public wiki of this group has published rows."}
_ROWS = 5
_LINES = 20
_DUMP_HEADER = "<http://wikiba.se/ontology#Dump>"


def is_public(scope: Scope, wiki: str) -> bool:
    return scope.realm(scope.settings.wikis[wiki]) == "public"


def _showable(scope: Scope, group: Sequence[Standing]) -> Iterator[tuple[Standing, Manifest]]:
    for each in group:
        if each.state == "published" and each.manifest and each.manifest.rows and is_public(scope, each.wiki):
            yield each, each.manifest


def lines_preview(scope: Scope, columns: Sequence[Column], rows: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """Of rows that start with their wiki."""
    if shown := [row for row in rows if is_public(scope, row[0])]:
        return {"preview": table([name for name, _, _ in columns], shown[:_LINES])}
    return PRIVATE_ROWS if scope.private else _NO_ROWS


def parquet_preview(scope: Scope, group: Sequence[Standing]) -> dict[str, Any]:
    for each, manifest in _showable(scope, group):
        folder = scope.shelf(scope.settings.wikis[each.wiki]).partition(each.dataset).folder
        with suppress(OSError, ValueError):  # `verify` is what reports a damaged file
            rows = first_rows(folder / next(file.name for file in manifest.files if file.rows), _ROWS)
            cells = [[each.wiki, *row.values()] for row in rows.to_pylist()]
            return {
                "path": dg.MetadataValue.path(folder.parent),
                "preview": table(["wiki_db", *rows.column_names], cells),
            }
    return PRIVATE_ROWS if scope.private else _NO_ROWS


def _short(term: str, prefixes: Mapping[str, str]) -> str:
    """With a prefix, so that a triple fits the page."""
    forms = (
        f"{name}:{term[len(iri) + 1 : -1]}" for name, iri in prefixes.items() if term.startswith(f"<{iri}")
    )
    return min(forms, key=len, default=term)


def dump_preview(scope: Scope, group: Sequence[Standing]) -> dict[str, Any]:
    """The first triples after a dump's header."""
    for each, manifest in _showable(scope, group):
        (project,) = projects(scope.settings, [each.wiki])
        folder = project.store.root / date_of(scope.snapshot)
        name = min((file.name for file in manifest.files), key=lambda name: name.endswith(".bz2"))
        with suppress(OSError, Fault, SyntaxError), PartFolder(folder).open(name) as file:
            start = b"".join(islice(read_text(name.rpartition(".")[2], file), 2))  # one may be the header
            # N-Triples is Turtle too. The parser is lazy, so it does not reach the chunk's ragged end.
            quads = parse(start, RdfFormat.TURTLE, lenient=True)
            triples = islice((quad.triple for quad in quads if str(quad.subject) != _DUMP_HEADER), _LINES)
            prefixes = project.options().prefixes()
            rows = [[each.wiki, *(_short(str(term), prefixes) for term in triple)] for triple in triples]
            columns = ["wiki_db", *(name for name, _, _ in TRIPLE)]
            return {"path": dg.MetadataValue.path(folder), "preview": table(columns, rows)}
    return _NO_ROWS
