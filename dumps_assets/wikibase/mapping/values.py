"""Data values as objects of triples. To add a datatype, name it here and give it a branch."""

from functools import lru_cache
from typing import Any

from dumps_assets.wikibase.mapping import hashes
from dumps_assets.wikibase.mapping.context import Graph, Options, PropertyInfo
from dumps_assets.wikibase.mapping.ids import LETTERS, EntityIris, checked_id, type_of
from dumps_assets.wikibase.mapping.layouts import Fields
from dumps_assets.wikibase.mapping.mathml import MATHML, mathml
from dumps_assets.wikibase.mapping.strictness import checked_iri, tagged
from dumps_assets.wikibase.mapping.terms import literal, strict_encode, trim, wiki_encode
from dumps_assets.wikibase.mapping.value_nodes import Objects, ValueNodes, some_text
from dumps_assets.wikibase.mapping.vocabulary import COMMONS_DATA, COMMONS_FILE

DATATYPES = frozenset(
    {
        *("wikibase-item", "wikibase-property", "wikibase-lexeme", "wikibase-form", "wikibase-sense"),
        *("wikibase-mediainfo", "entity-schema", "monolingualtext", "time", "quantity", "globe-coordinate"),
        *("string", "external-id", "url", "commonsMedia", "geo-shape", "tabular-data"),
        *("math", "musical-notation"),
    }
)

# What JSON of the wrong shape makes the mapping raise.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError)


class UnknownValueType(Exception):
    """A kind of data value that the mapping has no rule for."""


def _id_from_number(value: Fields) -> str:
    return f"{LETTERS[value.entity_type]}{int(value.numeric_id)}"


@lru_cache(maxsize=10_000)  # most references name one of a few sources
def _entity_layout(stored_id: str) -> str | None:
    entity_id = checked_id(stored_id)
    return hashes.entity_layout(type_of(entity_id), entity_id)


def file_iri(name: str) -> str:
    return f"<{COMMONS_FILE}{strict_encode(name)}>"


def _string(graph: Graph, datatype: str, text: str) -> str:
    if not isinstance(text, str):
        raise ValueError("not a string")
    if datatype == "url":
        return checked_iri(graph, trim(text))
    if datatype == "commonsMedia":
        return file_iri(text)
    if datatype in ("geo-shape", "tabular-data"):
        return f"<{COMMONS_DATA}{wiki_encode(text)}>"
    if datatype == "math":
        return f"{literal(mathml(text))}^^<{MATHML}>"
    return literal(text)


class Values:
    def __init__(self, options: Options) -> None:
        self.entity = EntityIris(options).of
        nodes = ValueNodes(options)
        self._with_node, self._node_layouts = nodes.readers, nodes.layouts

    def objects(self, graph: Graph, info: PropertyInfo, kind: str, value: Any) -> Objects:
        """Raises UnknownValueType, or one of MALFORMED for a value that Wikibase cannot parse."""
        if kind == "wikibase-entityid":
            return self.entity(value.id or _id_from_number(value)), "", ""
        if kind == "string":
            datatype, pattern = info
            if datatype != "external-id":
                return _string(graph, datatype, value), "", ""
            text = trim(value)
            normalized = checked_iri(graph, pattern.replace("$1", wiki_encode(text))) if pattern else ""
            return literal(text), "", normalized
        if kind in self._with_node:
            return self._with_node[kind](graph, value)
        if kind == "monolingualtext":
            return tagged(graph, value.text, some_text(value.language)), "", ""
        raise ValueError("stored as unparsable") if kind in ("bad", "") else UnknownValueType

    def layout(self, kind: str, value: Any) -> str | None:
        """What stands for the value in a snak's hash, or None if that cannot be known."""
        try:
            if kind == "wikibase-entityid":
                return _entity_layout(value.id or _id_from_number(value))
            if kind == "string":
                return hashes.string_layout(value)
            if kind == "monolingualtext":
                return hashes.monolingual_layout(value.language, value.text)
            return self._node_layouts[kind](value)
        except MALFORMED:
            return None
