"""Whole entities: the entry point of the mapping."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from typing import NamedTuple, TypeVar

import msgspec

from dumps_assets import months
from dumps_assets.wikibase.mapping import layouts
from dumps_assets.wikibase.mapping.context import Context, Graph
from dumps_assets.wikibase.mapping.dates import is_timestamp
from dumps_assets.wikibase.mapping.layouts import Empty, Entity, LexemePart, Term
from dumps_assets.wikibase.mapping.media import File, file_pairs
from dumps_assets.wikibase.mapping.properties import property_nodes
from dumps_assets.wikibase.mapping.sitelinks import Sitelinks
from dumps_assets.wikibase.mapping.statements import Statements
from dumps_assets.wikibase.mapping.strictness import tagged
from dumps_assets.wikibase.mapping.terms import iri
from dumps_assets.wikibase.mapping.values import DATATYPES, MALFORMED, Values
from dumps_assets.wikibase.mapping.vocabulary import DATE_TIME, INTEGER, Node, T

MAX_RDF_BYTES = 128 * 2**20
_TOO_SMALL_TO_MATTER = 2**19

_Member = TypeVar("_Member")


class Unreadable(Exception):
    """An entity cannot be read. The message gives the cause, and none of the entity's text."""


class Revision(NamedTuple):
    entity_type: str
    entity_id: str
    rev_id: int
    timestamp: str  # YYYYMMDDHHMMSS; anything else gives no modification time

    def check_is(self, stored_type: str, stored_id: str | None) -> None:
        """A file page keeps its mediainfo through moves and restores, so the id in that JSON can be stale."""
        if stored_type != self.entity_type or (
            stored_type != "mediainfo" and (stored_id or self.entity_id).upper() != self.entity_id
        ):
            raise ValueError("the JSON is that of another entity")


@contextmanager
def reading() -> Iterator[None]:
    """Turns whatever a bad entity raises into `Unreadable`."""
    try:
        yield
    except msgspec.DecodeError as error:
        raise Unreadable(f"the text is not entity JSON: {error}") from None
    except RecursionError:
        raise Unreadable("the JSON is nested too deeply") from None
    except UnicodeError:
        raise Unreadable("the text is not UTF-8") from None
    except ValueError as error:
        raise Unreadable(str(error)) from None
    except MALFORMED as error:
        raise Unreadable(f"the JSON is not laid out as an entity ({type(error).__name__})") from None


def header(licence: str, read_at: datetime) -> Node:
    return T["wikibase:Dump"], [
        T["a schema:Dataset"],
        T["a owl:Ontology"],
        f"{T['cc:license']} {iri(licence)}",
        f'{T["schema:softwareVersion"]} "1.0.0"',
        _modified(months.stamp(read_at)),
        f"{T['owl:imports']} <http://wikiba.se/ontology-1.0.owl>",
    ]


def iso_time(t: str) -> str:
    return f"{t[:4]}-{t[4:6]}-{t[6:8]}T{t[8:10]}:{t[10:12]}:{t[12:]}Z"


def _modified(timestamp: str) -> str:
    return f'{T["schema:dateModified"]} "{iso_time(timestamp)}"{DATE_TIME}'


def _length(graph: Graph) -> int:
    return sum(len(subject) * len(pairs) + sum(map(len, pairs)) for subject, pairs in graph.every_node())


def _members(members: dict[str, _Member] | Empty) -> Collection[_Member]:
    return members.values() if isinstance(members, dict) else ()


@cache
def _spaced(names: tuple[str, ...]) -> list[str]:
    return [f"{T[name]} " for name in names]


def _terms(graph: Graph, terms: Iterable[Term], *names: str) -> list[str]:
    predicates = _spaced(names)
    texts = [tagged(graph, term.value, term.language) for term in terms]
    return [predicate + text for text in texts for predicate in predicates]


class Converter:
    """Turns entities into graphs. It caches values and references, so keep one for many entities."""

    def __init__(self, context: Context) -> None:
        self._options = context.options
        self._source = context.options.sources[0]
        values = Values(context.options)
        self._entity = values.entity
        self._statements = Statements(context, values).add
        self._sitelinks = Sitelinks(context).add

    def convert(self, revision: Revision, json: bytes, file: File | None = None) -> Graph:
        with reading():
            graph = self._convert(revision, layouts.parse(json), file)
        if len(json) > _TOO_SMALL_TO_MATTER and _length(graph) > MAX_RDF_BYTES:
            raise Unreadable(f"its triples are over the limit of {MAX_RDF_BYTES} bytes")
        return graph

    def _convert(self, revision: Revision, entity: Entity, file: File | None) -> Graph:
        entity_type, entity_id = revision.entity_type, revision.entity_id
        graph = Graph(redirect=bool(entity.redirect))
        subject, dataset = self._entity(entity_id), f"<{self._source.data_uri}{entity_id}>"
        about = [
            T["a schema:Dataset"],
            f"{T['schema:about']} {subject}",
            f'{T["schema:version"]} "{revision.rev_id}"{INTEGER}',
        ]
        if is_timestamp(revision.timestamp):
            about.append(_modified(revision.timestamp))
        graph.truthy.append((dataset, about.copy()))
        graph.full.append((dataset, about))
        if entity.redirect:
            graph.add((subject, [f"{T['owl:sameAs']} {self._entity(entity.redirect)}"]))
            return graph
        revision.check_is(entity.type, entity.id)

        pairs = [T[f"a wikibase:{entity_type.title()}"]]
        graph.add((subject, pairs))
        if entity_type == "mediainfo":
            self._mediainfo(graph, subject, entity, pairs, file)
            return graph
        entity.id = entity_id
        if entity_type == "lexeme":
            counts = {"statements": self._lexeme(graph, subject, entity, pairs)}
        else:
            counts = self._item_or_property(graph, subject, entity, pairs)
        about += [f'{T[f"wikibase:{name}"]} "{count}"{INTEGER}' for name, count in counts.items()]
        return graph

    def _item_or_property(
        self, graph: Graph, subject: str, entity: Entity, pairs: list[str]
    ) -> dict[str, int]:
        pairs += _terms(graph, _members(entity.labels), "rdfs:label", "skos:prefLabel", "schema:name")
        pairs += _terms(graph, _members(entity.descriptions), "schema:description")
        pairs += _terms(graph, [t for terms in _members(entity.aliases) for t in terms], "skos:altLabel")
        statements, identifiers = self._statements(graph, subject, _members(entity.claims))
        if entity.type == "property":
            if not (datatype := entity.datatype):
                raise ValueError("the property has no datatype")
            for node in property_nodes(self._source, subject, str(entity.id), datatype):
                graph.add(node)
            if datatype not in DATATYPES:
                graph.notes.append(("datatype", datatype))
            return {"statements": statements}
        sitelinks = _members(entity.sitelinks)
        self._sitelinks(graph, subject, sitelinks)
        return {"statements": statements, "sitelinks": len(sitelinks), "identifiers": identifiers}

    def _lexeme(self, graph: Graph, subject: str, entity: Entity, pairs: list[str]) -> int:
        pairs += [
            T["a ontolex:LexicalEntry"],
            *_terms(graph, _members(entity.lemmas), "rdfs:label", "wikibase:lemma"),
            f"{T['dct:language']} {self._entity(entity.language)}",
            f"{T['wikibase:lexicalCategory']} {self._entity(entity.lexical_category)}",
        ]
        count = self._statements(graph, subject, _members(entity.claims))[0]

        def add_part(link: str, part: LexemePart, part_pairs: list[str]) -> int:
            node = self._entity(part.id)
            pairs.append(f"{T[link]} {node}")
            graph.add((node, part_pairs))
            return self._statements(graph, node, _members(part.claims))[0]

        for form in entity.forms or ():
            terms = _terms(graph, _members(form.representations), "rdfs:label", "ontolex:representation")
            features = [
                f"{T['wikibase:grammaticalFeature']} {self._entity(feature)}"
                for feature in form.grammatical_features or ()
            ]
            types = T["a wikibase:Form"], T["a ontolex:Form"]
            count += add_part("ontolex:lexicalForm", form, [*types, *terms, *features])
        for sense in entity.senses or ():
            terms = _terms(graph, _members(sense.glosses), "rdfs:label", "skos:definition")
            count += add_part(
                "ontolex:sense", sense, [T["a wikibase:Sense"], T["a ontolex:LexicalSense"], *terms]
            )
        return count

    def _mediainfo(
        self, graph: Graph, subject: str, entity: Entity, pairs: list[str], file: File | None
    ) -> None:
        pairs.append(T["a schema:MediaObject"])
        if file:
            pairs += file_pairs(file, self._options)
        pairs += _terms(graph, _members(entity.labels), "schema:caption", "rdfs:label")
        pairs += _terms(graph, _members(entity.descriptions), "schema:description")
        self._statements(graph, subject, _members(entity.statements))
