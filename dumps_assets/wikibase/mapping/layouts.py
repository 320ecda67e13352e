"""Stored JSON, in any of its layouts, as typed records. Fields that the mapping ignores are skipped."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct, ValidationError, field, json

from dumps_assets.wikibase.mapping.ids import LETTERS

# The oldest layout is terse, and grows many times over when it is spelled out.
MAX_OLDEST_BYTES = 4 * 2**20

# Spelling out the oldest layout would turn a coordinate's -0 into 0.
_NEGATIVE_ZERO = re.compile(rb'(?<=itude":)-0(?=[,}])')
_RANKS = {0: "deprecated", 1: "normal", 2: "preferred"}

# PHP stores an empty map as a list.
Empty = Annotated[list[Any], Meta(max_length=0)] | None


class _Record(Struct, gc=False, rename="camel"):
    pass


class Term(_Record):
    language: str
    value: str


class Fields(_Record):
    """Those of every type of value. Any may be missing or wrong, which costs only that value's triples."""

    entity_type: Any = field(default=None, name="entity-type")
    numeric_id: Any = field(default=None, name="numeric-id")
    id: Any = None
    time: Any = None
    timezone: Any = None
    before: Any = None
    after: Any = None
    precision: Any = None
    calendarmodel: Any = None
    amount: Any = None
    unit: Any = None
    upper_bound: Any = None
    lower_bound: Any = None
    text: Any = None
    language: Any = None
    # Unparsed, as PHP reads -0 as a float, and its sign shows in a coordinate.
    latitude: Raw = Raw()
    longitude: Raw = Raw()
    globe: Any = None


class DataValue(_Record):
    value: Fields | str | list[Any] | int | float | bool | None = None
    type: str = ""


class Snak(_Record):
    snaktype: Literal["value", "somevalue", "novalue"]
    property: str
    datavalue: DataValue | None = None


class Reference(_Record):
    snaks: dict[str, list[Snak]] | Empty
    hash: Any = None


class Statement(_Record):
    id: Annotated[str, Meta(max_length=255)]
    mainsnak: Snak
    rank: Literal["deprecated", "normal", "preferred"] = "normal"
    qualifiers: dict[str, list[Snak]] | Empty = None
    references: list[Raw] | None = None  # most are repeats, which need no parsing


Claims = dict[str, list[Statement]] | Empty
Terms = dict[str, Term] | Empty


class Sitelink(_Record):
    site: str
    title: Annotated[str, Meta(max_length=1000)]
    badges: Annotated[list[str], Meta(max_length=100)] | None = None


class LexemePart(_Record):
    """A form or a sense."""

    id: str
    claims: Claims = None
    representations: Terms = None
    grammatical_features: list[str] | None = None
    glosses: Terms = None


class Entity(_Record):
    type: str = ""
    id: str | None = None
    redirect: str | None = None
    labels: Terms = None
    descriptions: Terms = None
    aliases: dict[str, list[Term]] | Empty = None
    claims: Claims = None
    statements: Claims = None
    sitelinks: dict[str, Sitelink] | Empty = None
    datatype: Annotated[str, Meta(max_length=255)] | None = None
    lemmas: Terms = None
    language: str = ""
    lexical_category: str = ""
    forms: list[LexemePart] | None = None
    senses: list[LexemePart] | None = None


class _Oldest(_Record):
    entity: Raw = Raw()
    type: str = ""
    redirect: str | None = None


_decode = json.Decoder(Entity).decode
parse_reference = json.Decoder(Reference).decode


def parse(stored: bytes) -> Entity:
    try:
        entity = _decode(stored)
        if entity.type or entity.redirect:
            return entity
        raise ValidationError("Object has no `type`")
    except ValidationError:
        outline = json.decode(stored, type=_Oldest)
        if outline.type or outline.redirect or not outline.entity:
            raise
    return _decode(in_current_layout(stored))


def in_current_layout(stored: bytes) -> bytes:
    """JSON of the oldest layout, spelled out."""
    if len(stored) > MAX_OLDEST_BYTES:
        raise ValueError(f"JSON in the oldest layout is over the limit of {MAX_OLDEST_BYTES} bytes")
    return json.encode(_from_oldest(json.decode(_NEGATIVE_ZERO.sub(b"-0.0", stored))))


def _snak(snak: list[Any]) -> dict[str, Any]:
    result = {"snaktype": snak[0], "property": f"P{snak[1]}"}
    if len(snak) > 3:
        result["datavalue"] = {"type": snak[2], "value": snak[3]}
    return result


def _statement(claim: dict[str, Any]) -> dict[str, Any]:
    if "mainsnak" in claim:
        return claim
    # Only the order of snaks depends on the keys of their maps.
    return {
        "id": claim["g"],
        "mainsnak": _snak(claim["m"]),
        "rank": _RANKS[claim.get("rank", 1)],
        "qualifiers": {"": [_snak(snak) for snak in claim.get("q") or ()]},
        "references": [{"snaks": {"": [_snak(snak) for snak in snaks]}} for snaks in claim.get("refs") or ()],
    }


def _sitelink(site: str, link: Any) -> dict[str, Any]:
    if isinstance(link, str):
        return {"site": site, "title": link, "badges": []}
    return {"site": site, "title": link["name"], "badges": link.get("badges") or []}


def _from_oldest(old: dict[str, Any]) -> dict[str, Any]:
    def items(key: str) -> Any:
        return (old.get(key) or {}).items()

    def term(language: str, text: str) -> dict[str, str]:
        return {"language": language, "value": text}

    entity_type = "property" if "datatype" in old else "item"
    stored_id = old["entity"]
    claims: dict[str, list[Any]] = {}
    for statement in map(_statement, old.get("claims") or old.get("statements") or ()):
        claims.setdefault(statement["mainsnak"]["property"], []).append(statement)
    links = {site: _sitelink(site, link) for site, link in items("links")}
    own = {"datatype": old["datatype"]} if "datatype" in old else {"sitelinks": links}
    return {
        "type": entity_type,
        "id": stored_id if isinstance(stored_id, str) else f"{LETTERS[stored_id[0]]}{stored_id[1]}",
        "labels": {language: term(language, text) for language, text in items("label")},
        "descriptions": {language: term(language, text) for language, text in items("description")},
        "aliases": {
            language: [term(language, text) for text in (texts.values() if type(texts) is dict else texts)]
            for language, texts in items("aliases")
        },
        "claims": claims,
        **own,
    }
