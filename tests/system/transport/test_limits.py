"""Back-pressure, deadlines, caps and memory of connections."""

import contextlib
import resource
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.frames import REQ_GREETING, FrameClient, dial, encode, read_to_end
from support.http2 import DATA, PREFACE, SETTINGS, frame
from support.metrics import ADMIN, metric, wait_for_drops, wait_for_metric
from support.paths import SERVER
from support.raw import RawClient
from support.server import wait_until
from support.traffic import assert_echoes, noise, open_session, output_of, process

MIB = 1 << 20


def fill(client, data):
    """Sends until the server has stopped reading, and returns what is left."""
    client.socket.settimeout(0.3)
    left = memoryview(data)
    with contextlib.suppress(TimeoutError):
        while left:
            left = left[client.socket.send(left) :]
    client.socket.settimeout(60)
    return left


def test_a_stalled_reader_loses_nothing_and_delays_no_one(start_server):
    running = start_server(*ADMIN, "--max-pending-bytes", "1MiB")
    with FrameClient(running.url, receive_buffer=65536) as stalled, RawClient(running.url) as other:
        opened = open_session(stalled)
        data = [noise(4000, seed=n) for n in range(1500)]
        left = fill(
            stalled,
            b"".join(stalled.frame(encode(process=process(opened, x)), n) for n, x in enumerate(data)),
        )
        assert left, "the server read 96 MB whose replies had nowhere to go"
        assert metric(running, "axdsp_memory_bytes") < 8 * MIB
        assert_echoes(other)

        with ThreadPoolExecutor() as pool:
            sending = pool.submit(stalled.socket.sendall, left)
            for n, sent in enumerate(data):
                number, response = stalled.receive()
                assert (number, output_of(response)) == (n, sent.tobytes())
            sending.result()


def abort_connections(running, count):
    openings = [
        b"",
        REQ_GREETING[:3],
        REQ_GREETING + struct.pack(">QI", 100_000, 1 << 31) + bytes(5000),
        REQ_GREETING + struct.pack(">QI", 6, 1 << 31) + encode(ping={}),
        PREFACE + frame(SETTINGS) + frame(DATA)[:5],
    ]
    before = metric(running, "axdsp_connections_accepted_total")
    for n in range(1, count + 1):
        with dial(running.url) as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.sendall(openings[n % len(openings)])
        # A reply shows that the listener has caught up, which keeps its backlog from overflowing.
        if n % 50 == 0:
            with FrameClient(running.url):
                pass
    wait_for_metric(running, "axdsp_connections", 0)
    assert metric(running, "axdsp_connections_accepted_total") >= before + count


def test_ten_thousand_aborted_connections_leave_memory_flat(start_server):
    running = start_server(*ADMIN)
    charged = metric(running, "axdsp_memory_bytes")
    abort_connections(running, 1000)
    resident = metric(running, "process_resident_memory_bytes")
    abort_connections(running, 10_000)
    wait_until(lambda: metric(running, "axdsp_memory_bytes") < charged + MIB, "the budget to be refunded")
    # A sanitizer holds on to freed memory, and finds leaks by itself.
    if not any(mark in SERVER.read_bytes() for mark in (b"__asan_init", b"__tsan_init")):
        assert metric(running, "process_resident_memory_bytes") < resident + 4 * MIB
    with RawClient(running.url) as client:
        assert_echoes(client)


def test_announcing_a_large_request_holds_no_memory(start_server):
    running = start_server(*ADMIN)
    with contextlib.ExitStack() as stack:
        for _ in range(20):
            client = stack.enter_context(FrameClient(running.url))
            client.socket.sendall(client.frame(b"", size=16 * MIB))
        wait_for_metric(running, "axdsp_received_bytes_total", 20 * (8 + 12))
        assert metric(running, "axdsp_memory_bytes") < 4 * MIB


def test_a_request_past_the_memory_budget_is_answered(start_server):
    with RawClient(start_server("--max-memory", "8MiB").url) as client:
        error = client.call(process=process(open_session(client), noise(12 * MIB // 16))).error
        assert (error.code, error.reason) == (8, "memory_limit")
        assert_echoes(client)


def test_a_connection_too_many_is_closed_until_another_leaves(start_server):
    running = start_server(*ADMIN, "--max-connections", 2)
    with FrameClient(running.url) as kept:
        with FrameClient(running.url), dial(running.url) as extra:
            assert read_to_end(extra) == b""
            wait_for_drops(running, "limit")
        wait_for_metric(running, "axdsp_connections", 1)
        with FrameClient(running.url) as later:
            assert_echoes(later)
        assert_echoes(kept)
    assert "--max-connections, 2" in running.log


def test_running_out_of_descriptors_only_delays_new_connections(start_server):
    running = start_server()
    resource.prlimit(running.pid, resource.RLIMIT_NOFILE, (48, 48))
    with FrameClient(running.url) as kept:
        with contextlib.ExitStack() as stack:
            for _ in range(60):
                stack.enter_context(dial(running.url))
            wait_until(lambda: "out of file descriptors" in running.log, "descriptors to run out")
            assert_echoes(kept)
        with FrameClient(running.url) as later:
            assert_echoes(later)


@pytest.mark.parametrize(
    ("flag", "sent"),
    [
        ("--handshake-timeout", b""),
        ("--handshake-timeout", REQ_GREETING[:6]),
        ("--handshake-timeout", PREFACE),
        ("--connection-timeout", REQ_GREETING),
        ("--read-timeout", REQ_GREETING + bytes(3)),
        ("--read-timeout", REQ_GREETING + struct.pack(">QI", 500, 1 << 31) + bytes(9)),
        ("--read-timeout", REQ_GREETING + struct.pack(">QI", 99 * MIB, 1 << 31) + bytes(999)),
    ],
    ids=["silent", "greeting", "preface", "idle", "header", "body", "discarded"],
)
def test_a_deadline_ends_a_connection(start_server, flag, sent):
    others = ["--handshake-timeout", "--connection-timeout", "--read-timeout"]
    running = start_server(*ADMIN, *[f"{each}={0.3 if each == flag else 600}" for each in others])
    with dial(running.url) as connection:
        connection.sendall(sent)
        read_to_end(connection)

    def has_counted_it():
        # A scrape has the same deadline, and is dropped if it misses that.
        with contextlib.suppress(OSError):
            return metric(running, "axdsp_connections_dropped_total", cause="deadline") == 1

    wait_until(has_counted_it, "the drop to be counted")
    assert flag in running.log


def test_a_peer_that_never_reads_is_dropped_and_its_session_lives(start_server):
    running = start_server(*ADMIN, "--write-timeout", 0.2)
    with FrameClient(running.url, receive_buffer=4096) as stalled:
        opened = open_session(stalled)
        stalled.socket.sendall(stalled.frame(encode(process=process(opened, noise(900_000)))))
        wait_for_drops(running, "deadline")
        wait_for_metric(running, "axdsp_connections", 0)
    assert "--write-timeout" in running.log
    with RawClient(running.url) as client:
        assert output_of(client.call(process=process(opened, noise(5)))) == noise(5).tobytes()


def test_the_server_stops_in_order_with_idle_and_stalled_connections(start_server):
    running = start_server("--drain-timeout", 0)
    with (
        FrameClient(running.url) as idle,
        FrameClient(running.url, receive_buffer=4096) as stalled,
        dial(running.url),
    ):
        stalled.socket.sendall(stalled.frame(encode(process=process(open_session(stalled), noise(900_000)))))
        stalled.socket.recv(1)
        running.drain()
        assert read_to_end(idle.socket) == b""
        assert running.process.wait(60) == 0
