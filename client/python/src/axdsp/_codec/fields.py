"""Wraps bytes in protobuf fields by hand. The stubs would copy a chunk's samples three times."""

from __future__ import annotations

from functools import lru_cache

_LENGTH_DELIMITED = 2


@lru_cache(maxsize=1024)
def field_prefix(number: int, length: int) -> bytes:
    """The bytes that come before `length` bytes of a field whose number is under 16."""
    prefix = bytearray([number << 3 | _LENGTH_DELIMITED])
    while length >= 0x80:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    prefix.append(length)
    return bytes(prefix)
