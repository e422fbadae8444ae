"""The asyncio client. It has the calls of the blocking one, to be awaited.

async with axdsp.aio.connect(url) as client, client.open("abs") as session:
    reply = await session.process(chunk)
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Callable,
    Coroutine,
    Generator,
    Iterable,
    Mapping,
    Sequence,
)
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

from axdsp._core import connecting
from axdsp._core.client import ClientCore, ClientFacts
from axdsp._core.plugins import PluginFiles, PluginOptions
from axdsp._core.session import SessionCore, SessionFacts
from axdsp._core.subscription import SubscriptionCore
from axdsp._embedded.session import ADDRESS as EMBEDDED
from axdsp._transport import forks
from axdsp._transport.runtimes import AsyncioRuntime
from axdsp.array import Chunk
from axdsp.config import Failover, Tls, Token
from axdsp.errors import Error
from axdsp.pipeline import Options, PipelineLike
from axdsp.results import Reply
from axdsp.watching import Item

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Client", "Opening", "Session", "Subscription", "connect", "open"]

P = ParamSpec("P")
T = TypeVar("T")
Resource = TypeVar("Resource", bound=AbstractAsyncContextManager[Any])


class Opening(Generic[Resource]):
    """A client or session to come. Await it, or enter it with `async with` to have it closed as well."""

    def __init__(self, start: Callable[[], Coroutine[Any, Any, Resource]]) -> None:
        self._start = start

    def __await__(self) -> Generator[Any, None, Resource]:
        return self._start().__await__()

    async def __aenter__(self) -> Resource:
        self._resource = await self._start()
        return self._resource

    async def __aexit__(self, *details: Any) -> None:
        await self._resource.__aexit__(*details)


def _session_call(
    method: Callable[Concatenate[SessionCore, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Session, P], Coroutine[Any, Any, T]]:
    name = method.__name__

    @functools.wraps(method, updated=())
    async def call(self: Session, /, *args: P.args, **kwargs: P.kwargs) -> T:
        async with self._lock:
            result: T = await getattr(self._core, name)(*args, **kwargs)
            return result

    return call


async def _as_async(chunks: Iterable[Chunk]) -> AsyncIterator[Chunk]:
    for chunk in chunks:
        yield chunk


class _Intake:
    """A task that submits a stream's next chunk as soon as it comes, and says whether there was one."""

    def __init__(
        self, session: Session, feed: AsyncIterator[Chunk], source: object, input_name: str | None
    ) -> None:
        self._session, self._source, self._input_name = session, source, input_name
        self._held: Chunk | None = None  # Taken from the source, and waiting for its turn.
        self.awaits_source = True
        self.task = asyncio.ensure_future(self._run(feed))

    async def _run(self, feed: AsyncIterator[Chunk]) -> bool:
        try:
            self._held = chunk = await anext(feed, None)
        finally:
            self.awaits_source = False
        if chunk is None:
            return False
        async with self._session._lock:
            self._held = None
            await self._session._core.submit_from(self._source, chunk, self._input_name)
        return True

    def abandon(self, cause: BaseException) -> None:
        """A chunk that has been taken shares the fate of the pending ones, so that none is lost unseen."""
        if isinstance(cause, GeneratorExit) and not self.awaits_source:
            return
        self.task.cancel()
        if self._held is None:
            return
        core = self._session._core
        if isinstance(cause, Error) and not core.has_pending_from(self._source):
            cause.discarded += 1
        else:
            with contextlib.suppress(Error):
                core.add_chunk(self._source, self._held, self._input_name)


class Session(SessionFacts):
    """A pipeline and its state. Calls from several tasks take turns.

    A call that is cancelled before its turn has done nothing, and its chunk is not pending.
    """

    def __init__(self, core: SessionCore) -> None:
        super().__init__(core)
        self._lock = asyncio.Lock()
        forks.watch(self)

    def _after_fork(self) -> None:
        self._lock = asyncio.Lock()  # The task that held it does not run in this process.

    process = _session_call(SessionCore.process)
    submit = _session_call(SessionCore.submit)
    receive = _session_call(SessionCore.receive)
    update = _session_call(SessionCore.update)
    update_many = _session_call(SessionCore.update_many)
    bypass = _session_call(SessionCore.bypass)
    reset = _session_call(SessionCore.reset)
    finish = _session_call(SessionCore.finish)
    fit = _session_call(SessionCore.fit)
    read_state = _session_call(SessionCore.read_state)
    load_state = _session_call(SessionCore.load_state)
    calibration = _session_call(SessionCore.calibration)
    load_calibration = _session_call(SessionCore.load_calibration)
    snapshot = _session_call(SessionCore.snapshot)
    ping = _session_call(SessionCore.ping)
    detach = _session_call(SessionCore.detach)
    close = _session_call(SessionCore.close)

    _receive_from = _session_call(SessionCore.receive_from)

    async def stream(
        self, chunks: Iterable[Chunk] | AsyncIterable[Chunk], *, input: str | None = None
    ) -> AsyncIterator[Reply]:
        """The replies to `chunks`, with up to a window under way. No reply waits for a slow source.

        If it is left early, its chunks stay pending, for `receive` or a stream of the same iterator.
        """
        source = aiter(chunks) if isinstance(chunks, AsyncIterable) else iter(chunks)
        feed = source if isinstance(source, AsyncIterator) else _as_async(source)
        while True:
            intake = _Intake(self, feed, source, input)
            try:
                await asyncio.sleep(0)  # Lets a source that has a chunk ready give it.
                while intake.awaits_source and (reply := await self._receive_from(source)):
                    yield reply
                if not await intake.task:
                    break
            except BaseException as error:
                intake.abandon(error)
                raise
            if self.pending >= self.window and (reply := await self._receive_from(source)):
                yield reply
        while reply := await self._receive_from(source):
            yield reply

    async def __aenter__(self) -> Session:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _client_call(
    method: Callable[Concatenate[ClientCore, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Client, P], Coroutine[Any, Any, T]]:
    name = method.__name__

    @functools.wraps(method, updated=())
    async def call(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        result: T = await getattr(self._core, name)(*args, **kwargs)
        return result

    return call


def _starts_session(
    method: Callable[Concatenate[ClientCore, P], Coroutine[Any, Any, SessionCore]],
) -> Callable[Concatenate[Client, P], Opening[Session]]:
    name = method.__name__

    @functools.wraps(method, updated=())
    def call(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> Opening[Session]:
        async def start() -> Session:
            return Session(await getattr(self._core, name)(*args, **kwargs))

        return Opening(start)

    return call


class Subscription:
    """A reader of a named session, for one task at a time. Iterating stops after the session ends."""

    def __init__(self, core: SubscriptionCore) -> None:
        self._core = core
        self._has_ended = False

    @property
    def is_live(self) -> bool:
        """Whether a session of that name was there when a server last answered."""
        return self._core.is_live

    async def receive(self, timeout: float | None = None) -> Item | None:
        """The next item, or None if none comes within `timeout` seconds."""
        return await self._core.receive(timeout)

    async def close(self) -> None:
        await self._core.close()

    def __aiter__(self) -> Subscription:
        return self

    async def __anext__(self) -> Item:
        item = None if self._has_ended else await self.receive()
        self._has_ended = bool(item and item.ended)
        if item is None:
            raise StopAsyncIteration
        return item

    async def __aenter__(self) -> Subscription:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _starts_subscription(
    method: Callable[Concatenate[ClientCore, P], Coroutine[Any, Any, SubscriptionCore]],
) -> Callable[Concatenate[Client, P], Opening[Subscription]]:
    @functools.wraps(method, updated=())
    def call(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> Opening[Subscription]:
        async def start() -> Subscription:
            return Subscription(await method(self._core, *args, **kwargs))

        return Opening(start)

    return call


class Client(ClientFacts):
    """The way to one server or to a set of replicas. Tasks of one event loop may share it."""

    open = _starts_session(ClientCore.open)
    restore = _starts_session(ClientCore.restore)
    resume = _starts_session(ClientCore.resume)
    subscribe = _starts_subscription(ClientCore.subscribe)
    sessions = _client_call(ClientCore.sessions)
    check = _client_call(ClientCore.check)
    processors = _client_call(ClientCore.processors)
    server_info = _client_call(ClientCore.server_info)
    close = _client_call(ClientCore.close)

    async def __aenter__(self) -> Client:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def connect(
    address: str | Sequence[str] | None = None,
    *,
    token: Token | None = None,
    tls: Tls | None = None,
    failover: Failover | bool | None = None,
    timeout: float = connecting.DEFAULT_TIMEOUT,
    spin: float = 0.0,
    limits: Mapping[str, object] | None = None,
    plugins: PluginFiles = (),
    plugin_options: PluginOptions | None = None,
) -> Opening[Client]:
    """Connects to a server. The arguments are those of `axdsp.connect`."""

    async def start() -> Client:
        return Client(
            await connecting.connect(
                AsyncioRuntime(),
                address,
                token,
                tls,
                failover,
                timeout,
                spin,
                limits,
                plugins,
                plugin_options,
            )
        )

    return Opening(start)


def open(
    pipeline: PipelineLike = "",
    arrays: Mapping[str, Any] | None = None,
    *,
    limits: Mapping[str, object] | None = None,
    plugins: PluginFiles = (),
    plugin_options: PluginOptions | None = None,
    **options: Unpack[Options],
) -> Opening[Session]:
    """Starts a session in this process, as `axdsp.open` does. Its chunks run on the event loop's thread."""

    async def start() -> Session:
        return await (
            await connect(EMBEDDED, limits=limits, plugins=plugins, plugin_options=plugin_options)
        ).open(pipeline, arrays, **options)

    return Opening(start)
