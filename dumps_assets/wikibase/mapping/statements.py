"""Statements, with their qualifiers and references."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from dumps_assets.wikibase.mapping import hashes
from dumps_assets.wikibase.mapping.context import Citation, Context, Graph, PropertyInfo
from dumps_assets.wikibase.mapping.ids import checked_id
from dumps_assets.wikibase.mapping.layouts import DataValue, Empty, Snak, Statement, parse_reference
from dumps_assets.wikibase.mapping.memo import Memo
from dumps_assets.wikibase.mapping.values import DATATYPES, MALFORMED, UnknownValueType, Values
from dumps_assets.wikibase.mapping.vocabulary import Node, T

_STATEMENT = T["a wikibase:Statement"]
_BEST = T["a wikibase:BestRank"]
_REFERENCE = T["a wikibase:Reference"]
_DERIVED_FROM = T["prov:wasDerivedFrom"]
_RANKS = {
    rank: T[f"wikibase:rank wikibase:{rank.title()}Rank"] for rank in ("deprecated", "normal", "preferred")
}
_UNSAFE_IN_NAME = re.compile(rb"[^A-Za-z0-9_-]")
_NAME_BYTES = _UNSAFE_IN_NAME.sub(b"-", bytes(range(256)))
_is_hash = re.compile("[0-9a-f]{40}").fullmatch
_DELETED = PropertyInfo("")
_NO_DATA = DataValue(type="bad")


@dataclass(slots=True)
class _Position:
    """A property's predicates in one position. Each ends in a space."""

    role: str
    simple: str
    value: str
    normalized: str


@dataclass(slots=True)
class _Property:
    id: str
    info: PropertyInfo
    unknown: bool
    is_identifier: bool
    claim: str
    direct: _Position
    main: _Position
    qualifier: _Position
    reference: _Position


def _snaks(groups: dict[str, list[Snak]] | Empty) -> list[Snak]:
    snaks: list[Snak] = []
    for group in groups.values() if isinstance(groups, dict) else ():
        snaks += group
    return snaks


class Statements:
    def __init__(self, context: Context, values: Values) -> None:
        options = context.options
        self._context = context
        self._values = values
        self._own = options.sources[0].namespaces()
        self._property_source = options.source_of("property")
        self._namespaces = self._property_source.namespaces()
        self._properties = Memo(self._property)
        self._references = Memo(self._reference, room=40_000_000)

    def add(self, graph: Graph, subject: str, groups: Iterable[list[Statement]]) -> tuple[int, int]:
        """Add a subject's statements, grouped by property. Gives their number, and that of identifiers."""
        identifiers = 0
        direct: list[str] = []
        links: list[str] = []
        nodes: list[Node] = []
        add_snak, base = self._snak, self._own["s"]
        properties, references = self._properties, self._references
        for group in groups:
            best = "normal"
            for statement in group:
                if statement.rank == "preferred":
                    best = "preferred"
            for statement in group:
                name = statement.id.encode().translate(_NAME_BYTES).decode()
                node = f"<{base}{name}>"
                snak = statement.mainsnak
                prop = properties[snak.property]
                links.append(prop.claim + node)
                if statement.rank == best:
                    pairs = [_STATEMENT, _BEST, _RANKS[best]]
                    add_snak(graph, pairs, snak, prop, prop.main, name, direct)
                else:
                    pairs = [_STATEMENT, _RANKS[statement.rank]]
                    add_snak(graph, pairs, snak, prop, prop.main, name)
                if prop.is_identifier:
                    identifiers += 1
                if statement.qualifiers:
                    for snak in _snaks(statement.qualifiers):
                        prop = properties[snak.property]
                        add_snak(graph, pairs, snak, prop, prop.qualifier, name)
                for reference in statement.references or ():
                    if citation := references[bytes(reference)]:
                        pairs.append(citation.link)
                        graph.citations.append(citation)
                        if citation.notes:
                            graph.notes += citation.notes
                nodes.append((node, pairs))
        if direct:
            graph.add((subject, direct))
        if links:
            graph.full += (subject, links), *nodes
        return len(nodes), identifiers

    def _property(self, stored_id: str) -> _Property:
        property_id = checked_id(stored_id)
        info = self._context.properties.get(property_id, _DELETED)
        predicate = {role: f"<{namespace}{property_id}> " for role, namespace in self._namespaces.items()}
        direct, main, qualifier, reference = (
            _Position(role, predicate[role], predicate.get(f"{role}v", ""), predicate[f"{role}n"])
            for role in ("t", "ps", "pq", "pr")
        )
        unknown = info is not _DELETED and info.datatype not in DATATYPES
        is_identifier = info.datatype == "external-id"
        return _Property(
            property_id, info, unknown, is_identifier, predicate["p"], direct, main, qualifier, reference
        )

    def _snak(
        self,
        graph: Graph,
        pairs: list[str],
        snak: Snak,
        prop: _Property,
        position: _Position,
        parent: str,
        direct: list[str] | None = None,
    ) -> None:
        """Add a snak's triples to `pairs`, and those of a direct claim to `direct`."""
        graph.facts.add(prop.id)
        if prop.unknown:
            graph.notes.append(("datatype", prop.info.datatype))
        if snak.snaktype == "value":
            data = snak.datavalue or _NO_DATA
            try:
                simple, node, normalized = self._values.objects(graph, prop.info, data.type, data.value)
            except UnknownValueType:
                if not prop.unknown:
                    graph.notes.append(("datatype", f"value type {data.type[:100]}"))
            except MALFORMED:
                graph.notes.append(("broken", prop.id))
            else:
                pairs.append(position.simple + simple)
                if node:
                    pairs.append(position.value + node)
                if normalized:
                    pairs.append(position.normalized + normalized)
                if direct is not None:
                    direct.append(prop.direct.simple + simple)
                    if normalized and not node:
                        direct.append(prop.direct.normalized + normalized)
                return
        pairs += self._without_value(snak.snaktype, prop.id, position, parent)
        if direct is not None:
            direct += self._without_value(snak.snaktype, prop.id, prop.direct, parent)

    def _without_value(self, snak_type: str, property_id: str, position: _Position, parent: str) -> list[str]:
        role = position.role
        if snak_type == "novalue":
            return [f"{T['a']} <{self._namespaces['no']}{property_id}>"]
        if snak_type == "somevalue":
            label = hashes.somevalue_label(parent, self._namespaces[role], self._own["v"], property_id)
            return [f"{position.simple}_:{label}"]
        if not self._context.options.mark_broken_values:
            return []
        source = self._property_source
        prefix = (source.node_prefix if role == "t" else source.predicate_prefix) + role
        return [f'{T["rdfs:comment"]} "broken {prefix}:{property_id} triple, please ignore"@en']

    def _snak_hash(self, snak: Snak, property_id: str) -> str | None:
        if snak.snaktype != "value":
            return hashes.empty_snak(snak.snaktype, property_id)
        data = snak.datavalue or _NO_DATA
        layout = self._values.layout(data.type, data.value)
        return layout and hashes.value_snak(property_id, layout)

    def _reference(self, json: bytes) -> Citation | None:
        reference, graph = parse_reference(json), Graph()
        snaks = [(snak, self._properties[snak.property]) for snak in _snaks(reference.snaks)]
        if not snaks:
            return None
        snak_hashes = [snak_hash for snak, prop in snaks if (snak_hash := self._snak_hash(snak, prop.id))]
        if len(snak_hashes) == len(snaks):
            key = name = hashes.reference(snak_hashes)
        else:
            # Stored hashes may be stale, so they serve only where there is no recipe, and never as a key.
            key = hashes.sha1(json.decode())
            name = reference.hash if _is_hash(str(reference.hash)) else key
        pairs = [_REFERENCE]
        node = f"<{self._own['ref']}{name}>"
        graph.shared[key] = node, pairs
        for snak, prop in snaks:
            self._snak(graph, pairs, snak, prop, prop.reference, name)
        link, names, facts = f"{_DERIVED_FROM} {node}", " ".join(graph.shared), "\0".join(graph.facts)
        return Citation(key, link, graph.shared, names, facts, tuple(graph.notes))
