"""The calls on a session, whether it runs on a server or in this process."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from google.protobuf.message import Message

from axdsp._codec import messages
from axdsp.array import Chunk
from axdsp.errors import Error, invalid
from axdsp.results import FitReply, Notice, Reply, StageState
from axdsp.v1 import service_pb2

# New settings by name, for stages by name.
Updates = Mapping[str, Mapping[str, Any]]


@dataclass(slots=True, eq=False)
class Request:
    """A numbered request, from when it is made until its outcome is read."""

    kind: str
    body: bytes
    source: object = None  # The iterator that `stream` took its chunk from.
    sequence: int = 0
    is_abandoned: bool = False  # No call will read its outcome.
    outcome: Reply | Error | None = None


class SessionCore(ABC):
    """One call may run at a time. A `kind` names a field of StreamRequest."""

    def __init__(self) -> None:
        self.submitted: deque[Request] = deque()

    @property
    @abstractmethod
    def opened(self) -> service_pb2.OpenResponse: ...

    @property
    @abstractmethod
    def address(self) -> str: ...

    @property
    @abstractmethod
    def sequence(self) -> int: ...

    last_reply: Reply | None

    @abstractmethod
    async def process(
        self, chunk: Chunk, *, input: str | None = None, updates: Updates | None = None
    ) -> Reply:
        """Runs one chunk or trigger through the pipeline.

        `input` names its input, if there are several. `updates`, as {stage: {setting: value}}, take effect
        together with the chunk, or not at all.

        If the call is interrupted, or no server is found in time, the chunk may stay pending: `receive` then
        gets its reply, and it must not be sent again. If it is not pending, `sequence` says whether it ran.
        """

    @abstractmethod
    async def submit_from(
        self, source: object, chunk: Chunk, input_name: str | None, updates: Updates | None = None
    ) -> None:
        """Adds a Request with this source to `submitted`."""

    def add_chunk(self, source: object, chunk: Chunk, input_name: str | None) -> None:
        """Like `submit_from`, without waiting. Only needed where a call can fail and leave chunks pending."""
        raise NotImplementedError

    def _wait_for(self, request: Request) -> Awaitable[Reply | Error]:
        """Only needed where a submitted request can lack its outcome."""
        raise NotImplementedError

    async def _require(self, name: str) -> None:  # noqa: B027 (only a server can be of another release)
        """Refuses unless the other side has this call or option."""

    @abstractmethod
    async def _change(self, kind: str, message: Message) -> Reply:
        """Runs a numbered request. The reply to a fit is a FitReply."""

    @abstractmethod
    async def _query(self, kind: str, message: Message) -> service_pb2.StreamResponse:
        """Runs a request that changes nothing, after all earlier ones. Raises a refusal."""

    @abstractmethod
    async def snapshot(self) -> bytes:
        """The whole session after every request so far, for `restore` on any server."""

    @abstractmethod
    async def ping(self) -> None:
        """Waits for every request so far, and renews the idle timeout.

        With failover, it also moves the session off a server that is stopping.
        """

    @abstractmethod
    async def close(self) -> None:
        """Ends the session and discards any pending replies. Closing it again does nothing."""

    @abstractmethod
    async def detach(self) -> str:
        """Leaves the session on its server, and returns the id with which any client may resume it."""

    def _unread_refusal(self) -> Error | None:
        latest = self.submitted[-1].outcome if self.submitted else None
        return latest if isinstance(latest, Error) else None

    def _refusal_after_another(self) -> Error:
        cause = f"receive() must first report that an earlier chunk was refused: {self._unread_refusal()}"
        return Error("ABORTED", "earlier_refusal", cause)

    def _refusal_while_pending(self) -> Error:
        message = f"{len(self.submitted)} earlier chunks await receive(), which must come before process()"
        return Error("FAILED_PRECONDITION", "replies_pending", message)

    async def submit(self, chunk: Chunk, *, input: str | None = None, updates: Updates | None = None) -> None:
        """Sends a chunk without waiting for its reply, unless the session's window is full.

        If the call is interrupted, or no server is found in time, `pending` says whether it took the chunk.
        """
        await self.submit_from(None, chunk, input, updates)

    async def receive(self) -> Reply:
        """The reply to the oldest pending chunk.

        If that chunk was refused, so were all submitted after it: the error's `discarded` counts them, and
        nothing is pending any more.
        """
        if not self.submitted:
            raise Error("FAILED_PRECONDITION", "nothing_pending", "no submitted chunk awaits its reply")
        self.submitted[0].source = None
        return await self._hand_over(0)

    def has_pending_from(self, source: object) -> bool:
        return any(request.source is source for request in self.submitted)

    async def receive_from(self, source: object) -> Reply | None:
        """Like `receive`, among the chunks of one source. None if none is pending."""
        for position, request in enumerate(self.submitted):
            if request.source is source:
                return await self._hand_over(position)
        return None

    async def _hand_over(self, position: int) -> Reply:
        request = self.submitted[position]
        outcome = request.outcome or await self._wait_for(request)
        if isinstance(outcome, Error):
            # Earlier chunks have run, and another stream must learn of the refusal for itself.
            kept = deque(
                other
                for index, other in enumerate(self.submitted)
                if index < position or (request.source is not None and other.source is not request.source)
            )
            outcome.discarded = len(self.submitted) - len(kept) - 1
            self.submitted = kept
            raise outcome
        # In this order, an interruption leaves the reply within the caller's reach.
        self.last_reply = outcome
        del self.submitted[position]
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
        updates = messages.encode_updates(settings, bypass)
        return await self._change("update", service_pb2.UpdateRequest(updates=updates))

    async def reset(
        self, stage: str | None = None, *, key: str | None = None, keep_calibration: bool = False
    ) -> Reply:
        """Clears the state of one stage or of all, for the stream `key` or for all."""
        if keep_calibration:
            await self._require("keep_calibration")
        request = service_pb2.ResetRequest(stage=stage, key=key, keep_calibration=keep_calibration)
        return await self._change("reset", request)

    async def finish(self, key: str | None = None) -> Reply:
        """Ends the stream `key`, or all: gives the rows that stages hold, and keeps only calibration."""
        await self._require("finish")
        return await self._change("finish", service_pb2.FinishRequest(key=key))

    async def fit(self, stage: str | None = None, *, key: str | None = None) -> FitReply:
        """Makes a learner solve for a model from the rows that it has gathered. None means the only one."""
        await self._require("fit")
        return cast("FitReply", await self._change("fit", service_pb2.FitRequest(stage=stage, key=key)))

    async def load_state(
        self, stage: str, state: StageState | Mapping[str, Any], *, key: str | None = None
    ) -> Reply:
        """Replaces a stage's state with one from `read_state`, or some of its blocks with arrays by name."""
        request = service_pb2.LoadStateRequest(stage=stage, key=key, state=messages.encode_state(state))
        # A server that ignores the labels still checks the hash, if there is one.
        if request.state.channels and not request.state.layout_hash:
            await self._require("channels")
        return await self._change("load_state", request)

    async def read_state(self, stage: str, *, key: str | None = None) -> StageState:
        """What a stage has learned. `key` is needed when the session holds several streams."""
        response = await self._query("read_state", service_pb2.ReadStateRequest(stage=stage, key=key))
        return messages.decode_state(response.read_state.state)

    async def calibration(self, *, key: str | None = None) -> bytes:
        """The calibration of every stage that has one, as the contents of a file."""
        await self._require("read_calibration")
        response = await self._query("read_calibration", service_pb2.ReadCalibrationRequest(key=key))
        return response.read_calibration.calibration

    async def load_calibration(
        self, calibration: bytes | str | os.PathLike[str], *, key: str | None = None
    ) -> Reply:
        """Loads what `calibration` gave, or a file that holds it, for the stream `key` or for all."""
        if isinstance(calibration, str | os.PathLike):
            calibration = Path(calibration).read_bytes()
        elif not isinstance(calibration, bytes | bytearray | memoryview):
            raise invalid("bad_value", f"a calibration is bytes or a path, not {type(calibration).__name__}")
        await self._require("load_calibration")
        request = service_pb2.LoadCalibrationRequest(key=key, calibration=bytes(calibration))
        return await self._change("load_calibration", request)


class SessionFacts:
    """What both kinds of session tell about themselves."""

    def __init__(self, core: SessionCore) -> None:
        self._core = core

    @property
    def id(self) -> str:
        """Whoever knows it can resume the session. It changes when failover restores the session."""
        return self._core.opened.session_id

    @property
    def address(self) -> str:
        """The server that holds the session."""
        return self._core.address

    @property
    def inputs(self) -> list[str]:
        return list(self._core.opened.inputs)

    @property
    def outputs(self) -> list[str]:
        return list(self._core.opened.outputs)

    @property
    def stages(self) -> list[str]:
        return list(self._core.opened.stages)

    @property
    def notices(self) -> list[Notice]:
        """From the latest open, resume or restore."""
        return messages.decode_notices(self._core.opened.notices)

    @property
    def idle_timeout(self) -> float:
        """Seconds of silence after which the server ends the session. Unless given, pings prevent that."""
        return self._core.opened.options.idle_timeout

    @property
    def window(self) -> int:
        """How many requests may be under way at once."""
        return self._core.opened.options.window

    @property
    def pending(self) -> int:
        """How many chunks await `receive`."""
        return len(self._core.submitted)

    @property
    def sequence(self) -> int:
        """The number of the last request that is known to have taken effect; 0 in a new session."""
        return self._core.sequence

    @property
    def last_reply(self) -> Reply | None:
        """The latest reply that a call gave, or would have given had it not been interrupted."""
        return self._core.last_reply
