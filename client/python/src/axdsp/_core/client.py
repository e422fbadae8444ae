"""The calls that need no session, and those that start one."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message

from axdsp._codec import messages
from axdsp._codec.layouts import encode_layout
from axdsp._core import opening
from axdsp._core.channel import Channel
from axdsp._core.connection import Connection, Dialer, Search
from axdsp._core.replay import ReplayLog
from axdsp._core.session import SessionCore
from axdsp._transport.link import Endpoint, Runtime
from axdsp._transport.private import PrivateServer
from axdsp.array import ArrayLike
from axdsp.config import Failover, Tls, Token
from axdsp.errors import Error, invalid
from axdsp.pipeline import Options, PipelineLike
from axdsp.results import PipelineReport, ProcessorInfo, ServerInfo
from axdsp.v1 import pipeline_pb2, service_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack

DEFAULT_WINDOW = 8
DEFAULT_TIMEOUT = 30.0


class ClientCore:
    """Holds no connection: each call makes its own, and each session keeps one. So calls may overlap."""

    def __init__(self, dialer: Dialer) -> None:
        self.dialer = dialer
        self._preferred = dialer.endpoints[0]
        self._channels: set[Channel] = set()
        self._is_closed = False

    @classmethod
    async def connect(
        cls,
        runtime: Runtime,
        address: str | Sequence[str] | None,
        token: Token | None,
        tls: Tls | None,
        failover: Failover | bool | None,
        timeout: float,
    ) -> ClientCore:
        if not 0 < timeout < 1e6:
            raise invalid(
                "bad_option", f"timeout is {timeout}; it must be above 0 and under a million seconds"
            )
        if failover is None:
            failover = not (address is None or isinstance(address, str))
        private = None
        if address is None:
            private = await runtime.run_blocking(lambda: PrivateServer(timeout))
            address = private.url
        urls = [address] if isinstance(address, str) else list(address)
        if not urls:
            raise invalid("bad_address", "the list of addresses is empty")
        endpoints = [Endpoint.parse(url, tls, timeout) for url in urls]
        limits = Failover() if failover is True else failover or None
        client = cls(Dialer(runtime, endpoints, token, limits, private))
        # One round, with no waiting, so that a wrong address or token shows at once.
        await client._call("ping", service_pb2.PingRequest(), is_patient=False)
        return client

    async def open(
        self,
        pipeline: PipelineLike = "",
        arrays: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> SessionCore:
        """Starts a session. `arrays` holds the values that bare words in the pipeline's text refer to."""
        request = service_pb2.OpenRequest(
            open_id=opening.new_open_id(),
            pipeline=messages.encode_pipeline(pipeline, arrays),
            options=messages.encode_options({"window": DEFAULT_WINDOW, **options}),
        )
        request.options.reply_layout_ids = True

        async def start(connection: Connection) -> service_pb2.OpenResponse:
            return (await connection.call("open", request)).open

        return await self._start_session(start)

    async def restore(self, snapshot: bytes) -> SessionCore:
        """Starts a session that goes on from a snapshot."""

        async def start(connection: Connection) -> service_pb2.OpenResponse:
            info = await connection.call("get_server_info", service_pb2.GetServerInfoRequest())
            limit = messages.decode_server_info(info.get_server_info).limits["max-message-bytes"]
            return await opening.restore(connection, bytes(snapshot), int(limit))

        return await self._start_session(start)

    async def resume(self, session_id: str) -> SessionCore:
        """Takes over a running session. Its earlier holder is refused from then on."""
        open_id = opening.new_open_id()
        unasked = {endpoint.url for endpoint in self.dialer.endpoints}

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

    async def check(
        self,
        pipeline: PipelineLike,
        inputs: ArrayLike | Mapping[str, ArrayLike] | None = None,
        arrays: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> PipelineReport:
        """Examines a pipeline without running it. `inputs` is a typical chunk, or a dict of them."""
        examples = {} if inputs is None else inputs if isinstance(inputs, Mapping) else {"": inputs}
        request = service_pb2.CheckRequest(
            pipeline=messages.encode_pipeline(pipeline, arrays),
            inputs=[pipeline_pb2.NamedLayout(name=n, layout=encode_layout(a)) for n, a in examples.items()],
            options=messages.encode_options(options),
        )
        return messages.decode_report((await self._call("check", request)).check)

    async def processors(self, name: str | None = None) -> list[ProcessorInfo]:
        """Describes every processor, or the one that is named."""
        response = await self._call("list_processors", service_pb2.ListProcessorsRequest(name=name))
        return [messages.decode_processor(processor) for processor in response.list_processors.processors]

    async def server_info(self) -> ServerInfo:
        """The server's release, instruction set and limits."""
        response = await self._call("get_server_info", service_pb2.GetServerInfoRequest())
        return messages.decode_server_info(response.get_server_info)

    async def close(self) -> None:
        """Closes the sessions that are still open, and stops a private server."""
        self._is_closed = True
        try:
            while self._channels:
                await self._channels.pop().close()
        finally:
            if self.dialer.private:
                await self.dialer.runtime.run_blocking(self.dialer.private.stop)

    def _search(self, is_patient: bool = True) -> Search:
        if self._is_closed:
            raise Error("FAILED_PRECONDITION", "closed", "the client is closed")
        failover = self.dialer.failover
        return Search(self.dialer, self._preferred, failover.deadline if failover and is_patient else 0)

    async def _call(self, kind: str, request: Message, is_patient: bool = True) -> service_pb2.StreamResponse:
        connection, response = await self._search(is_patient).run(lambda link: link.call(kind, request))
        connection.close()
        self._preferred = connection.endpoint
        return response

    async def _start_session(
        self, start: Callable[[Connection], Awaitable[service_pb2.OpenResponse]]
    ) -> SessionCore:
        async def attempt(connection: Connection) -> Channel:
            opened = await start(connection)
            log = None
            if self.dialer.failover:
                log = ReplayLog(self.dialer.failover, (await opening.take_snapshot(connection, opened))[0])
            return Channel(self.dialer, connection, opened, log)

        connection, channel = await self._search().run(attempt)
        # Successive sessions start on successive servers.
        self._preferred = self.dialer.after(connection.endpoint)
        self._channels.add(channel)
        channel.on_end = lambda: self._channels.discard(channel)
        return SessionCore(channel)


class ClientFacts:
    """What both kinds of client tell about themselves."""

    def __init__(self, core: ClientCore) -> None:
        self._core = core

    @property
    def addresses(self) -> list[str]:
        return [endpoint.url for endpoint in self._core.dialer.endpoints]

    def set_token(self, token: Token) -> None:
        """Renews the token. Open sessions use it from their next request on."""
        self._core.dialer.token = token
