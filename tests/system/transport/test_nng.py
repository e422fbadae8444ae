"""nng's REQ protocol, from stock sockets and from raw ones."""

import socket
import stat
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pynng
import pytest

from support.frames import REP_GREETING, REQ_GREETING, FrameClient, dial, encode, read_to_end
from support.paths import SERVER
from support.raw import RawClient, header
from support.server import clean_environment
from support.traffic import FILTER, assert_echoes, noise, open_session, output_of, process

PING = encode(ping={})


@pytest.fixture(params=["tcp", "ipc"])
def url(request, server, start_server, tmp_path_factory):
    if request.param == "tcp":
        return server.url
    return start_server("--listen", f"ipc://{tmp_path_factory.mktemp('s')}/s").url


def test_a_stock_req_socket_gets_its_data_back_at_every_size(url):
    with RawClient(url) as client:
        for rows in [1, 250, 256, 1900, 4096, 16_380, 16_400, 70_000, 15 << 16, 3]:
            assert_echoes(client, rows)


def test_pipelined_requests_of_mixed_sizes_and_sessions_are_answered_in_order(url):
    rng = np.random.default_rng(1)
    with FrameClient(url) as client, ThreadPoolExecutor() as pool:
        sessions = [open_session(client) for _ in range(3)]
        sizes = rng.choice([1, 30, 2000, 40_000], 600, p=[0.6, 0.3, 0.08, 0.02])
        data = [noise(rows, seed=n) for n, rows in enumerate(sizes)]
        frames = [client.frame(encode(process=process(sessions[n % 3], x)), n) for n, x in enumerate(data)]
        sending = pool.submit(client.socket.sendall, b"".join(frames))
        for n, sent in enumerate(data):
            number, response = client.receive()
            assert (number, output_of(response)) == (n, sent.tobytes())
        sending.result()


def test_a_burst_that_moves_from_the_io_thread_to_the_workers_gives_the_same_bits(server):
    data = noise(3000, 1)
    with FrameClient(server.url) as client, ThreadPoolExecutor() as pool:
        whole, cut = (open_session(client, " | ".join([FILTER] * 20)) for _ in range(2))
        expected = output_of(client.call(process=process(whole, data)))
        rows = [
            client.frame(encode(process=process(cut, row[None], offset=n / 1000)))
            for n, row in enumerate(data)
        ]
        client.socket.sendall(rows[0])
        outputs = [output_of(client.receive()[1])]
        sending = pool.submit(client.socket.sendall, b"".join(rows[1:]))
        outputs += [output_of(client.receive()[1]) for _ in rows[1:]]
        sending.result()
    assert b"".join(outputs) == expected


def test_a_frame_may_arrive_a_byte_at_a_time(url):
    with FrameClient(url) as client:
        for byte in client.frame(PING, 7) + client.frame(PING, 8):
            client.socket.send(bytes([byte]))
        assert [client.receive()[0] for _ in range(2)] == [7, 8]


def test_the_hops_of_devices_are_echoed(server):
    hops = struct.pack(">3I", 11, 22, 33)
    with FrameClient(server.url) as client:
        client.socket.sendall(client.frame(PING, 5, hops))
        number, response = client.receive(hops)
    assert (number, response.WhichOneof("response")) == (5, "ping")


def test_a_peer_that_stops_sending_still_gets_its_replies(server):
    with FrameClient(server.url) as client:
        opened = open_session(client, FILTER)
        client.socket.sendall(
            b"".join(client.frame(encode(process=process(opened, noise(5000))), n) for n in range(5))
        )
        client.socket.shutdown(socket.SHUT_WR)
        assert [client.receive()[0] for _ in range(5)] == list(range(5))
        assert read_to_end(client.socket) == b""


def test_a_request_repeated_on_a_new_connection_is_not_filtered_twice(server):
    first, second = noise(50, seed=1), noise(50, seed=2)
    with RawClient(server.url) as client:
        unbroken, broken = open_session(client, FILTER), open_session(client, FILTER)
        expected = [
            output_of(client.call(process=process(unbroken, x, n))) for n, x in [(1, first), (2, second)]
        ]
        client.call(process=process(broken, first, 1))
    with RawClient(server.url) as client:
        assert [
            output_of(client.call(process=process(broken, x, n))) for n, x in [(1, first), (2, second)]
        ] == expected


def test_an_oversize_request_is_answered_and_changes_nothing(start_server):
    with RawClient(start_server("--max-message-bytes", "64KiB").url) as client:
        opened = open_session(client)
        error = client.call(process=process(opened, noise(500_000), 1)).error
        assert (error.code, error.reason, error.sequence) == (8, "message_too_large", 1)
        assert "--max-message-bytes allows 65536" in error.message
        assert client.ok(ping={"header": header(opened)}).next_sequence == 1
        assert output_of(client.call(process=process(opened, noise(9), 1))) == noise(9).tobytes()


def test_the_size_limit_is_exact(start_server):
    with RawClient(start_server("--max-message-bytes", "64KiB").url) as client:
        assert client.exchange(b"\xff" * 65536).error.reason != "message_too_large"
        assert client.exchange(b"\xff" * 65537).error.reason == "message_too_large"


def test_a_request_too_large_to_discard_is_answered_before_the_connection_ends(server):
    with FrameClient(server.url) as client:
        client.socket.sendall(client.frame(bytes(100_000), 3, size=(1 << 64) - 5))
        number, response = client.receive()
        assert (number, response.error.reason) == (3, "message_too_large")
        assert read_to_end(client.socket) == b""


def test_an_empty_request_gets_an_error(server):
    with FrameClient(server.url) as client:
        client.socket.sendall(client.frame(b""))
        assert client.receive()[1].error.code == 3


@pytest.mark.parametrize(
    ("sent", "answer", "logged"),
    [
        (b"\0SP\0\0\x10\0\0", REP_GREETING, "not of type REQ"),
        (REQ_GREETING + struct.pack(">Q", 2) + b"ab", REP_GREETING, "ends before its request id"),
        (REQ_GREETING + struct.pack(">Q", 400) + bytes(400), REP_GREETING, "too many devices"),
        (b"GET / HTTP/1.1\r\n\r\n", b"HTTP/1.1 505", "neither nng's protocol nor gRPC"),
        (b"\x16\x03\x01\x02\x00", b"", "speaks TLS"),
    ],
    ids=["pair", "short", "hops", "http1", "tls"],
)
def test_a_stranger_is_dropped_and_the_log_says_why(start_server, sent, answer, logged):
    running = start_server()
    with dial(running.url) as connection:
        connection.sendall(sent)
        assert read_to_end(connection).startswith(answer)
    assert logged in running.log


def test_a_stock_socket_reconnects_to_a_restarted_server(start_server, tmp_path_factory):
    url = f"ipc://{tmp_path_factory.mktemp('s')}/s"
    first = start_server("--listen", url)
    with pynng.Req0(dial=url, block_on_dial=True, recv_timeout=60_000, send_timeout=60_000) as stock:
        first.kill()
        start_server("--listen", url)
        stock.send(PING)
        assert stock.recv()


def test_an_ipc_socket_is_private_and_is_removed(start_server, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    running = start_server("--listen", f"ipc://{path}")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    running.stop()
    assert not path.exists()


def refusal_of(*flags):
    ended = subprocess.run(
        [SERVER, *flags], capture_output=True, text=True, env=clean_environment(), timeout=60
    )
    assert ended.returncode in (1, 2) and not ended.stdout
    return ended.stderr


def test_a_file_at_an_ipc_path_is_left_alone(tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    path.write_text("results")
    assert "no socket" in refusal_of("--listen", f"ipc://{path}")
    assert path.read_text() == "results"


def test_an_address_in_use_is_refused_and_its_server_is_unharmed(url):
    assert "in use" in refusal_of("--listen", url)
    with RawClient(url) as client:
        assert_echoes(client)


@pytest.mark.parametrize(
    "bad", ["tcp://127.0.0.1", "tcp://127.0.0.1:70000", "udp://127.0.0.1:0", "ipc://" + "x" * 200]
)
def test_a_bad_url_is_named(bad):
    assert bad in refusal_of("--listen", bad)
