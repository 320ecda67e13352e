"""Hive's and Spark's SQL as DuckDB's, with the answers of a Spark session in UTC that is not in ANSI mode."""

import logging
import re

import sqlglot
from sqlglot import ErrorLevel, exp
from sqlglot.dialects.spark import Spark
from sqlglot.time import format_time

from dumps_assets.errors import UsageError

_UNITS = {"yyyy": "year", "yy": "year", "mm": "month", "mon": "month", "dd": "day"}
_INTEGERS = (exp.DType.BIGINT, exp.DType.INT, exp.DType.SMALLINT, exp.DType.TINYINT)
# History's times end in `.0`, and queries spell that in many ways, or leave it out as Hive allows.
_ISO_TIME = re.compile(r"%Y-%m-%d( %H:%M:%S(\..+)?)?")
_TIMES = (exp.DType.DATE, exp.DType.TIMESTAMP, exp.DType.TIMESTAMPTZ, exp.DType.TIMESTAMPNTZ)
# Functions that sqlglot does not know, and that have a macro named `spark_…`.
_MACROS = ("arrays_overlap", "isnotnull", "isnull", "pmod", "weekday")
_IS_VALUE = sqlglot.parse_one("f(item -> item IS NOT NULL)", read="spark").expressions[0]
_AROUND_AGGREGATES = (exp.Filter, exp.Window, exp.IgnoreNulls)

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
    for equivalent in (_aggregate, _pattern, _cast, _of_time, _of_list, _other):
        for node in reversed(list(statement.walk())):  # each after its parts
            if (new := equivalent(node)) is not None:
                node.replace(new)
    return statement


def _call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(arguments))


def _as(value: exp.Expr, kind: str | exp.DataType) -> exp.Expr:
    return exp.TryCast(this=value, to=exp.DataType.build(kind, dialect="duckdb"))


def _time(value: exp.Expr, pattern: exp.Expr | None = None) -> exp.Expr:
    """NULL for text that is no time."""
    if pattern is None or _ISO_TIME.fullmatch(text := pattern.name.replace("strict", "")):
        return _call("spark_time", value)
    if not pattern.is_string:
        raise UsageError("cannot translate the query: a time's pattern must be a literal")
    return _call("spark_parsed_time", value, exp.Literal.string(text))


def _truncated(node: exp.DateTrunc | exp.TimestampTrunc) -> exp.Expr:
    unit = node.args["unit"].name.lower()
    return _call("date_trunc", exp.Literal.string(_UNITS.get(unit, unit)), _time(node.this))


# Each of these replaces or changes a node that sqlglot alone would give another meaning.


def _aggregate(node: exp.Expr) -> exp.Expr | None:
    """Spark collects no NULL, and gives none for a group without values."""
    inner = node
    while isinstance(inner, _AROUND_AGGREGATES):
        inner = inner.this
    if isinstance(node.parent, _AROUND_AGGREGATES) and node.arg_key == "this":
        if isinstance(node, exp.ArrayUniqueAgg):
            return exp.ArrayAgg(this=exp.Distinct(expressions=[node.this]))
        return None
    if isinstance(inner, exp.ArrayAgg | exp.ArrayUniqueAgg):
        return _call("coalesce", _call("list_filter", node.copy(), _IS_VALUE.copy()), exp.Array())
    return _call("coalesce", node.copy(), exp.Literal.number(0)) if isinstance(inner, exp.CountIf) else None


def _pattern(node: exp.Expr) -> None:
    """sqlglot translates the letters of a time's pattern even where they are quoted, as in `'T'`."""

    def literal(quoted: re.Match[str]) -> str:
        return format_time(quoted[1], Spark.INVERSE_TIME_MAPPING) or "'"

    if isinstance(pattern := node.args.get("format"), exp.Literal):
        pattern.set("this", re.sub("'([^']*)'", literal, pattern.name))


def _cast(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.Cast() if node.to.is_type(*_INTEGERS):
            return _as(_call("spark_integer", node.this), node.to)
        case exp.Cast() if node.to.is_type(*_TIMES):
            return _as(_time(node.this), node.to)
        case exp.Cast() if node.to.is_type(*exp.DataType.TEXT_TYPES):
            return _call("spark_text", node.this)
        case exp.Cast() if node.to.is_type(exp.DType.BINARY):
            return _call("spark_bytes", node.this)
        case exp.Cast() if node.to.is_type(exp.DType.DECIMAL) and not node.to.expressions:
            return _as(node.this, "DECIMAL(10, 0)")
    return None


def _of_time(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.StrToUnix():
            return _as(_call("floor", _call("epoch", _time(node.this, node.args.get("format")))), "BIGINT")
        case exp.StrToTime() | exp.TimeStrToTime():
            return _time(node.this, node.args.get("format"))
        case exp.TsOrDsToDate() | exp.StrToDate():
            return _as(_time(node.this, node.args.get("format")), "DATE")
        case exp.DateTrunc():
            return _as(_truncated(node), "DATE")
        case exp.TimestampTrunc():
            return _truncated(node)
        case exp.TsOrDsAdd() | exp.AddMonths():
            node.set("this", _as(_time(node.this), "DATE"))
            return _as(node.copy(), "DATE")
        case exp.LastDay() | exp.NextDay() | exp.Hour() | exp.Minute() | exp.Second() | exp.Quarter():
            node.set("this", _time(node.this))
        case exp.Add(expression=exp.Interval()) | exp.Sub(expression=exp.Interval()) if node.this.is_string:
            node.set("this", _time(node.this))
    return None


def _of_list(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.ArraySize():
            return _call("spark_size", node.this)
        case exp.Bracket(expressions=[key]) if not (key.is_string or node.args.get("source_offset")):
            return _call("spark_item", node.this, key)
        case exp.ArrayContains():
            return _call("spark_contains", node.this, node.expression)
        case exp.ArrayPosition():
            return _call("spark_position", node.this, node.expression)
        case exp.ArrayDistinct():
            return _call("spark_distinct", node.this)
        case exp.Lateral(this=exp.Explode() as explode) if len(node.alias_column_names) == 2:
            return _exploded_map(node, explode)
    return None


def _other(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.Anonymous() if node.name.lower() in _MACROS:
            node.set("this", f"spark_{node.name}")
        case exp.Anonymous() if node.name.lower() == "hash":
            raise UsageError("cannot translate the query: DuckDB's hash is not Spark's; use md5 or sha1")
        case exp.SubstringIndex():
            return _call("spark_substring_index", node.this, node.args["delimiter"], node.args["count"])
        case exp.ApproxQuantile():
            return _call("quantile_disc", node.this, node.args["quantile"])
        case exp.Quantile():
            return _call("quantile_cont", node.this, node.args["quantile"])
        case exp.Ln() | exp.Log():
            argument = "expression" if node.expression else "this"
            node.set(argument, _call("spark_positive", node.args[argument]))
        case exp.JSONExtractScalar():
            node.set("this", _call("spark_json", node.this))
        case exp.Pad() | exp.Substring() | exp.Left() | exp.Right():
            node.set("this", _call("spark_text", node.this))
        case exp.Replace() if not node.args.get("replacement"):
            node.set("replacement", exp.Literal.string(""))
        case exp.Like() | exp.ILike() if "\\" in node.expression.name and not isinstance(
            node.parent, exp.Escape
        ):
            return exp.Escape(this=node.copy(), expression=exp.Literal.string("\\"))
        case exp.RegexpReplace() if (new := node.args.get("replacement")) and new.is_string:
            node.set("replacement", exp.Literal.string(re.sub(r"\\(.)|\$(\d)", _group, new.name)))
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
