"""The framing of nng's REQ protocol, without I/O."""

from __future__ import annotations

import struct

from axdsp._transport.link import Endpoint

GREETING = b"\0SP\0\0\x30\0\0"
_SERVER_GREETING = b"\0SP\0\0\x31\0\0"

_LENGTH_AND_ID = struct.Struct(">QI")
_ID_SIZE = 4
_ID_FLAG = 1 << 31
_MAX_MESSAGE = 1 << 31  # Protobuf's own limit.
_READ_SIZE = 1 << 16


class Framer:
    """Frames requests, and finds the replies in the bytes that are written to `space()`."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._lead = b"\x01" if endpoint.scheme == "ipc" else b""
        self._sent = 0
        self._received = 0
        self._buffer = memoryview(bytearray(2 * _READ_SIZE))
        self._start = 0
        self._end = 0

    def prefix(self, size: int) -> bytes:
        """What comes before the next request, which has `size` bytes."""
        self._sent += 1
        return self._lead + _LENGTH_AND_ID.pack(size + _ID_SIZE, self._sent % _ID_FLAG | _ID_FLAG)

    def space(self) -> memoryview:
        """Room for a read. The buffer grows with the bytes that arrive, never with a claimed length."""
        held = self._end - self._start
        if not held:
            self._start = self._end = 0
            return self._buffer
        if len(self._buffer) - self._end < _READ_SIZE:
            unread = self._buffer[self._start : self._end]
            if 2 * held + _READ_SIZE > len(self._buffer):
                self._buffer = memoryview(bytearray(2 * len(self._buffer)))
            self._buffer[:held] = unread
            self._start, self._end = 0, held
        return self._buffer[self._end :]

    def wrote(self, count: int) -> None:
        self._end += count

    def take(self) -> memoryview | None:
        """The next reply if all of it has arrived. It is valid until `space` is called."""
        if self._start == self._end:
            return None
        fields = self._start + len(self._lead)
        body = fields + _LENGTH_AND_ID.size
        if self._end < body:
            return None
        length, request_id = _LENGTH_AND_ID.unpack_from(self._buffer, fields)
        if request_id != (self._received + 1) % _ID_FLAG | _ID_FLAG or not _ID_SIZE <= length < _MAX_MESSAGE:
            raise self._endpoint.lost("the reply's frame is damaged or out of order")
        end = body + length - _ID_SIZE
        if self._end < end:
            return None
        self._received += 1
        self._start = end
        return self._buffer[body:end]

    def take_greeting(self) -> bool:
        """Whether it has come. It must be taken before any reply."""
        if self._end - self._start < len(_SERVER_GREETING):
            return False
        if self._buffer[self._start : self._start + len(_SERVER_GREETING)] != _SERVER_GREETING:
            raise self._endpoint.lost("the peer is no axdsp server, or it expects TLS")
        self._start += len(_SERVER_GREETING)
        return True
