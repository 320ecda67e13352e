"""A reader for the PHP-serialized arrays in `log_params`. It builds plain values, never objects."""

import re
from typing import TypeAlias

Value: TypeAlias = "str | int | float | bool | dict[str, Value] | None"

MAX_BYTES = 1 << 20  # MariaDB's column holds 64 KiB
MAX_DEPTH = 32  # MediaWiki nests three deep

_TOKEN = re.compile(
    rb's:(\d{1,9}):"|i:([-+]?\d{1,20});|a:(\d{1,9}):\{|b:([01]);|N;'
    rb"|d:([-+]?(?:\d{1,400}(?:\.\d{0,400})?(?:[eE][-+]?\d{1,4})?|INF|NAN));"
)


class UnreadableError(ValueError):
    """A log row's text fits none of its forms. The message names the cause and quotes no wiki text."""


def unserialize(text: str) -> dict[str, Value]:
    """Read one serialized array. Integer keys become text."""
    data = text.encode(errors="replace")
    if len(data) > MAX_BYTES:
        raise UnreadableError(f"the parameters are longer than {MAX_BYTES} bytes")
    value, end = _read(data, 0, 0)
    if not isinstance(value, dict) or data[end:].strip():
        raise UnreadableError("the parameters are not one serialized array")
    return value


def _read(data: bytes, at: int, depth: int) -> tuple[Value, int]:
    token = _TOKEN.match(data, at)
    if not token:
        raise UnreadableError(f"the serialized parameters are damaged at byte {at}")
    length, integer, size, boolean, real = token.groups()
    at = token.end()
    if length:
        end = at + int(length)
        if data[end : end + 2] != b'";':
            raise UnreadableError(f"a serialized string at byte {at} is not as long as it says")
        return data[at:end].decode(), end + 2
    if size:
        return _read_array(data, at, int(size), depth + 1)
    if integer:
        return int(integer), at
    if real:
        return float(real), at
    return (boolean == b"1" if boolean else None), at


def _read_array(data: bytes, at: int, size: int, depth: int) -> tuple[Value, int]:
    if depth > MAX_DEPTH:
        raise UnreadableError(f"the parameters are nested more than {MAX_DEPTH} deep")
    array: dict[str, Value] = {}
    for _ in range(size):
        key, at = _read(data, at, depth)
        if type(key) not in (str, int):
            raise UnreadableError(f"a serialized key before byte {at} is neither text nor an integer")
        array[str(key)], at = _read(data, at, depth)
    if data[at : at + 1] != b"}":
        raise UnreadableError(f"a serialized array does not end at byte {at}")
    return array, at + 1
