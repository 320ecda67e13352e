"""A reader for the PHP-serialized arrays in MediaWiki's tables. It builds plain values, never objects."""

import re
from typing import Any

MAX_DEPTH = 32

_TOKEN = re.compile(
    rb's:(\d{1,9}):"|i:([-+]?\d{1,20});|a:(\d{1,9}):\{|b:([01]);|N;'
    rb"|d:([-+]?(?:\d{1,400}(?:\.\d{0,400})?(?:[eE][-+]?\d{1,4})?|INF|NAN));"
)


def unserialize(data: bytes) -> dict[str, Any]:
    """Read one serialized array. Integer keys become text. The ValueError for bad data quotes none of it."""
    value, end = _read(data, 0, 0)
    if not isinstance(value, dict) or data[end:].strip():
        raise ValueError("the data is not one serialized array")
    return value


def _read(data: bytes, at: int, depth: int) -> tuple[Any, int]:
    token = _TOKEN.match(data, at)
    if not token:
        raise ValueError(f"the serialized data is damaged at byte {at}")
    length, integer, size, boolean, real = token.groups()
    at = token.end()
    if length:
        end = at + int(length)
        if data[end : end + 2] != b'";':
            raise ValueError(f"a serialized string at byte {at} is not as long as it says")
        return data[at:end].decode(errors="replace"), end + 2
    if size:
        return _read_array(data, at, int(size), depth + 1)
    if integer:
        return int(integer), at
    if real:
        return float(real), at
    return (boolean == b"1" if boolean else None), at


def _read_array(data: bytes, at: int, size: int, depth: int) -> tuple[Any, int]:
    if depth > MAX_DEPTH:
        raise ValueError(f"the serialized data is nested more than {MAX_DEPTH} deep")
    array = {}
    for _ in range(size):
        key, at = _read(data, at, depth)
        if type(key) not in (str, int):
            raise ValueError(f"a serialized key before byte {at} is neither text nor an integer")
        array[str(key)], at = _read(data, at, depth)
    if data[at : at + 1] != b"}":
        raise ValueError(f"a serialized array does not end at byte {at}")
    return array, at + 1
