"""Times, quantities and coordinates: the values that have a node of their own."""

from collections.abc import Callable
from decimal import Decimal
from sys import intern
from typing import Any

import orjson
from msgspec import Struct

from dumps_assets.wikibase.mapping import dates, hashes, quantities
from dumps_assets.wikibase.mapping.context import Graph, Note, Options
from dumps_assets.wikibase.mapping.layouts import Fields
from dumps_assets.wikibase.mapping.memo import Memo
from dumps_assets.wikibase.mapping.strictness import checked_iri
from dumps_assets.wikibase.mapping.terms import float_text, json_float, literal, trim
from dumps_assets.wikibase.mapping.vocabulary import DECIMAL, DOUBLE, EARTH, INTEGER, UNIT_ONE, Node, T

# The simple value, the value node and the normalized value; the last two may be empty.
Objects = tuple[str, str, str]

_A_TIME, _TIME, _TIME_PRECISION, _ZONE, _CALENDAR = (
    T["a wikibase:TimeValue"],
    *(T[f"wikibase:time{name}"] for name in ("Value", "Precision", "Timezone", "CalendarModel")),
)
_A_QUANTITY, _AMOUNT, _UPPER, _LOWER, _UNIT, _NORMALIZED = (
    T["a wikibase:QuantityValue"],
    *(T[f"wikibase:quantity{name}"] for name in ("Amount", "UpperBound", "LowerBound", "Unit", "Normalized")),
)


def _degrees(number: Any) -> float:
    if type(number) not in (int, float) or not -360 <= number <= 360:
        raise ValueError("not an angle")
    return float(number)


def some_text(text: Any) -> str:
    if not isinstance(text, str) or not text:
        raise ValueError("text is missing")
    return text


def _known_iri(text: Any) -> tuple[str, list[Note]]:
    graph = Graph()
    return checked_iri(graph, trim(some_text(text))), graph.notes


class _Time(Struct, gc=False):
    objects: Objects
    name: str
    node: Node
    notes: list[Note]
    layout: str


def _numbers(quantity: Fields) -> tuple[str, ...]:
    """The amount, with its upper and lower bound if it has them."""
    amount = quantities.decimal(quantity.amount)
    if quantity.upper_bound is None and quantity.lower_bound is None:
        return (amount,)
    upper, lower = quantities.decimal(quantity.upper_bound), quantities.decimal(quantity.lower_bound)
    if not Decimal(lower) <= Decimal(amount) <= Decimal(upper):
        raise ValueError("the amount is outside its bounds")
    return amount, upper, lower


def _place(coordinate: Fields) -> tuple[float, float, float | None, str]:
    return (
        _degrees(float(coordinate.latitude)),
        _degrees(float(coordinate.longitude)),
        None if coordinate.precision is None else _degrees(coordinate.precision),
        EARTH if coordinate.globe is None else some_text(coordinate.globe),
    )


def _coordinate_layout(value: Fields) -> str:
    latitude, longitude, precision, globe = _place(value)
    step = "null" if precision is None else json_float(precision)
    return hashes.coordinate_layout(json_float(latitude), json_float(longitude), step, globe)


class ValueNodes:
    """By type: `readers` add a value's nodes to a graph and give its objects; `layouts` go into hashes."""

    def __init__(self, options: Options) -> None:
        self.readers = {"time": self._time, "quantity": self._quantity, "globecoordinate": self._coordinate}
        self.layouts: dict[str, Callable[[Fields], str]] = {
            "time": lambda value: self._known_time(value).layout,
            "quantity": lambda value: hashes.quantity_layout(_numbers(value), some_text(value.unit)),
            "globecoordinate": _coordinate_layout,
        }
        self._namespace = options.sources[0].namespaces()["v"]
        self._unit_base = options.source_of("item").concept_uri
        self._units = options.units
        self._iris = Memo(_known_iri)  # calendars, units and globes
        self._times = Memo(self._time_node, room=8_000_000)

    def _iri(self, graph: Graph, text: str) -> str:
        term, notes = self._iris[text]
        graph.notes += notes
        return term

    def _known_time(self, value: Fields) -> _Time:
        fields = value.time, value.timezone, value.before, value.after, value.precision, value.calendarmodel
        return self._times[orjson.dumps(fields)]

    def _time(self, graph: Graph, value: Fields) -> Objects:
        time = self._known_time(value)
        graph.shared[time.name] = time.node
        graph.notes += time.notes
        return time.objects

    def _time_node(self, fields: bytes) -> _Time:
        stored, zone, before, after, precision, calendar = orjson.loads(fields)
        time = dates.normalise(stored)
        if not type(zone) is type(precision) is type(before) is type(after) is int:
            raise ValueError("a time has a number that is not whole")
        if not (-12 * 3600 <= zone <= 14 * 3600 and 0 <= precision <= 14 and before >= 0 and after >= 0):
            raise ValueError("a time has a number out of range")
        layout = hashes.time_layout(time, zone, before, after, precision, calendar)
        name, simple = hashes.md5(layout), dates.time_literal(time, precision, calendar)
        subject, (calendar_iri, notes) = f"<{self._namespace}{name}>", self._iris[calendar]
        pairs = [
            _A_TIME,
            f"{_TIME} {simple}",
            # Nearly all times share these three, so the cache holds each once.
            intern(f'{_TIME_PRECISION} "{precision}"{INTEGER}'),
            intern(f'{_ZONE} "{zone}"{INTEGER}'),
            intern(f"{_CALENDAR} {calendar_iri}"),
        ]
        return _Time((simple, subject, ""), name, (subject, pairs), notes, layout)

    def _node(self, graph: Graph, name: str, pairs: list[str]) -> str:
        subject = f"<{self._namespace}{name}>"
        graph.shared[name] = subject, pairs
        return subject

    def _quantity_node(self, graph: Graph, numbers: tuple[str, ...], unit: str) -> str:
        unit_iri = self._iri(graph, UNIT_ONE if unit == "1" else unit)
        pairs = [_A_QUANTITY, f'{_AMOUNT} "{numbers[0]}"{DECIMAL}', f"{_UNIT} {unit_iri}"]
        if len(numbers) > 1:
            pairs += f'{_UPPER} "{numbers[1]}"{DECIMAL}', f'{_LOWER} "{numbers[2]}"{DECIMAL}'
        return self._node(graph, hashes.md5(hashes.quantity_layout(numbers, unit)), pairs)

    def _quantity(self, graph: Graph, value: Fields) -> Objects:
        numbers, unit = _numbers(value), value.unit
        node = self._quantity_node(graph, numbers, unit)
        normalized = ""
        if (unit_id := unit.removeprefix(self._unit_base)) in self._units:
            factor, standard = self._units[unit_id]
            normalized = node
            if standard != unit_id:
                converted = quantities.convert(numbers, factor)
                normalized = self._quantity_node(graph, converted, self._unit_base + standard)
            # The links have names of their own: another entity may hold one of the nodes without its link.
            for linked in (node, normalized):
                graph.shared[hashes.md5(linked + normalized)] = linked, [f"{_NORMALIZED} {normalized}"]
        return f'"{numbers[0]}"{DECIMAL}', node, normalized

    def _coordinate(self, graph: Graph, value: Fields) -> Objects:
        latitude, longitude, precision, globe = _place(value)
        north, east = float_text(latitude), float_text(longitude)
        step = "" if precision is None else float_text(precision)
        point = f"Point({east} {north})"
        if globe != EARTH:
            point = f"<{globe.replace('>', '%3E')}> {point}"
        pairs = [
            T["a wikibase:GlobecoordinateValue"],
            f'{T["wikibase:geoLatitude"]} "{north}"{DOUBLE}',
            f'{T["wikibase:geoLongitude"]} "{east}"{DOUBLE}',
            f'{T["wikibase:geoPrecision"]} "{step or float_text(1 / 3600)}"{DOUBLE}',
            f"{T['wikibase:geoGlobe']} {self._iri(graph, globe)}",
        ]
        if precision is None:
            pairs.append(T["a wikibase:GeoAutoPrecision"])
        node = self._node(graph, hashes.md5(f"{north}|{east}|{step}|{globe}"), pairs)
        return f"{literal(point)}^^{T['geo:wktLiteral']}", node, ""
