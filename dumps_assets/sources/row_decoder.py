"""Decodes the binary rows of the MySQL protocol into Arrow arrays, with a function that Numba compiles.

Importing this module loads Numba, so only the read of a large table imports it.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dumps_assets.sources.compiled import compiled

HEADER = 4  # a packet starts with three bytes of length, and a sequence number
SLACK = 8  # values are copied eight bytes at a time, so every buffer has this much room past its end

# Why `_decode` stopped.
NO_ROW, FULL, MALFORMED = range(3)


def _decode(
    words: NDArray[np.int64],
    at: int,
    end: int,
    sequence: int,
    joined: bool,
    layout: NDArray[np.int64],
    values: NDArray[np.int64],
    valid: NDArray[np.bool_],
    text: NDArray[np.int64],
    row: int,
) -> tuple[int, int, int, int]:
    """Decode packets from `at` until one is not a whole row. Returns why, and the new `at`, sequence and row.

    `words[n]` is bytes n to n + 7 of the input, and `text[k, n]` likewise of the kth text column.
    `layout` has each column's width (0 for text), and its mask or, for text, its k.
    A number goes to `values[column, row + 1]`, as does the offset at which a text ends.
    With `joined`, the input is one row that came in several packets, and its header is ignored.
    """
    columns = len(layout)
    while at + HEADER < end:
        head = words[at]
        length = end - at - HEADER if joined else head & 0xFFFFFF
        stop = at + HEADER + length
        if stop > end or not length or (head >> 32) & 0xFF or (length == 0xFFFFFF and not joined):
            break
        if row + 1 == values.shape[1]:
            return FULL, at, sequence, row
        nulls = at + HEADER + 1  # a bitmap, whose first two bits are unused
        place = nulls + (columns + 9) // 8
        if place > stop or not (joined or (head >> 24) & 0xFF == sequence):
            return MALFORMED, at, sequence, row
        for column in range(columns):
            width = layout[column, 0]
            present = not (words[nulls + ((column + 2) >> 3)] >> ((column + 2) & 7)) & 1
            valid[column, row] = present
            if not present:
                values[column, row + 1] = 0 if width else values[column, row]
            elif width:
                if place + width > stop:
                    return MALFORMED, at, sequence, row
                unused = 64 - 8 * width
                values[column, row + 1] = ((words[place] << unused) >> unused) & layout[column, 1]
                place += width
            else:
                size = words[place] & 0xFF
                if size < 251:
                    place += 1
                elif size == 252:
                    size, place = (words[place] >> 8) & 0xFFFF, place + 3
                elif size == 253:
                    size, place = (words[place] >> 8) & 0xFFFFFF, place + 4
                elif size == 254 and place < stop:
                    size, place = words[place + 1], place + 9
                else:
                    return MALFORMED, at, sequence, row
                if size < 0 or size > stop - place:
                    return MALFORMED, at, sequence, row
                offset, target = values[column, row], layout[column, 1]
                if offset + size >= text.shape[1]:
                    return FULL, at, sequence, row
                for step in range(0, size, 8):
                    text[target, offset + step] = words[place + step]
                values[column, row + 1] = offset + size
                place += size
        if place != stop:
            return MALFORMED, at, sequence, row
        at, sequence, row = stop, (sequence + 1) & 0xFF, row + 1
    return NO_ROW, at, sequence, row


def _signature() -> tuple[object, ...]:
    words, text = (numba.types.Array(numba.int64, depth, "A", aligned=False) for depth in (1, 2))
    number, table = numba.int64, numba.int64[:, ::1]
    return words, number, number, number, numba.boolean, table, table, numba.boolean[:, ::1], text, number


_decode_compiled = compiled(_decode, _signature())


def overlapping_words(data: NDArray[np.uint8]) -> NDArray[np.int64]:
    """A view of the bytes in which element n is the number that starts at byte n."""
    shape = (*data.shape[:-1], data.shape[-1] - SLACK + 1)
    return np.ndarray(shape, np.int64, data, strides=(*data.strides[:-1], 1))


def _copied(data: NDArray[Any]) -> pa.Buffer:
    """In Arrow's memory pool, which reuses its pages."""
    buffer = pa.allocate_buffer(data.nbytes)
    np.frombuffer(buffer, data.dtype)[:] = data
    return buffer


class RowDecoder:
    """Collects up to `rows` rows, with up to `text_bytes` in each column, until `take` empties it.

    `types` are the columns' types as the server sends them: numbers of any width, or `large_binary`.
    """

    def __init__(self, types: Sequence[pa.DataType], rows: int, text_bytes: int) -> None:
        self.types = types
        self.rows = 0
        layout, texts = [], 0
        for kind in types:
            if kind == pa.large_binary():
                layout.append((0, texts))
                texts += 1
            else:
                extended = pa.types.is_signed_integer(kind) or kind.bit_width == 64
                layout.append((kind.byte_width, -1 if extended else (1 << kind.bit_width) - 1))
        self._layout = np.array(layout, np.int64)
        self._values = np.empty((len(types), rows + 1), np.int64)
        self._values[:, 0] = 0
        self._valid = np.empty((len(types), rows), np.bool_)
        self._text = np.empty((max(1, texts), text_bytes + SLACK), np.uint8)
        self._text_words = overlapping_words(self._text)

    def decode(
        self, words: NDArray[np.int64], at: int, end: int, sequence: int, joined: bool = False
    ) -> tuple[int, int, int]:
        """Add the rows from byte `at` to `end`. Returns why and where it stopped, and the sequence."""
        outputs = self._values, self._valid, self._text_words
        reason, at, sequence, self.rows = _decode_compiled(
            words, at, end, sequence, joined, self._layout, *outputs, self.rows
        )
        return reason, at, sequence

    def take(self) -> list[pa.Array]:
        """The rows so far. Integers are widened to 64 bits."""
        rows, self.rows = self.rows, 0
        arrays = []
        for kind, (width, target), values, valid in zip(
            self.types, self._layout, self._values, self._valid[:, :rows], strict=True
        ):
            buffers = [None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))]
            if not width:
                buffers += [_copied(values[: rows + 1]), _copied(self._text[target, : values[rows]])]
            elif kind == pa.float32():
                buffers.append(_copied(values[1 : rows + 1].astype(np.uint32)))
            else:
                buffers.append(_copied(values[1 : rows + 1]))
            widened = pa.types.is_integer(kind) and width < 8
            arrays.append(pa.Array.from_buffers(pa.int64() if widened else kind, rows, buffers))
        return arrays
