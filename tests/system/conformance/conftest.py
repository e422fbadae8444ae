"""Every way in, each behind the blocking Python client's method names."""

import asyncio
import contextlib
import inspect

import pytest

import axdsp
from support.server import Server

WAYS = [
    "c embedded",
    "c nng",
    "c lane",
    "python embedded",
    "python nng",
    "python lane",
    "python grpc",
    "asyncio embedded",
    "asyncio nng",
    "asyncio grpc",
]


class Awaited(contextlib.AbstractContextManager):
    """An asyncio client or session whose calls are each run to their end."""

    def __init__(self, loop, inner):
        self._loop, self._inner = loop, inner

    def __getattr__(self, name):
        attribute = getattr(self._inner, name)
        return (
            (lambda *a, **k: awaited(self._loop, attribute(*a, **k)))
            if inspect.ismethod(attribute)
            else attribute
        )

    def __exit__(self, *_):
        self.close()


def awaited(loop, call):
    result = loop.run_until_complete(call)
    return Awaited(loop, result) if isinstance(result, axdsp.aio.Client | axdsp.aio.Session) else result


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    server = Server(
        tmp_path_factory.mktemp("server"), "--listen", "tcp://127.0.0.1:0", "--lane", "tcp://127.0.0.1:0"
    )
    yield {"embedded": "embedded", "nng": server.url, "grpc": server.grpc_url, "lane": server.urls[1]}
    server.stop()


@pytest.fixture(scope="module", params=WAYS)
def way(request, addresses):
    """A connected client."""
    language, transport = request.param.split()
    with contextlib.ExitStack() as cleanup:
        if language == "c":
            from conformance import c_way

            client = c_way.Client([addresses[transport]])
        elif language == "asyncio":
            loop = cleanup.enter_context(contextlib.closing(asyncio.new_event_loop()))
            client = awaited(loop, axdsp.aio.connect(addresses[transport]))
        else:
            client = axdsp.connect(addresses[transport])
        yield cleanup.enter_context(client)
