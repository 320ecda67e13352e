"""Names of value, reference and blank nodes: digests of PHP's old serialization of each value."""

import hashlib
from collections.abc import Iterable
from json.encoder import encode_basestring_ascii

from dumps_assets.wikibase.mapping.terms import json_float

_MODEL = "Wikibase\\DataModel\\"
_ID_CLASSES = {
    "item": _MODEL + "Entity\\ItemId",
    "property": _MODEL + "Entity\\NumericPropertyId",
    "lexeme": "Wikibase\\Lexeme\\Domain\\Model\\LexemeId",
    "form": "Wikibase\\Lexeme\\Domain\\Model\\FormId",
    "sense": "Wikibase\\Lexeme\\Domain\\Model\\SenseId",
    "mediainfo": "Wikibase\\MediaInfo\\DataModel\\MediaInfoId",
}
_VALUE_SNAK = _MODEL + "Snak\\PropertyValueSnak"
_EMPTY_SNAKS = {"somevalue": "PropertySomeValueSnak", "novalue": "PropertyNoValueSnak"}


def md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def sha1(text: str) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


def _string(text: str) -> str:
    return f's:{len(text.encode())}:"{text}";'


def _object(name: str, body: str) -> str:
    return f'C:{len(name)}:"{name}":{len(body.encode())}:{{{body}}}'


def _decimal(number: str) -> str:
    return _object("DataValues\\DecimalValue", f's:{len(number)}:"{number}";')


def _json_string(text: str) -> str:
    return encode_basestring_ascii(text).replace("/", "\\/")


def string_layout(text: str) -> str:
    return _object("DataValues\\StringValue", text)


def monolingual_layout(language: str, text: str) -> str:
    return _object("DataValues\\MonolingualTextValue", f"a:2:{{i:0;{_string(language)}i:1;{_string(text)}}}")


def time_layout(time: str, zone: int, before: int, after: int, precision: int, calendar: str) -> str:
    body = f'["{time}",{zone},{before},{after},{precision},{_json_string(calendar)}]'
    return _object("DataValues\\TimeValue", body)


def quantity_layout(numbers: tuple[str, ...], unit: str) -> str:
    """`numbers` is an amount, or an amount with its upper and lower bound."""
    body = f"i:0;{_decimal(numbers[0])}i:1;{_string(unit)}"
    if len(numbers) == 1:
        return _object("DataValues\\UnboundedQuantityValue", f"a:2:{{{body}}}")
    _, upper, lower = numbers
    return _object("DataValues\\QuantityValue", f"a:4:{{{body}i:2;{_decimal(upper)}i:3;{_decimal(lower)}}}")


def coordinate_layout(latitude: str, longitude: str, precision: str, globe: str) -> str:
    body = f"[{latitude},{longitude},null,{precision},{_json_string(globe)}]"
    return _object("DataValues\\Geo\\Values\\GlobeCoordinateValue", body)


def _serialized(value: object) -> str:
    match value:
        case str():
            return _string(value)
        case bool():
            return f"b:{value:d};"
        case int():
            return f"i:{value};"
        case float():
            return f"d:{json_float(value).upper()};"
        case dict() | list():
            members = value.items() if isinstance(value, dict) else enumerate(value)
            body = "".join(_serialized(key) + _serialized(each) for key, each in members)
            return f"a:{len(value)}:{{{body}}}"
    return "N;"


def unparsable_layout(kind: str, value: object, error: str) -> str:
    return _object("DataValues\\UnDeserializableValue", _serialized([kind, value, error]))


def entity_layout(entity_type: str, entity_id: str) -> str | None:
    """None for a type, such as an entity schema, whose layout is not known."""
    name = _ID_CLASSES.get(entity_type)
    return name and _object(_MODEL + "Entity\\EntityIdValue", _object(name, entity_id))


def value_snak(property_id: str, layout: str) -> str:
    return sha1(_object(_VALUE_SNAK, f'a:2:{{i:0;s:{len(property_id)}:"{property_id}";i:1;{layout}}}'))


def empty_snak(snak_type: str, property_id: str) -> str:
    return sha1(_object(f"{_MODEL}Snak\\{_EMPTY_SNAKS[snak_type]}", property_id))


def reference(snak_hashes: Iterable[str]) -> str:
    return sha1("|".join(sorted(set(snak_hashes))))


def somevalue_label(parent: str, predicate_namespace: str, value_namespace: str, property_id: str) -> str:
    return md5(f"{parent}-{predicate_namespace}-{value_namespace}-{empty_snak('somevalue', property_id)}")
