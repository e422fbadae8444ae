"""The blocking client."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

from axdsp._core import connecting
from axdsp._core.client import ClientCore, ClientFacts
from axdsp._core.session import SessionCore, SessionFacts
from axdsp._transport import forks
from axdsp._transport.runtimes import BlockingRuntime, run_to_end
from axdsp.array import Chunk
from axdsp.config import Failover, Tls, Token
from axdsp.results import Reply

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
    """A pipeline and its state on a server. Calls from several threads take turns."""

    def __init__(self, core: SessionCore) -> None:
        super().__init__(core)
        self._lock = threading.Lock()
        forks.watch(self)

    def _after_fork(self) -> None:
        self._lock = threading.Lock()  # The thread that held it is not in this process.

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
        return Session(run_to_end(getattr(self._core, name)(*args, **kwargs)))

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
    timeout: float = connecting.DEFAULT_TIMEOUT,
    spin: float = 0.0,
    limits: Mapping[str, object] | None = None,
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
        spin: Seconds for which to poll for a reply before sleeping. It has no effect on gRPC.
        limits: For a private server, by the names of its flags, such as {"max_session_memory": "2GiB"}.
    """
    return Client(
        run_to_end(
            connecting.connect(BlockingRuntime(), address, token, tls, failover, timeout, spin, limits)
        )
    )
