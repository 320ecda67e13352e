import pytest
from hypothesis import given
from hypothesis import strategies as st

from dumps_assets.errors import UsageError
from dumps_assets.settings.wiki_list import parse_wiki_list, read_wiki_list
from dumps_assets_tests.support.project import SHARED

GROUPS = {"enwiki": "1", "be_x_oldwiki": "small", "de-wiki": "1"}


@given(
    separator=st.sampled_from([",", ";", "\t", " , ", "|", " "]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "Our wikis", "Wikis", "Wiki list, October 2026", "sep=;", "# a comment"]),
    header=st.sampled_from([(), ("wiki", "group", "size"), ("Wiki_DB", "GROUP", "Edits")]),
    quote=st.sampled_from(["", '"']),
    sizes=st.booleans(),
)
def test_a_list_reads_the_same_however_it_was_saved(separator, ending, title, header, quote, sizes):
    rows = [header, *((wiki, group, "1200")[: 2 + sizes] for wiki, group in GROUPS.items()), ("", "", "")]
    lines = [separator.join(f"{quote}{cell}{quote}" for cell in row) for row in rows]
    if separator != " " or header or " " not in title:
        lines.insert(0, title)
    assert parse_wiki_list(ending.join(lines), "list") == GROUPS


def test_a_byte_order_mark_reordered_columns_and_comments(tmp_path):
    (tmp_path / "wikis.csv").write_text("\ufeffGroup;Notes;Wiki\n1;big;enwiki # ours\n", encoding="utf-8")
    assert read_wiki_list(tmp_path / "wikis.csv") == {"enwiki": "1"}


def test_an_accent_is_the_same_however_it_was_typed():
    assert set(parse_wiki_list("a,caf\u00e9\nb,cafe\u0301", "list").values()) == {"café"}


def test_a_spreadsheets_total_and_empty_column_are_not_wikis():
    assert parse_wiki_list("db,,group,size\nenwiki,,1,5\nTotal,,,5", "list") == {"enwiki": "1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("enwiki,1\ndewiki,1\nEnwiki,2", "Enwiki is listed twice, on lines 1 and 3"),
        ("../enwiki,1\ndewiki,2", "line 1: '../enwiki' is not a wiki name"),
        ("../enwiki,big\ndewiki,2", "line 1: '../enwiki' is not a wiki name"),
        ("en wiki,1\ndewiki,2", "line 1: 'en wiki' is not a wiki name"),
        ("a;1\nb;1\nc;1\nnewwiki,1", "line 4: 'newwiki,1' is not a wiki name"),
        ("a;1\nnewwiki,1", "line 1: 'a;1' is not a wiki name"),
        ("a,1\nb,1\nnewwiki 1", "line 3: 'newwiki 1' is not a wiki name"),
        ("my wiki,big\ndewiki,2", "line 1: 'my wiki' is not a wiki name"),
        ("MyWiki\ndewiki,2", "line 1: MyWiki has no group"),
        ("MyWiki,main,large\ndewiki,2", "the size of MyWiki is not a number"),
        ("enwiki\ndewiki,2", "line 1: enwiki has no group"),
        ("enwiki,1\ndewiki", "line 2: dewiki has no group"),
        ("enwiki,a|b", r"'a\|b' is not a group name"),
        ("enwiki,1,dewiki,2", "the size of enwiki is not a number"),
        ("site,group\nenwiki,1", "line 1: this looks like a header, and no column is headed wiki"),
        ("group,size\n1,1200", "line 1: this looks like a header"),
        ("# none\n\n", "lists no wiki"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(UsageError, match=message):
        parse_wiki_list(text, "list")


@pytest.mark.skipif(not SHARED.exists(), reason="outside data")
def test_wikimedias_list():
    groups = read_wiki_list(SHARED / "fixtures" / "wiki-lists" / "grouped_wikis.csv")
    assert (len(groups), len(set(groups.values()))) == (982, 14)


@given(
    order=st.permutations(range(3)),
    header=st.sampled_from([("wiki", "group", "size"), ("Database name", "Parallel group", "Edits")]),
    size=st.sampled_from(["n/a", "#N/A", "", "1,200", "about 5 GB"]),
    separator=st.sampled_from(";\t|"),
)
def test_a_header_orders_the_columns_and_the_size_is_ignored(order, header, size, separator):
    rows = [header, *((wiki, group, size) for wiki, group in GROUPS.items())]
    assert parse_wiki_list("\n".join(separator.join(row[i] for i in order) for row in rows), "l") == GROUPS
