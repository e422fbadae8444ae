"""The two ways to wait: by blocking the thread, and on an event loop."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine
from importlib.util import find_spec
from typing import Any, TypeVar

from axdsp._transport import nng
from axdsp._transport.link import Endpoint, Link
from axdsp.errors import Error

T = TypeVar("T")


def _takes_grpc(endpoint: Endpoint) -> bool:
    """Where a fork has spoiled grpcio, nng stands in: a server speaks both on each port."""
    if not endpoint.is_grpc:
        return False
    if not find_spec("grpc"):
        raise Error("UNIMPLEMENTED", "no_grpc", "gRPC addresses need grpcio: pip install 'axdsp[grpc]'")
    from axdsp._transport import grpc

    return grpc.is_usable()


class BlockingRuntime:
    async def dial(self, endpoint: Endpoint, token: str, patience: float) -> Link:
        if not _takes_grpc(endpoint):
            return nng.BlockingLink(endpoint, patience)
        from axdsp._transport import grpc

        return grpc.BlockingLink(endpoint, token, patience)

    async def sleep(self, seconds: float) -> None:
        if seconds:  # Even a sleep of 0 lasts 50 microseconds on Linux.
            time.sleep(seconds)

    async def run_blocking(self, function: Callable[[], T]) -> T:
        return function()


def run_to_end(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that waits only through a BlockingRuntime."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    raise AssertionError("a blocking call suspended")


class AsyncioRuntime:
    async def dial(self, endpoint: Endpoint, token: str, patience: float) -> Link:
        if not _takes_grpc(endpoint):
            return await nng.AsyncioLink.dial(endpoint, patience)
        from axdsp._transport import grpc

        return grpc.AsyncioLink(endpoint, token, patience)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def run_blocking(self, function: Callable[[], T]) -> T:
        return await asyncio.to_thread(function)
