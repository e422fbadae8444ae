"""Gets each request of a session answered exactly once and in order, whatever becomes of its server."""

from __future__ import annotations

import contextlib
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Literal, NoReturn, TypeVar

from axdsp import errors
from axdsp._codec.chunks import ChunkDecoder, ChunkEncoder
from axdsp._codec.messages import decode_notices
from axdsp._core import abilities, opening
from axdsp._core.connection import Connection, Dialer, Search, is_passing
from axdsp._core.replay import ReplayLog
from axdsp._core.session import Request
from axdsp._transport import forks
from axdsp._transport.link import Endpoint, LinkLost
from axdsp.errors import Error
from axdsp.results import FitReply, Recovery, Reply
from axdsp.v1.service_pb2 import CloseSessionRequest, Header, OpenResponse, PingRequest, StreamResponse

T = TypeVar("T")

_log = logging.getLogger("axdsp")

# Without failover, how long to wait for the server that holds the session to be reachable again.
_RESUME_SECONDS = 3.0

# A session that somebody has closed is meant to stay so.
_LOST_REASONS = ("unknown_session", "session_expired")


class Channel:
    """A session's own connection, numbering, window and recovery.

    All work on the connection goes through `_persist`. When the work fails or is interrupted, the connection
    is dropped, and the next work begins by finding the session again and sending what is unanswered.

    Ctrl-C may come at any moment. CPython raises it only at a call or at the end of a loop's pass, so fields
    that must change together are assigned in one run of statements with no call in it, marked "as one".
    """

    def __init__(
        self, dialer: Dialer, connection: Connection, opened: OpenResponse, log: ReplayLog | None
    ) -> None:
        self.opened = opened
        self.endpoint = connection.endpoint
        self.encoder = ChunkEncoder(opened.options.streaming_dims, opened.max_layout_id)
        self.on_end: Callable[[Channel], None] = lambda _: None
        self.answered = opened.next_sequence - 1
        self.last_reply: Reply | None = None
        self.ended: Error | None = None
        self._decoder = ChunkDecoder(opened.output_layouts)
        self._dialer = dialer
        self._connection: Connection | None = connection
        self._replay = log
        self._window = opened.options.window
        self._header = opening.header_of(opened)
        self._unanswered: deque[Request] = deque()
        self._sent = 0  # How many of the unanswered requests this connection has carried.
        self._snapshot_after = 0  # The request whose reply is followed by a snapshot, if any.
        self._search: Search | None = None  # Kept until work succeeds, so that one deadline covers all tries.
        self._cause = ""
        self._resume_id = b""  # Set while a resume may have taken effect unseen.
        self._has_run_below = 0  # As a resume found: requests with lower numbers have taken effect.
        self._has_left = False  # We may have closed the session ourselves, on a draining server.
        self._absent_from: set[str] = set()
        self._recoveries: tuple[Recovery, ...] = ()
        self._is_working = False  # The connection may be in the middle of a message.
        self._needs = abilities.needs_of(opened.options)  # The newer calls and options that it has used.
        forks.watch(self)

    def _after_fork(self) -> None:
        forks.set_aside(self._connection)
        self.ended, self._connection = forks.refusal(), None

    def check_alive(self) -> None:
        if self.ended:
            raise self.ended.with_traceback(None)

    def has_room(self) -> bool:
        """Whether a request may be added without `in_turn`."""
        log = self._replay
        return not self._unanswered and (log is None or log.may_overlap or not log.is_full())

    async def in_turn(self, add: Callable[[], object]) -> None:
        """Calls `add` once there is room for a request.

        It does so too if the wait is interrupted or finds no server, since the caller cannot tell that from a
        failure after sending, and must not send again either way.
        """
        try:
            while len(self._unanswered) >= self._window:
                await self.wait_for(self._unanswered[0])
            log = self._replay
            if log is not None and log.is_full() and not log.may_overlap and not self._snapshot_after:
                await self.snapshot()
        except BaseException as failure:
            # Only a refusal of the snapshot leaves the connection standing.
            if self._connection:
                raise
            if isinstance(failure, Error) and not self.ended:
                add()
                raise errors.leaving_pending(failure) from None
            with contextlib.suppress(Error):
                add()
            raise
        add()

    def add(self, request: Request, pending: deque[Request] | None = None) -> None:
        """From here on the request takes effect unless refused, even if the caller is interrupted."""
        request.sequence = self.answered + len(self._unanswered) + 1
        self._unanswered += (request,)  # As one with the next.
        if pending is not None:
            pending += (request,)

    async def require(self, name: str) -> None:
        """Refuses unless the server has this call or option. So must any that the session moves to."""
        if name in self._needs:
            return
        try:
            await self.query(lambda connection: abilities.require(connection, [name]))
        except Error as error:
            if error.still_pending:  # Earlier requests are, but not the one that is about to be made.
                raise Error(error.code, error.reason, f"nothing was sent: {error.message}") from None
            raise
        self._needs.add(name)

    async def flush(self) -> None:
        """Sends what has been added."""
        try:
            await self._persist(self._send_unsent, is_progress=False)
        except Error as error:
            raise self._while_pending(error) from None

    async def wait_for(self, request: Request) -> Reply | Error:
        try:
            while request.outcome is None:
                await self._persist(self._exchange)
        except Error as error:
            raise self._while_pending(error) from None
        return request.outcome

    def _while_pending(self, error: Error) -> Error:
        """What to raise for a failure with a request unanswered. An ended session has none pending."""
        return error if self.ended else errors.leaving_pending(error)

    async def query(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        """Runs requests that change nothing, after all that were added."""
        if self._unanswered:
            await self.wait_for(self._unanswered[-1])
        if self._snapshot_after:
            await self._persist(self._collect_snapshot)
        return await self._persist(work)

    def header(self) -> Header:
        """For a request without a number."""
        return Header(session_id=self.opened.session_id, epoch=self.opened.epoch, acknowledged=self.answered)

    async def snapshot(self) -> bytes:
        snapshot, first = await self.query(lambda connection: opening.take_snapshot(connection, self.opened))
        if self._replay is not None:
            self._replay = self._replay.restarted(snapshot, first)
        return snapshot

    async def ping(self) -> None:
        async def work(connection: Connection) -> None:
            response = await connection.call("ping", PingRequest(), self.header())
            if response.ping.draining and self._replay is not None:
                await self._leave(connection, self._replay)

        await self.query(work)

    async def close(self, dial: Callable[[Endpoint], Awaitable[Connection]] | None = None) -> None:
        """Wakes a call that another thread or task is in. Never fails: a session out of reach expires."""
        if self.ended:
            return
        # A call marks itself as working and then looks at this, so one side always sees the other.
        self.ended = Error("FAILED_PRECONDITION", "closed", "the session is closed")
        self.on_end(self)
        connection = self._connection
        if self._is_working:
            if connection:
                connection.interrupt()
            connection = None
        elif self._sent or self._snapshot_after:
            self.drop("closing")
            connection = None
        else:
            self._connection = None
        try:
            # A connection that has lain idle may be dead unseen, so a new one is tried too.
            if not (connection and await self._ask_to_close(connection)):
                with contextlib.suppress(Error):
                    await self._ask_to_close(await (dial or self._dialer.dial_briefly)(self.endpoint))
        finally:
            self._replay = None

    async def _ask_to_close(self, connection: Connection) -> bool:
        try:
            await connection.call("close", CloseSessionRequest(), opening.header_of(self.opened))
        except Error:
            return False
        finally:
            connection.close()
        return True

    def end(self, reason: Error) -> None:
        self.ended, self._replay = self.ended or reason, None
        self.drop(reason.message)
        self.on_end(self)

    # The steady state.

    async def _send_unsent(self, connection: Connection) -> None:
        while self._sent < len(self._unanswered) and self._sent < self._window:
            request, header = self._unanswered[self._sent], self._header
            header.sequence, header.acknowledged = request.sequence, self.answered
            self._sent += 1
            await connection.send(request.kind, header, request.body)
            if (log := self._replay) is not None and log.may_overlap and log.is_full(self._sent):
                log.may_overlap, self._snapshot_after = False, request.sequence
                await connection.send("snapshot", opening.header_of(self.opened), b"")

    async def _collect_snapshot(self, connection: Connection) -> None:
        """Reads the one that is on its way. If it is of no use, `in_turn` waits for another."""
        if not self._snapshot_after:
            return
        taken = (await connection.receive("snapshot")).snapshot
        self._snapshot_after = 0
        is_whole = len(taken.part.data) == taken.part.total_size
        if self._replay is not None and is_whole and taken.next_sequence == self.answered + 1:
            self._replay = self._replay.restarted(taken.part.data, taken.next_sequence)

    async def _exchange(self, connection: Connection) -> None:
        """Settles the oldest request."""
        if self._sent < len(self._unanswered):
            await self._send_unsent(connection)
        request = self._unanswered[0]
        if 0 < self._snapshot_after < request.sequence:
            await self._collect_snapshot(connection)
        response = await connection.receive(request.kind)
        if connection.was_refused:
            await self._handle_refusal(connection, errors.from_message(response.error))
        else:
            self._accept(request, response, connection.lifted)

    def _accept(self, request: Request, response: StreamResponse, lifted: list[memoryview]) -> None:
        kind = request.kind
        body = getattr(response, kind)
        if kind in ("process", "finish"):
            reply = Reply(body.metadata, self._decoder.decode(body, lifted))
        else:
            reply = FitReply(body) if kind == "fit" else Reply(body.metadata, {})
        if self._replay is not None:
            self._replay.append(request.sequence, kind, request.body)
        # As one:
        if self._recoveries:
            reply.recoveries, self._recoveries = self._recoveries, ()
        if kind != "process":
            self.last_reply = reply
        request.outcome, request.body = reply, b""
        self.answered = request.sequence
        del self._unanswered[0]
        self._sent -= 1

    async def _handle_refusal(self, connection: Connection, refusal: Error) -> None:
        if self._unanswered[0].sequence < self._has_run_below and refusal.code not in (
            "ABORTED",
            "NOT_FOUND",
        ):
            # Only the repeat was refused, perhaps for its token. The request has run, and stays pending.
            raise refusal
        if self._can_restore_after(refusal):
            raise refusal
        # The later requests leave a gap in the numbers, and are refused too. Only once they have been can the
        # numbers be used again.
        for later in list(self._unanswered)[1 : self._sent]:
            if self._snapshot_after < later.sequence:
                await self._collect_snapshot(connection)
            response = await connection.receive(later.kind)
            if not response.HasField("error"):
                raise connection.endpoint.lost(f"a request was accepted after this refusal: {refusal}")
        await self._collect_snapshot(connection)
        self._sent = 0
        if refusal.code == "UNAVAILABLE" and self._replay is not None:
            await self._leave(connection, self._replay)
        self.encoder.forget()
        # The newest goes first, so that an interruption leaves no gap in the numbers.
        while self._unanswered:
            request = self._unanswered[-1]
            request.outcome = refusal  # As one with the next.
            del self._unanswered[-1]
            if request.is_abandoned:
                _log.warning("the %s request of an interrupted call was refused: %s", request.kind, refusal)

    # Recovery.

    async def _persist(self, work: Callable[[Connection], Awaitable[T]], is_progress: bool = True) -> T:
        while True:
            if self._is_working:
                self.drop("a call was interrupted")
            self._is_working = True
            try:
                if self.ended:
                    raise self.ended.with_traceback(None)
                connection = self._connection or await self._recover()
                try:
                    result = await work(connection)
                except Error as error:
                    if not isinstance(error, LinkLost) and not self._can_restore_after(error):
                        raise
                    self._note_loss(connection, error)
                    continue
            except BaseException as interruption:
                # A refused query leaves the connection in step; anything else may have cut a message.
                if self._unanswered or self.ended or not isinstance(interruption, Error):
                    self.drop(f"a call ended with {interruption!r}")
                self._search, self._is_working = None, False
                raise
            self._is_working = False
            if self.ended:
                self.drop("closing")
            if is_progress:
                self._search = None
            return result

    def _note_loss(self, connection: Connection, failure: Error) -> None:
        self.drop(failure.message)
        # A server that fell silent or is draining is the least likely one to help.
        is_shunned = self._replay is not None and isinstance(failure, LinkLost)
        self._ongoing_search(is_shunned and failure.reason != "connection_lost").note(
            connection.endpoint, failure
        )

    def _can_restore_after(self, error: Error) -> bool:
        return self._replay is not None and error.reason in _LOST_REASONS

    def drop(self, cause: str) -> None:
        """Lets go of the connection. The next work finds the session again."""
        if connection := self._connection:
            self._connection, self._cause = None, cause
            self._sent = self._snapshot_after = 0
            connection.close()

    def _ongoing_search(self, starts_elsewhere: bool = False) -> Search:
        if not self._search:
            seconds = self._dialer.failover.deadline if self._dialer.failover else _RESUME_SECONDS
            first = self._dialer.after(self.endpoint) if starts_elsewhere else self.endpoint
            self._absent_from.clear()
            self._search = Search(self._dialer, first, seconds)
        return self._search

    async def _recover(self) -> Connection:
        search = self._ongoing_search()
        connection, kind = await search.run(self._attach)
        log = self._replay
        replayed = log.count_up_to(self.answered) if log and kind == "restored" else 0
        seconds = time.monotonic() - search.started
        notices = decode_notices(self.opened.notices)
        recovery = Recovery(kind, self.endpoint.url, self._cause, replayed, seconds, notices)
        self._header = opening.header_of(self.opened)
        self._connection, self._recoveries = connection, (*self._recoveries, recovery)
        _log.warning("session %s on %s after %.3f s (%s)", kind, self.endpoint.url, seconds, self._cause)
        return connection

    async def _attach(self, connection: Connection) -> Literal["resumed", "restored"]:
        """Any address may lead to the session's server, since a load balancer may stand behind it."""
        try:
            await self._resume(connection)
        except Error as error:
            if error.reason == "stale_epoch" or (error.reason == "session_closed" and not self._has_left):
                self.end(error)
                raise
            if isinstance(error, LinkLost) or error.code not in ("NOT_FOUND", "UNAVAILABLE"):
                raise
            if self._replay is None:
                raise self._not_here(connection, error) from None
            await self._restore(connection, self._replay)
            return "restored"
        return "resumed"

    async def _resume(self, connection: Connection) -> None:
        self._resume_id = self._resume_id or opening.new_open_id()
        # The decoder stays: the reply lists the newest layouts, and unanswered requests may quote older ones.
        self.opened = await opening.resume(connection, opening.header_of(self.opened), self._resume_id)
        self._resume_id, self._has_run_below = b"", self.opened.next_sequence  # As one with the last.
        self.endpoint = connection.endpoint

    async def _restore(self, connection: Connection, log: ReplayLog) -> None:
        try:
            await abilities.require(connection, self._needs)
            rebuilt = await log.rebuild(connection, self.opened.max_message_bytes, self.answered)
        except Error as error:
            if is_passing(error) or error.code == "UNAUTHENTICATED":
                raise
            # A replica that is full, or lacks the snapshot's key, is no reason to give up on the others.
            message = f"{connection.endpoint.url} cannot restore the lost session: {error.message}"
            raise LinkLost(error.code, error.reason, message) from None
        # As one:
        (self.opened, self._decoder), self.endpoint = rebuilt, connection.endpoint
        self._resume_id, self._has_run_below, self._has_left = b"", 0, False

    def _not_here(self, connection: Connection, error: Error) -> Error:
        """What to raise when a server lacks the session and there is no snapshot."""
        if error.code == "NOT_FOUND":
            self._absent_from.add(connection.endpoint.url)
        if len(self._absent_from) < len({endpoint.url for endpoint in self._dialer.endpoints}):
            return connection.endpoint.lost(error.message)
        lost = Error(error.code, error.reason, f"{error.message}; with failover it would have been restored")
        self.end(lost)
        return lost

    async def _leave(self, connection: Connection, log: ReplayLog) -> NoReturn:
        """Saves the session from a draining server, which spares the replay, and lets that server exit."""
        with contextlib.suppress(Error):
            snapshot, next_sequence = await opening.take_snapshot(connection, self.opened)
            # A later state would lack the replies that have yet to be read.
            if next_sequence == self.answered + 1:
                self._replay = log.restarted(snapshot, next_sequence)
            self._has_left = True
            await connection.call("close", CloseSessionRequest(), self.header())
        raise LinkLost("UNAVAILABLE", "draining", f"{connection.endpoint.url}: the server is stopping")
