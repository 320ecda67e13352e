"""What a property says of its own predicates."""

from dumps_assets.wikibase.mapping import hashes
from dumps_assets.wikibase.mapping.terms import iri
from dumps_assets.wikibase.mapping.vocabulary import PREFIXES, EntitySource, Node, T

_IRI_VALUED = {"wikibase-item", "wikibase-property", "url", "commonsMedia", "geo-shape", "tabular-data"}
_NORMALIZED_DIRECT = {"external-id": "ObjectProperty", "quantity": "DatatypeProperty"}
_POSITIONS = (
    ("ps", "statementProperty", "statement"),
    ("pq", "qualifier", "qualifier"),
    ("pr", "reference", "reference"),
)


def property_nodes(source: EntitySource, subject: str, property_id: str, datatype: str) -> list[Node]:
    simple = "ObjectProperty" if datatype in _IRI_VALUED else "DatatypeProperty"
    links = [("claim", "p", "ObjectProperty"), ("directClaim", "t", simple), ("novalue", "no", "Class")]
    for role, link, position in _POSITIONS:
        links += [(link, role, simple), (f"{position}Value", f"{role}v", "ObjectProperty")]
        if datatype in _NORMALIZED_DIRECT:
            links.append((f"{position}ValueNormalized", f"{role}n", "ObjectProperty"))
    if datatype in _NORMALIZED_DIRECT:
        links.append(("directClaimNormalized", "tn", _NORMALIZED_DIRECT[datatype]))

    name = {role: f"<{namespace}{property_id}>" for role, namespace in source.namespaces().items()}
    type_name = "".join(word[:1].upper() + word[1:] for word in datatype.split("-"))
    if datatype == "entity-schema":
        type_name = "WikibaseEntitySchema"
    blank = "_:" + hashes.md5(f"owl:complementOf-{source.name}-{property_id}")
    restriction = [f"{T['owl:onProperty']} {name['t']}", T["owl:someValuesFrom owl:Thing"]]
    return [
        (subject, [f"{T['wikibase:propertyType']} {iri(PREFIXES['wikibase'] + type_name)}"]),
        (subject, [f"{T[f'wikibase:{link}']} {name[role]}" for link, role, _ in links]),
        *((name[role], [T[f"a owl:{owl_class}"]]) for _, role, owl_class in links),
        (name["no"], [f"{T['owl:complementOf']} {blank}"]),
        (blank, [T["a owl:Restriction"], *restriction]),
    ]
