"""The released commit's programs."""

import pytest

import axdsp
from support import released
from support.server import Server


@pytest.fixture(scope="session", autouse=True)
def _build_the_release():
    released.build()


@pytest.fixture(scope="session")
def released_server(_build_the_release, tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("released"), program=released.SERVER)
    yield running
    running.stop()


@pytest.fixture(scope="session")
def released_client(released_server):
    """Today's client, of the released server."""
    with axdsp.connect(released_server.url) as connected:
        yield connected
