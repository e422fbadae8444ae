"""Failing each allocation in the life of a connection costs at most that connection, and leaks nothing."""

import contextlib
import itertools
import ssl
from pathlib import Path

import pytest
from grpc_reflection.v1alpha import reflection_pb2

from support.certificates import Authority, tls_flags
from support.frames import FrameClient, encode
from support.http2 import DATA, END_STREAM, GOAWAY, HEADERS, RST_STREAM, Http2Client, frame, message
from support.metrics import ADMIN, metric, wait_for_metric
from support.raw import header
from support.server import wait_until
from support.starving import COUNTDOWN, LIVE, start_starvable
from support.traffic import noise, open_session, process

REFLECTION = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"


def over_nng(url, tls, opened):
    with FrameClient(url, tls=tls) as client:
        return client.call(process=process(opened, noise(30_000))).HasField("process")


def grpc_call_succeeds(url, tls, body, **headers):
    with Http2Client(url, tls=tls) as client:
        client.send(client.headers(1, "Stream", headers), frame(DATA, END_STREAM, 1, message(body)))
        while (got := client.read()).kind not in (GOAWAY, RST_STREAM):
            if got.kind == HEADERS and got.flags & END_STREAM:
                return got.payload["grpc-status"] == "0"
        return False


def over_grpc(url, tls, opened):
    return grpc_call_succeeds(url, tls, encode(process=process(opened, noise(900))))


def reflection(url, tls, opened):
    question = reflection_pb2.ServerReflectionRequest(file_containing_symbol="axdsp.v1.Header")
    return grpc_call_succeeds(url, tls, question.SerializeToString(), **{":path": REFLECTION})


def fail_each(running, control, converse, tls=None):
    """Holds the conversation once for each allocation in it, and then once unharmed."""
    with FrameClient(running.url, tls=tls) as client:
        opened = open_session(client)
    assert converse(running.url, tls, opened)
    for number in itertools.count(1):
        control[COUNTDOWN] = number
        with contextlib.suppress(EOFError, ConnectionError, ssl.SSLError):
            converse(running.url, tls, opened)
        has_failed, control[COUNTDOWN] = control[COUNTDOWN] <= 0, 0
        if not has_failed:
            break
    assert number > 10
    assert converse(running.url, tls, opened)
    with FrameClient(running.url, tls=tls) as client:
        client.call(close={"header": header(opened)})
    wait_for_metric(running, "axdsp_connections", 0)


@pytest.mark.parametrize("converse", [over_nng, over_grpc, reflection])
def test_each_allocation(start_server, tmp_path, converse):
    running, control = start_starvable(start_server, tmp_path, *ADMIN)
    fail_each(running, control, converse)
    live, charged = control[LIVE], metric(running, "axdsp_memory_bytes")
    fail_each(running, control, converse)
    wait_until(lambda: metric(running, "axdsp_memory_bytes") <= charged, "their charges to be returned")
    wait_until(lambda: control[LIVE] <= live, "what the failed connections took to be freed")


@pytest.mark.slow
def test_each_allocation_under_tls(start_server, tmp_path, listener):
    """OpenSSL keeps buffers for each thread's errors, so a count cannot tell a leak. LeakSanitizer can, and
    a report of its fails the test as the server stops."""
    authority = Authority(tmp_path)
    flags = tls_flags(authority.issue("server"))
    running, control = start_starvable(start_server, tmp_path, *ADMIN, *flags, preload="liblsan.so.0")
    assert "liblsan" in Path(f"/proc/{running.pid}/maps").read_text()
    fail_each(running, control, over_nng, authority.client_context())
