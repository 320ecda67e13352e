import io
import json

import pyarrow.parquet as pq
import pytest

from dumps_assets.cli import main
from dumps_assets_tests.support.project import Project


@pytest.fixture
def cli(tmp_path, capsysbinary):
    config = Project(tmp_path, "sqlite:///wiki.sqlite", {"wiki": "1"}).write()

    def run(*arguments):
        assert main(["--config", str(config), *arguments]) == 0
        return capsysbinary.readouterr()

    return run


def test_csv_keeps_rows_nulls_and_lists_apart(cli):
    out, err = cli("sql", "SELECT 'a' || chr(13) || 'b' a, NULL b, '' c, ['x', NULL] d, -1 e")
    assert (out, err) == (b'a,b,c,d,e\n"a\rb",,"","[""x"",null]",-1\n', b"")


def test_formulas_stay_text_unless_an_exact_format_is_asked_for(cli):
    query = "SELECT '=1+1' a, '@x' b, '-5' c"
    out, err = cli("sql", query)
    assert out == b"a,b,c\n'=1+1,'@x,-5\n" and b"': 2. " in err
    assert tuple(cli("sql", "--format", "csv-exact", query)) == (b"a,b,c\n=1+1,@x,-5\n", b"")


def test_columns_of_one_name_all_survive(cli):
    query, row = "SELECT '=1' a, 2 a, [3] a_1", {"a": "=1", "a_2": 2, "a_1": [3]}
    assert json.loads(cli("sql", "--format", "json", query).out) == row
    assert pq.read_table(io.BytesIO(cli("sql", "--format", "parquet", query).out)).to_pylist() == [row]


@pytest.mark.parametrize("query", ["", "-- a comment"])
def test_an_empty_query_is_refused(tmp_path, capsys, query):
    config = Project(tmp_path, "sqlite:///wiki.sqlite", {"wiki": "1"}).write()
    assert main(["--config", str(config), "sql", query]) == 2
    assert "the query is empty" in capsys.readouterr().err


def test_ddl_and_sql_agree_on_names(cli):
    declared = [line.split()[3] for line in cli("ddl").out.decode().splitlines() if line.startswith("MSCK")]
    assert "`wmf`.`mediawiki_history`" in declared
    counts = " UNION ".join(f"SELECT count(*) n FROM {name.replace('`', '')}" for name in declared)
    assert cli("sql", counts).out == b"n\n0\n"
    assert b"`wmf`" not in cli("ddl", "--database", "wmf_raw").out
