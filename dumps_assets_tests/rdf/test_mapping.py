"""Rules that the fixture wikis do not show, and the parsers under arbitrary input."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from fractions import Fraction
from xml.etree import ElementTree

import pyoxigraph
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dumps_assets.errors import Fault
from dumps_assets.sources.text import UnreadableText
from dumps_assets.sources.text.addresses import StoredRow, parse_content_address
from dumps_assets.sources.text.blobs import MAX_TEXT_BYTES, inflate
from dumps_assets.wikibase.file_rows import parse_metadata
from dumps_assets.wikibase.mapping import dates, hashes, quantities
from dumps_assets.wikibase.mapping.context import Context, Options, PropertyInfo, Site
from dumps_assets.wikibase.mapping.entities import Converter, Revision, Unreadable
from dumps_assets.wikibase.mapping.mathml import _ALIASES, MATHML, mathml
from dumps_assets.wikibase.mapping.serialise import Turtle, ntriples
from dumps_assets.wikibase.mapping.vocabulary import EARTH, GREGORIAN, JULIAN, EntitySource
from dumps_assets.wikibase.units_file import read_units
from dumps_assets_tests.rdf.support import claims, graph, item, snak

BASE = "https://lights.example/entity/"
SOURCE = EntitySource("lights", BASE, "https://lights.example/data/", "wd", "", ("item", "property"))
DATATYPES = ["string", "url", "external-id", "commonsMedia", "geo-shape", "math", "entity-schema"]
TIME = {"time": "+2001-02-03T00:00:00Z", "timezone": 0, "before": 0, "after": 0, "precision": 11}


def convert(entity, **options):
    """An item as N-Triples, once its Turtle has proved to be the same graph."""
    context = Context(
        Options((SOURCE,), {"Q8": ("0.3048", "Q7")}, **options),
        {f"P{n}": PropertyInfo(datatype, "https://id.example/$1") for n, datatype in enumerate(DATATYPES, 1)},
        {"enwiki": Site("wikipedia", "en", "//en.example/wiki/$1")},
    )
    found = Converter(context).convert(
        Revision("item", "Q1", 1, "20260101000000"), json.dumps(entity).encode()
    )
    nodes, turtle = found.every_node(), Turtle(context.options.prefixes())
    assert graph(turtle.preamble + turtle(nodes), "ttl") == graph(ntriples(nodes))
    return ntriples(nodes)


def with_snaks(*snaks, **more):
    return item("Q1", claims=claims("Q1", *snaks, **more))


def with_text(text):
    entity = with_snaks(
        *(snak(f"P{number}", text) for number in range(1, 7)),
        snak("P9", {"text": text, "language": text + "x"}, "monolingualtext"),
        snak("P9", {"amount": "+1", "unit": f"x:{text}"}, "quantity"),
        snak("P9", {"latitude": 1, "longitude": 2, "globe": f"x:{text}"}, "globecoordinate"),
        snak("P9", TIME | {"calendarmodel": f"x:{text}"}, "time"),
    )
    entity["claims"]["P1"][0]["id"] = f"Q1${text}$"
    entity["labels"]["en"]["value"] = text
    return entity | {"sitelinks": {"enwiki": {"site": "enwiki", "title": text}}}


@given(st.text(st.characters(codec="utf-8") | st.sampled_from('"\\\n\r<> .@^u#\x7f'), max_size=30))
def test_wiki_text_stays_text(text):
    written = convert(with_text(text))
    assert written.count(b"\n") == convert(with_text("plain")).count(b"\n")
    triples = list(pyoxigraph.parse(written, pyoxigraph.RdfFormat.N_TRIPLES, lenient=True))
    assert len(triples) == written.count(b"\n")
    assert [each.object.value for each in triples if each.predicate.value.endswith("#label")] == [text]


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)
OLDEST = {
    "entity": ["item", 1],
    "label": {"en": "a"},
    "aliases": {"en": ["b"]},
    "links": {"enwiki": {"name": "A", "badges": ["Q5"]}},
    "claims": [
        {"m": ["value", 1, "string", "x"], "q": [["novalue", 2]], "g": "q1$1", "rank": 1, "refs": [[]]}
    ],
}


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@given(JSON)
def test_any_part_of_an_entity_may_be_anything(junk):
    values = [
        snak("P3", "id"),
        snak("P9", {"entity-type": "item", "numeric-id": 2}, "wikibase-entityid"),
        snak("P9", {"text": "a", "language": "en"}, "monolingualtext"),
        snak("P9", {"amount": "+2", "unit": BASE + "Q8", "upperBound": "+3", "lowerBound": "+1"}, "quantity"),
        snak("P9", {"latitude": 1, "longitude": 2, "precision": 1, "globe": EARTH}, "globecoordinate"),
        snak("P9", TIME | {"calendarmodel": JULIAN}, "time"),
    ]
    entity = with_snaks(snak("P1", "x"), qualifiers={"P9": values}, references=[{"snaks": {"P9": values}}])
    entity["sitelinks"] = {"enwiki": {"site": "enwiki", "title": "A", "badges": ["Q5"]}}
    readable = 0
    for whole in (entity, OLDEST):
        for parent, key in {(id(parent), key): (parent, key) for parent, key in places(whole)}.values():
            kept, parent[key] = parent[key], junk
            try:
                with suppress(Unreadable):
                    readable += len(graph(convert(whole))) > 0
            finally:
                parent[key] = kept
    assert readable > 20  # a bad value costs its own triple, not the entity


@pytest.mark.parametrize("oldest", [False, True])
def test_a_coordinate_keeps_the_sign_of_zero(oldest):
    place = {"globe": EARTH, "latitude": 777, "longitude": 777}
    entity = with_snaks(snak("P9", place, "globecoordinate"))
    if oldest:
        entity = OLDEST | {"claims": [{"m": ["value", 9, "globecoordinate", place], "g": "q1$1"}]}
    stored = json.dumps(entity, separators=(",", ":")).replace("777", "-0").encode()
    found = Converter(Context(Options((SOURCE,)), {}, {})).convert(
        Revision("item", "Q1", 1, "2" * 14), stored
    )
    assert b'"Point(-0 -0)"' in ntriples(found.truthy)


def test_an_entity_that_would_swell_past_the_limit_is_refused():
    form = {"id": "L1-F1", "grammaticalFeatures": ["Q1"] * 1_200_000}
    lexeme = {"type": "lexeme", "language": "Q1", "lexicalCategory": "Q1", "forms": [form]}
    converter = Converter(Context(Options((SOURCE,)), {}, {}))
    with pytest.raises(Unreadable, match="over the limit"):
        converter.convert(Revision("lexeme", "L1", 1, "2" * 14), json.dumps(lexeme).encode())


def test_broken_values_are_marked_on_request():
    entity = with_snaks(snak("P9", TIME | {"time": "+2001-13-01T00:00:00Z", "calendarmodel": JULIAN}, "time"))
    assert b"broken" not in convert(entity)
    marked = convert(entity, mark_broken_values=True)
    assert b'#comment> "broken ps:P9 triple, please ignore"@en' in marked
    assert b'#comment> "broken wdt:P9 triple, please ignore"@en' in marked


def test_a_reference_to_an_entity_schema_keeps_its_stored_hash():
    schema = snak("P7", {"id": "E10", "entity-type": "entity-schema"}, "wikibase-entityid")
    written = convert(with_snaks(schema, references=[{"hash": "a" * 40, "snaks": {"P7": [schema]}}])).decode()
    assert f"/reference/{'a' * 40}> <https://lights.example/prop/reference/P7> <{BASE}E10> ." in written


def test_somevalue_labels_follow_todays_wikibase():
    parent = "M2-CD6DABFE-EE45-417F-A71B-E60AE127B27F"
    namespaces = "http://www.wikidata.org/prop/statement/", "https://commons.wikimedia.org/value/"
    assert hashes.somevalue_label(parent, *namespaces, "P24") == "48bb6cc99fb0e760f900a95c3ade85ae"


def test_math_is_mathml():
    assert (
        f'<msup><mi>x</mi><mn>2</mn></msup></mrow></math>"^^<{MATHML}>'
        in convert(with_snaks(snak("P6", "x^2"))).decode()
    )
    assert "".join(ElementTree.fromstring(mathml(r"a<\pi\text{<b>}")).itertext()) == "a<π<b>"
    for tex in ("x^", r"\href{javascript:x}{y}", r"\def\a{\a\a}\a", "{" * 5000, "x" * 10_001):
        assert ElementTree.fromstring(mathml(tex)).find("{*}merror/{*}mtext").text == tex


def test_math_knows_the_command_names_of_mediawiki():
    assert mathml(r"x \isin \R^n \and \infin") == mathml(r"x \in \mathbb{R}^n \land \infty")
    assert "R" in ElementTree.fromstring(mathml(r"\begin{matrix}a\\R\end{matrix}")).itertext()
    for alias in _ALIASES:
        written = mathml(f"\\{alias} x")
        assert "\\" not in written, alias


@pytest.mark.parametrize(
    ("concept_uri", "top"),
    [("x:/entity/", "x:/"), ("x:/my-entity/", "x:/my-"), ("x:/id/", "x:/id/")],
)
def test_predicates_lie_beside_the_entities(concept_uri, top):
    assert replace(SOURCE, concept_uri=concept_uri).namespaces()["t"] == f"{top}prop/direct/"


@given(
    st.lists(st.sampled_from([*'{}^_&<>"x1\0\\', r"\frac", r"\text", r"\color", "&#x0;", r"\left"])).map(
        "".join
    )
)
def test_any_formula_gives_well_formed_xml(tex):
    assert ElementTree.fromstring(mathml(tex)).tag == f"{{{MATHML}}}math"


@given(st.dates(date(1, 3, 1), date(9000, 1, 1)).filter(lambda day: day.month > 2))
def test_julian_dates_trail_by_the_skipped_leap_days(day):
    stored = f"+{day.isoformat()}T00:00:00Z"
    gregorian = day + timedelta(day.year // 100 - day.year // 400 - 2)
    assert dates.time_literal(stored, 11, JULIAN).startswith(f'"{gregorian.isoformat()}T')
    assert dates.time_literal(stored, 11, GREGORIAN).startswith(f'"{day.isoformat()}T')


@given(st.from_regex(r"[-+]\d{1,17}-[01]\d-[0-3]\dT00:00:[0-6]0Z", fullmatch=True), st.integers(0, 14))
def test_any_stored_time_is_refused_or_gives_a_real_date(stored, precision):
    with suppress(ValueError):
        stored = dates.normalise(stored)
        written = dates.time_literal(stored, precision, JULIAN).split('"')[1]
        assert written == stored or "01-01" <= written[-15:-10] <= "12-31"
        assert written.isascii()


DECIMALS = st.from_regex(r"[-+](0|[1-9][0-9]{0,40})(\.[0-9]{1,20})?", fullmatch=True)


@given(DECIMALS, DECIMALS)
def test_unbounded_quantities_are_multiplied_exactly(amount, factor):
    [product] = quantities.convert((quantities.decimal(amount),), factor)
    assert Fraction(product) == Fraction(amount) * Fraction(factor)


@given(st.sampled_from(["", "tt:", "es:DB://", "es:DB://c/1?flags="]), st.text(), st.binary())
def test_any_address_or_stored_text_is_read_or_refused(start, rest, stored):
    with suppress(UnreadableText):
        place = parse_content_address(start + rest)
        assert isinstance(place, StoredRow) or place.row.id >= 0
    with suppress(UnreadableText):
        assert isinstance(inflate(stored, MAX_TEXT_BYTES), bytes)
    assert all(isinstance(part, dict) for part in parse_metadata(stored))


@pytest.mark.parametrize("nested", [b"a:1:{i:0;" * 10_000, b'{"data":' * 10_000 + b"1" + b"}" * 10_000])
def test_deeply_nested_file_metadata_counts_as_none(nested):
    assert parse_metadata(nested) == ({}, {})


@pytest.mark.parametrize(
    "content",
    [
        '{"Q9": {"factor": "0.30", "unit": "Q7", "label": "pied carré"}}'.encode("utf-8-sig"),
        '{"q9": {"factor": 0.30, "unit": " Q7"}}'.encode("utf-16"),
        b'{"Q9": ["3.0e-1", "Q7"]}',
    ],
)
def test_units_file_keeps_the_digits_of_factors(tmp_path, content):
    (tmp_path / "units.json").write_bytes(content)
    assert read_units(tmp_path / "units.json") == {"Q9": ("0.30", "Q7")}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"Q9": {"factor": "1,000", "unit": "Q7"}}', "Q9: the factor '1,000'"),
        ('{"Q9": {"factor": "0", "unit": "Q7"}}', "not a positive number"),
        ('{"Q9": {"factor": "1"}}', "Q9 needs a factor and a unit"),
        ('{"foot": ["1", "Q7"]}', "'foot' is not an item id"),
        ('{"Q9": ["1", "Q7"], "Q9": ["2", "Q7"]}', "given twice"),
        ('{"Q9": ["1", "Q7"],\n}', "line"),
        ("[]", "one JSON object"),
    ],
)
def test_a_bad_units_file_is_refused_with_its_cause(tmp_path, content, words):
    (tmp_path / "units.json").write_text(content)
    with pytest.raises(Fault, match=words):
        read_units(tmp_path / "units.json")
