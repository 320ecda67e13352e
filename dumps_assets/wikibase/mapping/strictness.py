"""IRIs and language tags that come from a wiki. Wikibase writes them even where they are not valid."""

import re

import pyoxigraph

from dumps_assets.wikibase.mapping.context import Graph
from dumps_assets.wikibase.mapping.memo import Memo
from dumps_assets.wikibase.mapping.terms import iri, literal

# What RDF's own grammar allows; anything else would make the whole file unreadable.
_is_tag = re.compile(r"(?=..)[A-Za-z]+(-[A-Za-z0-9]+)*").fullmatch


def _tag(language: str) -> tuple[str, bool]:
    if not _is_tag(language):
        return "", True
    try:
        pyoxigraph.Literal("", language=language)
    except ValueError:
        return f"@{language}", False
    return f"@{language}", True


_TAGS = Memo(_tag)


def tagged(graph: Graph, text: str, language: str) -> str:
    tag, valid = _TAGS[language]
    if not valid:
        graph.notes.append(("strict", tag))
    return literal(text) + tag


def checked_iri(graph: Graph, text: str) -> str:
    try:
        pyoxigraph.NamedNode(text)
        return f"<{text}>"
    except ValueError:
        term = iri(text)
    try:
        pyoxigraph.NamedNode(term[1:-1])
    except ValueError:
        graph.notes.append(("strict", term))
    return term
