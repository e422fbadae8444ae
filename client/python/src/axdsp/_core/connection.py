"""Connections that carry the schema's messages, and the search for a server that works."""

from __future__ import annotations

import functools
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from axdsp import errors
from axdsp._codec.chunks import parse_reply
from axdsp._codec.fields import field_prefix
from axdsp._transport import forks
from axdsp._transport.link import Endpoint, Link, LinkLost, Runtime
from axdsp._transport.private import PrivateServer
from axdsp.config import Failover, Token
from axdsp.v1.service_pb2 import GetServerInfoResponse, Header, StreamRequest, StreamResponse

T = TypeVar("T")

_REQUEST_FIELDS = {field.name: field.number for field in StreamRequest.DESCRIPTOR.fields}
_HEADER_FIELD = 1  # In every request.

NO_ROOM_REASONS = ("session_limit", "connection_limit", "lane_limit", "memory_limit")

_FIRST_PAUSE = 0.005
_LONGEST_PAUSE = 0.5

# With failover, a host gets this long to accept a connection, and more in each later round.
_FIRST_PATIENCE = 0.5
_PATIENCE_GROWTH = 1.3
_CLOSING_PATIENCE = 2.0
# For so long, a replica that was silent is tried after the others.
_SHUNNED_SECONDS = 60.0


@functools.lru_cache(maxsize=256)
def _prefix(kind: str, header_bytes: int, body_bytes: int) -> bytes:
    """What comes before the header in a StreamRequest."""
    inner = field_prefix(_HEADER_FIELD, header_bytes)
    return field_prefix(_REQUEST_FIELDS[kind], len(inner) + header_bytes + body_bytes) + inner


class Connection:
    """Requests are kept without their header, since a replay sends the same body under a new one."""

    def __init__(self, dialer: Dialer, endpoint: Endpoint, link: Link) -> None:
        self.endpoint = endpoint
        self.close = link.close
        self.interrupt = link.interrupt
        self.server_info: GetServerInfoResponse | None = None  # Once it has been asked for.
        self.lifted: list[memoryview] = []  # The samples of the latest reply, if it was large.
        self.was_refused = False  # The latest reply is an error.
        self._dialer = dialer
        self._link = link
        self._token_in_force = ""

    def send(self, kind: str, header: Header, body: bytes) -> Awaitable[None]:
        """`kind` names a field of StreamRequest."""
        if self._dialer.token and (token := self._dialer.current_token()) != self._token_in_force:
            self._token_in_force = token
            encoded = header.SerializeToString() + Header(token=token).SerializeToString()
        else:
            encoded = header.SerializeToString()
        return self._link.send(_prefix(kind, len(encoded), len(body)) + encoded, body)

    async def receive(self, kind: str) -> StreamResponse:
        """The next reply, which is of this kind or an error."""
        if self.lifted:
            self.lifted.clear()
        reply = await self._link.receive()
        try:
            response = parse_reply(reply, self.lifted)
        except (DecodeError, ValueError) as error:
            raise self.endpoint.lost(f"the reply is damaged: {error}") from error
        self.was_refused = not response.HasField(kind)
        if self.was_refused:
            if not response.HasField("error"):
                raise self.endpoint.lost(f"the reply to a {kind} request is of another kind")
            self._token_in_force = ""  # The refused request may have been the one that carried it.
        return response

    async def call(self, kind: str, request: Message, header: Header | None = None) -> StreamResponse:
        """One round trip, with no other request under way. Raises a refusal."""
        await self.send(kind, header or Header(), request.SerializeToString())
        return accepted(await self.receive(kind))


def accepted(response: StreamResponse) -> StreamResponse:
    if response.HasField("error"):
        raise errors.from_message(response.error)
    return response


def is_passing(error: errors.Error) -> bool:
    """Whether another server, or this one later, might do better."""
    return isinstance(error, LinkLost) or error.code == "UNAVAILABLE"


class Dialer:
    """What a client and its sessions share: the servers, and the means to reach them."""

    def __init__(
        self,
        runtime: Runtime,
        endpoints: Sequence[Endpoint],
        token: Token | None,
        failover: Failover | None,
        private: PrivateServer | None,
    ) -> None:
        self.runtime = runtime
        self.endpoints = endpoints
        self.token = token
        self.failover = failover
        self.private = private
        self.is_closed = False
        self.attempts: set[Connection] = set()  # Those that a search is waiting on.
        self.shunned_until: dict[str, float] = {}
        forks.watch(self)

    def _after_fork(self) -> None:
        forks.set_aside(self.attempts)
        self.attempts = set()

    def close(self) -> None:
        """Ends every search, in whichever thread."""
        self.is_closed = True
        for connection in list(self.attempts):
            connection.interrupt()

    def check_open(self) -> None:
        if self.is_closed:
            raise errors.Error("FAILED_PRECONDITION", "closed", "the client is closed")

    def current_token(self) -> str:
        # A token read from a file usually ends in a newline.
        return (self.token() if callable(self.token) else self.token or "").strip()

    def after(self, endpoint: Endpoint) -> Endpoint:
        return self.endpoints[(self.endpoints.index(endpoint) + 1) % len(self.endpoints)]

    def in_order_from(self, first: Endpoint) -> list[Endpoint]:
        """Every endpoint, with those that were lately silent at the end."""
        start, now = self.endpoints.index(first), time.monotonic()
        rotated = [*self.endpoints[start:], *self.endpoints[:start]]
        return sorted(rotated, key=lambda endpoint: self.shunned_until.get(endpoint.url, now) > now)

    async def dial(self, endpoint: Endpoint, patience: float, runtime: Runtime | None = None) -> Connection:
        """`patience` is the seconds that the host gets to accept the connection."""
        link = await (runtime or self.runtime).dial(endpoint, self.current_token(), patience)
        return Connection(self, endpoint, link)

    async def dial_briefly(self, endpoint: Endpoint, runtime: Runtime | None = None) -> Connection:
        """For a request that is not worth a long wait."""
        return await self.dial(endpoint, min(_CLOSING_PATIENCE, endpoint.timeout), runtime)


class Search:
    """Tries the servers in turn, with growing pauses between rounds, for `seconds` and at least one round."""

    def __init__(self, dialer: Dialer, first: Endpoint, seconds: float) -> None:
        self.started = time.monotonic()
        self._dialer = dialer
        self._seconds = seconds
        self._order = dialer.in_order_from(first)
        self._urls = {endpoint.url for endpoint in dialer.endpoints}
        self._attempts = 0
        self._pause = _FIRST_PAUSE
        self._timeout = first.timeout
        self._patience = min(_FIRST_PATIENCE, first.timeout) if dialer.failover else first.timeout
        self._was_hasty = False  # In this round, a server that may only be slow was passed over.
        self._failures: dict[str, errors.Error] = {}

    async def run(self, attempt: Callable[[Connection], Awaitable[T]]) -> tuple[Connection, T]:
        """The first connection on which `attempt` succeeds. A later run goes on from the next server."""
        while True:
            endpoint = await self._next_endpoint()
            try:
                return await self._try(endpoint, attempt)
            except errors.Error as error:
                self._dialer.check_open()
                if not is_passing(error) and error.reason not in NO_ROOM_REASONS:
                    raise
                self.note(endpoint, error)
                # A replica that is full is no reason to wait, but another may have room.
                if sum(not is_passing(failure) for failure in self._failures.values()) == len(self._urls):
                    raise

    async def _try(
        self, endpoint: Endpoint, attempt: Callable[[Connection], Awaitable[T]]
    ) -> tuple[Connection, T]:
        dialer = self._dialer
        connection = await dialer.dial(endpoint, self._patience)
        try:
            dialer.attempts.add(connection)
            dialer.check_open()
            result = await attempt(connection)
        except BaseException:
            connection.close()
            raise
        finally:
            dialer.attempts.discard(connection)
        dialer.shunned_until.pop(endpoint.url, None)
        return connection, result

    def note(self, endpoint: Endpoint, failure: errors.Error) -> None:
        self._failures[endpoint.url] = failure
        if failure.reason == "timeout":
            # Whether in dialling or later: gRPC connects with the first request.
            self._was_hasty |= self._patience < self._timeout
            self._dialer.shunned_until[endpoint.url] = time.monotonic() + _SHUNNED_SECONDS

    async def _next_endpoint(self) -> Endpoint:
        self._dialer.check_open()
        if self._dialer.private:
            self._dialer.private.check()
        if self._attempts and self._attempts % len(self._order) == 0:
            # With no deadline to go by, a slow server still gets the whole timeout.
            allowed = self._seconds or (self._timeout if self._was_hasty else 0)
            if time.monotonic() - self.started >= allowed:
                raise self._give_up()
            # The jitter keeps the clients of a dead server from all arriving at once.
            await self._dialer.runtime.sleep(self._pause * random.uniform(0.5, 1))
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            if self._was_hasty:
                self._patience = min(_PATIENCE_GROWTH * self._patience, self._timeout)
            self._was_hasty = False
        self._attempts += 1
        return self._order[(self._attempts - 1) % len(self._order)]

    def _give_up(self) -> errors.Error:
        failures = list(self._failures.values())
        tried = f"no server could be used for {self._seconds:g} s: " if self._seconds else ""
        causes = "; ".join(failure.message for failure in failures)
        telling = next((failure for failure in failures if failure.reason != "connection_lost"), failures[0])
        return errors.Error(telling.code, telling.reason, tried + causes)
