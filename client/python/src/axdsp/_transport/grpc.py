"""Links that are one Stream call each, on grpcio."""

from __future__ import annotations

import asyncio
import contextlib
import queue
import re
import threading
from collections.abc import Callable
from pathlib import Path

import grpc

from axdsp._transport import forks
from axdsp._transport.link import Endpoint, LinkLost
from axdsp.errors import Error, invalid

_METHOD = "/axdsp.v1.SignalService/Stream"

# A proxy reports a dead server as CANCELLED, INTERNAL or UNAVAILABLE, as it pleases. So every status that
# ends the call counts as a lost connection, except these.
_REFUSALS = ("UNAUTHENTICATED", "PERMISSION_DENIED", "UNIMPLEMENTED", "INVALID_ARGUMENT")
# gRPC tells of silence only in the words of its status.
_SILENCE = re.compile("timeout|timed out|deadline", re.IGNORECASE)

_PING_MILLISECONDS = 500
_SILENT_MILLISECONDS = 2000


def _open_channel(endpoint: Endpoint, patience: float) -> grpc.Channel:
    target = (
        f"[{endpoint.host}]:{endpoint.port}" if ":" in endpoint.host else f"{endpoint.host}:{endpoint.port}"
    )
    options: list[tuple[str, int | str]] = [
        ("grpc.max_receive_message_length", -1),
        # A shared connection would bring the back-off of an earlier failure with it.
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.enable_retries", 0),
    ]
    if endpoint.is_watched:
        # The first two bound the time to connect and greet, which gRPC does not tell apart.
        connect_milliseconds = max(100, round(1000 * min(2 * patience, endpoint.timeout)))
        options += [
            ("grpc.min_reconnect_backoff_ms", connect_milliseconds),
            ("grpc.initial_reconnect_backoff_ms", connect_milliseconds),
            ("grpc.keepalive_time_ms", _PING_MILLISECONDS),
            ("grpc.keepalive_timeout_ms", _SILENT_MILLISECONDS),
            ("grpc.http2.ping_timeout_ms", _SILENT_MILLISECONDS),
            ("grpc.http2.max_pings_without_data", 0),
        ]
    tls = endpoint.tls
    if not tls:
        return grpc.insecure_channel(target, options)
    if tls.server_name:
        options.append(("grpc.ssl_target_name_override", tls.server_name))
    try:
        files = [
            Path(path).read_bytes() if path else None for path in (tls.ca, tls.key or tls.cert, tls.cert)
        ]
    except OSError as error:
        raise invalid("bad_tls", f"cannot load the files of {tls}: {error}") from error
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(*files), options)


class _Call:
    """A call whose replies, and then its end, are handed to `deliver` by a thread of its own."""

    # This process was forked while a call ran. grpcio then shares its poller with the parent, and may crash.
    is_spoiled = False

    def __init__(
        self, endpoint: Endpoint, token: str, patience: float, deliver: Callable[[bytes | Error], object]
    ) -> None:
        self._endpoint = endpoint
        self._deliver = deliver
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._channel = _open_channel(endpoint, patience)
        self._closed = False
        stream: grpc.StreamStreamMultiCallable[bytes, bytes] = self._channel.stream_stream(_METHOD)
        metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._replies = stream(iter(self._requests.get, None), metadata=metadata)
        self._is_running = True
        forks.watch(self)
        threading.Thread(target=self._forward_replies, name="axdsp-grpc", daemon=True).start()

    def _after_fork(self) -> None:
        if self._is_running:
            forks.set_aside(self)
            _Call.is_spoiled = True

    def _forward_replies(self) -> None:
        try:
            for reply in self._replies:
                self._deliver(reply)
            ending: Error = self._endpoint.lost("the server ended the call")
        except grpc.RpcError as error:
            code, details = error.code().name, error.details() or ""
            if code in _REFUSALS:
                ending = Error(code, code.lower(), details)
            elif _SILENCE.search(details):
                ending = LinkLost("DEADLINE_EXCEEDED", "timeout", f"{self._endpoint.url}: {details}")
            else:
                ending = self._endpoint.lost(details or code)
        self._is_running = False
        if not self._closed:
            self._deliver(ending)

    async def send(self, head: bytes, body: bytes) -> None:
        self._requests.put(head + body)

    def interrupt(self) -> None:
        self._deliver(self._endpoint.lost("the client is closing"))

    def close(self) -> None:
        self._closed = True
        self._replies.cancel()
        self._requests.put(None)
        self._channel.close()


def is_usable() -> bool:
    return not _Call.is_spoiled


class BlockingLink(_Call):
    def __init__(self, endpoint: Endpoint, token: str, patience: float) -> None:
        self._arrivals: queue.SimpleQueue[bytes | Error] = queue.SimpleQueue()
        super().__init__(endpoint, token, patience, self._arrivals.put)

    async def receive(self) -> bytes:
        try:
            arrival = self._arrivals.get(timeout=self._endpoint.timeout)
        except queue.Empty:
            raise self._endpoint.timed_out() from None
        if isinstance(arrival, Error):
            raise arrival
        return arrival


class AsyncioLink(_Call):
    """On the threaded call too: grpc.aio ties a process to one event loop."""

    def __init__(self, endpoint: Endpoint, token: str, patience: float) -> None:
        self._arrivals: asyncio.Queue[bytes | Error] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()
        super().__init__(endpoint, token, patience, self._hand_to_loop)

    def _hand_to_loop(self, arrival: bytes | Error) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed.
            self._loop.call_soon_threadsafe(self._arrivals.put_nowait, arrival)

    async def receive(self) -> bytes:
        timeout = self._endpoint.timeout
        timer = self._loop.call_later(timeout, lambda: self._arrivals.put_nowait(self._endpoint.timed_out()))
        try:
            arrival = await self._arrivals.get()
        finally:
            timer.cancel()
        if isinstance(arrival, Error):
            raise arrival
        return arrival
