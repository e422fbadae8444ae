"""Looks after a client's sessions between calls: keeps held ones from expiring, and releases dropped ones."""

from __future__ import annotations

import contextlib
import queue
import threading
import time

from axdsp._core import opening
from axdsp._core.channel import Channel
from axdsp._core.connection import Connection, Dialer, is_passing
from axdsp._transport import forks
from axdsp._transport.link import Endpoint
from axdsp._transport.runtimes import BlockingRuntime, run_to_end
from axdsp.errors import Error
from axdsp.v1.service_pb2 import PingRequest

# An idle session is pinged this often within its idle timeout, so that several pings may fail.
_PINGS_PER_TIMEOUT = 8
_LONGEST_PERIOD = 60.0


class Keeper:
    """Has a thread while the client has sessions. It pings on its own connections, and holds up no call."""

    def __init__(self, dialer: Dialer) -> None:
        self._dialer = dialer
        self._after_fork()
        forks.watch(self)

    def _after_fork(self) -> None:
        self.channels: set[Channel] = set()
        self.dropped: set[Channel] = set()
        self._held: dict[Channel, int] = {}  # How far each had come when last looked at.
        self._period = _LONGEST_PERIOD
        # Unlike an event, this queue may be used by a finalizer, which can interrupt any code.
        self._wakes: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._has_thread = False

    def add(self, channel: Channel, is_held: bool) -> None:
        """A session that is held does not expire."""
        channel.on_end = self._forget
        with self._lock:
            self.channels.add(channel)
            if is_held:
                self._held[channel] = channel.answered
                if (period := channel.opened.options.idle_timeout / _PINGS_PER_TIMEOUT) < self._period:
                    self._period = period
                    self._wakes.put(None)
            if not self._has_thread:
                threading.Thread(target=self._run, name="axdsp-keeper", daemon=True).start()
                self._has_thread = True

    def release(self, channel: Channel) -> None:
        """Closes it soon. Safe in a finalizer."""
        self.dropped.add(channel)
        self._wakes.put(None)

    def _forget(self, channel: Channel) -> None:
        self.channels.discard(channel)
        self._held.pop(channel, None)
        if not self.channels:
            self._wakes.put(None)

    def _run(self) -> None:
        renewed = time.monotonic()
        while self._has_work():
            if self.dropped:
                self._close_one()
            elif (rest := renewed + self._period - time.monotonic()) > 0:
                with contextlib.suppress(queue.Empty):
                    self._wakes.get(timeout=rest)
            if time.monotonic() >= renewed + self._period:
                renewed = time.monotonic()
                self._renew_idle()

    def _has_work(self) -> bool:
        with self._lock:
            self._has_thread = bool(self.channels or self.dropped)
            return self._has_thread

    async def _dial(self, endpoint: Endpoint) -> Connection:
        return await self._dialer.dial_briefly(endpoint, BlockingRuntime())

    def _close_one(self) -> None:
        channel = next(iter(self.dropped.copy()), None)
        if channel:
            if not isinstance(self._dialer.runtime, BlockingRuntime):
                channel.drop("its connection belongs to an event loop")
            with contextlib.suppress(Exception):  # The user's function for tokens may raise anything.
                run_to_end(channel.close(self._dial))
            self.dropped.discard(channel)

    def _renew_idle(self) -> None:
        idle: dict[Endpoint, list[Channel]] = {}
        for channel, answered in self._held.copy().items():
            if channel.answered == answered:
                idle.setdefault(channel.endpoint, []).append(channel)
            elif channel in self._held:
                self._held[channel] = channel.answered
        for endpoint, channels in idle.items():
            # Whatever is wrong with the server, the session's next call meets it too, and reports it.
            with contextlib.suppress(Exception):
                run_to_end(self._ping(endpoint, channels))

    async def _ping(self, endpoint: Endpoint, channels: list[Channel]) -> None:
        while channels:
            with contextlib.closing(await self._dial(endpoint)) as connection:
                while channels:
                    try:
                        await connection.call("ping", PingRequest(), opening.header_of(channels.pop().opened))
                    except Error as error:
                        if is_passing(error):
                            return
                        if error.reason == "lane_limit":  # It renews the session, but ends the connection.
                            break
