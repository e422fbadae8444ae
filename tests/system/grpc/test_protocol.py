"""gRPC's rules for HTTP/2 frames, its deadlines, and the guards against floods."""

import contextlib
import struct

import pytest

from axdsp.v1 import service_pb2
from support import http2
from support.frames import encode, read_to_end
from support.http2 import DATA, END_STREAM, Http2Client, frame, message
from support.metrics import ADMIN, wait_for_drops
from support.raw import RawClient, header
from support.server import wait_until
from support.traffic import assert_echoes, noise, open_session, process

PING = message(encode(ping={}))
PING_REPLY = message(service_pb2.StreamResponse(ping={}).SerializeToString())


@pytest.fixture
def raw(server):
    with Http2Client(server.url) as client:
        yield client


def test_messages_need_not_follow_frames(raw):
    raw.send(raw.headers(1, "Stream"), *(frame(DATA, 0, 1, bytes([byte])) for byte in PING + PING[:3]))
    raw.send(frame(DATA, 8, 1, b"\2" + PING[3:] + PING + b"\0\0"), frame(DATA, END_STREAM, 1))  # padded
    response = raw.response(1)
    assert response.headers == {
        ":status": "200",
        "content-type": "application/grpc",
        "grpc-accept-encoding": "identity",
    }
    assert (response.body, response.trailers) == (PING_REPLY * 3, {"grpc-status": "0"})


def test_a_stream_has_its_headers_before_any_request(raw):
    raw.send(raw.headers(1, "Stream"))
    assert raw.read_until(http2.HEADERS).payload[":status"] == "200"


def test_a_reply_passes_through_a_window_of_one_byte(server):
    with Http2Client(server.url, window=1) as client:
        client.send(client.headers(1, "Stream"), frame(DATA, END_STREAM, 1, PING))
        for byte in PING_REPLY:
            assert client.read_until(DATA).payload == bytes([byte])
            client.send(frame(http2.WINDOW_UPDATE, 0, 1, struct.pack(">I", 1)))
        assert client.read_until(http2.HEADERS).payload == {"grpc-status": "0"}


@pytest.mark.parametrize(
    ("extra", "body", "status", "text"),
    [
        ({}, b"", "12", "got none"),
        ({}, message(b"") * 2, "12", "got more"),
        ({}, message(b"abc")[:-1], "13", "within a message"),
        ({}, message(b"\xff"), "3", ""),
        ({}, message(b"x", compressed=True), "13", "compression flag"),
        ({"grpc-encoding": "gzip"}, message(b"x", compressed=True), "12", "compression is not supported"),
        ({"grpc-timeout": "5"}, message(b""), "13", "grpc-timeout"),
        ({"grpc-timeout": "123456789S"}, message(b""), "13", "grpc-timeout"),
        ({"grpc-timeout": "1n"}, message(b""), "4", "deadline"),
        ({"x-note": "n" * 17_000}, message(b""), "8", "--max-header-bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_call_gets_a_trailers_only_status(raw, extra, body, status, text):
    raw.send(raw.headers(1, extra=extra), frame(DATA, END_STREAM, 1, body))
    response = raw.response(1)
    assert (response.headers[":status"], response.headers["grpc-status"], response.body) == (
        "200",
        status,
        b"",
    )
    assert text in response.headers["grpc-message"]


@pytest.mark.parametrize(
    "extra",
    [{"grpc-timeout": "99999999H"}, {"grpc-encoding": "gzip"}, {"content-type": "application/grpc+proto"}],
)
def test_unusual_but_valid_metadata(raw, extra):
    raw.send(raw.headers(1, extra=extra), frame(DATA, END_STREAM, 1, message(b"")))
    assert raw.response(1).trailers == {"grpc-status": "0"}


@pytest.mark.parametrize(
    ("extra", "status"), [({"content-type": "application/json"}, "415"), ({":method": "GET"}, "405")]
)
def test_what_is_no_grpc_call_gets_an_http_error(raw, extra, status):
    raw.send(raw.headers(1, extra=extra), frame(DATA, END_STREAM, 1))
    response = raw.response(1)
    assert response.headers[":status"] == status
    assert b"--admin" in response.body


@pytest.mark.parametrize("extra", [{"grpc-timeout": "1n"}, {}], ids=["too late", "twice"])
def test_a_refused_unary_call_changes_nothing(server, raw, extra):
    with RawClient(server.url) as client:
        opened = open_session(client)
        body = message(service_pb2.ProcessRequest(**process(opened, noise(3), 1)).SerializeToString())
        raw.send(
            raw.headers(1, "Process", extra),
            frame(DATA, 0, 1, body),
            frame(DATA, END_STREAM, 1, b"" if extra else body),
        )
        assert raw.response(1).trailers["grpc-status"] != "0"
        assert client.ok(ping={"header": header(opened)}).next_sequence == 1


def test_the_server_enforces_a_deadline_by_itself(raw):
    raw.send(raw.headers(1, "Stream", {"grpc-timeout": "30m"}))
    assert raw.response(1).trailers["grpc-status"] == "4"
    assert raw.read_until(http2.RST_STREAM).payload == struct.pack(">I", http2.NO_ERROR)


def test_keepalive_pings_are_answered_with_no_call_open(raw):
    raw.send(frame(http2.PING, payload=b"12345678"))
    assert raw.read_until(http2.PING) == (http2.PING, http2.ACK, 0, b"12345678")


@pytest.mark.parametrize(("method", "sent"), [("Stream", PING[:-1]), ("Ping", b""), ("Ping", message(b""))])
def test_an_unfinished_request_meets_the_read_deadline(start_server, method, sent):
    with Http2Client(start_server("--read-timeout", 0.1).url) as client:
        client.send(client.headers(1, method), frame(DATA, 0, 1, sent))
        assert "--read-timeout" in client.response(1).trailers["grpc-message"]


def test_a_call_whose_window_never_opens_is_reset(start_server):
    with Http2Client(start_server("--write-timeout", 0.1).url, window=0) as client:
        client.send(client.headers(1, "Stream"), frame(DATA, 0, 1, PING))
        assert client.read_until(http2.RST_STREAM).payload == struct.pack(">I", http2.CANCEL)


def test_an_idle_connection_gets_goaway(start_server):
    running = start_server("--connection-timeout", 0.3)
    with contextlib.ExitStack() as cleanup:

        def connect():
            # A connection that times out before its preface is read is not yet HTTP/2, and is only closed.
            with contextlib.suppress(EOFError, ConnectionError):
                client = cleanup.enter_context(Http2Client(running.url))
                assert client.read().kind == http2.SETTINGS
                return client

        client = wait_until(connect, "the server's SETTINGS")
        assert client.goaway_code() == http2.NO_ERROR
        assert read_to_end(client.socket) == b""


def test_a_call_too_many_is_refused(start_server):
    with Http2Client(start_server("--max-calls", 2).url) as client:
        client.send(*(client.headers(stream, "Stream") for stream in (1, 3, 5)))
        assert client.read_until(http2.RST_STREAM)[2:] == (5, struct.pack(">I", 7))


def rapid_resets(client, n):
    return client.headers(2 * n + 1, "Stream") + frame(
        http2.RST_STREAM, 0, 2 * n + 1, struct.pack(">I", http2.CANCEL)
    )


def provoked_resets(client, n):
    return client.headers(2 * n + 1, "Stream") + frame(http2.WINDOW_UPDATE, 0, 2 * n + 1, b"\x7f\xff\xff\xff")


def header_bomb(client, n):
    if n > 0:
        return b""
    return frame(
        http2.HEADERS,
        http2.END_HEADERS,
        1,
        client.headers(1)[9:] + client.encoder.encode([("x", "x" * 3000)] * 50),
    )


FLOODS = {
    "pings": lambda client, n: frame(http2.PING, payload=bytes(8)),
    "settings": lambda client, n: frame(http2.SETTINGS),
    "priorities": lambda client, n: frame(http2.PRIORITY, 0, 2 * n + 1, bytes(5)),
    "unknown frames": lambda client, n: frame(0xEE),
    "empty data": lambda client, n: frame(DATA, 0, 1) if n else client.headers(1, "Stream"),
    "empty data on a closed stream": lambda client, n: frame(DATA, 0, 1) if n else rapid_resets(client, 0),
    "rapid resets": rapid_resets,
    "provoked resets": provoked_resets,
    "header bomb": header_bomb,
}


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_ends_its_own_connection_only(start_server, flood):
    running = start_server(*ADMIN, "--max-control-rate", 20)
    with RawClient(running.url) as other, Http2Client(running.url) as client:
        client.send(*(FLOODS[flood](client, n) for n in range(2000)))
        assert client.goaway_code() == http2.ENHANCE_YOUR_CALM
        wait_for_drops(running, "flood")
        assert_echoes(other)


def test_endless_continuations_end_the_connection(start_server):
    running = start_server("--max-control-rate", 20)
    with Http2Client(running.url) as client:
        with contextlib.suppress(ConnectionError):
            client.send(client.headers(1, flags=0), frame(http2.CONTINUATION, 0, 1) * 2000)
        read_to_end(client.socket)
    assert "connection_dropped" in running.log


def test_a_ping_with_every_request_is_no_flood(start_server):
    with Http2Client(start_server("--max-control-rate", 20).url) as client:
        for stream in range(1, 1200, 2):
            client.send(
                client.headers(stream),
                frame(DATA, END_STREAM, stream, message(b"")),
                frame(http2.PING, payload=bytes(8)),
            )
            assert client.response(stream).trailers == {"grpc-status": "0"}
