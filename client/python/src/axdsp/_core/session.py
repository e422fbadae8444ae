"""The calls on a session."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from typing import Any

from google.protobuf.message import Message

from axdsp._codec import messages
from axdsp._codec.values import encode_named
from axdsp._core.channel import Channel, Request
from axdsp.array import Chunk
from axdsp.errors import Error, invalid
from axdsp.results import Notice, Reply, StageState
from axdsp.v1 import service_pb2

# A header without a token, and the framing of a request, take less than this.
_HEADER_BYTES = 128


class SessionCore:
    """One call may run at a time."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.submitted: deque[Request] = deque()
        self._max_body_bytes = channel.opened.max_message_bytes - _HEADER_BYTES

    async def process(self, chunk: Chunk, *, input: str | None = None) -> Reply:
        """Runs one chunk or trigger through the pipeline. `input` names its input, if there are several.

        If the call is interrupted, or no server is found in time, the chunk stays pending: `receive` gets its
        reply, and it must not be sent again.
        """
        if self.submitted:
            self.channel.check_alive()
            raise Error(
                "FAILED_PRECONDITION",
                "replies_pending",
                f"{len(self.submitted)} earlier chunks await receive(), which must come before process()",
            )
        await self.channel.in_turn(lambda: self.add_chunk(chunk, input))
        return await self.receive()

    async def submit(self, chunk: Chunk, *, input: str | None = None) -> None:
        """Sends a chunk without waiting for its reply, unless the session's window is full.

        If the call is interrupted, or no server is found in time, the chunk is pending all the same.
        """
        await self.channel.in_turn(lambda: self.add_chunk(chunk, input))
        await self.channel.flush()

    async def receive(self) -> Reply:
        """The reply to the oldest pending chunk.

        If that chunk was refused, so were all submitted after it: the error's `discarded` counts them, and
        nothing is pending any more.
        """
        if not self.submitted:
            raise Error("FAILED_PRECONDITION", "nothing_pending", "no submitted chunk awaits its reply")
        outcome = await self.channel.wait_for(self.submitted[0])
        self.submitted.popleft()
        if isinstance(outcome, Error):
            outcome.discarded = len(self.submitted)
            self.submitted.clear()
            raise outcome
        return outcome

    async def update(self, stage: str, /, **settings: Any) -> Reply:
        """Changes settings of one stage. Its state is kept if they are all live."""
        return await self.update_many({stage: settings})

    async def bypass(self, stage: str, bypassed: bool = True) -> Reply:
        """Makes a stage pass its input on unchanged, or brings it back."""
        return await self.update_many({}, bypass={stage: bypassed})

    async def update_many(
        self, settings: Mapping[str, Mapping[str, Any]], *, bypass: Mapping[str, bool] | None = None
    ) -> Reply:
        """Changes several stages, given by name, at once: all of the changes take effect, or none."""
        bypass = bypass or {}
        updates = [
            service_pb2.StageUpdate(
                stage=stage,
                settings=encode_named(settings.get(stage, {}), f"{stage}'s setting"),
                bypass=bypass.get(stage),
            )
            for stage in dict.fromkeys([*settings, *bypass])
        ]
        return await self._change("update", service_pb2.UpdateRequest(updates=updates))

    async def reset(self, stage: str | None = None, *, key: str | None = None) -> Reply:
        """Clears the state of one stage or of all, for the stream `key` or for all."""
        return await self._change("reset", service_pb2.ResetRequest(stage=stage, key=key))

    async def load_state(
        self, stage: str, state: StageState | Mapping[str, Any], *, key: str | None = None
    ) -> Reply:
        """Replaces a stage's state with one from `read_state`, or some of its blocks with arrays by name."""
        request = service_pb2.LoadStateRequest(stage=stage, key=key, state=messages.encode_state(state))
        return await self._change("load_state", request)

    async def read_state(self, stage: str, *, key: str | None = None) -> StageState:
        """What a stage has learned. `key` is needed when the session holds several streams."""
        request = service_pb2.ReadStateRequest(stage=stage, key=key)
        response = await self.channel.query(
            lambda link: link.call("read_state", request, self.channel.header())
        )
        return messages.decode_state(response.read_state.state)

    async def snapshot(self) -> bytes:
        """The whole session after every request so far, for `restore` on any server."""
        return await self.channel.snapshot()

    async def ping(self) -> None:
        """Renews the idle timeout. With failover, it also moves the session off a server that is stopping."""
        await self.channel.ping()

    async def close(self) -> None:
        """Ends the session and discards any pending replies. Closing it again does nothing."""
        self.submitted.clear()
        await self.channel.close()

    async def detach(self) -> str:
        """Leaves the session on its server, and returns the id with which any client may resume it."""
        await self.ping()
        self.channel.end(Error("FAILED_PRECONDITION", "closed", "the session is detached"))
        return self.channel.opened.session_id

    def _unread_refusal(self) -> Error | None:
        latest = self.submitted[-1].outcome if self.submitted else None
        return latest if isinstance(latest, Error) else None

    def add_chunk(self, chunk: Chunk, input_name: str | None) -> None:
        """Makes a chunk pending, without sending it."""
        if refusal := self._unread_refusal():
            # Sending it would leave a hole in the stream that the caller does not yet know of.
            self.submitted.append(Request("process", b"", outcome=refusal))
            return
        try:
            request = self._sized("process", self.channel.encoder.encode(chunk, input_name))
        except BaseException as error:
            self.channel.encoder.forget()
            if isinstance(error, TypeError | ValueError):  # The stubs refused a field.
                raise invalid("bad_chunk", f"the chunk cannot be sent: {error}") from error
            raise
        self.channel.add(request)
        self.submitted.append(request)

    def _sized(self, kind: str, body: bytes) -> Request:
        self.channel.check_alive()
        if len(body) > self._max_body_bytes:
            limit = self.channel.opened.max_message_bytes
            message = f"the request has {len(body)} bytes, and with its header must fit the server's {limit}"
            raise Error("RESOURCE_EXHAUSTED", "message_too_large", message)
        return Request(kind, body)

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
        cause = f"receive() must first report that an earlier chunk was refused: {self._unread_refusal()}"
        raise Error("ABORTED", "earlier_refusal", cause)


class SessionFacts:
    """What both kinds of session tell about themselves."""

    def __init__(self, core: SessionCore) -> None:
        self._core = core

    @property
    def id(self) -> str:
        """Whoever knows it can resume the session. It changes when failover restores the session."""
        return self._core.channel.opened.session_id

    @property
    def address(self) -> str:
        """The server that holds the session."""
        return self._core.channel.endpoint.url

    @property
    def inputs(self) -> list[str]:
        return list(self._core.channel.opened.inputs)

    @property
    def outputs(self) -> list[str]:
        return list(self._core.channel.opened.outputs)

    @property
    def stages(self) -> list[str]:
        return list(self._core.channel.opened.stages)

    @property
    def notices(self) -> list[Notice]:
        """From the latest open, resume or restore."""
        return messages.decode_notices(self._core.channel.opened.notices)

    @property
    def idle_timeout(self) -> float:
        """Seconds without a request after which the server ends the session."""
        return self._core.channel.opened.options.idle_timeout

    @property
    def window(self) -> int:
        """How many requests may be under way at once."""
        return self._core.channel.opened.options.window

    @property
    def pending(self) -> int:
        """How many chunks await `receive`."""
        return len(self._core.submitted)
