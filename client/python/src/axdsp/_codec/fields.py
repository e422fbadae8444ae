"""Handles the protobuf fields around a chunk's samples by hand: the stubs would copy them twice more."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

_VARINT, FIXED64, _LENGTH_DELIMITED, _FIXED32 = 0, 1, 2, 5


@lru_cache(maxsize=1024)
def field_prefix(number: int, length: int) -> bytes:
    """The bytes that come before `length` bytes of a field."""
    return _varint(number << 3 | _LENGTH_DELIMITED) + _varint(length)


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _read_varint(message: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(message[position : position + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    raise ValueError("a varint has no end")


def _read_field(message: memoryview, position: int) -> tuple[int, int, int]:
    """A field's tag, and where its value starts and ends."""
    tag, start = _read_varint(message, position)
    if tag & 7 == _LENGTH_DELIMITED:
        length, start = _read_varint(message, start)
    elif tag & 7 == _VARINT:
        length = _read_varint(message, start)[1] - start
    else:
        length = {FIXED64: 8, _FIXED32: 4}.get(tag & 7, len(message))
    if start + length > len(message):
        raise ValueError("a field runs past the end of its message")
    return tag, start, start + length


def lift_out(message: memoryview, path: Sequence[int], lifted: list[memoryview]) -> bytes:
    """The message with the fields at a path of numbers left empty. Their values are added to `lifted`."""
    kept: list[bytes | memoryview] = []
    position = 0
    while position < len(message):
        tag, start, end = _read_field(message, position)
        if tag != path[0] << 3 | _LENGTH_DELIMITED:
            kept.append(message[position:end])
        elif len(path) == 1:
            lifted.append(message[start:end])
            kept.append(field_prefix(path[0], 0))
        else:
            inner = lift_out(message[start:end], path[1:], lifted)
            kept += field_prefix(path[0], len(inner)), inner
        position = end
    return b"".join(kept)
