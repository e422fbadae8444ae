"""A draining server sends GOAWAY as soon as a connection has no session left to snapshot."""

import grpc
import pytest

from axdsp.v1 import service_pb2
from support.http2 import DATA, END_STREAM, GOAWAY, HEADERS, NO_ERROR, Http2Client, frame, message
from support.raw import RawClient, header
from support.relay import Relay
from support.server import wait_until
from support.stubs import channel_to, signal_stub
from support.traffic import open_session

OPEN = service_pb2.OpenRequest(pipeline={"text": ""})


@pytest.fixture
def running(start_server):
    """An nng client's session keeps it from stopping."""
    server = start_server("--drain-timeout", 600)
    with RawClient(server.url) as holder:
        open_session(holder)

        def drain():
            server.process.terminate()
            wait_until(lambda: holder.ok(ping={}).draining, "the drain")

        server.drain = drain
        yield server


def call(client, stream, method, request):
    """The reply's bytes, and whether a GOAWAY came before the call ended."""
    client.send(
        client.headers(stream, method), frame(DATA, END_STREAM, stream, message(request.SerializeToString()))
    )
    reply, is_sent_away = b"", False
    while not ((got := client.read()).kind == HEADERS and got.flags & END_STREAM):
        reply += got.payload if got.kind == DATA else b""
        is_sent_away |= got.kind == GOAWAY
    assert got.payload["grpc-status"] == "0"
    return reply[5:], is_sent_away


def test_a_connection_without_sessions_is_sent_away_at_once(running):
    with Http2Client(running.url) as client:
        call(client, 1, "Ping", service_pb2.PingRequest())
        running.drain()
        assert client.goaway_code() == NO_ERROR


@pytest.mark.parametrize("last", ["Snapshot", "CloseSession"])
def test_a_connection_stays_until_its_last_session_has_moved(running, last):
    with Http2Client(running.url) as client:
        opened = [
            service_pb2.OpenResponse.FromString(call(client, stream, "Open", OPEN)[0]) for stream in (1, 3)
        ]
        first, second = (service_pb2.SnapshotRequest(header=header(each)) for each in opened)
        running.drain()
        assert not call(client, 5, "Snapshot", first)[1]
        assert not call(client, 7, "Ping", service_pb2.PingRequest())[1]
        assert call(client, 9, last, second)[1]


def test_a_connection_that_opens_during_the_drain_can_fetch_a_snapshot(running):
    with RawClient(running.url) as earlier:
        opened = open_session(earlier)
    running.drain()
    with channel_to(running.url) as channel:
        assert signal_stub(channel).Snapshot(service_pb2.SnapshotRequest(header=header(opened))).part.data


def test_a_stock_channel_behind_a_balancer_reaches_the_healthy_replica(running, start_server):
    healthy = start_server()
    with Relay(running.port) as balancer, channel_to(f"tcp://127.0.0.1:{balancer.port}") as channel:
        stub = signal_stub(channel)
        opened = stub.Open(OPEN)
        balancer.target = healthy.port
        running.drain()
        with pytest.raises(grpc.RpcError, match="stopping"):
            stub.Open(OPEN)
        part = stub.Snapshot(service_pb2.SnapshotRequest(header=header(opened))).part
        assert stub.Open(service_pb2.OpenRequest(restore=part)).session_id
    assert "session_restored" in healthy.log
