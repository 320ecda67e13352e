"""The scripts as Spark SQL, for a session in UTC. Each macro is expanded where it is called."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlglot
from sqlglot import ErrorLevel, exp

from dumps_assets.history.steps import Script


class SqlStatement(NamedTuple):
    action: str
    """`VIEW` names a query, `TABLE` also keeps its rows, and `DROP` lets them go."""
    name: str
    query: str


class Translator:
    """Takes the scripts in order, and remembers their macros."""

    def __init__(self) -> None:
        # sqlglot does not know try_strptime, and the scripts use it for one format only.
        timestamp = sqlglot.parse_one("try_to_timestamp(digits, 'yyyyMMddHHmmss')", read="spark")
        self._macros: dict[str, tuple[list[str], exp.Expr]] = {"try_strptime": (["digits", "_"], timestamp)}

    def script(self, script: Script) -> Iterator[SqlStatement]:
        for statement in sqlglot.parse(script.text, read="duckdb"):
            if isinstance(statement, exp.Drop):
                yield SqlStatement("DROP", next(statement.find_all(exp.Table)).name, "")
            elif isinstance(statement, exp.Create) and statement.kind == "MACRO":
                signature = statement.this
                parameters = [parameter.name for parameter in signature.expressions]
                self._macros[signature.this.name] = parameters, self._expand(statement.expression)
            elif isinstance(statement, exp.Create) and statement.kind:
                yield SqlStatement(statement.kind, statement.this.name, self._spark(statement.expression))
            else:
                raise ValueError(f"{script.name}.sql has a statement that cannot be translated: {statement}")

    def query(self, text: str) -> str:
        return self._spark(sqlglot.parse_one(text, read="duckdb"))

    def _spark(self, query: exp.Expr) -> str:
        return self._expand(query).sql("spark", comments=False, unsupported_level=ErrorLevel.RAISE)

    def _expand(self, tree: exp.Expr) -> exp.Expr:
        def call(node: exp.Expr) -> exp.Expr:
            if isinstance(node, exp.Anonymous) and node.name == "hash":
                # Spark's own `hash` has 32 bits, too few to tell a large wiki's texts apart.
                return exp.Anonymous(this="xxhash64", expressions=list(map(self._expand, node.expressions)))
            if not isinstance(node, exp.Anonymous) or node.name not in self._macros:
                return node
            parameters, body = self._macros[node.name]
            given = dict(zip(parameters, map(self._expand, node.expressions), strict=True))
            return _grouped(
                body.transform(
                    lambda part: _grouped(given[part.name]) if isinstance(part, exp.Column) else part
                )
            )

        return tree.transform(call)


def _grouped(expression: exp.Expr) -> exp.Expr:
    # Spark would read `FROM t WHERE (TRUE)` as an alias with a column list.
    return expression.copy() if isinstance(expression, exp.Column | exp.Boolean) else exp.paren(expression)
