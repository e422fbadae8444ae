"""What the protocol core needs from a transport, and the addresses that name one.

The core is written once, as coroutines. The blocking forms of these interfaces never suspend, so a
coroutine that uses them runs to its end in one step, with no event loop.
"""

from __future__ import annotations

import ssl
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar
from urllib.parse import urlsplit

from axdsp.config import Tls
from axdsp.errors import Error, invalid

T = TypeVar("T")

DEFAULT_PORT = 7420
_SCHEMES = ("tcp", "ipc", "tls+tcp", "grpc", "grpcs")


class LinkLost(Error):
    """The connection failed, and whether the unanswered requests took effect is unknown."""


@dataclass(frozen=True)
class Endpoint:
    """A server's address, and how to talk to it. For ipc://, `host` is the socket's path.

    Attributes:
        spin: Seconds for which to poll for a reply before sleeping.
        is_watched: A host that acknowledges nothing counts as lost long before `timeout`.
    """

    url: str
    scheme: str
    host: str
    port: int
    tls: Tls | None
    timeout: float
    spin: float = 0.0
    is_watched: bool = False

    @classmethod
    def parse(cls, url: str, tls: Tls | None, timeout: float) -> Endpoint:
        scheme, _, rest = url.partition("://")
        if scheme not in _SCHEMES or not rest:
            forms = ", ".join(f"{known}://" for known in _SCHEMES)
            raise invalid("bad_address", f"{url!r} is no address; one starts with {forms}")
        if scheme in ("tls+tcp", "grpcs"):
            tls = tls or Tls()
        elif tls:
            raise invalid(
                "bad_address", f"tls is given, but {url} is not encrypted; use tls+tcp:// or grpcs://"
            )
        if scheme == "ipc":
            return cls(url, scheme, rest, 0, None, timeout)
        try:
            parts = urlsplit(url)
            port = DEFAULT_PORT if parts.port is None else parts.port
        except ValueError as error:
            raise invalid("bad_address", f"{url!r} is no address: {error}") from None
        if not parts.hostname or parts.netloc != rest.rstrip("/") or "@" in rest:
            raise invalid("bad_address", f"{url!r} is no address; it must be {scheme}://HOST:PORT")
        return cls(url, scheme, parts.hostname, port, tls, timeout)

    @property
    def is_grpc(self) -> bool:
        return self.scheme.startswith("grpc")

    @property
    def server_name(self) -> str | None:
        """The name that the certificate must have, or None without TLS."""
        return (self.tls.server_name or self.host) if self.tls else None

    @cached_property
    def ssl_context(self) -> ssl.SSLContext | None:
        if not self.tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.tls.ca)
            if self.tls.cert:
                context.load_cert_chain(self.tls.cert, self.tls.key)
        except OSError as error:
            raise invalid("bad_tls", f"cannot load the files of {self.tls}: {error}") from error
        return context

    def lost(self, cause: object) -> LinkLost:
        return LinkLost("UNAVAILABLE", "connection_lost", f"{self.url}: {cause}")

    def timed_out(self, seconds: float | None = None) -> LinkLost:
        waited = self.timeout if seconds is None else seconds
        return LinkLost("DEADLINE_EXCEEDED", "timeout", f"{self.url}: no answer in {waited:.3g} s")

    def time_to_greet(self, patience: float) -> float:
        """A host's system accepts a connection at once, but a busy server may need longer to greet."""
        return min(4 * patience, self.timeout)


class Link(Protocol):
    """One ordered stream of requests and replies. Its methods raise LinkLost."""

    async def send(self, head: bytes, body: bytes) -> None:
        """Sends head and body as one message. It must not wait for the caller to read replies."""

    async def receive(self) -> bytes | memoryview:
        """The next reply, which is valid until the next call."""

    def interrupt(self) -> None:
        """Makes a wait in another thread or task fail at once. Whoever waits then closes the link."""

    def close(self) -> None:
        """May be called from any thread, while none is using the link."""


class Runtime(Protocol):
    """The means to wait."""

    async def dial(self, endpoint: Endpoint, token: str, patience: float) -> Link:
        """`patience` is the seconds that the host gets to accept the connection."""

    async def sleep(self, seconds: float) -> None: ...

    async def run_blocking(self, function: Callable[[], T]) -> T: ...
