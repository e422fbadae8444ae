"""Links that speak nng's framing on a plain socket, which is quicker than nng's own REQ and can pipeline."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import select
import socket
import ssl
import time
from collections.abc import Callable
from typing import cast

from axdsp._transport.framing import GREETING, Framer
from axdsp._transport.link import Endpoint, LinkLost
from axdsp._transport.waiting import WATCH_SECONDS, Spinner, check_host, probe_host

_CLOSED = "the server closed the connection"
_NOT_READY = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)

# Takes milliseconds to wait at most, and says whether the socket is ready.
_Poll = Callable[[float], object]


def _poll_for(stream: socket.socket, or_writing: bool) -> _Poll:
    if not hasattr(select, "poll"):
        writers = [stream] if or_writing else []
        return lambda milliseconds: any(select.select([stream], writers, [], milliseconds / 1000))
    poll = select.poll()
    poll.register(stream, select.POLLIN | (select.POLLOUT if or_writing else 0))
    return poll.poll


def _reach(endpoint: Endpoint, patience: float) -> socket.socket:
    """A connection to the host, on which nothing has been said."""
    is_local = endpoint.scheme == "ipc"
    address = (endpoint.host, endpoint.port)
    stream = socket.socket(socket.AF_UNIX) if is_local else socket.create_connection(address, patience)
    try:
        stream.settimeout(endpoint.time_to_greet(patience))
        if is_local:
            stream.connect(endpoint.host)
        else:
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if endpoint.is_watched:
            probe_host(stream)
    except BaseException:
        stream.close()
        raise
    return stream


def _failure_to_dial(endpoint: Endpoint, error: Exception, started: float) -> LinkLost:
    is_silent = isinstance(error, TimeoutError | asyncio.TimeoutError)
    return endpoint.timed_out(time.monotonic() - started) if is_silent else endpoint.lost(error)


class BlockingLink:
    def __init__(self, endpoint: Endpoint, patience: float) -> None:
        self._endpoint = endpoint
        self._framer = Framer(endpoint)
        self._spinner = Spinner(endpoint.spin) if endpoint.spin else None
        context, started = endpoint.ssl_context, time.monotonic()
        try:
            self._socket = _reach(endpoint, patience)
            self._greet(context)
        except OSError as error:
            raise _failure_to_dial(endpoint, error, started) from error
        self._can_gather = not endpoint.tls and hasattr(self._socket, "sendmsg")
        self._is_readable = _poll_for(self._socket, or_writing=False)

    def _greet(self, context: ssl.SSLContext | None) -> None:
        """Waits for the server's greeting, which shows that it is not frozen."""
        try:
            if context:
                self._socket = context.wrap_socket(self._socket, server_hostname=self._endpoint.server_name)
            self._socket.sendall(GREETING)
            while not self._framer.take_greeting():
                self._read()
            self._socket.setblocking(False)
        except BaseException:
            self._socket.close()
            raise

    async def send(self, head: bytes, body: bytes) -> None:
        head = self._framer.prefix(len(head) + len(body)) + head
        try:
            if not self._can_gather:
                self._write(head + body)
                return
            try:
                sent = self._socket.sendmsg((head, body))
            except BlockingIOError:
                sent = 0
            if sent < len(head) + len(body):
                self._write(head[sent:])
                self._write(memoryview(body)[max(0, sent - len(head)) :])
        except OSError as error:
            raise self._endpoint.lost(error) from error

    async def receive(self) -> memoryview:
        try:
            while (reply := self._framer.take()) is None:
                # TLS may hold bytes that the socket no longer shows.
                if not (self._endpoint.tls and self._read()):
                    if not (self._spinner and self._spinner.poll(self._is_readable)):
                        self._wait(self._is_readable)
                    self._read()
        except OSError as error:
            raise self._endpoint.lost(error) from error
        return reply

    def interrupt(self) -> None:
        with contextlib.suppress(OSError):
            # Not the method of a TLS socket, which changes state that the waiting thread uses.
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        self.interrupt()  # A forked child's copy would otherwise keep the connection open.
        self._socket.close()

    def _write(self, data: bytes | memoryview) -> None:
        while data:
            try:
                sent = self._socket.send(data)
            except _NOT_READY:
                # The server may have stopped reading until its replies are read.
                self._wait(_poll_for(self._socket, or_writing=True))
                self._read()
            else:
                data = memoryview(data)[sent:] if sent < len(data) else b""

    def _read(self) -> bool:
        try:
            count = self._socket.recv_into(self._framer.space())
        except _NOT_READY:
            return False
        if not count:
            raise self._endpoint.lost(_CLOSED)
        self._framer.wrote(count)
        return True

    def _wait(self, is_ready: _Poll) -> None:
        started = time.monotonic()
        while not is_ready(1000 * WATCH_SECONDS):
            check_host(self._endpoint, self._socket, time.monotonic() - started)


class AsyncioLink(asyncio.BufferedProtocol):
    """The session's window bounds what is buffered in either direction."""

    _transport: asyncio.Transport

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._framer = Framer(endpoint)
        self._spinner = Spinner(endpoint.spin) if endpoint.spin else None
        self._failure: LinkLost | None = None
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()

    @classmethod
    async def dial(cls, endpoint: Endpoint, patience: float) -> AsyncioLink:
        link, started = cls(endpoint), time.monotonic()
        time_to_greet = endpoint.time_to_greet(patience)
        try:
            await asyncio.wait_for(link._connect(), time_to_greet if endpoint.tls else patience)
            await asyncio.wait_for(link._await_greeting(), time_to_greet)
        except (OSError, asyncio.TimeoutError) as error:
            raise _failure_to_dial(endpoint, error, started) from error
        return link

    async def _connect(self) -> None:
        endpoint = self._endpoint
        if endpoint.scheme == "ipc":
            await self._loop.create_unix_connection(lambda: self, endpoint.host)
            return
        context, name = endpoint.ssl_context, endpoint.server_name
        await self._loop.create_connection(
            lambda: self, endpoint.host, endpoint.port, ssl=context, server_hostname=name
        )

    async def _await_greeting(self) -> None:
        """It shows that the server is not frozen."""
        try:
            if self._endpoint.is_watched:
                probe_host(self._transport.get_extra_info("socket"))
            while not self._framer.take_greeting():
                await self._wait()
        except BaseException:
            self.close()
            raise

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)
        self._transport.write(GREETING)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._framer.space()

    def buffer_updated(self, nbytes: int) -> None:
        self._framer.wrote(nbytes)
        self._changed.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._fail(self._endpoint.lost(exc or _CLOSED))

    def _fail(self, failure: LinkLost) -> None:
        self._failure = self._failure or failure
        self._changed.set()

    async def send(self, head: bytes, body: bytes) -> None:
        if self._failure or self._transport.is_closing():
            raise self._failure or self._endpoint.lost(_CLOSED)
        self._transport.write(self._framer.prefix(len(head) + len(body)) + head + body)

    async def receive(self) -> memoryview:
        while (reply := self._framer.take()) is None:
            await self._wait()
        return reply

    async def _wait(self) -> None:
        if self._failure:
            raise self._failure
        self._changed.clear()
        if self._spinner and self._spinner.start():
            # A loop with a task ready polls its sockets without sleeping.
            while not self._changed.is_set() and self._spinner.go_on():
                await asyncio.sleep(0)
        self._timer = self._loop.call_later(WATCH_SECONDS, self._watch, self._loop.time())
        try:
            await self._changed.wait()
        finally:
            self._timer.cancel()

    def _watch(self, started: float) -> None:
        if self._changed.is_set():
            return
        try:
            check_host(self._endpoint, self._transport.get_extra_info("socket"), self._loop.time() - started)
        except LinkLost as failure:
            self._fail(failure)
        except OSError as error:
            self._fail(self._endpoint.lost(error))
        else:
            self._timer = self._loop.call_later(WATCH_SECONDS, self._watch, started)

    def interrupt(self) -> None:
        self._on_loop(functools.partial(self._fail, self._endpoint.lost("the client is closing")))

    def close(self) -> None:
        self._on_loop(self._transport.abort)

    def _on_loop(self, action: Callable[[], None]) -> None:
        with contextlib.suppress(RuntimeError):  # No loop runs in this thread.
            if asyncio.get_running_loop() is self._loop:
                return action()
        with contextlib.suppress(RuntimeError):  # The link's loop is closed.
            self._loop.call_soon_threadsafe(action)
        return None
