"""Failing each allocation in the life of a connection costs at most that connection, and leaks nothing."""

import contextlib
import itertools
import ssl

import pytest
from grpc_reflection.v1alpha import reflection_pb2

from support.certificates import Authority, tls_flags
from support.frames import FrameClient, encode
from support.http2 import DATA, END_STREAM, GOAWAY, HEADERS, RST_STREAM, Http2Client, frame, message
from support.metrics import ADMIN, metric, wait_for_metric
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


@pytest.mark.parametrize(
    ("converse", "is_secure"),
    [
        (over_nng, False),
        (over_grpc, False),
        (reflection, False),
        pytest.param(over_nng, True, marks=pytest.mark.slow),
    ],
)
def test_each_allocation(start_server, tmp_path, converse, is_secure):
    authority = Authority(tmp_path)
    flags, tls = (
        (tls_flags(authority.issue("server")), authority.client_context()) if is_secure else ([], None)
    )
    running, control = start_starvable(start_server, tmp_path, *ADMIN, *flags)
    with FrameClient(running.url, tls=tls) as client:
        opened = open_session(client)

    def fail_each():
        for number in itertools.count(1):
            control[COUNTDOWN] = number
            with contextlib.suppress(EOFError, ConnectionError, ssl.SSLError):
                converse(running.url, tls, opened)
            has_failed, control[COUNTDOWN] = control[COUNTDOWN] <= 0, 0
            if not has_failed:
                return number

    assert converse(running.url, tls, opened)
    assert fail_each() > 10
    wait_for_metric(running, "axdsp_connections", 0)
    live, charged = control[LIVE], metric(running, "axdsp_memory_bytes")
    fail_each()
    assert converse(running.url, tls, opened)
    wait_for_metric(running, "axdsp_connections", 0)
    assert metric(running, "axdsp_memory_bytes") <= charged
    wait_until(lambda: control[LIVE] <= live, "what the failed connections took to be freed")
