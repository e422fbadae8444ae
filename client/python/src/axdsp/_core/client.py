"""The calls that need no session and those that start one, whether to a server or to this process."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message

from axdsp._codec import messages
from axdsp._codec.layouts import encode_layout
from axdsp._core.connection import Dialer
from axdsp._core.session import SessionCore
from axdsp._core.subscription import SubscriptionCore, list_sessions
from axdsp.array import ArrayLike
from axdsp.config import Token
from axdsp.errors import Error, invalid
from axdsp.pipeline import Options, PipelineLike
from axdsp.results import PipelineReport, ProcessorInfo, ServerInfo
from axdsp.v1 import pipeline_pb2, service_pb2
from axdsp.watching import SessionSummary

if TYPE_CHECKING:
    from typing_extensions import Unpack

DEFAULT_WINDOW = 8
_MOST_THREADS = 1024


class ClientCore(ABC):
    """Calls may overlap."""

    _is_embedded = False

    @property
    @abstractmethod
    def addresses(self) -> list[str]: ...

    @abstractmethod
    def set_token(self, token: Token) -> None: ...

    @abstractmethod
    async def _call(self, kind: str, request: Message) -> service_pb2.StreamResponse:
        """Runs a request that needs no session. `kind` names a field of StreamRequest. Raises a refusal."""

    @abstractmethod
    async def _open(self, request: service_pb2.OpenRequest, threads: int) -> SessionCore: ...

    @abstractmethod
    async def _restore(self, snapshot: bytes, threads: int) -> SessionCore: ...

    @abstractmethod
    async def resume(self, session_id: str) -> SessionCore:
        """Takes over a running session. Its earlier holder is refused from then on."""

    @abstractmethod
    async def close(self) -> None:
        """Closes the sessions that are still open, which wakes their calls, and stops a private server."""

    async def open(
        self,
        pipeline: PipelineLike = "",
        arrays: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> SessionCore:
        """Starts a session. `arrays` holds the values that bare words in the pipeline's text refer to."""
        request = service_pb2.OpenRequest(
            pipeline=messages.encode_pipeline(pipeline, arrays),
            options=messages.encode_options({"window": DEFAULT_WINDOW, **options}),
        )
        return await self._open(request, self._check_threads(options.get("threads", 1)))

    async def restore(self, snapshot: bytes, *, threads: int = 1) -> SessionCore:
        """Starts a session that goes on from a snapshot, which holds every option but `threads`."""
        return await self._restore(snapshot, self._check_threads(threads))

    def _check_threads(self, threads: object) -> int:
        if (
            isinstance(threads, bool)
            or not isinstance(threads, Integral)
            or not 1 <= int(threads) <= _MOST_THREADS
        ):
            raise invalid(
                "bad_option", f"threads is {threads!r}, but must be a whole number from 1 to {_MOST_THREADS}"
            )
        if int(threads) > 1 and not self._is_embedded:
            raise invalid(
                "bad_option", "threads is for embedded sessions; a server gives each session one core"
            )
        return int(threads)

    async def check(
        self,
        pipeline: PipelineLike,
        inputs: ArrayLike | Mapping[str, ArrayLike] | None = None,
        arrays: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> PipelineReport:
        """Examines a pipeline without running it. `inputs` is a typical chunk, or a dict of them."""
        self._check_threads(options.get("threads", 1))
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

    def _servers(self) -> Dialer:
        raise Error(
            "UNIMPLEMENTED", "unknown_call", "only sessions on a server can be listed or subscribed to"
        )

    async def sessions(self, name: str = "") -> list[SessionSummary]:
        """Describes the caller's sessions on every replica, or those of one name."""
        return [session for _, session in await list_sessions(self._servers(), name)]

    async def subscribe(
        self,
        name: str,
        stage: str = "",
        *,
        pipeline: PipelineLike | None = None,
        arrays: Mapping[str, Any] | None = None,
        queue_bytes: int = 0,
    ) -> SubscriptionCore:
        """Begins to read an output, stage or input of the session called `name`, which need not exist yet.

        `pipeline` runs on the server before chunks are sent. `queue_bytes` is how much may wait to be read.
        """
        own = None if pipeline is None else messages.encode_pipeline(pipeline, arrays)
        try:
            request = service_pb2.SubscribeRequest(
                name=name, stage=stage, pipeline=own, queue_bytes=queue_bytes, layout_ids=True
            )
        except (TypeError, ValueError) as error:
            raise invalid("bad_option", f"cannot subscribe with these arguments: {error}") from None
        subscription = SubscriptionCore(self._servers(), request)
        await subscription.begin()
        return subscription

    async def server_info(self) -> ServerInfo:
        """The server's release, instruction set and limits."""
        response = await self._call("get_server_info", service_pb2.GetServerInfoRequest())
        return messages.decode_server_info(response.get_server_info)


class ClientFacts:
    """What both kinds of client tell about themselves."""

    def __init__(self, core: ClientCore) -> None:
        self._core = core

    @property
    def addresses(self) -> list[str]:
        return self._core.addresses

    def set_token(self, token: Token) -> None:
        """Renews the token. Open sessions use it from their next request on."""
        self._core.set_token(token)
