"""Fixtures for all system tests: real servers, a client and the recordings."""

import contextlib

import pytest

from support import paths
from support.recordings import Recordings
from support.server import Server


@pytest.fixture(scope="session")
def build_dir():
    """The build under test: $AXDSP_BUILD_DIR, or ./build."""
    return paths.BUILD_DIR


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with default flags for the whole run. A test that stops or strains one starts its own."""
    running = Server(tmp_path_factory.mktemp("server"))
    yield running
    running.stop()


@pytest.fixture(scope="session")
def client(server):
    """A client of the shared server, over nng."""
    import axdsp

    with axdsp.connect(server.url) as connected:
        yield connected


@pytest.fixture(autouse=True)
def _blame_the_test_that_broke_the_server(request):
    shared = request.getfixturevalue("server") if "server" in request.fixturenames else None
    yield
    if shared:
        shared.check()


@pytest.fixture
def start_server(tmp_path_factory):
    """start_server(*flags, env=None) gives a listening Server, stopped and checked after the test."""
    with contextlib.ExitStack() as cleanup:

        def start(*flags, **options):
            running = Server(tmp_path_factory.mktemp("server"), *flags, **options)
            cleanup.callback(running.stop)
            return running

        yield start


@pytest.fixture(scope="session")
def recordings():
    """Has .ecog_lfp, .eeg_biosemi, .emg and .ecg, each with data, rate, labels and path."""
    if not Recordings.directory.is_dir():
        pytest.skip(f"the recordings are not in {Recordings.directory}")
    return Recordings()
