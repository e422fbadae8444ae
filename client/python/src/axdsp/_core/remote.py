"""Clients and sessions whose pipelines run on a server."""

from __future__ import annotations

import time
import warnings
from collections.abc import Awaitable, Callable

from google.protobuf.message import Message

from axdsp._codec import messages
from axdsp._core import abilities, opening
from axdsp._core.channel import Channel
from axdsp._core.client import ClientCore
from axdsp._core.connection import Connection, Dialer, Search
from axdsp._core.keeper import Keeper
from axdsp._core.replay import ReplayLog
from axdsp._core.session import Request, SessionCore, Updates
from axdsp.array import Chunk
from axdsp.config import Token
from axdsp.errors import Error, invalid
from axdsp.results import Reply
from axdsp.v1 import service_pb2

# A header without a token, and the framing of a request, take less than this.
_HEADER_BYTES = 128
# How long a new session waits for dropped ones to give up their places on the server.
_RELEASE_SECONDS = 1.0


class RemoteSession(SessionCore):
    """Nothing else refers to it, so its end shows that the program has dropped the session."""

    def __init__(self, channel: Channel, keeper: Keeper) -> None:
        self._keeper, self.channel = keeper, channel
        super().__init__()

    def __del__(self) -> None:
        if (channel := getattr(self, "channel", None)) and not channel.ended:
            self._keeper.release(channel)
            message = f"unclosed axdsp session on {channel.endpoint.url}; close it, or detach it to resume it"
            warnings.warn(message, ResourceWarning, stacklevel=2)

    @property
    def opened(self) -> service_pb2.OpenResponse:
        return self.channel.opened

    @property
    def address(self) -> str:
        return self.channel.endpoint.url

    @property
    def sequence(self) -> int:
        return self.channel.answered

    @property
    def last_reply(self) -> Reply | None:
        return self.channel.last_reply

    @last_reply.setter
    def last_reply(self, reply: Reply | None) -> None:
        self.channel.last_reply = reply

    async def process(
        self, chunk: Chunk, *, input: str | None = None, updates: Updates | None = None
    ) -> Reply:
        if self.submitted:
            self.channel.check_alive()
            raise self._refusal_while_pending()
        if not updates and self.channel.has_room():
            self.add_chunk(None, chunk, input)
        else:
            await self._add_in_turn(None, chunk, input, updates)
        return await self._hand_over(0)

    async def submit_from(
        self, source: object, chunk: Chunk, input_name: str | None, updates: Updates | None = None
    ) -> None:
        await self._add_in_turn(source, chunk, input_name, updates)
        await self.channel.flush()

    async def _add_in_turn(
        self, source: object, chunk: Chunk, input_name: str | None, updates: Updates | None
    ) -> None:
        extra = b""
        if updates:
            extra = service_pb2.ProcessRequest(updates=messages.encode_updates(updates)).SerializeToString()
            await self._require("updates")
        await self.channel.in_turn(lambda: self.add_chunk(source, chunk, input_name, extra))

    def add_chunk(self, source: object, chunk: Chunk, input_name: str | None, extra: bytes = b"") -> None:
        """`extra` holds further fields of the ProcessRequest."""
        if self.submitted and (refusal := self._unread_refusal()):
            # Sending it would leave a hole in the stream that the caller does not yet know of.
            self.submitted.append(Request("process", b"", source, outcome=refusal))
            return
        channel = self.channel
        try:
            body = channel.encoder.encode(chunk, input_name) + extra
            channel.add(self._sized("process", body, source), self.submitted)
        except BaseException as error:
            channel.encoder.forget()
            if isinstance(error, TypeError | ValueError):  # The stubs refused a field.
                raise invalid("bad_chunk", f"the chunk cannot be sent: {error}") from error
            raise

    def _wait_for(self, request: Request) -> Awaitable[Reply | Error]:
        return self.channel.wait_for(request)

    async def _require(self, name: str) -> None:
        await self.channel.require(name)

    async def _query(self, kind: str, message: Message) -> service_pb2.StreamResponse:
        return await self.channel.query(lambda link: link.call(kind, message, self.channel.header()))

    async def snapshot(self) -> bytes:
        return await self.channel.snapshot()

    async def ping(self) -> None:
        await self.channel.ping()

    async def close(self) -> None:
        self.submitted.clear()
        await self.channel.close()

    async def detach(self) -> str:
        await self.ping()
        self.channel.end(Error("FAILED_PRECONDITION", "closed", "the session is detached"))
        return self.opened.session_id

    def _sized(self, kind: str, body: bytes, source: object = None) -> Request:
        limit = self.channel.opened.max_message_bytes
        if self.channel.ended or len(body) > limit - _HEADER_BYTES:
            self.channel.check_alive()
            message = f"the request has {len(body)} bytes, and with its header must fit the server's {limit}"
            raise Error("RESOURCE_EXHAUSTED", "message_too_large", f"{message} (--max-message-bytes)")
        return Request(kind, body, source)

    async def _change(self, kind: str, message: Message) -> Reply:
        request = self._sized(kind, message.SerializeToString())
        try:
            await self.channel.in_turn(lambda: None if self._unread_refusal() else self.channel.add(request))
            outcome = None if self._unread_refusal() else await self.channel.wait_for(request)
        except BaseException:
            request.is_abandoned = True
            raise
        if isinstance(outcome, Reply):
            return outcome
        if outcome and not self._unread_refusal():
            raise outcome
        raise self._refusal_after_another()


class RemoteClient(ClientCore):
    """Holds no connection: each call makes its own, and each session keeps one."""

    def __init__(self, dialer: Dialer) -> None:
        self._dialer = dialer
        self._preferred = dialer.endpoints[0]
        self._keeper = Keeper(dialer)

    @property
    def addresses(self) -> list[str]:
        return [endpoint.url for endpoint in self._dialer.endpoints]

    def set_token(self, token: Token) -> None:
        self._dialer.token = token

    def _servers(self) -> Dialer:
        return self._dialer

    async def greet(self) -> None:
        """One round, with no waiting, so that a wrong address or token shows at once."""
        await self._call_in(self._search(is_patient=False), "ping", service_pb2.PingRequest())

    async def _call(self, kind: str, request: Message) -> service_pb2.StreamResponse:
        return await self._call_in(self._search(), kind, request)

    async def _call_in(self, search: Search, kind: str, request: Message) -> service_pb2.StreamResponse:
        async def attempt(connection: Connection) -> service_pb2.StreamResponse:
            if isinstance(request, service_pb2.CheckRequest):
                await abilities.require(connection, abilities.needs_of(request.options))
            return await connection.call(kind, request)

        connection, response = await search.run(attempt)
        connection.close()
        self._preferred = connection.endpoint
        return response

    async def _open(self, request: service_pb2.OpenRequest, threads: int) -> SessionCore:
        request.open_id = opening.new_open_id()
        request.options.reply_layout_ids = True

        async def start(connection: Connection) -> service_pb2.OpenResponse:
            await abilities.require(connection, abilities.needs_of(request.options))
            return (await connection.call("open", request)).open

        return await self._start_session(start, is_held=not request.options.idle_timeout)

    async def _restore(self, snapshot: bytes, threads: int) -> SessionCore:
        async def start(connection: Connection) -> service_pb2.OpenResponse:
            limit = messages.decode_server_info(await abilities.server_info(connection)).limits
            return await opening.restore(connection, bytes(snapshot), int(limit["max-message-bytes"]))

        return await self._start_session(start)

    async def resume(self, session_id: str) -> SessionCore:
        open_id = opening.new_open_id()
        unasked = {endpoint.url for endpoint in self._dialer.endpoints}

        async def start(connection: Connection) -> service_pb2.OpenResponse:
            try:
                return await opening.resume(connection, service_pb2.Header(session_id=session_id), open_id)
            except Error as error:
                if error.code == "NOT_FOUND":
                    unasked.discard(connection.endpoint.url)
                    if unasked:
                        raise connection.endpoint.lost(error.message) from None
                raise

        return await self._start_session(start)

    async def close(self) -> None:
        self._dialer.close()
        try:
            for channel in list(self._keeper.channels):
                await channel.close()
            await self._await_releases()
        finally:
            if self._dialer.private:
                await self._dialer.runtime.run_blocking(self._dialer.private.stop)

    def _search(self, is_patient: bool = True) -> Search:
        failover = self._dialer.failover
        return Search(self._dialer, self._preferred, failover.deadline if failover and is_patient else 0)

    async def _await_releases(self) -> None:
        end = time.monotonic() + _RELEASE_SECONDS
        while self._keeper.dropped and time.monotonic() < end:
            await self._dialer.runtime.sleep(0.0005)

    async def _start_session(
        self, start: Callable[[Connection], Awaitable[service_pb2.OpenResponse]], is_held: bool = True
    ) -> SessionCore:
        async def attempt(connection: Connection) -> Channel:
            opened = await start(connection)
            log = None
            if self._dialer.failover:
                log = ReplayLog(self._dialer.failover, *await opening.take_snapshot(connection, opened))
            return Channel(self._dialer, connection, opened, log)

        await self._await_releases()
        connection, channel = await self._search().run(attempt)
        # Successive sessions start on successive servers.
        self._preferred = self._dialer.after(connection.endpoint)
        session = RemoteSession(channel, self._keeper)
        self._keeper.add(channel, is_held)
        if self._dialer.is_closed:  # By another thread, which may not have seen this session.
            await channel.close()
            self._dialer.check_open()
        return session
