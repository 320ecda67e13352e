import sqlglot
from sqlglot import exp

from dumps_assets.history.steps import STEPS, Script
from dumps_assets.history.translate import Translator


def test_every_script_becomes_spark_sql_with_nothing_left_of_duckdb():
    translator = Translator()
    statements = [each for step in STEPS if isinstance(step, Script) for each in translator.script(step)]
    assert {"revision_events", "page_states", "totals"} < {each.name for each in statements}
    for action, name, query in statements:
        if action != "DROP":
            tree = sqlglot.parse_one(query, read="spark")
            unknown = {call.name.lower() for call in tree.find_all(exp.Anonymous)}
            assert unknown <= {"xxhash64", "timestamp_micros", "try_to_timestamp"}, name
            assert not tree.find(exp.Qualify), name
            # DuckDB zips the lists of one SELECT, where Spark would cross them.
            for select in tree.find_all(exp.Select):
                assert sum(bool(column.find(exp.Explode)) for column in select.expressions) <= 1, name
