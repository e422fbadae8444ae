"""What the ezmsg and LSL bridges share: a session that outlasts its server, and its events."""

from __future__ import annotations

import contextlib
import logging
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from axdsp._core.client import ClientCore
from axdsp._core.connection import NO_ROOM_REASONS
from axdsp._core.session import SessionCore, Updates
from axdsp._transport.link import Runtime
from axdsp.array import Chunk
from axdsp.errors import Error
from axdsp.pipeline import Options, PipelineLike
from axdsp.results import Notice, Remap, Reply, Reset

Event = Reset | Remap | Notice

_log = logging.getLogger("axdsp")

_RETRY_SECONDS = 0.2
# A server that is full, stopping or out of reach may do better later, and so may the user's token.
_PASSING_REASONS = ("connection_lost", "timeout", "draining", "token_", *NO_ROOM_REASONS)
_ENDING_REASONS = ("unknown_session", "session_expired", "session_closed", "stale_epoch", "server_failed")


def log_event(event: Event) -> None:
    if isinstance(event, Reset):
        _log.warning("%s reset (%s): %s", event.stage, event.reason, event.detail)
    elif isinstance(event, Remap):
        _log.warning("%s remapped: added %s, removed %s", event.stage, event.added, event.removed)
    else:
        _log.warning("%s: %s", event.stage or "session", event.message)


def _may_pass(error: Error) -> bool:
    return error.reason.startswith(_PASSING_REASONS)


@dataclass(frozen=True)
class Recipe:
    """All that it takes to start afresh."""

    connect: Callable[[], Awaitable[ClientCore]]
    pipeline: PipelineLike
    arrays: Mapping[str, Any] | None
    options: Options

    async def start(self, snapshot: bytes = b"") -> tuple[ClientCore, SessionCore]:
        client = await self.connect()
        try:
            if snapshot:
                return client, await client.restore(snapshot)
            return client, await client.open(self.pipeline, self.arrays, **self.options)
        except BaseException:
            await client.close()
            raise


class LastingSession:
    """Waits out an outage. If the state is gone after it, it starts afresh and reports a reset of each stage.

    Attributes:
        recipe: How it would start now, with all updates so far.
        report: Called with each event, but for the resets at a stream's first chunk.
        patience: Seconds after which a call gives up on an outage. The next call then goes on waiting.
    """

    def __init__(
        self, runtime: Runtime, recipe: Recipe, report: Callable[[Event], None], patience: float = math.inf
    ) -> None:
        self.recipe = recipe
        self.report = report
        self.patience = patience
        self._runtime = runtime
        self._loss: Error | None = None  # Why the session must be started again.
        self._snapshot = b""  # Saved from a server that was stopping.
        self._late_updates: list[Updates] = []  # Those that the snapshot lacks.

    async def start(self) -> None:
        self.client, self.session = await self.recipe.start()

    async def close(self) -> None:
        await self.client.close()

    async def process(
        self, chunk: Chunk, input_name: str | None, updates: Updates | None = None
    ) -> list[Reply]:
        """Its reply, after that of a chunk that an earlier call left pending. Raises a refusal."""
        replies = []
        if self._loss or self.session.submitted:
            replies = await self._outlast(None, None, None)
        try:
            reply = await self.session.process(chunk, input=input_name, updates=updates)
        except Error as error:
            await self._take_stock(error)
            self.report(Notice("outage", "", f"the session is interrupted: {error.message}"))
            return replies + await self._outlast(chunk, input_name, updates)
        self.report_events(reply)
        replies.append(reply)
        return replies

    async def update(self, recipe: Recipe, updates: Updates) -> None:
        """Brings the session to `recipe`. In an outage, that happens once the session goes on."""
        if updates and not self._loss:
            try:
                self.report_events(await self.session.update_many(updates))
            except Error as error:
                await self._take_stock(error)
        if self._snapshot:
            self._late_updates.append(updates)
        self.recipe = recipe

    def report_events(self, reply: Reply) -> None:
        for reset in reply.resets:
            if reset.reason != "first":
                self.report(reset)
        for remap in reply.remaps:
            self.report(remap)
        for notice in reply.notices:
            self.report(notice)

    def report_fresh_start(self, reason: str, detail: str, key: str = "") -> None:
        for stage in self.session.opened.stages:
            self.report(Reset(stage, reason, detail, key))

    async def _take_stock(self, error: Error) -> None:
        """Notes whether the session is lost. Raises the error if waiting cannot mend it."""
        if error.reason == "draining" and not error.still_pending:
            with contextlib.suppress(Error):
                self._snapshot = await self.session.snapshot()
            self._loss = error
        elif error.reason in _ENDING_REASONS or (error.still_pending and not _may_pass(error)):
            self._loss = error
        elif not error.still_pending:
            raise error

    async def _outlast(
        self, chunk: Chunk | None, input_name: str | None, updates: Updates | None
    ) -> list[Reply]:
        """Gets the pending chunk answered. If it went with the session, `chunk` is sent again."""
        deadline = time.monotonic() + self.patience
        while True:
            try:
                if self._loss:
                    await self._start_again(self._loss, getattr(chunk, "key", ""))
                if self.session.submitted:
                    reply = await self.session.receive()
                elif chunk is None:
                    return []
                else:
                    reply = await self.session.process(chunk, input=input_name, updates=updates)
            except Error as error:
                if not self._loss:
                    await self._take_stock(error)
                elif not _may_pass(error):
                    raise
                if time.monotonic() >= deadline:
                    if self._loss:  # The chunk is not pending, so the saved state would go on past a hole.
                        self._snapshot = b""
                    raise
                await self._runtime.sleep(_RETRY_SECONDS)
            else:
                self.report_events(reply)
                return [reply]

    async def _start_again(self, loss: Error, key: str) -> None:
        await self.client.close()
        try:
            self.client, self.session = await self.recipe.start(self._snapshot)
            for updates in self._late_updates if self._snapshot else ():
                self.report_events(await self.session.update_many(updates))
        except Error as error:
            if not self._snapshot or _may_pass(error):
                raise
            self._snapshot, loss = b"", error
            await self.client.close()
            self.client, self.session = await self.recipe.start()
        if not self._snapshot:
            self.report_fresh_start("lost", f"the session is lost, and starts afresh: {loss.message}", key)
        self._loss, self._snapshot, self._late_updates = None, b"", []
