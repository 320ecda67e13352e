"""Namespaces: the fixed ones, and the set that each entity source adds."""

from dataclasses import dataclass

from dumps_assets.wikibase.mapping.memo import Memo

# A subject, and the "predicate object" pairs said of it.
Node = tuple[str, list[str]]

PREFIXES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "wikibase": "http://wikiba.se/ontology#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "schema": "http://schema.org/",
    "cc": "http://creativecommons.org/ns#",
    "geo": "http://www.opengis.net/ont/geosparql#",
    "prov": "http://www.w3.org/ns/prov#",
    "ontolex": "http://www.w3.org/ns/lemon/ontolex#",
    "dct": "http://purl.org/dc/terms/",
}

# Built into the Wikibase software: every installation writes these, whatever its own URIs are.
GREGORIAN = "http://www.wikidata.org/entity/Q1985727"
JULIAN = "http://www.wikidata.org/entity/Q1985786"
EARTH = "http://www.wikidata.org/entity/Q2"
UNIT_ONE = "http://www.wikidata.org/entity/Q199"
COMMONS_FILE = "http://commons.wikimedia.org/wiki/Special:FilePath/"
COMMONS_DATA = "http://commons.wikimedia.org/data/main/"

_PREDICATE_PATHS = {
    "p": "",
    "ps": "statement/",
    "psv": "statement/value/",
    "psn": "statement/value-normalized/",
    "pq": "qualifier/",
    "pqv": "qualifier/value/",
    "pqn": "qualifier/value-normalized/",
    "pr": "reference/",
    "prv": "reference/value/",
    "prn": "reference/value-normalized/",
}
_NODE_PREFIX_PATHS = {
    "t": "prop/direct/",
    "tn": "prop/direct-normalized/",
    "no": "prop/novalue/",
    "ref": "reference/",
    "v": "value/",
}


def _expand(names: str) -> str:
    pairs = (("rdf:type" if name == "a" else name).split(":") for name in names.split())
    return " ".join(f"<{PREFIXES[prefix]}{local}>" for prefix, local in pairs)


# T["a schema:Dataset"] spells out prefixed names.
T = Memo(_expand)

# Endings of typed literals.
INTEGER, DECIMAL, DOUBLE, DATE_TIME, DURATION = (
    "^^" + T[f"xsd:{name}"] for name in ("integer", "decimal", "double", "dateTime", "duration")
)


@dataclass(frozen=True)
class EntitySource:
    """A wiki that defines entities."""

    name: str
    concept_uri: str
    data_uri: str
    node_prefix: str
    predicate_prefix: str
    entity_types: tuple[str, ...]

    def namespaces(self) -> dict[str, str]:
        """IRIs by role: "" for entities, "s" for statements, "t" for direct claims, "ps" and so on."""
        top = self.concept_uri.removesuffix("entity/")
        return {
            "": self.concept_uri,
            "data": self.data_uri,
            "s": f"{self.concept_uri}statement/",
            **{role: top + path for role, path in _NODE_PREFIX_PATHS.items()},
            **{role: f"{top}prop/{path}" for role, path in _PREDICATE_PATHS.items()},
        }

    def prefixes(self) -> dict[str, str]:
        return {
            (self.predicate_prefix if role in {"data", *_PREDICATE_PATHS} else self.node_prefix) + role: iri
            for role, iri in self.namespaces().items()
        }
