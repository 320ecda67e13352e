"""Hive's and Spark's SQL as DuckDB's, with the answers of a Spark session in UTC that is not in ANSI mode."""

import logging
import re

import sqlglot
from sqlglot import ErrorLevel, exp

from dumps_assets.errors import UsageError

_UNITS = {"yyyy": "year", "yy": "year", "mm": "month", "mon": "month", "dd": "day"}
_INTEGERS = (exp.DType.BIGINT, exp.DType.INT, exp.DType.SMALLINT, exp.DType.TINYINT)
# History's times end in `.0`, and queries spell that in many ways, or leave it out as Hive allows.
_ISO_TIME = re.compile(r"%Y-%m-%d( %H:%M:%S(\..+)?)?")

# It warns of each statement that it cannot parse, and those get an error here.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def as_duckdb(query: str) -> str:
    """For a connection that has the macros of `sql/spark_functions.sql`."""
    try:
        statements = [each for each in sqlglot.parse(query, read="spark") if each]
        return ";\n".join(
            _rewritten(each).sql("duckdb", comments=False, unsupported_level=ErrorLevel.RAISE)
            for each in statements
            if not isinstance(each, exp.Semicolon)
        )
    except sqlglot.ParseError as error:
        first = error.errors[0] if error.errors else {}
        place = f" at {first['highlight']!r} in line {first['line']}" if first.get("line") else ""
        cause = re.sub(r" but got <.*|: 'this' missing.*", "", first.get("description") or str(error))
        raise UsageError(f"the query is not Spark's SQL{place}: {cause}") from None
    except sqlglot.errors.SqlglotError as error:
        raise UsageError(f"cannot translate the query: {str(error).splitlines()[0]}") from None


def _rewritten(statement: exp.Expr) -> exp.Expr:
    if isinstance(statement, exp.Insert):
        raise UsageError("the lake is only read here; leave out INSERT, and send the output to a file")
    if isinstance(statement, exp.Command) and statement.sql().upper().split() != ["SHOW", "TABLES"]:
        raise UsageError(f"cannot translate this {statement.name.upper()} statement; leave it out")
    for select in statement.find_all(exp.Select):
        select.set("hint", None)
    for node in reversed(list(statement.walk())):  # each after its parts
        if (new := _equivalent(node)) is not None:
            node.replace(new)
    return statement


def _call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(arguments))


def _as(value: exp.Expr, kind: str | exp.DataType) -> exp.Expr:
    return exp.TryCast(this=value, to=exp.DataType.build(kind, dialect="duckdb"))


def _time(value: exp.Expr, pattern: exp.Expr | None = None) -> exp.Expr:
    """NULL for text that is no time."""
    if pattern is None or _ISO_TIME.fullmatch(text := pattern.name.replace("strict", "")):
        return _as(value, "TIMESTAMP")
    if not pattern.is_string:
        raise UsageError("cannot translate the query: a time's pattern must be a literal")
    return _call("spark_time", value, exp.Literal.string(text))


def _truncated(node: exp.DateTrunc | exp.TimestampTrunc) -> exp.Expr:
    unit = node.args["unit"].name.lower()
    return _call("date_trunc", exp.Literal.string(_UNITS.get(unit, unit)), _time(node.this))


def _equivalent(node: exp.Expr) -> exp.Expr | None:
    """What must stand for a node that sqlglot alone gives another meaning. Some are changed in place."""
    match node:
        case exp.Cast() if node.to.is_type(*_INTEGERS):
            return _as(_call("spark_integer", node.this), node.to)
        case exp.ArraySize():
            return _call("spark_size", node.this)
        case exp.SubstringIndex():
            return _call("spark_substring_index", node.this, node.args["delimiter"], node.args["count"])
        case exp.StrToUnix():
            return _as(_call("floor", _call("epoch", _time(node.this, node.args.get("format")))), "BIGINT")
        case exp.StrToTime():
            return _time(node.this, node.args["format"])
        case exp.DateTrunc():
            return _as(_truncated(node), "DATE")
        case exp.TimestampTrunc():
            return _truncated(node)
        case exp.TsOrDsAdd() | exp.AddMonths():
            return _as(node.copy(), "DATE")
        case exp.LastDay() | exp.Hour() | exp.Minute() | exp.Second() | exp.Quarter():
            node.set("this", _time(node.this))
        case exp.ApproxQuantile():
            return _call("quantile_disc", node.this, node.args["quantile"])
        case exp.Quantile():
            return _call("quantile_cont", node.this, node.args["quantile"])
        case exp.Pad() | exp.Substring():
            node.set("this", _as(node.this, "VARCHAR"))
        case exp.Like() | exp.ILike() if "\\" in node.expression.name and not isinstance(
            node.parent, exp.Escape
        ):
            return exp.Escape(this=node.copy(), expression=exp.Literal.string("\\"))
        case exp.RegexpReplace() if (new := node.args.get("replacement")) and new.is_string:
            node.set("replacement", exp.Literal.string(re.sub(r"\\(.)|\$(\d)", _group, new.name)))
        case exp.Lateral(this=exp.Explode() as explode) if len(node.alias_column_names) == 2:
            return _exploded_map(node, explode)
        case exp.Group():
            _group_by_sets(node)
    return None


def _group(found: re.Match[str]) -> str:
    """A part of Java's replacement text, as RE2 writes it."""
    return rf"\{found[2]}" if found[2] else found[1].replace("\\", "\\\\")


def _exploded_map(lateral: exp.Lateral, explode: exp.Explode) -> exp.Expr | None:
    if isinstance(explode, exp.Posexplode):
        return None
    parts = (_call("unnest", _call(name, explode.this.copy())) for name in ("map_keys", "map_values"))
    rows = exp.select(*parts).subquery()
    source = exp.Lateral(this=rows, alias=lateral.args["alias"])
    return exp.Join(this=source, side="LEFT" if lateral.args.get("outer") else None, on=exp.true())


def _group_by_sets(group: exp.Group) -> None:
    """`GROUP BY a, b WITH ROLLUP` and `GROUP BY a, b GROUPING SETS (…)` name their columns beforehand."""
    if group.args.get("grouping_sets"):
        group.set("expressions", [])
    for kind in ("rollup", "cube"):
        for each in group.args.get(kind) or ():
            if not each.expressions:
                each.set("expressions", group.expressions)
                group.set("expressions", [])
