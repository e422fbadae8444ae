"""Reads a named session, and follows it from one replica to another."""

from __future__ import annotations

import contextlib
import math
import os
import time
from collections import deque
from typing import cast

from axdsp._codec.chunks import ChunkDecoder
from axdsp._core import abilities
from axdsp._core.connection import Connection, Dialer, Search, is_passing
from axdsp._transport.link import Endpoint
from axdsp.array import Trigger
from axdsp.errors import Error
from axdsp.results import Reply
from axdsp.v1 import array_pb2, service_pb2
from axdsp.watching import Item, SessionSummary, StageSummary

_WAIT = 5.0
# Whenever so short a wait stays empty, the other replicas are asked for a newer session of the name.
_WAIT_AMONG_REPLICAS = 0.1
_SEARCH_INTERVAL_WHILE_LIVE = 1.0
# How long it tries to reach a server again, without failover's own deadline.
_RECOVERY_SECONDS = 3.0


def _decode_session(session: service_pb2.SessionSummary) -> SessionSummary:
    stages = [
        StageSummary(
            s.name,
            s.processor,
            list(s.inputs),
            list(s.outputs),
            s.bypass,
            s.compute_seconds,
            s.sample_rate,
            s.width,
        )
        for s in session.stages
    ]
    outputs = {output.name: output.signal for output in session.outputs}
    return SessionSummary(
        session.name,
        list(session.inputs),
        stages,
        outputs,
        session.age,
        session.idle,
        session.chunks,
        session.chunk_rate,
        session.load,
        session.layout,
        session.sample_rate,
        session.subscribers,
    )


async def list_sessions(dialer: Dialer, name: str) -> list[tuple[Endpoint, SessionSummary]]:
    """Asks every replica. One that is down has no sessions, unless all are."""
    dialer.check_open()
    found: list[tuple[Endpoint, SessionSummary]] = []
    failures = []
    for endpoint in dialer.endpoints:
        try:
            with contextlib.closing(await dialer.dial_briefly(endpoint)) as connection:
                await abilities.require(connection, ["list_sessions"])
                response = await connection.call("list_sessions", service_pb2.ListSessionsRequest(name=name))
        except Error as error:
            if not is_passing(error):
                raise
            failures.append(error)
        else:
            found += [(endpoint, _decode_session(each)) for each in response.list_sessions.sessions]
    if len(failures) == len(dialer.endpoints):
        raise failures[0]
    return found


class SubscriptionCore:
    """Calls must not overlap. An interrupted one loses nothing: the server repeats its response."""

    def __init__(self, dialer: Dialer, request: service_pb2.SubscribeRequest) -> None:
        self.is_live = False
        self._dialer, self._request = dialer, request
        self._endpoint = dialer.endpoints[0]
        self._connection: Connection | None = None
        self._items: deque[Item] = deque()
        self._decoder = ChunkDecoder(())
        self._searched = 0.0
        self._is_closed = False
        self._start_afresh()

    def __del__(self) -> None:
        self._hang_up()

    async def begin(self) -> None:
        await self._reconnect()

    async def receive(self, timeout: float | None = None) -> Item | None:
        """The next item, or None if none comes within `timeout` seconds."""
        end = time.monotonic() + (math.inf if timeout is None else timeout)
        while not self._items:
            await self._fetch(max(end - time.monotonic(), 0))
            if time.monotonic() >= end:
                break
        return self._items.popleft() if self._items else None

    async def close(self) -> None:
        """Ends the subscription. Closing it again is no error."""
        self._is_closed = True
        self._items.clear()
        try:
            if self._connection:
                request = service_pb2.SubscribeRequest(
                    subscription_id=self._request.subscription_id, cancel=True
                )
                with contextlib.suppress(Error):
                    await self._connection.call("subscribe", request)
        finally:
            self._hang_up()

    def _start_afresh(self) -> None:
        self._request.subscription_id = os.urandom(16)
        self._request.position = 0

    def _hang_up(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    async def _fetch(self, seconds: float) -> None:
        if self._is_closed:
            raise Error("FAILED_PRECONDITION", "closed", "the subscription is closed")
        self._dialer.check_open()
        if not (connection := self._connection):
            await self._reconnect()
            return
        has_others = len(self._dialer.endpoints) > 1
        wait = min(seconds, _WAIT_AMONG_REPLICAS if has_others else _WAIT, self._endpoint.timeout / 2)
        self._dialer.attempts.add(connection)
        try:
            await self._ask(connection, wait)
        except BaseException as error:
            self._hang_up()
            if isinstance(error, Error) and is_passing(error):
                self.is_live = False
                return
            raise
        finally:
            self._dialer.attempts.discard(connection)
        is_due = not self.is_live or time.monotonic() > self._searched + _SEARCH_INTERVAL_WHILE_LIVE
        if not self._items and is_due and await self._search() != self._endpoint:
            self._hang_up()

    async def _search(self) -> Endpoint:
        """The replica with the newest session of the name, or else the present one."""
        found = []
        if len(self._dialer.endpoints) > 1:
            with contextlib.suppress(Error):
                found = await list_sessions(self._dialer, self._request.name)
        self._searched = time.monotonic()
        return min(found, key=lambda each: each[1].age)[0] if found else self._endpoint

    async def _reconnect(self) -> None:
        async def attempt(connection: Connection) -> None:
            if connection.endpoint != self._endpoint:
                self._endpoint = connection.endpoint
                self._start_afresh()
            await abilities.require(connection, ["subscribe"])
            await self._ask(connection, 0)

        failover = self._dialer.failover
        search = Search(
            self._dialer, await self._search(), failover.deadline if failover else _RECOVERY_SECONDS
        )
        self._connection, _ = await search.run(attempt)

    async def _ask(self, connection: Connection, wait: float) -> None:
        request = self._request
        if request.position:
            request = service_pb2.SubscribeRequest(
                subscription_id=request.subscription_id, position=request.position
            )
        request.wait = wait
        try:
            response = (await connection.call("subscribe", request)).subscribe
        except Error as error:
            if error.reason != "unknown_subscription":
                raise
            self._start_afresh()
            return
        self._items += [self._decode(item) for item in response.items]
        self._request.position, self.is_live = response.position, response.live

    def _decode(self, item: service_pb2.Item) -> Item:
        outputs = [service_pb2.Output(name="chunks", chunks=item.chunks)]
        if item.HasField("trigger"):
            outputs.append(
                service_pb2.Output(name="trigger", chunks=[array_pb2.AxisArray(trigger=item.trigger)])
            )
        decoded = self._decoder.decode(service_pb2.ProcessResponse(outputs=outputs), [])
        report = Reply(item.metadata, {})
        self._request.after_sequence = 0 if item.ended else item.sequence
        return Item(
            chunks=decoded["chunks"],
            resets=report.resets,
            notices=report.notices,
            dropped=item.dropped,
            remaps=report.remaps,
            uncalibrated=report.uncalibrated,
            sequence=item.sequence,
            time=item.time * 1e-9,
            offset=item.offset if item.HasField("offset") else None,
            offset_jump=report.offset_jump,
            trigger=cast("Trigger", decoded["trigger"][0]) if "trigger" in decoded else None,
            starts=item.starts,
            ended=item.ended,
        )
