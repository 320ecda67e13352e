"""A reader for the PHP-serialized values in MediaWiki's tables. It builds plain data, and runs nothing."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

MAX_DEPTH = 32
MAX_BINARY_VALUES = 200_000

_TOKEN = re.compile(
    rb's:(\d{1,9}):"|i:([-+]?\d{1,20});|a:(\d{1,9}):\{|b:([01]);|N;'
    rb"|d:([-+]?(?:\d{1,400}(?:\.\d{0,400})?(?:[eE][-+]?\d{1,4})?|INF|NAN));"
)
_OBJECT = re.compile(rb'O:\d{1,3}:"([\w\\]{1,200})":(\d{1,9}):\{')


class PhpObject(NamedTuple):
    class_name: str  # in lower case, as PHP 4 wrote it
    properties: dict[str, Any]  # by plain name, whether public, protected or private


def unserialize(data: bytes) -> dict[str, Any]:
    """Read one serialized array. Integer keys become text. The ValueError for bad data quotes none of it."""
    value, end = _read(data, 0, 0, None)
    if not isinstance(value, dict) or data[end:].strip():
        raise ValueError("the data is not one serialized array")
    return value


def unserialize_binary(data: bytes) -> Any:
    """Read one serialized value, which may be an object. Strings stay bytes, except as keys."""
    return _read(data, 0, 0, count(1))[0]


def _read(data: bytes, at: int, depth: int, binary: Iterator[int] | None) -> tuple[Any, int]:
    """`binary` counts the values that `unserialize_binary` has read, and is None for `unserialize`."""
    if binary and next(binary) > MAX_BINARY_VALUES:
        raise ValueError(f"the serialized data has more than {MAX_BINARY_VALUES:,} values")
    token = _TOKEN.match(data, at)
    if not token:
        if not binary or not (start := _OBJECT.match(data, at)):
            raise ValueError(f"the serialized data is damaged at byte {at}")
        members, at = _read_array(data, start.end(), int(start[2]), depth + 1, binary)
        properties = {name.rpartition("\0")[2]: value for name, value in members.items()}
        return PhpObject(start[1].decode().lower(), properties), at
    length, integer, size, boolean, real = token.groups()
    at = token.end()
    if length:
        end = at + int(length)
        if data[end : end + 2] != b'";':
            raise ValueError(f"a serialized string at byte {at} is not as long as it says")
        return data[at:end] if binary else data[at:end].decode(errors="replace"), end + 2
    if size:
        return _read_array(data, at, int(size), depth + 1, binary)
    if integer:
        return int(integer), at
    if real:
        return float(real), at
    return (boolean == b"1" if boolean else None), at


def _read_array(data: bytes, at: int, size: int, depth: int, binary: Iterator[int] | None) -> tuple[Any, int]:
    if depth > MAX_DEPTH:
        raise ValueError(f"the serialized data is nested more than {MAX_DEPTH} deep")
    array = {}
    for _ in range(size):
        key, at = _read(data, at, depth, binary)
        if type(key) is bytes:
            key = key.decode(errors="replace")
        elif type(key) not in (str, int):
            raise ValueError(f"a serialized key before byte {at} is neither text nor an integer")
        array[str(key)], at = _read(data, at, depth, binary)
    if data[at : at + 1] != b"}":
        raise ValueError(f"a serialized array does not end at byte {at}")
    return array, at + 1
