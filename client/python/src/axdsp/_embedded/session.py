"""A session whose requests have all run by the time that their call returns."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from google.protobuf.message import Message

from axdsp._codec import messages
from axdsp._codec.chunks import ChunkEncoder
from axdsp._core.session import Request, SessionCore, Updates
from axdsp._transport import forks
from axdsp._transport.link import Runtime
from axdsp.array import Chunk
from axdsp.errors import Error, invalid
from axdsp.results import Reply
from axdsp.v1 import service_pb2

if TYPE_CHECKING:
    import _axdsp

ADDRESS = "embedded"
_CALL_NUMBERS = {field.name: field.number for field in service_pb2.StreamRequest.DESCRIPTOR.fields}


def query(native: _axdsp.Session, kind: str, request: Message) -> service_pb2.StreamResponse:
    response = native.call(_CALL_NUMBERS[kind], request.SerializeToString())
    return service_pb2.StreamResponse.FromString(response)


class EmbeddedSession(SessionCore):
    """One holder of a native session. A resume gives it another, and ends this one."""

    def __init__(
        self,
        native: _axdsp.Session,
        opened: service_pb2.OpenResponse,
        runtime: Runtime,
        on_detach: Callable[[EmbeddedSession], None],
    ) -> None:
        super().__init__()
        self.native = native
        self.ended: Error | None = None
        self._opened = opened
        self._runtime = runtime
        self._on_detach = on_detach
        self._encoder = ChunkEncoder(opened.options.streaming_dims, opened.max_layout_id)
        forks.watch(self)

    def _after_fork(self) -> None:
        self.ended = self.ended or forks.refusal()

    @property
    def opened(self) -> service_pb2.OpenResponse:
        return self._opened

    @property
    def address(self) -> str:
        return ADDRESS

    @property
    def sequence(self) -> int:
        return self.native.sequence

    @property
    def last_reply(self) -> Reply | None:
        return self.native.reply

    @last_reply.setter
    def last_reply(self, reply: Reply | None) -> None:
        self.native.reply = reply

    def process_now(self, chunk: Chunk, input_name: str | None, updates: Updates | None) -> Reply:
        """`process` without a coroutine, which would cost as much as a small chunk."""
        if self.ended or self.submitted:
            self._check_alive()
            raise self._refusal_while_pending()
        reply = None if updates else self.native.process(chunk, input_name)
        return reply or self._run("process", self._encode(chunk, input_name, updates))

    async def process(
        self, chunk: Chunk, *, input: str | None = None, updates: Updates | None = None
    ) -> Reply:
        await self._runtime.sleep(0)  # Or a loop of calls would keep every other task from running.
        return self.process_now(chunk, input, updates)

    async def submit_from(
        self, source: object, chunk: Chunk, input_name: str | None, updates: Updates | None = None
    ) -> None:
        self.add_chunk(source, chunk, input_name, updates)

    def add_chunk(
        self, source: object, chunk: Chunk, input_name: str | None, updates: Updates | None = None
    ) -> None:
        """As with a server, a chunk that cannot be encoded raises, and a refusal waits for `receive`."""
        self._check_alive()
        # After a refusal that the caller has yet to see, running it would leave a hole in the stream.
        request = Request("process", b"", source, outcome=self._unread_refusal())
        sequence, last_given = self.sequence, self.last_reply
        try:
            if not request.outcome and not updates:
                request.outcome = _outcome_of(self.native.process, chunk, input_name)
            if not request.outcome:
                request.outcome = _outcome_of(self._run, "process", self._encode(chunk, input_name, updates))
        finally:
            if self.sequence != sequence:  # Even if the call was interrupted.
                request.outcome, self.last_reply = self.last_reply, last_given
            if request.outcome:
                self.submitted.append(request)

    async def _change(self, kind: str, message: Message) -> Reply:
        self._check_alive()
        if self._unread_refusal():
            raise self._refusal_after_another()
        return self._run(kind, self._sized(message.SerializeToString()))

    async def _query(self, kind: str, message: Message) -> service_pb2.StreamResponse:
        self._check_alive()
        return query(self.native, kind, message)

    async def snapshot(self) -> bytes:
        return (await self._query("snapshot", service_pb2.SnapshotRequest())).snapshot.part.data

    async def ping(self) -> None:
        self._check_alive()

    async def close(self) -> None:
        self.submitted.clear()
        self.end()

    def end(self) -> None:
        """May come while another thread is in a call, and so leaves the pending replies alone."""
        if not self.ended:
            self.ended = Error("FAILED_PRECONDITION", "closed", "the session is closed")
            self.native.close()

    async def detach(self) -> str:
        self._check_alive()
        self.ended = Error("FAILED_PRECONDITION", "closed", "the session is detached")
        self._on_detach(self)
        return self._opened.session_id

    def _check_alive(self) -> None:
        if self.ended:
            raise self.ended.with_traceback(None)

    def _encode(self, chunk: Chunk, input_name: str | None, updates: Updates | None) -> bytes:
        """The way of a chunk that the native module does not read by itself."""
        extra = service_pb2.ProcessRequest(updates=messages.encode_updates(updates or {}))
        try:
            return self._sized(self._encoder.encode(chunk, input_name) + extra.SerializeToString())
        except BaseException as error:
            self._encoder.forget()
            if isinstance(error, TypeError | ValueError):  # The stubs refused a field.
                raise invalid("bad_chunk", f"the chunk cannot be sent: {error}") from error
            raise

    def _sized(self, body: bytes) -> bytes:
        if len(body) > (limit := self._opened.max_message_bytes):
            message = f"the request has {len(body)} bytes, and the limit max_message_bytes is {limit}"
            raise Error("RESOURCE_EXHAUSTED", "message_too_large", message)
        return body

    def _run(self, kind: str, body: bytes) -> Reply:
        try:
            return cast("Reply", self.native.call(_CALL_NUMBERS[kind], body))
        except BaseException:
            self._encoder.forget()
            raise


def _outcome_of(call: Callable[..., Reply | None], *arguments: Any) -> Reply | Error | None:
    try:
        return call(*arguments)
    except Error as refusal:
        return refusal
