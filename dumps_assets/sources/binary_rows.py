"""Runs a query as a prepared statement on PyMySQL's connection, and reads its binary rows into Arrow.

PyMySQL has no prepared statements, so this module uses its private methods to send commands and read packets.
"""

import struct
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from io import BufferedIOBase
from typing import Any

import numpy as np
import pyarrow as pa
import pymysql
from pymysql.constants import COMMAND, CR, FIELD_TYPE, FLAG
from pymysql.protocol import FieldDescriptorPacket

from dumps_assets.errors import Fault
from dumps_assets.sources.row_decoder import FULL, HEADER, MALFORMED, SLACK, RowDecoder, overlapping_words

_RECEIVE_BYTES = 1 << 20
# The server sends 16 KB at a time. A short pause after so little costs less than waking up for each.
_LITTLE_BYTES, _PAUSE_SECONDS = range(8_000, 64_000), 0.001
_BATCH_ROWS = 50_000
_BATCH_BYTES = 8_000_000  # of one column
_LONGEST_PACKET = 0xFFFFFF  # a packet of this length continues in the next
_END, _ERROR = b"\xfe", b"\xff"

_INTEGER_BITS = {
    FIELD_TYPE.TINY: 8,
    FIELD_TYPE.SHORT: 16,
    FIELD_TYPE.YEAR: 16,
    FIELD_TYPE.INT24: 32,
    FIELD_TYPE.LONG: 32,
    FIELD_TYPE.LONGLONG: 64,
}
_FLOATS = {FIELD_TYPE.FLOAT: pa.float32(), FIELD_TYPE.DOUBLE: pa.float64()}
_TIMES = (FIELD_TYPE.DATE, FIELD_TYPE.TIME, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP)


def read_batches(connection: Any, sql: str) -> Generator[pa.Table, None, None]:
    """The result in batches of bounded size. Raises PyMySQL's errors.

    Stopping early reads the rest of the result and drops it, which keeps the connection usable.
    """
    connection._execute_command(COMMAND.COM_STMT_PREPARE, sql)
    statement, columns, parameters = struct.unpack_from("<xIHH", connection._read_packet().get_all_data())
    _read_fields(connection, parameters)
    _read_fields(connection, columns)
    try:
        connection._execute_command(COMMAND.COM_STMT_EXECUTE, struct.pack("<IBI", statement, 0, 1))
        fields = _read_fields(connection, connection._read_packet().read_length_encoded_integer())
        decoder = RowDecoder([_wire_type(field) for field in fields], _BATCH_ROWS, _BATCH_BYTES)
        # TLS gives 16 KB at a time however much is waiting, and a Unix socket has no room to fill meanwhile.
        pause = 0 if connection._secure else _PAUSE_SECONDS
        batches = decode_stream(connection._rfile, connection._next_seq_id, decoder, pause)
        try:
            for arrays in batches:
                yield pa.table(list(map(_parsed, fields, arrays)), [field.name for field in fields])
        except GeneratorExit:
            if connection.open:
                deque(batches, maxlen=0)
    except BaseException as error:
        # Only an error that the server sent leaves no rows on their way.
        if not getattr(error, "sqlstate", None):
            connection._force_close()
        raise
    finally:
        with suppress(pymysql.MySQLError):
            connection._execute_command(COMMAND.COM_STMT_CLOSE, struct.pack("<I", statement))


def _read_fields(connection: Any, count: int) -> list[Any]:
    fields = [connection._read_packet(FieldDescriptorPacket) for _ in range(count)]
    if fields:
        connection._read_packet()  # marks their end
    return fields


def _wire_type(field: Any) -> pa.DataType:
    if field.type_code in _TIMES:
        raise Fault(f"the column {field.name} holds times, which are read only as text")
    if bits := _INTEGER_BITS.get(field.type_code):
        return pa.type_for_alias(f"{'u' if field.flags & FLAG.UNSIGNED else ''}int{bits}")
    return _FLOATS.get(field.type_code, pa.large_binary())


def _parsed(field: Any, array: pa.Array) -> pa.Array:
    """Decimals, such as sums, arrive as digits."""
    if field.type_code == FIELD_TYPE.NEWDECIMAL:
        return array.cast(pa.large_string()).cast(pa.decimal256(76, field.scale))
    return pa.nulls(len(array)) if field.type_code == FIELD_TYPE.NULL else array


def decode_stream(
    stream: BufferedIOBase, sequence: int, decoder: RowDecoder, pause: float = 0
) -> Iterator[Sequence[pa.Array]]:
    """The columns of each batch, up to the end of the result. `sequence` numbers the first packet."""
    inbox = _Inbox(stream, sequence, pause)
    while True:
        reason, inbox.at, inbox.sequence = decoder.decode(inbox.words, inbox.at, inbox.end, inbox.sequence)
        if reason == MALFORMED:
            raise _lost("a row is malformed")
        if reason == FULL and decoder.rows:
            yield decoder.take()
        elif reason != FULL and inbox.awaits_more():
            inbox.receive()
        else:
            # The end, an error, or a row too long for the buffers.
            packet = inbox.take_packet()
            kind = packet[HEADER : HEADER + 1]
            if kind == _ERROR and len(packet) >= HEADER + 9 and packet[HEADER + 3 : HEADER + 9].isascii():
                pymysql.err.raise_mysql_exception(bytes(packet[HEADER:]))
            if decoder.rows:
                yield decoder.take()
            if kind == _END and len(packet) < HEADER + 9:
                return
            yield _long_row(packet, decoder.types)


def _long_row(packet: bytearray, types: Sequence[pa.DataType]) -> list[pa.Array]:
    end = len(packet)
    packet += bytes(SLACK)
    decoder = RowDecoder(types, 1, end)
    decoder.decode(overlapping_words(np.frombuffer(packet, np.uint8)), 0, end, 0, joined=True)
    if not decoder.rows:
        raise _lost("a row is malformed")
    return decoder.take()


def _lost(cause: object) -> pymysql.OperationalError:
    return pymysql.OperationalError(
        CR.CR_SERVER_LOST, f"Lost connection to MySQL server during query ({cause})"
    )


class _Inbox:
    """`data[at:end]` has been received and not yet decoded. It starts with a packet's header."""

    def __init__(self, stream: BufferedIOBase, sequence: int, pause: float) -> None:
        self._stream = stream
        self._pause = pause
        self.data = bytearray(_RECEIVE_BYTES + SLACK)
        self.words = overlapping_words(np.frombuffer(self.data, np.uint8))
        self.at = self.end = 0
        self.sequence = sequence
        self._last = 0  # bytes that the last read gave

    def awaits_more(self) -> bool:
        """Whether the next packet is incomplete, and will fit."""
        length = int.from_bytes(self.data[self.at : self.at + 3], "little")
        return self.end - self.at < HEADER or self.end - self.at < HEADER + length <= _RECEIVE_BYTES

    def receive(self) -> None:
        if self.at:
            self.data[: self.end - self.at] = self.data[self.at : self.end]
            self.at, self.end = 0, self.end - self.at
        if self._pause and self._last in _LITTLE_BYTES:
            time.sleep(self._pause)
        try:
            # Not `readinto1`: it waits for the socket even when it has buffered bytes to give.
            received = self._stream.read1(_RECEIVE_BYTES - self.end)
        except OSError as error:
            raise _lost(error) from None
        if not received:
            raise _lost("the result broke off")
        self._last = len(received)
        memoryview(self.data)[self.end : self.end + self._last] = received
        self.end += self._last

    def take_packet(self) -> bytearray:
        """The next packet with its continuations, after one blank header."""
        packet = bytearray(HEADER)
        length = _LONGEST_PACKET
        while length == _LONGEST_PACKET:
            header = self._take(HEADER, bytearray())
            if header[3] != self.sequence:
                raise _lost("a packet is out of sequence")
            self.sequence = (self.sequence + 1) & 0xFF
            length = int.from_bytes(header[:3], "little")
            self._take(length, packet)
        return packet

    def _take(self, count: int, into: bytearray) -> bytearray:
        while count:
            if self.at == self.end:
                self.receive()
            step = min(count, self.end - self.at)
            into += self.data[self.at : self.at + step]
            self.at, count = self.at + step, count - step
        return into
