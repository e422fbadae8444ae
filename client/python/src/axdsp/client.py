"""The blocking client."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from axdsp._core import connecting
from axdsp._core.client import ClientCore, ClientFacts
from axdsp._core.plugins import PluginFiles, PluginOptions
from axdsp._core.session import SessionCore, SessionFacts, Updates
from axdsp._core.subscription import SubscriptionCore
from axdsp._embedded.session import ADDRESS as EMBEDDED
from axdsp._embedded.session import EmbeddedSession
from axdsp._transport import forks
from axdsp._transport.runtimes import BlockingRuntime, run_to_end
from axdsp.array import Chunk
from axdsp.config import Failover, Tls, Token
from axdsp.pipeline import Options, PipelineLike
from axdsp.results import Reply
from axdsp.watching import Item

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
T = TypeVar("T")


def _session_call(
    method: Callable[Concatenate[SessionCore, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Session, P], T]:
    name = method.__name__

    @functools.wraps(method, updated=())
    def call(self: Session, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self._lock:
            result: T = run_to_end(getattr(self._core, name)(*args, **kwargs))
            return result

    return call


class Session(SessionFacts):
    """A pipeline and its state. Calls from several threads take turns."""

    def __init__(self, core: SessionCore) -> None:
        super().__init__(core)
        self._lock = threading.Lock()
        forks.watch(self)

    def _after_fork(self) -> None:
        self._lock = threading.Lock()  # The thread that held it is not in this process.

    @functools.wraps(SessionCore.process, updated=())
    def process(self, chunk: Chunk, *, input: str | None = None, updates: Updates | None = None) -> Reply:
        # Spelt out, since passing arguments on by * and ** would add a twentieth to the call.
        with self._lock:
            return run_to_end(self._core.process(chunk, input=input, updates=updates))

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

    _submit_from = _session_call(SessionCore.submit_from)
    _receive_from = _session_call(SessionCore.receive_from)

    def stream(self, chunks: Iterable[Chunk], *, input: str | None = None) -> Iterator[Reply]:
        """The replies to `chunks`, with a window of them under way. For a live source, use `process`.

        If it is left early, its chunks stay pending, for `receive` or a stream of the same iterator.
        """
        source = iter(chunks)
        for chunk in source:
            self._submit_from(source, chunk, input)
            if self.pending >= self.window and (reply := self._receive_from(source)):
                yield reply
        while reply := self._receive_from(source):
            yield reply

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _EmbeddedSession(Session):
    _core: EmbeddedSession

    @functools.wraps(Session.process, updated=())
    def process(self, chunk: Chunk, *, input: str | None = None, updates: Updates | None = None) -> Reply:
        with self._lock:
            return self._core.process_now(chunk, input, updates)


def _client_call(
    method: Callable[Concatenate[ClientCore, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Client, P], T]:
    name = method.__name__

    @functools.wraps(method, updated=())
    def call(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        result: T = run_to_end(getattr(self._core, name)(*args, **kwargs))
        return result

    return call


def _starts_session(
    method: Callable[Concatenate[ClientCore, P], Coroutine[Any, Any, SessionCore]],
) -> Callable[Concatenate[Client, P], Session]:
    name = method.__name__

    @functools.wraps(method, updated=())
    def call(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> Session:
        core = run_to_end(getattr(self._core, name)(*args, **kwargs))
        return _EmbeddedSession(core) if isinstance(core, EmbeddedSession) else Session(core)

    return call


class Subscription:
    """A reader of a named session, for one thread at a time. Iterating stops after the session ends."""

    def __init__(self, core: SubscriptionCore) -> None:
        self._core = core
        self._has_ended = False

    @property
    def is_live(self) -> bool:
        """Whether a session of that name was there when a server last answered."""
        return self._core.is_live

    def receive(self, timeout: float | None = None) -> Item | None:
        """The next item, or None if none comes within `timeout` seconds."""
        return run_to_end(self._core.receive(timeout))

    def close(self) -> None:
        run_to_end(self._core.close())

    def __iter__(self) -> Subscription:
        return self

    def __next__(self) -> Item:
        item = None if self._has_ended else self.receive()
        self._has_ended = bool(item and item.ended)
        if item is None:
            raise StopIteration
        return item

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _starts_subscription(
    method: Callable[Concatenate[ClientCore, P], Coroutine[Any, Any, SubscriptionCore]],
) -> Callable[Concatenate[Client, P], Subscription]:
    @functools.wraps(method, updated=())
    def call(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> Subscription:
        return Subscription(run_to_end(method(self._core, *args, **kwargs)))

    return call


class Client(ClientFacts):
    """The way to one server, to a set of replicas, or to the engine in this process. Threads may share it."""

    open = _starts_session(ClientCore.open)
    restore = _starts_session(ClientCore.restore)
    resume = _starts_session(ClientCore.resume)
    subscribe = _starts_subscription(ClientCore.subscribe)
    sessions = _client_call(ClientCore.sessions)
    check = _client_call(ClientCore.check)
    processors = _client_call(ClientCore.processors)
    server_info = _client_call(ClientCore.server_info)
    close = _client_call(ClientCore.close)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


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
) -> Client:
    """Connects to a server.

    Args:
        address: A tcp://, ipc://, tls+tcp://, grpc:// or grpcs:// URL, or a list of replicas. With none, a
            private server is started, which ends with the client or with this process. With "embedded" there
            is no server, and sessions run in the thread that calls them.
        token: A bearer token, or a function that gives the current one.
        tls: Certificates for tls+tcp:// and grpcs://.
        failover: Whether and how sessions outlive their server. By default they do if `address` is a list.
            A lost connection is mended either way.
        timeout: Seconds of silence after which a connection counts as lost.
        spin: Seconds for which to poll for a reply before sleeping. It has no effect on gRPC.
        limits: Of embedded sessions or a private server, such as {"max_session_memory": "2GiB"}.
        plugins: For embedded sessions or a private server: files, or names such as "onnx".
        plugin_options: Such as {"models": folder}.
    """
    return Client(
        run_to_end(
            connecting.connect(
                BlockingRuntime(),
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
    )


def connect_embedded(options: dict[str, Any]) -> Client:
    """Takes out of `axdsp.open`'s options those that are the client's, and leaves the session's."""
    own = {name: options.pop(name) for name in ("limits", "plugins", "plugin_options") if name in options}
    return connect(EMBEDDED, **own)


def open(
    pipeline: PipelineLike = "",
    arrays: Mapping[str, Any] | None = None,
    *,
    limits: Mapping[str, object] | None = None,
    plugins: PluginFiles = (),
    plugin_options: PluginOptions | None = None,
    **options: Unpack[Options],
) -> Session:
    """Starts a session in this process. It is short for `connect("embedded", ...).open(...)`."""
    return connect(EMBEDDED, limits=limits, plugins=plugins, plugin_options=plugin_options).open(
        pipeline, arrays, **options
    )
