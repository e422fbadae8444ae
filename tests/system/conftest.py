"""Fixtures for all system tests: real servers, a client and the recordings."""

import contextlib

import pytest

from support import paths
from support.recordings import Recordings
from support.server import Server

# The suites of transports, hostile input and killed servers.
ON_LANES_TOO = {
    "transport/test_nng",
    "transport/test_limits",
    "transport/test_tls",
    "transport/test_starved_connections",
    "grpc/test_calls",
    "grpc/test_protocol",
    "server/test_errors",
    "server/test_churn",
    "server/test_numbering",
    "python/test_failover",
    "c_client/test_recovery",
}


def pytest_addoption(parser):
    parser.addoption("--embedded", action="store_true", help="make the fixture `client` an embedded one")


@pytest.fixture(scope="session")
def build_dir():
    """The build under test: $AXDSP_BUILD_DIR, or ./build."""
    return paths.BUILD_DIR


def pytest_generate_tests(metafunc):
    name = f"{metafunc.definition.path.parent.name}/{metafunc.definition.path.stem}"
    # A cut at every byte takes minutes, and tests the clients; once is enough.
    is_about_clients = metafunc.definition.name == "test_a_cut_at_every_byte"
    if name in ON_LANES_TOO and not is_about_clients and "listener" in metafunc.fixturenames:
        lane = pytest.param("--lane", marks=[] if name == "transport/test_nng" else pytest.mark.slow)
        metafunc.parametrize("listener", ["--listen", lane], indirect=True, ids=["listen", "lane"])


@pytest.fixture(scope="session")
def listener(request):
    """The flag that gives the test's servers their addresses."""
    return getattr(request, "param", "--listen")


@pytest.fixture(scope="session")
def server(tmp_path_factory, listener):
    """One server with default flags for the whole run. A test that stops or strains one starts its own."""
    running = Server(tmp_path_factory.mktemp("server"), listener=listener)
    yield running
    running.stop()


@pytest.fixture(scope="session")
def client(server, pytestconfig):
    """A client of the shared server, over nng. With --embedded, an embedded one with that server's limits."""
    import axdsp

    with axdsp.connect(server.url) as connected:
        if pytestconfig.getoption("embedded"):
            names = axdsp.connect("embedded").server_info().limits
            limits = {name: value for name, value in connected.server_info().limits.items() if name in names}
            connected = axdsp.connect("embedded", limits=limits)
        yield connected


@pytest.fixture(autouse=True)
def _blame_the_test_that_broke_the_server(request):
    shared = request.getfixturevalue("server") if "server" in request.fixturenames else None
    yield
    if shared:
        shared.check()


@pytest.fixture
def start_server(tmp_path_factory, listener):
    """start_server(*flags, env=None) gives a listening Server, stopped and checked after the test."""
    with contextlib.ExitStack() as cleanup:

        def start(*flags, **options):
            running = Server(tmp_path_factory.mktemp("server"), *flags, listener=listener, **options)
            cleanup.callback(running.stop)
            return running

        yield start


@pytest.fixture(scope="session")
def recordings():
    """Has .ecog_lfp, .eeg_biosemi, .emg and .ecg, each with data, rate, labels and path."""
    if not Recordings.directory.is_dir():
        pytest.skip(f"the recordings are not in {Recordings.directory}")
    return Recordings()
