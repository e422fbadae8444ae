"""Turns the arguments of `connect` into a client."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping, Sequence

from axdsp._core.client import ClientCore
from axdsp._core.connection import Dialer
from axdsp._core.plugins import PluginFiles, PluginOptions, Plugins
from axdsp._core.remote import RemoteClient
from axdsp._embedded.client import EmbeddedClient, is_installed
from axdsp._embedded.session import ADDRESS as EMBEDDED
from axdsp._transport.link import Endpoint, Runtime
from axdsp._transport.private import PrivateServer
from axdsp.config import Failover, Tls, Token
from axdsp.errors import invalid

DEFAULT_TIMEOUT = 30.0


def local_address() -> str | None:
    """Where pipelines run for the bridges, when they are given no address. None is a private server."""
    return EMBEDDED if is_installed() else None


async def connect(
    runtime: Runtime,
    address: str | Sequence[str] | None,
    token: Token | None = None,
    tls: Tls | None = None,
    failover: Failover | bool | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    spin: float = 0.0,
    limits: Mapping[str, object] | None = None,
    plugins: PluginFiles = (),
    plugin_options: PluginOptions | None = None,
) -> ClientCore:
    if not 0 < timeout < 1e6:
        raise invalid("bad_option", f"timeout is {timeout}; it must be above 0 and under a million seconds")
    if not 0 <= spin < math.inf:
        raise invalid("bad_option", f"spin is {spin}; it must be 0 or more seconds, and finite")
    wanted = Plugins.of(plugins, plugin_options)
    if address in (EMBEDDED, [EMBEDDED], (EMBEDDED,)):
        return EmbeddedClient(runtime, limits or {}, wanted)
    if failover is None:
        failover = not (address is None or isinstance(address, str))
    private = None
    if address is None:
        private = await runtime.run_blocking(lambda: PrivateServer(timeout, limits or {}, wanted.flags))
        address = private.url
    elif limits:
        raise invalid("bad_option", "limits is given with a server's address; that server's flags set them")
    elif wanted.flags:
        raise invalid(
            "bad_option", "a client cannot make a server load plug-ins; that server's --plugin does"
        )
    urls = [address] if isinstance(address, str) else list(address)
    if not urls:
        raise invalid("bad_address", "the list of addresses is empty")
    endpoints = [
        dataclasses.replace(endpoint, spin=spin, is_watched=bool(failover) and endpoint.scheme != "ipc")
        for endpoint in (Endpoint.parse(url, tls, timeout) for url in urls)
    ]
    policy = Failover() if failover is True else failover or None
    client = RemoteClient(Dialer(runtime, endpoints, token, policy, private))
    await client.greet()
    return client
