"""Failover's snapshots travel among a stream's requests, and keep the log of requests short."""

from dataclasses import replace

import numpy as np
import pytest

import axdsp
from support.metrics import ADMIN, wait_for_metric
from support.samples import LOW_PASS, essence, noise, refused

CHUNKS = [noise(i) for i in range(40)]


def unbroken(client, pipeline, chunks):
    with client.open(pipeline) as session:
        return [essence(reply) for reply in session.stream(chunks)]


@pytest.mark.parametrize("limit", range(1, 11))
def test_a_refusal_on_either_side_of_a_snapshot(client, start_server, scheme, limit):
    servers = start_server(), start_server()
    urls = [f"{scheme}://{server.address}" for server in servers]
    spoiled = replace(CHUNKS[4], data=np.full((20, 3), np.nan))
    with axdsp.connect(urls, failover=axdsp.Failover(replay_requests=limit)) as ours:
        session = ours.open(LOW_PASS, window=8, non_finite="reject")
        replies = [session.process(CHUNKS[0])]
        session.snapshot()  # The first one always pauses the stream.
        for chunk in [*CHUNKS[1:4], spoiled, *CHUNKS[5:9]]:
            session.submit(chunk)
        replies += [session.receive() for _ in range(3)]
        with refused("INVALID_ARGUMENT", "finite"):
            session.receive()
        replies += map(session.process, CHUNKS[4:30])
        assert not any(reply.recoveries for reply in replies)
        servers[urls.index(session.address)].kill()
        replies += session.stream(CHUNKS[30:])
    (recovery,) = replies[30].recoveries
    assert recovery.replayed <= limit + 1
    assert list(map(essence, replies)) == unbroken(client, LOW_PASS, CHUNKS)


def test_a_snapshot_that_comes_in_parts(client, start_server):
    servers = [start_server("--max-message-bytes", 65536) for _ in "ab"]
    urls, pipeline = [server.url for server in servers], "fir_filter(order=4001, cutoff=50)"
    with axdsp.connect(urls, failover=axdsp.Failover(replay_requests=7)) as ours:
        session = ours.open(pipeline)
        replies = list(map(session.process, CHUNKS[:20]))
        servers[urls.index(session.address)].kill()
        replies += session.stream(CHUNKS[20:])
        assert 65536 < len(session.snapshot()) < 2 * 65536
    assert replies[20].recoveries[0].replayed < 7
    assert list(map(essence, replies)) == unbroken(client, pipeline, CHUNKS)


@pytest.mark.parametrize("is_asked_first", [False, True])
def test_a_session_closes_with_a_snapshot_unread(start_server, is_asked_first):
    server = start_server(*ADMIN)
    with axdsp.connect(server.url, failover=axdsp.Failover(replay_requests=1)) as ours:
        with ours.open(LOW_PASS) as session:
            session.process(CHUNKS[0])
            session.process(CHUNKS[1])
            if is_asked_first:
                session.ping()
                assert not session.process(CHUNKS[2]).recoveries
        wait_for_metric(server, "axdsp_sessions", 0)
