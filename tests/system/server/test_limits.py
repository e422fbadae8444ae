"""Whatever is past a limit is refused by name, while other sessions go on and memory stays within bounds."""

import re
from pathlib import Path

import numpy as np
import pytest

from axdsp.v1 import array_pb2
from support.paths import SERVER
from support.raw import chunk
from support.server import wait_until
from support.sessions import Session, accepted, opening, piece, refused
from support.traffic import FILTER, noise

MIB = 1 << 20
SPIKE_CHAIN = """
filtered = input | common_rereference | butterworth_filter(order=4, cuton=250)
counts = filtered | threshold_crossing(threshold=-45) | binned_aggregate(bin_duration=0.02, operation=sum)
power = filtered | pow(exponent=2) | binned_aggregate(bin_duration=0.02, operation=mean)
"""


def memory_of(server, field):
    """Bytes, or a skip if a sanitizer's own memory would be counted."""
    if re.search(rb"__[at]san_init", SERVER.read_bytes()):
        pytest.skip("the rest measures memory, which a sanitizer inflates")
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1])


def empty_chunk(channels):
    """No rows, so a few bytes that ask for the state of this many channels."""
    return chunk(np.empty((0, channels), np.float32))


def nested_attrs(depth):
    message = piece(0)
    value = message.attrs.add(name="deep").value
    for _ in range(depth):
        value = value.list.items.add()
    return message


def sparse_chunk(rows):
    message = chunk(np.empty((0, 1000), np.float32))
    message.layout.shape[0] = rows
    message.sparse.CopyFrom(array_pb2.Sparse())
    return message


# A pipeline, its options, a chunk if it takes one to pass the limit, and the reason for refusing.
EXCESSES = {
    "stages": (" | ".join(["abs"] * 129), {}, None, "pipeline_limit"),
    "text": ("abs" + " " * 65536, {}, None, "pipeline_limit"),
    "nesting in text": ("filter(coefs=" + "[" * 30000, {}, None, "bad_pipeline"),
    "window": ("", {"window": 2**32 - 1}, None, "window_limit"),
    "streams": ("", {"max_streams": 2**32 - 1}, None, "stream_limit"),
    "nesting in attrs": ("", {}, lambda: nested_attrs(17), "too_deep"),
    "message": ("", {}, lambda: chunk(np.zeros((4097, 1024), np.float32)), "message_too_large"),
    "reply": ("abs", {}, lambda: chunk(np.zeros((4100, 1024), np.int8)), "message_too_large"),
    "sparse payload": ("", {}, lambda: sparse_chunk(10**9), "message_too_large"),
    "channels": (FILTER, {}, lambda: empty_chunk(10**8), "memory_limit"),
    "channels that overflow": (FILTER, {}, lambda: empty_chunk(2**60), "bad_shape"),
    "long window": ("window(window_dur=1e5, window_shift=1)", {}, lambda: piece(0), "memory_limit"),
    "many windows": (
        "window(window_dur=10, window_shift=0.001)",
        {},
        lambda: chunk(noise(30000)),
        "memory_limit",
    ),
    "long kernel": ("fir_filter(order=20000, cutoff=50)", {}, lambda: chunk(noise(10**6)), "work_limit"),
}


def test_under_a_512_mib_cap(start_server, dial, unbroken):
    # That is what it takes for itself in a cgroup of 512 MiB.
    server = start_server("--max-memory", "384MiB", "--max-message-bytes", "16MiB")
    steady, raw = Session.open(dial(server)), dial(server)
    for index, (name, (text, options, make_chunk, reason)) in enumerate(EXCESSES.items()):
        response = raw.call(open=opening(text, **options))
        if make_chunk:
            session = Session(raw, response)
            response = session.process(make_chunk())
            assert (response.error.sequence, response.error.next_sequence) == (1, 1), name
            session.close()
        assert response.error.reason == reason, (name, response.error)
        assert steady.run([index]) == [unbroken[index]], name
    assert memory_of(server, "VmHWM") < 512 * MIB


@pytest.mark.slow
def test_a_full_server_keeps_its_streams_and_recovers(start_server, dial, unbroken):
    server = start_server("--max-memory", "384MiB")
    steady, raw = Session.open(dial(server)), dial(server)
    steady.run([0])
    for index, largest in enumerate([10**6, 30_000, 10**6], 1):
        sessions = []
        for channels in (largest, 10_000, 100):
            while (response := raw.call(open=opening())).HasField("open"):
                sessions.append(Session(raw, response))
                if (response := sessions[-1].process(empty_chunk(channels))).HasField("error"):
                    break
            refused(response, "RESOURCE_EXHAUSTED", "memory_limit", "--max-memory")
        assert steady.run([index]) == [unbroken[index]]
        for session in sessions:
            session.close()
    assert memory_of(server, "VmHWM") < 512 * MIB


def test_the_session_limit(start_server, dial):
    raw = dial(start_server("--max-sessions", "2"))
    assert raw.call(open=opening("absent")).error.reason != "session_limit"
    first, _ = Session.open(raw), Session.open(raw, idle_timeout=0.5)
    first.close()
    Session.open(raw)
    wait_until(lambda: raw.call(open=opening()).HasField("open"), "an idle session to make room")
    refused(raw.call(open=opening()), "RESOURCE_EXHAUSTED", "session_limit", "--max-sessions")


def test_cached_replies_count_against_their_session_until_acknowledged(start_server, dial):
    raw = dial(start_server("--max-session-memory", "1MiB"))
    session, message = Session.open(raw, "", window=100), chunk(noise(10_000))
    responses = [session.process(message) for _ in range(8)]
    error = refused(responses[-1], "RESOURCE_EXHAUSTED", "memory_limit", "--max-session-memory")
    assert 4 < error.next_sequence < 8
    accepted(
        raw.call(process={"header": session.header(error.next_sequence, acknowledged=3), "chunk": message})
    )


def test_a_reply_that_is_too_large_undoes_its_chunk(start_server, dial):
    session = Session.open(dial(start_server("--max-message-bytes", "16KiB")))
    session.run([0])
    before = session.snapshot()
    response = session.process(chunk(np.ones((2000, 4), np.int8), key="new"))
    refused(response, "RESOURCE_EXHAUSTED", "message_too_large", "16384")
    assert session.snapshot() == before


def test_an_idle_session_on_256_channels_costs_under_256_kib(start_server, dial):
    server = start_server()
    raw, message = dial(server), chunk(noise(30, 256), rate=30_000, labels=[f"elec{i}" for i in range(256)])

    def add_sessions(count):
        for _ in range(count):
            accepted(Session.open(raw, SPIKE_CHAIN).process(message))
        return memory_of(server, "VmRSS")

    before = add_sessions(10)
    assert (add_sessions(200) - before) / 200 < 256 * 1024
