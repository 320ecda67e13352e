"""`${name}` in a query, as Hive and Spark fill it in."""

import re
from collections.abc import Mapping

from dumps_assets.errors import UsageError

_COMMENTS = r"(?:\s|--[^\n]*+|/\*.*?\*/)*+"
_TEXT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_SET = re.compile(rf"{_COMMENTS}SET\s+(?:hivevar:)?([\w.]+)\s*=((?:{_TEXT}|[^;])*+);", re.I | re.S)
_VARIABLE = re.compile(r"\$\{(?:hivevar:|hiveconf:)?([\w.]+)\}")
_COMMENT_LINE = re.compile(r"[ \t]*--")


def filled_in(query: str, variables: Mapping[str, str]) -> str:
    """`SET` statements at the start define more variables, and are taken out. Values are plain text."""
    known = dict(variables)

    def value(found: re.Match[str]) -> str:
        if found[1] in known:
            return known[found[1]]
        if _COMMENT_LINE.match(found.string, found.string.rfind("\n", 0, found.start()) + 1):
            return found[0]
        raise UsageError(f"the variable {found[1]} has no value; give one, as in --define {found[1]}=VALUE")

    start = 0
    while found := _SET.match(query, start):
        known[found[1]], start = _VARIABLE.sub(value, found[2].strip()), found.end()
    return "\n" * query.count("\n", 0, start) + _VARIABLE.sub(value, query[start:])
