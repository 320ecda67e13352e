"""An entity as `dumpJson.php` writes it: the stored JSON, with its page's metadata and today's datatypes.

Terms and sitelinks pass through unparsed. Values and references recur, so each is worked out once.
"""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from msgspec import UNSET, Raw, Struct, UnsetType, json

from dumps_assets.wikibase.mapping import dates, hashes, layouts, quantities
from dumps_assets.wikibase.mapping.context import Context
from dumps_assets.wikibase.mapping.entities import Revision, iso_time, reading
from dumps_assets.wikibase.mapping.ids import LETTERS, checked_id, type_of
from dumps_assets.wikibase.mapping.layouts import Empty
from dumps_assets.wikibase.mapping.memo import Memo
from dumps_assets.wikibase.mapping.values import MALFORMED, Values
from dumps_assets.wikibase.mapping.vocabulary import EARTH

# Each entity starts with this, and a file's first one with a line break alone.
SEPARATOR = b",\n"
# In a string every quote is escaped, so wiki text cannot imitate this.
LAST_REVISION = re.compile(rb',"lastrevid":(\d+),"modified"')

_MEMBERS = {
    "item": ("labels", "descriptions", "aliases", "claims", "sitelinks"),
    "property": ("labels", "descriptions", "aliases", "claims"),
    "lexeme": ("lemmas", "claims", "forms", "senses"),
    "mediainfo": ("labels", "descriptions", "statements"),
}
_NOTHING = (Raw(b"[]"), Raw(b"null"))
_NO_VALUE = Raw()


class _JsonSnak(Struct, gc=False, omit_defaults=True):
    snaktype: Literal["value", "somevalue", "novalue"]
    property: str
    hash: Any = None
    datavalue: Raw = _NO_VALUE
    datatype: str | None = None


_Snaks = dict[str, list[_JsonSnak]]


class _JsonReference(Struct, gc=False, rename="kebab", kw_only=True):
    hash: Any = None
    snaks: _Snaks | Empty
    snaks_order: list[str] | None = None


class _JsonStatement(Struct, gc=False, rename="kebab", kw_only=True):
    mainsnak: _JsonSnak
    type: str = "statement"
    qualifiers: _Snaks | Empty | UnsetType = UNSET
    qualifiers_order: list[str] | UnsetType | None = UNSET
    id: str
    rank: Literal["deprecated", "normal", "preferred"] = "normal"
    references: list[Raw] | UnsetType | None = UNSET


_Claims = dict[str, list[_JsonStatement]]
_decode_members = json.Decoder(dict[str, Raw]).decode
_decode_parts = json.Decoder(list[dict[str, Raw]] | None).decode
_decode_claims = json.Decoder(_Claims | Empty).decode
_decode_reference = json.Decoder(_JsonReference).decode
_decode_value = json.Decoder(layouts.DataValue).decode
_encode = json.Encoder().encode


class EntityLine(NamedTuple):
    text: bytes  # empty for a redirect, which the dump omits
    properties: set[str]  # those whose datatype it depends on


REDIRECT = EntityLine(b"", set())


class EntityPage(NamedTuple):
    page_id: int
    namespace: int
    title: str  # with its namespace


def _angle(name: str, degrees: Any) -> None:
    if type(degrees) not in (int, float) or not -360 <= degrees <= 360:
        raise ValueError(f"{name} needs to be between -360 and 360")


def _normal_time(stored: str) -> str:
    """The commonest faults are named in Wikibase's words, which the dump gives as the value's `error`."""
    if not (match := dates.TIME.fullmatch(stored)):
        raise ValueError(f"$timestamp must resemble ISO 8601, given {stored}")
    limits = {"Month": "12", "Day": "31", "Hour": "23", "Minute": "59", "Second": "61"}
    for (unit, limit), digits in zip(limits.items(), match.groups()[2:], strict=True):
        if digits > limit:
            raise ValueError(f"{unit} out of allowed bounds")
    return dates.normalise(stored)


def _normal_value(kind: str, value: Any) -> Any:
    """As Wikibase writes a value after parsing it. Raises one of MALFORMED where it cannot."""
    match kind:
        case "wikibase-entityid" if value.get("entity-type") in (None, *LETTERS, "form", "sense"):
            entity_id = checked_id(
                value.get("id") or f"{LETTERS[value['entity-type']]}{int(value['numeric-id'])}"
            )
            if entity_id[0] == "E":
                return value
            number = {} if "-" in entity_id else {"numeric-id": int(entity_id[1:])}
            return {"entity-type": type_of(entity_id), **number, "id": entity_id}
        case "time":
            return value | {"time": _normal_time(value["time"])}
        case "quantity":
            numbers = (name for name in ("amount", "upperBound", "lowerBound") if value.get(name) is not None)
            return {"amount": None, "unit": value["unit"]} | {
                n: quantities.decimal(value[n]) for n in numbers
            }
        case "globecoordinate":
            _angle("Latitude", value["latitude"])
            _angle("Longitude", value["longitude"])
            place = {name: value.get(name) for name in ("latitude", "longitude")}
            return place | {
                "altitude": None,
                "precision": value.get("precision"),
                "globe": value.get("globe") or EARTH,
            }
    return value


def _normal_data(stored: bytes) -> Raw:
    data = json.decode(stored)
    try:
        data["value"] = _normal_value(data["type"], data["value"])
    except MALFORMED as error:
        data["error"] = str(error) if type(error) is ValueError else "the value is not laid out as its type"
    return Raw(_encode(data))


def _by_property(groups: _Snaks | Empty, order: Iterable[str] | UnsetType | None) -> _Snaks:
    grouped: _Snaks = {name: [] for name in order or ()}
    for group in groups.values() if isinstance(groups, dict) else ():
        for snak in group:
            grouped.setdefault(snak.property, []).append(snak)
    return {name: group for name, group in grouped.items() if group}


class JsonConverter:
    """It caches values and references, so keep one for many entities."""

    def __init__(self, context: Context) -> None:
        self._datatypes = {name: info.datatype for name, info in context.properties.items()}
        self._layout = Values(context.options).layout
        self._values = Memo(_normal_data, room=8_000_000)
        self._layouts = Memo(self._value_layout, room=8_000_000)
        # Wikibase adds datatypes under `claims` only, so mediainfo has none.
        self._references: dict[bool, Memo[bytes, tuple[Raw, list[str]]]] = {
            True: Memo(lambda stored: self._reference(stored, self._datatypes), room=20_000_000),
            False: Memo(lambda stored: self._reference(stored, {}), room=20_000_000),
        }

    def convert(self, revision: Revision, page: EntityPage, stored: bytes) -> EntityLine:
        """Raises `Unreadable`."""
        with reading():
            stored.decode()
            members = _decode_members(json.format(stored, indent=-1) if b"\n" in stored else stored)
            if "redirect" in members:
                return REDIRECT
            if "type" not in members and "entity" in members:
                members = _decode_members(layouts.in_current_layout(stored))
            return self._entity(revision, page, dict(members))

    def _entity(self, revision: Revision, page: EntityPage, entity: dict[str, Any]) -> EntityLine:
        revision.check_is(json.decode(entity["type"]), json.decode(entity.get("id", b"null")))
        used: set[str] = set()
        entity["id"] = revision.entity_id
        # An imported entity may have a page's metadata. Ours must come last, where a takedown looks for it.
        for name in ("nextFormId", "nextSenseId", "pageid", "ns", "title", "lastrevid", "modified"):
            entity.pop(name, None)
        for name in _MEMBERS[revision.entity_type]:
            if name not in entity or entity[name] in _NOTHING:
                entity[name] = {}
            elif name in ("claims", "statements"):
                entity[name] = self._claims(entity[name], name == "claims", used)
            elif name in ("forms", "senses"):
                parts = _decode_parts(entity[name]) or ()
                entity[name] = [
                    part | {"claims": self._claims(part.get("claims", _NOTHING[0]), True, used) or []}
                    for part in parts
                ]
        entity |= {
            "pageid": page.page_id,
            "ns": page.namespace,
            "title": page.title,
            "lastrevid": revision.rev_id,
        }
        entity["modified"] = iso_time(revision.timestamp) if dates.is_timestamp(revision.timestamp) else None
        return EntityLine(SEPARATOR + _encode(entity), used)

    def _claims(self, stored: Raw, typed: bool, used: set[str]) -> _Claims:
        claims = _decode_claims(stored)
        if not isinstance(claims, dict):
            return {}
        datatypes, references, finish = (
            self._datatypes if typed else {},
            self._references[typed],
            self._finish,
        )
        for group in claims.values():
            for statement in group:
                used.add(statement.mainsnak.property)
                finish(statement.mainsnak, datatypes)
                if statement.qualifiers is not UNSET:
                    grouped = _by_property(statement.qualifiers, statement.qualifiers_order)
                    statement.qualifiers, statement.qualifiers_order = (
                        grouped or UNSET,
                        list(grouped) or UNSET,
                    )
                    used.update(grouped)
                    for snaks in grouped.values():
                        for snak in snaks:
                            finish(snak, datatypes, self._hash(snak) or snak.hash)
                if statement.references is not UNSET:
                    cited = []
                    for each in statement.references or ():
                        reference, properties = references[bytes(each)]
                        if properties:
                            cited.append(reference)
                            used.update(properties)
                    statement.references = cited or UNSET
        return claims

    def _finish(self, snak: _JsonSnak, datatypes: dict[str, str], snak_hash: str | None = None) -> None:
        snak.hash, snak.datatype = snak_hash, datatypes.get(snak.property)
        if snak.datavalue is not _NO_VALUE and not (stored := bytes(snak.datavalue)).endswith(
            b'"type":"string"}'
        ):
            snak.datavalue = self._values[stored]

    def _value_layout(self, stored: bytes) -> str | None:
        data = _decode_value(stored)
        if layout := self._layout(data.type, data.value):
            return layout
        normal = json.decode(self._values[stored])
        return (
            hashes.unparsable_layout(data.type, normal.get("value"), normal["error"])
            if "error" in normal
            else None
        )

    def _hash(self, snak: _JsonSnak) -> str | None:
        """None for a value that has no known recipe."""
        if snak.snaktype != "value":
            return hashes.empty_snak(snak.snaktype, snak.property)
        layout = self._layouts[bytes(snak.datavalue) or b"{}"]
        return layout and hashes.value_snak(snak.property, layout)

    def _reference(self, stored: bytes, datatypes: dict[str, str]) -> tuple[Raw, list[str]]:
        """With the properties of its snaks."""
        reference = _decode_reference(stored)
        reference.snaks = grouped = _by_property(reference.snaks, reference.snaks_order)
        reference.snaks_order = list(grouped)
        snaks = [snak for group in grouped.values() for snak in group]
        known = [snak_hash for snak in snaks if (snak_hash := self._hash(snak))]
        if len(known) == len(snaks):
            reference.hash = hashes.reference(known)
        elif not reference.hash:
            reference.hash = hashes.sha1(stored.decode())
        for snak in snaks:
            self._finish(snak, datatypes)
        return Raw(_encode(reference)), reference.snaks_order
