"""Stock pynng clients for the tests of the server."""

import contextlib

import pytest

from support.raw import RawClient
from support.sessions import Session


@pytest.fixture
def dial():
    """dial(server) gives a client, which is closed after the test."""
    with contextlib.ExitStack() as cleanup:
        yield lambda server: cleanup.enter_context(RawClient(server.url))


@pytest.fixture
def raw(server, dial):
    return dial(server)


@pytest.fixture(scope="session")
def unbroken(server):
    """What FILTER gives for the first pieces of the stream, in a session that meets no trouble."""
    with RawClient(server.url) as client:
        return Session.open(client).run(range(50))
