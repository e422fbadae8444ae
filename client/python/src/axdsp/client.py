"""The blocking client."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

from axdsp._core.client import DEFAULT_TIMEOUT, ClientCore, ClientFacts
from axdsp._core.session import SessionCore, SessionFacts
from axdsp._transport.runtimes import BlockingRuntime, run_to_end
from axdsp.array import Chunk
from axdsp.config import Failover, Tls, Token
from axdsp.results import Reply

P = ParamSpec("P")
T = TypeVar("T")


def _session_call(
    method: Callable[Concatenate[SessionCore, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Session, P], T]:
    @functools.wraps(method)
    def call(self: Session, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self._lock:
            return run_to_end(method(self._core, *args, **kwargs))

    return call


class Session(SessionFacts):
    """A pipeline and its state on a server. Calls from several threads take turns."""

    def __init__(self, core: SessionCore) -> None:
        super().__init__(core)
        self._lock = threading.Lock()

    process = _session_call(SessionCore.process)
    submit = _session_call(SessionCore.submit)
    receive = _session_call(SessionCore.receive)
    update = _session_call(SessionCore.update)
    update_many = _session_call(SessionCore.update_many)
    bypass = _session_call(SessionCore.bypass)
    reset = _session_call(SessionCore.reset)
    read_state = _session_call(SessionCore.read_state)
    load_state = _session_call(SessionCore.load_state)
    snapshot = _session_call(SessionCore.snapshot)
    ping = _session_call(SessionCore.ping)
    detach = _session_call(SessionCore.detach)
    close = _session_call(SessionCore.close)

    def stream(self, chunks: Iterable[Chunk], *, input: str | None = None) -> Iterator[Reply]:
        """The replies to `chunks`, with a window of them under way. For a live source, use `process`."""
        for chunk in chunks:
            self.submit(chunk, input=input)
            if self.pending >= self.window:
                yield self.receive()
        while self.pending:
            yield self.receive()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _client_call(
    method: Callable[Concatenate[ClientCore, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Client, P], T]:
    @functools.wraps(method)
    def call(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run_to_end(method(self._core, *args, **kwargs))

    return call


def _starts_session(
    method: Callable[Concatenate[ClientCore, P], Coroutine[Any, Any, SessionCore]],
) -> Callable[Concatenate[Client, P], Session]:
    @functools.wraps(method)
    def call(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> Session:
        return Session(run_to_end(method(self._core, *args, **kwargs)))

    return call


class Client(ClientFacts):
    """The way to one server or to a set of replicas. Threads may share it."""

    open = _starts_session(ClientCore.open)
    restore = _starts_session(ClientCore.restore)
    resume = _starts_session(ClientCore.resume)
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
    timeout: float = DEFAULT_TIMEOUT,
) -> Client:
    """Connects to a server.

    Args:
        address: A tcp://, ipc://, tls+tcp://, grpc:// or grpcs:// URL, or a list of replicas. With none, a
            private server is started, which ends with the client or with this process.
        token: A bearer token, or a function that gives the current one.
        tls: Certificates for tls+tcp:// and grpcs://.
        failover: Whether and how sessions outlive their server. By default they do if `address` is a list.
            A lost connection is mended either way.
        timeout: Seconds of silence after which a connection counts as lost.
    """
    return Client(run_to_end(ClientCore.connect(BlockingRuntime(), address, token, tls, failover, timeout)))
