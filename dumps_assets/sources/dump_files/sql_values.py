"""Splits the rows of an INSERT statement into columns of bytes, with a function that Numba compiles."""

import numpy as np
from numpy.typing import NDArray

from dumps_assets.sources.compiled import compiled

_OPEN, _CLOSE, _COMMA, _SEMICOLON, _QUOTE, _BACKSLASH, _SPACE, _UNDERSCORE, _ZERO, _X = b"(),;'\\ _0x"
_N, _U, _L = b"NUL"
_ESCAPES = np.arange(256, dtype=np.uint8)
_ESCAPES[list(b"0bnrtZ")] = list(b"\0\b\n\r\t\x1a")
_HEX = np.full(256, 16, np.uint8)
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


@compiled
def split_rows(
    data: NDArray[np.uint8],
    at: int,
    text: NDArray[np.uint8],
    ends: NDArray[np.int64],
    valid: NDArray[np.bool_],
    row: int,
) -> tuple[int, int]:
    """Read rows from `at` until something else comes. Returns the new `at`, or -1 for a bad row, and `row`.

    `data` ends with a line break. The nth value of a row goes to `text[n]`, and the offset at which it
    ends there to `ends[n, row + 1]`.
    """
    last = len(data) - 1
    while True:
        while at <= last and (data[at] <= _SPACE or data[at] == _COMMA or data[at] == _SEMICOLON):
            at += 1
        if at > last or data[at] != _OPEN:
            return at, row
        for column in range(len(text)):
            out, end, is_null = text[column], ends[column, row], False
            at += 1
            while data[at] == _SPACE:
                at += 1
            if data[at] == _UNDERSCORE:  # as in _binary 'text'
                while data[at] > _SPACE and data[at] != _QUOTE:
                    at += 1
                at += data[at] == _SPACE
            if data[at] == _QUOTE:
                while True:
                    at += 1
                    if at >= last:
                        return -1, row
                    byte = data[at]
                    if byte == _BACKSLASH:
                        at += 1
                        byte = _ESCAPES[data[at]]
                    elif byte == _QUOTE:
                        at += 1
                        if data[at] != _QUOTE:
                            break
                    out[end] = byte
                    end += 1
            elif data[at] == _ZERO and data[at + 1] == _X:
                at += 2
                while _HEX[data[at]] < 16 and _HEX[data[at + 1]] < 16:
                    out[end] = _HEX[data[at]] * 16 + _HEX[data[at + 1]]
                    at, end = at + 2, end + 1
            elif data[at] == _N and data[at + 1] == _U and data[at + 2] == _L and data[at + 3] == _L:
                at, is_null = at + 4, True
            else:
                start = at
                while data[at] > _COMMA or data[at] == _COMMA - 1:  # that is a plus sign
                    out[end] = data[at]
                    at, end = at + 1, end + 1
                if at == start:
                    return -1, row
            if data[at] != (_CLOSE if column == len(text) - 1 else _COMMA):
                return -1, row
            ends[column, row + 1], valid[column, row] = end, not is_null
        at, row = at + 1, row + 1
