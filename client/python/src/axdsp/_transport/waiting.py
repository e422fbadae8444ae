"""What a link does while it waits: polls for a quick reply, and watches for a host that has vanished."""

from __future__ import annotations

import os
import socket
import struct
import sys
import time
from collections.abc import Callable
from typing import Protocol

from axdsp._transport.link import Endpoint

# How often a long wait looks at the host.
WATCH_SECONDS = 0.1

# Time for two probes, a second apart, and for the answer to the second.
_SILENT_SECONDS = 2.2
# From Linux's struct tcp_info: unanswered probes, unacknowledged segments, and milliseconds since any ack.
_TCP_INFO = struct.Struct("=3xB20xI28xI")

# Between two polls, a longer time means that the CPU went to another thread.
_PREEMPTED_SECONDS = 0.0005
# After a spin that did not pay, waits sleep for a multiple of what it lost. It grows while spins fail.
_LEAST_REST, _REST_GROWTH, _MOST_REST = 4, 4, 256
_LONGEST_REST_SECONDS = 1.0
# A failure counts as chance if spinning had gone well for this many times as long as the failed spin took.
_CALM = 20

_yield_cpu = getattr(os, "sched_yield", lambda: None)


class Socket(Protocol):
    def setsockopt(self, level: int, option: int, value: int, /) -> None: ...
    def getsockopt(self, level: int, option: int, size: int, /) -> bytes: ...


def probe_host(stream: Socket) -> None:
    """Has the system probe a silent peer each second. The peer's system answers, however busy its server."""
    stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    # On Linux, check_host gives the verdict. Elsewhere the system does, after two probes.
    count = 30 if sys.platform == "linux" else 2
    options = {"TCP_KEEPIDLE": 1, "TCP_KEEPALIVE": 1, "TCP_KEEPINTVL": 1, "TCP_KEEPCNT": count}
    for name, value in options.items():
        if hasattr(socket, name):
            stream.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def check_host(endpoint: Endpoint, stream: Socket, waited: float) -> None:
    """Raises once a wait has lasted too long, or the host has stopped acknowledging.

    TCP_USER_TIMEOUT would not do: it also ends a connection whose server is too busy to read.
    """
    if waited >= endpoint.timeout:
        raise endpoint.timed_out()
    if sys.platform == "linux" and endpoint.is_watched and waited >= _SILENT_SECONDS - WATCH_SECONDS:
        info = stream.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
        probes, unacknowledged, silent_milliseconds = _TCP_INFO.unpack(info)
        if (unacknowledged or probes >= 2) and silent_milliseconds >= 1000 * _SILENT_SECONDS:
            raise endpoint.timed_out(waited)


class Spinner:
    """Says how long to go on polling. It backs off where that does not pay, as proto/link/spin.c does."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._started = self._polled = self._rests_until = 0.0
        self._rest = _LEAST_REST

    def start(self) -> bool:
        """Whether to poll in this wait."""
        self._started = self._polled = time.perf_counter()
        return self._started >= self._rests_until

    def poll(self, is_ready: Callable[[float], object]) -> bool:
        """Whether it became ready in time. The function takes the milliseconds to wait."""
        if self.start():
            while self.go_on():
                if is_ready(0):
                    return True
        return False

    def go_on(self) -> bool:
        """After a poll that found nothing: whether to poll again."""
        _yield_cpu()  # The server may be waiting for this very CPU.
        previous, now = self._polled, time.perf_counter()
        self._polled = now
        if now - previous < _PREEMPTED_SECONDS and now - self._started < self._seconds:
            return True
        lost = now - self._started
        fails_again = self._started - self._rests_until < _CALM * lost
        self._rest = min(_REST_GROWTH * self._rest, _MOST_REST) if fails_again else _LEAST_REST
        self._rests_until = now + min(self._rest * lost, _LONGEST_REST_SECONDS)
        return False
