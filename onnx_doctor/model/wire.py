"""Protobuf's wire format: just enough to find where each field starts and ends."""

import os
from collections.abc import Iterator
from typing import BinaryIO

VARINT, FIXED64, DELIMITED, GROUP_START, GROUP_END, FIXED32 = range(6)
WINDOW_BYTES = 1 << 14
_LONGEST_HEADER = 20

Field = tuple[int, int, int, int, int]
"""Number, wire type, and the offsets of the tag, of the value and of the end."""


class WireError(ValueError):
    """The bytes at `offset` are no protobuf field."""

    def __init__(self, offset: int, overrun_to: int | None = None, field: Field | None = None) -> None:
        super().__init__(offset, overrun_to)
        self.offset = offset
        self.overrun_to = overrun_to
        """Where the field claims to end, if that is past the end of its message."""
        self.field = field
        """That field, if its header is whole."""


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def header(number: int, length: int) -> bytes:
    """What precedes the value of a length-delimited field."""
    return varint(number << 3 | DELIMITED) + varint(length)


def _read_varint(buffer: bytes, position: int, most_bytes: int) -> tuple[int, int]:
    number = 0
    for shift in range(0, 7 * most_bytes, 7):
        byte = buffer[position]
        position += 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, position
    raise OverflowError


class Wire:
    """A seekable file of protobuf fields, read through a small window."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)

    def read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        data = self._file.read(end - start)
        if len(data) < end - start:
            raise EOFError
        return data

    def skip_short(self, start: int, end: int, number: int, length: int) -> tuple[int, int]:
        """Pass the fields of that number which are shorter. Gives the next offset, and how many they were.

        A graph has them by the hundred thousand. It stops early at anything unusual, for `fields` to judge.
        """
        window, tag = self.read(start, min(end, start + WINDOW_BYTES)), number << 3 | DELIMITED
        at, count, last, room = 0, 0, len(window) - 3, end - start
        while at <= last and window[at] == tag:
            if (size := window[at + 1]) < 0x80:
                stop = at + 2 + size
            else:
                size = size - 0x80 + (window[at + 2] << 7)  # with a third byte, that is too long anyway
                stop = at + 3 + size
            if size >= length or stop > room:
                break
            at, count = stop, count + 1
        return start + at, count

    def fields(self, start: int, end: int) -> Iterator[Field]:
        """The fields of the message in that range. A group is one field, with all that it holds."""
        window, base, refill_at = b"", start, start
        depth = group_start = 0
        while start < end:
            if start >= refill_at:
                base, stop = start, min(end, start + WINDOW_BYTES)
                window = self.read(base, stop)
                refill_at = end if stop == end else stop - _LONGEST_HEADER
            try:
                tag, position = window[start - base], start - base + 1
                if tag > 0x7F:
                    tag, position = _read_varint(window, position - 1, 5)
                wire_type = tag & 7
                if wire_type == DELIMITED:
                    length = window[position]
                    position += 1
                    if length > 0x7F:
                        length, position = _read_varint(window, position - 1, 5)
                elif wire_type == VARINT:
                    length = _read_varint(window, position, 10)[1] - position
                else:
                    length = {FIXED64: 8, FIXED32: 4, GROUP_START: 0, GROUP_END: 0}[wire_type]
            except IndexError:
                raise WireError(start, end + 1) from None
            except (KeyError, OverflowError):
                raise WireError(start) from None
            if not 8 <= tag < 1 << 32 and (tag > 7 or not depth):  # protobuf allows field 0 in a group
                raise WireError(start)
            value = base + position
            if value + length > end:
                raise WireError(start, value + length, (tag >> 3, wire_type, start, value, value + length))
            if wire_type == GROUP_START:
                group_start = group_start if depth else start
                depth += 1
            elif wire_type == GROUP_END:
                depth -= 1
                if depth < 0:
                    raise WireError(start)
                if not depth:
                    yield tag >> 3, GROUP_START, group_start, group_start, value
            elif not depth:
                yield tag >> 3, wire_type, start, value, value + length
            start = value + length
        if depth:
            raise WireError(group_start, end + 1)
