"""What the mapping reads besides an entity's own JSON, and what it gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from dumps_assets.wikibase.mapping.vocabulary import PREFIXES, EntitySource, Node

# A kind ("datatype", "broken" or "strict") and what it concerns.
Note = tuple[str, str]


@dataclass(frozen=True)
class Options:
    """Settings that can change the triples of any entity."""

    sources: tuple[EntitySource, ...]  # the dumped wiki's own comes first
    units: dict[str, tuple[str, str]] = field(default_factory=dict)  # unit id: (factor, standard unit id)
    upload_url: str = ""
    upload_hash_levels: int = 2
    paged_tiff: bool = False
    mark_broken_values: bool = False

    def source_of(self, entity_type: str) -> EntitySource:
        return next((s for s in self.sources if entity_type in s.entity_types), self.sources[-1])

    def prefixes(self) -> dict[str, str]:
        """Turtle prefixes. Where two sources use one name, the first keeps it."""
        prefixes = dict(PREFIXES)
        for source in self.sources:
            prefixes |= {name: iri for name, iri in source.prefixes().items() if name not in prefixes}
        return prefixes


class PropertyInfo(NamedTuple):
    datatype: str
    uri_pattern: str | None = None


class Site(NamedTuple):
    group: str
    language: str
    page_path: str


@dataclass(frozen=True)
class Context:
    options: Options
    properties: dict[str, PropertyInfo]
    sites: dict[str, Site]
    sites_without_path: tuple[str, ...] = ()  # in the table `sites`, but links to them have no address

    def fact(self, name: str) -> list[str | None] | None:
        """The row behind a name in `Graph.facts`, as it would come back from JSON."""
        row = self.sites.get(name[1:]) if name.startswith("@") else self.properties.get(name)
        return list(row) if row else None


@dataclass(slots=True, eq=False)
class Citation:
    """A reference with its values. It is worked out once, however many statements cite it."""

    key: str
    link: str
    nodes: dict[str, Node]
    names: str  # those of `nodes`, with spaces between
    facts: str  # with NULs between
    notes: tuple[Note, ...]


@dataclass(slots=True)
class Graph:
    """The triples of one entity, and what was noticed on the way."""

    full: list[Node] = field(default_factory=list)
    truthy: list[Node] = field(default_factory=list)
    # Value and site nodes of the full flavor by name, and its references. Many entities may link to one.
    shared: dict[str, Node] = field(default_factory=dict)
    citations: list[Citation] = field(default_factory=list)
    # The properties ("P1") and sites ("@enwiki") that were looked up, whether or not they exist.
    # Those of references are in `citations`.
    facts: set[str] = field(default_factory=set)
    notes: list[Note] = field(default_factory=list)
    redirect: bool = False

    def add(self, node: Node) -> None:
        """Add a node to both flavors."""
        self.full.append(node)
        self.truthy.append(node)

    def every_node(self) -> list[Node]:
        """The full flavor, with all that it links to."""
        shared = dict(self.shared)
        for citation in self.citations:
            shared |= citation.nodes
        return [*self.full, *shared.values()]

    def strict_rejects(self, truthy: bool) -> list[str]:
        """Each use, in one flavor, of an IRI or language tag that strict parsers refuse."""
        suspects = {term for kind, term in self.notes if kind == "strict"}
        if not suspects:
            return []
        nodes = self.truthy if truthy else self.every_node()
        terms = (
            term
            for subject, pairs in nodes
            for pair in pairs
            for term in (subject, pair.partition(" ")[2], pair.rpartition('"')[2])
        )
        return [term for term in terms if term in suspects]
