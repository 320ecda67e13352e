import time
from contextlib import suppress
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dumps_assets.history.expiry import UnreadableError, block_expiry
from dumps_assets.history.logs import FACTS, MAX_PARAMS, LogRow, read_log, read_logs
from dumps_assets.history.site import WikiContext
from dumps_assets.sources.php import MAX_DEPTH, unserialize
from dumps_assets_tests.history.sketch import moment, namespace_rows, php

SITE = WikiContext.from_mapping(namespace_rows(), 0)
LOGGED = int(moment(10).timestamp())


def read(event_type, params, comment=None, title="Ada_Lee", hidden=False):
    return read_log(LogRow(1, event_type, "", LOGGED, title, params, hidden, comment), SITE)


@pytest.mark.parametrize(
    ("event_type", "params", "comment", "expected"),
    [
        (
            "rename",
            php({"4::olduser": "Élm", "5::newuser": 40417}),
            None,
            {"old_name": "Élm", "name": "40417"},
        ),
        ("rename", "Bea Lee", None, {"old_name": "Ada Lee", "name": "Bea Lee"}),
        ("rename", "Ada\nBea\n12", "[[User:X|X]] [[User:Y|Y]]", {"old_name": "Ada", "name": "Bea"}),
        ("rename", "", "[[Benutzer:Ada|Ada]] zu [[Benutzer:Bea|Bea]]", {"old_name": "Ada", "name": "Bea"}),
        ("rename", "", "by request", {"usable": False}),
        ("rename", None, "per [[WP:Renames|request]] of [[User:Cy|Cy]]", {"usable": False}),
        (
            "rename",
            "",
            "[[WP:Renames|Asked]]: [[User:Ada_Lee|Ada Lee]] ([[User talk:Ada_Lee|talk]]) to [[User:Bea|Bea]]",
            {"old_name": "Ada Lee", "name": "Bea"},
        ),
        ("rename", 'a:1:{s:1:"cut', None, {"usable": False}),
        ("create", "7", "asked by [[User:Cy|Cy]]", {"user_id": 7}),
        ("create", php({"4::userid": "7"}), None, {"user_id": 7}),
        ("create", "", "made [[Benutzer:Cy_Oak|Cy]]", {"name": "Cy Oak", "name_is_from_title": False}),
        ("create", "", "see [[Talk:Cy]], [[User:Cy]]", {"name": "Ada Lee", "name_is_from_title": True}),
        ("altergroups", "sysop\n", None, {"members": []}),
        ("altergroups", "sysop\n(none)", None, {"members": []}),
        (
            "alterblocks",
            php({"5::duration": "infinity", "6::flags": ["nocreate", "noemail"]}),
            None,
            {"members": ["nocreate", "noemail"]},
        ),
        ("altergroups", "\nbot, sysop", None, {"members": ["bot", "sysop"], "removed": None}),
        ("altergroups", "", "=bot,sysop", {"members": ["bot", "sysop"], "removed": None}),
        ("altergroups", "", "+ipblock-exempt -sysop", {"members": ["ipblock-exempt"], "removed": ["sysop"]}),
        ("altergroups", "", "trusted", {"usable": False}),
        (
            "alterblocks",
            "1 day 12 hours\nnocreate",
            None,
            {"members": ["nocreate"], "block_expiration": "20210111120000"},
        ),
        ("alterblocks", "", None, {"members": [], "block_expiration": "indefinite"}),
        (
            "alterblocks",
            php({"5::duration": "never"}),
            None,
            {"members": [], "block_expiration": "indefinite"},
        ),
        (
            "alterblocks",
            "a good while\nnoemail",
            None,
            {"members": ["noemail"], "block_expiration": None, "usable": True},
        ),
        ("move", "Talk:Elm tree\n1", None, {"target_namespace": 1, "target_title": "Elm_tree"}),
        ("move", "wp : Elm", None, {"target_namespace": 4, "target_title": "Elm"}),
        ("move", ":\u200eElm\u00a0 wiki:A:b", None, {"target_namespace": 4, "target_title": "A:b"}),
        ("move", "Saga: Elm", None, {"target_namespace": 0, "target_title": "Saga:_Elm"}),
        ("move", "Talk", None, {"target_namespace": 0, "target_title": "Talk"}),
        ("move", "", None, {"usable": False}),
    ],
)
def test_every_form_of_log_row(event_type, params, comment, expected):
    facts = read(event_type, params, comment)
    assert {name: getattr(facts, name) for name in expected} == expected


def test_parameters_become_text():
    nested = {"a": True, "b": 7, "c": None, "d": ["é", {"expiry": None}], 5: 'x";'}
    assert dict(read("merge", php(nested)).params) == {
        "a": "true",
        "b": "7",
        "c": None,
        "d": '["é",{"expiry":null}]',
        "5": 'x";',
    }
    assert read("merge", "a:1:{i:0;d:0.5;}").params == [("0", "0.5")]
    assert read("merge", None).params == []
    for text in "Elm\n1", 'a:1:{i:0;O:8:"stdClass":0:{}}', 'a:1:{i:0;s:3:"Élm";}':
        assert read("merge", text).params == [("unparsed", text)]


@pytest.mark.parametrize(
    ("duration", "logged", "zone", "expected"),
    [
        ("1 Month", 31, "UTC", "20210303000000"),
        ("1 fortnight 2 weeks, 90 minutes", 1, "UTC", "20210129013000"),
        ("1 year 1 second", 1, "UTC", "20220101000001"),
        ("6 months", 10, "Europe/Berlin", "20210709230000"),
        ("1 day", 87, "Europe/Berlin", "20210328230000"),
        ("24 hours", 87, "Europe/Berlin", "20210329000000"),
        ("1 month", 32, "America/New_York", "20210304000000"),
        ("2021-05-06T07:08:09", 1, "Europe/Berlin", "20210506070809"),
        ("2021-05-06T07:08:09Z", 1, "UTC", "20210506070809"),
        ("2021-05-06T07:08:09+02:00", 1, "UTC", "20210506050809"),
        ("Fri, 15 Jan 2021 08:00:00 GMT", 1, "UTC", "20210115080000"),
        ("15 January 2021 08:00:00 -0100", 1, "UTC", "20210115090000"),
        ("06 May 2021", 1, "UTC", "20210506000000"),
        ("20210506070809", 1, "UTC", "20210506070809"),
        ("07:08", 10, "UTC", "20210110070800"),
    ],
)
def test_block_expiry(duration, logged, zone, expected):
    assert (
        f"{block_expiry(duration, int(moment(logged).timestamp()), ZoneInfo(zone)):%Y%m%d%H%M%S}" == expected
    )


@pytest.mark.parametrize(("name", "key"), [("europe/berlin", "Europe/Berlin"), ("utc", "UTC"), (None, "UTC")])
def test_a_time_zone_is_named_as_php_allows(name, key):
    assert WikiContext.from_mapping(namespace_rows(name), 0).zone.key.lower() == key.lower()


@pytest.mark.parametrize(
    "duration", ["soon", "9999999999 years", "2021-02-31", "25:00", "6 Foo 2021", "1 day " * 99]
)
def test_an_unreadable_duration_is_refused(duration):
    with pytest.raises(UnreadableError, match="duration"):
        block_expiry(duration, LOGGED, SITE.zone)


@pytest.mark.parametrize(
    ("params", "comment", "cause"),
    [
        ("a:1:{i:0;" * 10_000 + "N;" + "}" * 10_000, None, f"nested more than {MAX_DEPTH} deep"),
        (php({"5::newuser": "x" * MAX_PARAMS}), None, f"longer than {MAX_PARAMS} characters"),
        ("a:999999999:{", None, "damaged"),
        ('a:1:{i:0;s:999999999:"";}', None, "not as long as it says"),
        ("", "[[" * 30_000, "names no"),
        ("", "[[a|" + "[[a|b" * 12_000, "names no"),
        ("", "+a" + "-a" * 30_000 + "!", "names no"),
        ("", "=" + "a ," * 20_000 + "!", "names no"),
    ],
    ids=range(8),
)
def test_bad_content_is_refused_quickly_and_by_name(params, comment, cause):
    started = time.process_time()
    for event_type in "rename", "altergroups":
        facts = read(event_type, params, comment)
        assert not facts.usable
        assert cause in facts.error
    assert time.process_time() - started < 1


KEYS = st.sampled_from(
    [
        "4::olduser",
        "5::newuser",
        "4::userid",
        "5::newgroups",
        "newmetadata",
        "expiry",
        "5::duration",
        "6::flags",
        "4::target",
    ]
)
SCALARS = st.none() | st.booleans() | st.integers(-(10**19), 10**19) | st.text(max_size=16)
VALUES = st.recursive(
    SCALARS, lambda inner: st.dictionaries(KEYS | st.text(max_size=3), inner, max_size=4), max_leaves=8
)
ARRAYS = st.dictionaries(KEYS, VALUES, max_size=4)
WORDS = [
    "1",
    "-3",
    "0",
    "31",
    "9999",
    "0001",
    "00010101000000",
    "99991231235959",
    "day",
    "years",
    "hour",
    "May",
    "Thu,",
    "GMT",
    "+2359",
    "-01-01",
    "T",
    "23:59",
    ":",
    "Z",
]
DURATIONS = st.lists(st.sampled_from([*WORDS, " ", " "]), max_size=7).map("".join)


@st.composite
def damaged(draw):
    text = php(draw(ARRAYS))
    cut = draw(st.integers(0, len(text)))
    return text[:cut] + draw(st.text('as:;{}"019é\n', max_size=3)) + text[cut + draw(st.integers(0, 2)) :]


@given(ARRAYS)
def test_serialized_arrays_come_back(array):
    assert unserialize(php(array).encode()) == array


@settings(max_examples=300)
@given(
    ARRAYS.map(php) | damaged() | DURATIONS | st.text() | st.none(),
    st.text("[]|+-=:User a,") | st.none(),
    st.text("0123456789.:/#@Af"),
)
def test_any_log_row_is_read_or_reported(params, comment, title):
    types = "rename", "create", "altergroups", "alterblocks", "move"
    rows = list(
        read_logs((LogRow(1, type, "", LOGGED, title, params, False, comment) for type in types), SITE)
    )
    batch = pa.record_batch(list(zip(*rows, strict=True)), schema=FACTS)
    assert all(row["usable"] or row["error"] for row in batch.to_pylist())


@settings(max_examples=300)
@given(DURATIONS, st.sampled_from(["UTC", "Pacific/Kiritimati", "America/Adak"]))
def test_any_duration_is_a_time_in_utc_or_refused(duration, zone):
    with suppress(UnreadableError):
        end = block_expiry(duration, LOGGED, ZoneInfo(zone))
        assert end.utcoffset().total_seconds() == 0 if duration.strip() else end is None
