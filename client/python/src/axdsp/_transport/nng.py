"""Links that speak nng's framing on a plain socket, which is quicker than nng's own REQ and can pipeline."""

from __future__ import annotations

import asyncio
import selectors
import socket
import ssl
from typing import cast

from axdsp._transport.framing import GREETING, Framer
from axdsp._transport.link import Endpoint, LinkLost

_CLOSED = "the server closed the connection"
_NOT_READY = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
# Unlike epoll, these take no descriptor and no system call to change the events.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


def _connect(endpoint: Endpoint) -> socket.socket:
    context = endpoint.ssl_context
    is_local = endpoint.scheme == "ipc"
    address = (endpoint.host, endpoint.port)
    stream = (
        socket.socket(socket.AF_UNIX) if is_local else socket.create_connection(address, endpoint.timeout)
    )
    try:
        if is_local:
            stream.settimeout(endpoint.timeout)
            stream.connect(endpoint.host)
        else:
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if context:
            stream = context.wrap_socket(stream, server_hostname=endpoint.server_name)
        stream.sendall(GREETING)
        stream.setblocking(False)
    except BaseException:
        stream.close()
        raise
    return stream


class BlockingLink:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._framer = Framer(endpoint)
        try:
            self._socket = _connect(endpoint)
        except OSError as error:
            raise endpoint.lost(error) from error
        self._can_gather = not endpoint.tls and hasattr(self._socket, "sendmsg")
        self._selector = _Selector()
        self._selector.register(self._socket, selectors.EVENT_READ)

    async def send(self, head: bytes, body: bytes) -> None:
        head = self._framer.prefix(len(head) + len(body)) + head
        try:
            if not self._can_gather:
                self._write(head + body)
            elif (sent := self._gather(head, body)) < len(head) + len(body):
                self._write(head[sent:])
                self._write(memoryview(body)[max(0, sent - len(head)) :])
        except OSError as error:
            raise self._endpoint.lost(error) from error

    async def receive(self) -> memoryview:
        try:
            while (reply := self._framer.take()) is None:
                # TLS may hold bytes that the socket no longer shows.
                if not (self._endpoint.tls and self._read()):
                    self._wait()
                    self._read()
        except OSError as error:
            raise self._endpoint.lost(error) from error
        return reply

    def close(self) -> None:
        self._selector.close()
        self._socket.close()

    def _gather(self, head: bytes, body: bytes) -> int:
        try:
            return self._socket.sendmsg((head, body))
        except BlockingIOError:
            return 0

    def _write(self, data: bytes | memoryview) -> None:
        while data:
            try:
                sent = self._socket.send(data)
            except _NOT_READY:
                # The server may have stopped reading until its replies are read.
                self._selector.modify(self._socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
                self._wait()
                self._selector.modify(self._socket, selectors.EVENT_READ)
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

    def _wait(self) -> None:
        if not self._selector.select(self._endpoint.timeout):
            raise self._endpoint.timed_out()


class AsyncioLink(asyncio.BufferedProtocol):
    """The session's window bounds what is buffered in either direction."""

    _transport: asyncio.Transport

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._framer = Framer(endpoint)
        self._failure: LinkLost | None = None
        self._changed = asyncio.Event()

    @classmethod
    async def dial(cls, endpoint: Endpoint) -> AsyncioLink:
        loop = asyncio.get_running_loop()
        link = cls(endpoint)
        if endpoint.scheme == "ipc":
            connecting = loop.create_unix_connection(lambda: link, endpoint.host)
        else:
            context, name = endpoint.ssl_context, endpoint.server_name
            connecting = loop.create_connection(
                lambda: link, endpoint.host, endpoint.port, ssl=context, server_hostname=name
            )
        try:
            await asyncio.wait_for(connecting, endpoint.timeout)
        except asyncio.TimeoutError:
            raise endpoint.timed_out() from None
        except OSError as error:
            raise endpoint.lost(error) from error
        return link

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
        loop = asyncio.get_running_loop()
        while (reply := self._framer.take()) is None:
            if self._failure:
                raise self._failure
            self._changed.clear()
            timer = loop.call_later(self._endpoint.timeout, lambda: self._fail(self._endpoint.timed_out()))
            try:
                await self._changed.wait()
            finally:
                timer.cancel()
        return reply

    def close(self) -> None:
        self._transport.abort()
