"""`sql --dialect spark` against real Spark, which reads the same lake through the statements of `ddl`."""

import re
import subprocess
import sys
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from dumps_assets.api import open_project
from dumps_assets.cli import main
from dumps_assets.cli.ddl import statements
from dumps_assets.errors import UsageError
from dumps_assets_tests.support.project import NOVEMBER

QUERIES = (Path(__file__).parent / "queries.sql").read_text().split("\n\n")
VARIABLES = {"snapshot": NOVEMBER, "linktarget": "wmf_raw.mediawiki_private_linktarget"}
# Each has another value in DuckDB, or none, unless the translation sees to it.
EXPRESSIONS = r"""
    CAST(2.7 AS INT); CAST(-7 / 2 AS BIGINT); CAST('2.7' AS INT); CAST('x' AS INT); CAST(9007199254740993 AS BIGINT)
    CAST(CAST('2021-03-04 05:06:07.9' AS TIMESTAMP) AS BIGINT); 1 / 0; CONCAT('a', NULL)
    SIZE(CAST(NULL AS ARRAY<STRING>)); SIZE(MAP('a', 'b')); SIZE(ARRAY(1, 2))
    UNIX_TIMESTAMP('2021-03-04 05:06:07'); UNIX_TIMESTAMP('junk', 'yyyyMMdd'); UNIX_TIMESTAMP(DATE '2021-03-04', 'yyyyMMdd')
    TRUNC('2021-03-04 05:06:07.0', 'MM'); CAST(DATE_TRUNC('DD', '2021-03-04 05:06:07.0') AS STRING)
    DATE_SUB('2021-03-04', 4); ADD_MONTHS('2021-03-31', -1); HOUR('2021-03-04 05:06:07.0'); QUARTER('2021-04-04')
    SUBSTRING_INDEX('a/b/c', '/', 2); SUBSTRING_INDEX('a/b/c', '/', -1); SUBSTRING_INDEX('a/b', '/', -5); SUBSTRING_INDEX('a', '/', 0)
    LPAD(7, 2, '0'); SUBSTR(20210304, 0, 4); 'a_b' LIKE 'a\_b'; 'axb' NOT LIKE 'a\\_b'
    REGEXP_REPLACE('abab', '(a)', '$1\\$'); PERCENTILE(n, 0.5); PERCENTILE_APPROX(n, 0.5); PERCENTILE_APPROX(n, 0.6)
    SPLIT('a/b/c', '/')[SIZE(SPLIT('a/b/c', '/')) - 1]; ARRAY(1, 2, 3)[-2]; ARRAY(5, 6)[MIN(n)]; MAP(1, 'a')[1]; MAP('a', 'b')[LOWER('A')]
    ELEMENT_AT(ARRAY(5, 6), 1); ARRAY_CONTAINS(ARRAY('a', NULL), 'b'); ARRAY_POSITION(ARRAY(3, 1), 7); ARRAY_DISTINCT(ARRAY(3, 1, 3, 2))
    ARRAYS_OVERLAP(ARRAY(1), ARRAY(1, 2)); ARRAYS_OVERLAP(ARRAY(1), ARRAY(2, NULL)); ARRAYS_OVERLAP(ARRAY(1), ARRAY(2))
    SIZE(COLLECT_SET(n)); SIZE(COLLECT_LIST(NULLIF(n, 2))); COLLECT_SET(n) FILTER (WHERE n > 9); COUNT_IF(NULLIF(n, n) > 0)
    CAST('2021-03' AS DATE); TO_DATE('2021'); YEAR('junk'); TO_DATE('infinity', 'yyyyMMddHHmmss'); CAST('infinity' AS DATE)
    CAST(CAST(1600000000 AS TIMESTAMP) AS STRING); CAST(CAST('2021-03-04T05:06:07+02:00' AS TIMESTAMP) AS STRING)
    DATE_FORMAT('2021-03-04 05:06:07.0', "yyyy-MM-dd'T'HH:mm:ss'Z'"); UNIX_TIMESTAMP('2021-03-04T05:06:07Z', "yyyy-MM-dd'T'HH:mm:ss'Z'")
    WEEKDAY('2021-03-07'); NEXT_DAY('2021-03-04', 'MON'); ADD_MONTHS('2021-03', 1); DATEDIFF('junk', '2021-03-01')
    CAST('2021-03-04 00:00:00.0' + INTERVAL 1 DAY AS STRING); CAST(CAST('é' AS BINARY) AS STRING); CAST(2.567 AS DECIMAL)
    LN(0); LOG10(0); PMOD(-7, 3); ISNULL(NULL); ISNOTNULL(1); GET_JSON_OBJECT('a:1:{}', '$.a'); REPLACE('a_b', '_'); LEFT(20210304, 4)
    YEAR(ADD_MONTHS(SUBSTR(CAST(TO_DATE(CAST(CAST(SUBSTR('20211204050607', 1, 8) AS INT) AS STRING), 'yyyyMMdd') AS STRING), 1, 7), 1))
"""
EXPRESSIONS = re.split(r"; |\n +", EXPRESSIONS.strip())
ONE_ROW = f"SELECT {', '.join(f'{each} AS c{n}' for n, each in enumerate(EXPRESSIONS))} FROM VALUES (1), (2), (4), (9) AS t(n)"


@pytest.fixture(scope="module")
def project(measured_farm):
    return open_project(measured_farm.write())


@pytest.fixture(scope="module")
def sparks_answers(project, tmp_path_factory):
    """Spark has a process of its own, as one process can start only one JVM."""
    folder = tmp_path_factory.mktemp("spark")
    declared = list(
        statements(project.registry, None, f"file://{project.settings.lake.public}", "public", "spark")
    )
    needed = {
        *re.findall(r"mediawiki_\w+", " ".join([*QUERIES, *declared[-3:]])),
        "mediawiki_actor",
        "mediawiki_linktarget",
    }
    script = [each for each in declared if " TABLE " not in each or each.split("`")[3] in needed]
    script += [
        f"CREATE VIEW wmf_raw.mediawiki_private_{name} AS SELECT * FROM wmf_raw.mediawiki_{name}"
        for name in ("actor", "linktarget")
    ]
    script += [f"SET {name} = {value}" for name, value in VARIABLES.items()]
    (folder / "prepare.sql").write_text(";\n".join(script))
    for number, query in enumerate([*QUERIES, ONE_ROW]):
        (folder / f"query-{number}.sql").write_text(query)
    ran = subprocess.run(
        [sys.executable, Path(__file__).with_name("in_spark.py")], cwd=folder, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr[-3000:]
    return [pq.read_table(folder / f"query-{number}.parquet") for number in range(len(QUERIES) + 1)]


def rows(table):
    def plain(value):
        return round(float(value), 9) if isinstance(value, float | Decimal) else value

    return Counter(tuple(map(plain, row.values())) for row in table.to_pylist())


@pytest.mark.parametrize("number", range(10))
def test_a_query_has_sparks_answer(project, sparks_answers, number):
    ours, theirs = project.sql(QUERIES[number], "spark", VARIABLES), sparks_answers[number]
    assert ours.column_names == theirs.column_names
    assert rows(ours) == rows(theirs)
    assert theirs.num_rows > 1


def test_functions_that_differ_in_duckdb_have_sparks_values(project, sparks_answers):
    [ours], [theirs] = project.sql(ONE_ROW, "spark").to_pylist(), sparks_answers[-1].to_pylist()
    assert dict(zip(EXPRESSIONS, ours.values(), strict=True)) == dict(
        zip(EXPRESSIONS, theirs.values(), strict=True)
    )


def test_the_command_takes_a_script_with_variables(measured_farm, capsys):
    script = """-- Usage: -d wiki=${some_wiki}
        SET spark.sql.shuffle.partitions = 4;
        SET hivevar:kind = 'it\\'s; ${wiki}';
        USE wmf_raw;
        SELECT ${kind} AS kind, CAST(COUNT(*) / 2 AS INT) AS half FROM mediawiki_private_actor
        WHERE wiki_db = "${wiki}" AND snapshot = '2026-11'; -- the end
    """
    arguments = ["--config", str(measured_farm.write()), "sql", "--dialect", "spark", script]
    assert main([*arguments, "-d", "wiki=dewiki"]) == 0
    half = len(measured_farm.rows("actor", NOVEMBER, "dewiki")) // 2
    assert capsys.readouterr().out == f'kind,half\n"it\'s; dewiki",{half}\n'
    assert main(arguments) == 2
    assert "the variable wiki has no value" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 1\nFROM (page", "not Spark's SQL at 'page' in line 2"),
        ("SELECT 'open", "cannot translate"),
        ("INSERT OVERWRITE TABLE wmf.x SELECT 1", "leave out INSERT"),
        ("SELECT parse_url('a', 'HOST')", "PARSE_URL is not supported"),
        ("SELECT * FROM wmf.pageview_hourly", "pageview_hourly does not exist"),
        ("SELECT hash('a')", "DuckDB's hash is not Spark's"),
        ("ADD JAR refinery.jar; SELECT 1", "cannot translate this ADD"),
        ("-- nothing", "the query is empty"),
    ],
)
def test_a_query_that_cannot_run_is_told_why(project, query, message):
    with pytest.raises(UsageError, match=message):
        project.sql(query, "spark")
