"""Awkward values arrive exactly, whichever way a wiki is read."""

import pytest

from dumps_assets.tables.read_range import ReadRange
from dumps_assets_tests.support.project import OCTOBER

ODD = b"\xff\xfe half \xe2\x82"
WIDE = "🦉\x00 \t\n'\"\\ "


@pytest.fixture(
    params=[{}, {"batch_rows": 250}, {"whole_wiki_rows": 0}], ids=["whole", "pieces", "binary rows"]
)
def pieces(request):
    """With the last setting, even the smallest table goes through the compiled decoder."""
    return request.param


def by(rows, key):
    return {row[key]: row for row in rows}


def test_awkward_values(one_wiki, pieces):
    project = one_wiki(pieces=pieces)
    big = bytes(range(256)) * 65536
    project.sql(
        """
        ALTER TABLE revision MODIFY rev_deleted TINYINT(1) NOT NULL, MODIFY rev_minor_edit INT NOT NULL;
        ALTER TABLE page_props MODIFY pp_value LONGBLOB NOT NULL;
        INSERT INTO revision (rev_id, rev_page, rev_actor, rev_timestamp, rev_deleted, rev_len, rev_minor_edit)
            VALUES (4294967295, 4294967295, 1, '20261001000000', 12, 4294967295, 2);
        INSERT INTO page_props VALUES
            (900001, 'odd', %s, 16777215), (900002, 'wide', %s, 0.1), (900003, 'big', %s, NULL),
            (900003, 'small', '', NULL), (900004, 'edge', REPEAT('x', 1024), NULL);
        INSERT INTO categorylinks (cl_from, cl_to, cl_timestamp) VALUES
            (900001, 'Zero', '0000-00-00 00:00:00'), (900002, 'Summer', '2024-06-07 18:33:26');
        UPDATE user SET user_name = %s WHERE user_id = 1;
        DELETE FROM langlinks;
        """,
        [ODD, WIDE.encode(), big, ODD],
    )
    assert project.snapshot(OCTOBER) == {}

    revision = by(project.rows("revision", OCTOBER, "wiki"), "rev_id")[4294967295]
    assert (revision["rev_page"], revision["rev_len"], revision["rev_deleted"]) == (
        4294967295,
        4294967295,
        12,
    )
    assert (revision["rev_actor"], revision["rev_minor_edit"]) == (None, True)
    props = by(project.rows("page_props", OCTOBER, "wiki"), "pp_propname")
    assert (props["odd"]["pp_value"], props["odd"]["pp_value_binary"]) == ("\ufffd\ufffd half \ufffd", ODD)
    assert props["odd"]["pp_sortkey"] == 16777215
    assert (props["wide"]["pp_value"], props["small"]["pp_value"]) == (WIDE, "")
    assert (props["big"]["pp_value_binary"], props["edge"]["pp_value"]) == (big, "x" * 1024)
    links = by(project.rows("categorylinks", OCTOBER, "wiki"), "cl_to")
    assert links["Zero"]["cl_timestamp"] == "0000-00-00 00:00:00"
    assert links["Summer"]["cl_timestamp"] == "2024-06-07 18:33:26"
    assert by(project.rows("user", OCTOBER, "wiki"), "user_id")[1]["user_name_binary"] == ODD
    assert project.rows("langlinks", OCTOBER, "wiki") == []
    findings = project.partition("user", OCTOBER, "wiki").manifest().findings
    assert any("1 values of user_name are not UTF-8" in finding.message for finding in findings)


def test_a_number_that_does_not_fit_fails_its_table_alone(one_wiki, pieces):
    project = one_wiki(pieces=pieces)
    project.sql("UPDATE content SET content_size = 4294967295 LIMIT 50")
    lacking = project.snapshot(OCTOBER)
    assert list(lacking) == ["wiki:content"]
    assert (
        lacking["wiki:content"].cause == "content.content_size holds a value that does not fit the type int"
    )


def test_skewed_and_repeated_keys_lose_no_row(one_wiki):
    project = one_wiki(pieces={"batch_rows": 3000})
    project.sql(
        """
        INSERT INTO langlinks SELECT 1000 + seq * 100000, 'sparse', '' FROM seq_1_to_2100;
        INSERT INTO langlinks SELECT 300000000 + seq, 'dense', '' FROM seq_1_to_20000;
        INSERT INTO langlinks SELECT 300010000, seq, '' FROM seq_1_to_7000;
        INSERT INTO langlinks SELECT 4294967295, seq, '' FROM seq_1_to_3500;
        INSERT INTO image (img_name) SELECT CONCAT('Bild ', x'FF', '''', seq) FROM seq_1_to_7000;
        """
    )
    assert project.snapshot(OCTOBER, ["langlinks", "image"]) == {}
    rows = sorted(
        (row["ll_from"], row["ll_lang"].encode()) for row in project.rows("langlinks", OCTOBER, "wiki")
    )
    assert rows == sorted(project.sql("SELECT ll_from, ll_lang FROM langlinks"))
    names = [row["img_name"] for row in project.rows("image", OCTOBER, "wiki")]
    assert [(len(names),)] == [(len(set(names)),)] == project.sql("SELECT COUNT(*) FROM image")
    assert sum(isinstance(piece, ReadRange) for piece in project.engine.ran) < 25


def test_pieces_are_bounded_by_bytes(one_wiki):
    project = one_wiki(pieces={"whole_wiki_rows": 0, "batch_bytes": 50_000})
    project.sql(
        "DELETE FROM page_props; INSERT INTO page_props SELECT seq, 'p', REPEAT('x', 1000), 0 FROM seq_1_to_300"
    )
    assert project.snapshot(OCTOBER, ["page_props"]) == {}
    files = project.partition("page_props", OCTOBER, "wiki").manifest().files
    assert sum(file.rows for file in files) == 300
    assert max(file.rows for file in files) <= 50


def test_a_piece_ends_early_at_long_values(one_wiki):
    project = one_wiki(pieces={"whole_wiki_rows": 0, "batch_bytes": 1_000_000})
    project.sql(
        "DELETE FROM page_props; INSERT INTO page_props SELECT seq DIV 3, seq, REPEAT('x', 60000), 0 FROM seq_3_to_502"
    )
    assert project.snapshot(OCTOBER, ["page_props"]) == {}
    rows = project.rows("page_props", OCTOBER, "wiki")
    assert sorted(int(row["pp_propname"]) for row in rows) == list(range(3, 503))
    assert {len(row["pp_value"]) for row in rows} == {60000}
    assert max(file.rows for file in project.partition("page_props", OCTOBER, "wiki").manifest().files) < 150
