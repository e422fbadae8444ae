"""Sessions outlive their connections and their servers, with the replies of an unbroken run."""

import asyncio
import contextlib
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import axdsp
from support.metrics import ADMIN, wait_for_metric
from support.relay import Relay
from support.replicas import Replicas
from support.samples import LOW_PASS, essence, noise, refused
from support.server import wait_until

PIPELINE = f"{LOW_PASS} | adaptive_standard_scaler | binned_aggregate(bin_duration=0.03)"


def script(session, steps):
    """The replies to a stream with relabels, updates, resets and refusals, with several chunks under way."""
    replies = []
    for i in steps:
        session.submit(noise(i, labels=("a", "b", f"c{i // 37 % 3}")))
        if i % 23 == 5:
            replies.append(session.update("butterworth_filter", cutoff=30 + i % 50))
        if i % 61 == 7:
            replies.append(session.reset("adaptive_standard_scaler"))
        if i % 41 == 9:
            with refused("INVALID_ARGUMENT"):
                session.update("butterworth_filter", cutoff=9000)
        if session.pending >= session.window:
            replies.append(session.receive())
    return replies + [session.receive() for _ in range(session.pending)]


def assert_unbroken(client, replies, count):
    with client.open(PIPELINE) as session:
        expected = script(session, range(count))
    replies, expected = (sorted(run, key=lambda reply: reply.sequence) for run in (replies, expected))
    assert [reply.sequence for reply in replies] == list(range(1, len(expected) + 1))
    for reply, wanted in zip(replies, expected, strict=True):
        assert essence(reply) == essence(wanted)


def recoveries(replies):
    return [recovery for reply in replies for recovery in reply.recoveries]


@pytest.mark.slow
def test_100_kills_restarts_and_drains(client, start_server, scheme):
    replicas = Replicas(start_server, scheme, "--drain-timeout", "1")
    generator = random.Random(scheme)
    count = 0

    def strike(fault, urls, delay):
        time.sleep(delay)
        for url in urls:
            if fault == "drain":
                replicas.servers[url].drain()
            else:
                replicas.servers[url].kill()
        for url in urls:
            replicas.restart(url)

    def steps(session, pool):
        """Each fault comes from another thread, at any point of the stream or of the last recovery."""
        nonlocal count
        for _ in range(100):
            fault = generator.choice(["kill", "drain"])
            urls = generator.sample(replicas.urls, 2) if generator.random() < 0.2 else [session.address]
            striking = pool.submit(strike, fault, urls, generator.random() / 200)
            for _ in range(200):
                yield count
                count += 1
                if striking.done():
                    break
            striking.result()

    failover = axdsp.Failover(deadline=60, replay_requests=50)
    with axdsp.connect(replicas.urls, failover=failover) as ours, ThreadPoolExecutor(1) as pool:
        session = ours.open(PIPELINE)
        replies = script(session, steps(session, pool))

    assert_unbroken(client, replies, count)
    restores = [recovery for recovery in recoveries(replies) if recovery.kind == "restored"]
    assert len(restores) >= 50, "most faults must have hit the session"
    assert max(recovery.replayed for recovery in restores) <= 50 + session.window


def short_exchange(client):
    with client.open("diff") as session:
        session.submit(noise(0, 1, ["a"]))
        session.submit(noise(1, 1, ["a"]))
        update = session.update("diff", scale_by_fs=True)
        return [session.receive(), session.receive(), update, session.process(noise(2, 1, ["b"]))]


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["up", "down"])
@pytest.mark.parametrize(
    ("scheme", "comes_back_to"),
    [("tcp", "the same server"), ("tcp", "another server"), ("grpc", "the same server")],
)
def test_a_cut_at_every_byte(client, start_server, scheme, direction, comes_back_to):
    expected = [essence(reply) for reply in short_exchange(client)]
    ports = [start_server("--max-sessions", "9999", "--max-sessions-per-subject", "9999").port for _ in "ab"]
    kinds = set()
    with Relay(ports[0]) as relay, axdsp.connect([f"{scheme}://127.0.0.1:{relay.port}"]) as ours:
        for position in itertools.count():
            relay.target = ports[0]
            relay.cut_after(position, direction, then_target=ports[comes_back_to == "another server"])
            replies = short_exchange(ours)
            assert [essence(reply) for reply in replies] == expected, f"cut after {position} bytes"
            kinds |= {recovery.kind for recovery in recoveries(replies)}
            if not relay.has_cut:
                break
    assert position > 300
    assert kinds == {"resumed" if comes_back_to == "the same server" else "restored"}


@pytest.mark.parametrize("fault", ["kill", "drain"])
def test_a_session_moves_to_the_other_replica(client, start_server, scheme, fault):
    replicas = Replicas(start_server, scheme)
    with axdsp.connect(replicas.urls) as ours, ours.open(PIPELINE) as session:
        replies = script(session, range(40))
        done, first = len(replies), replicas.servers[session.address]
        getattr(first, fault)()
        count = 40
        while not recoveries(replies):
            replies += script(session, range(count, count + 10))
            count += 10
        (recovery,) = recoveries(replies)
        assert (recovery.kind, recovery.address) == ("restored", session.address)
        assert recovery.replayed == (done if fault == "kill" else 0)
        assert replicas.servers[session.address] is not first
    assert_unbroken(client, replies, count)


def test_a_ping_moves_an_idle_session_off_a_draining_server(start_server):
    first, second = start_server(), start_server()
    with axdsp.connect([first.url, second.url]) as ours, ours.open(LOW_PASS) as session:
        session.process(noise(0))
        first.drain()
        wait_until(lambda: session.ping() or session.address == second.url, "the session to move")
        reply = session.process(noise(1))
    assert (reply.resets, reply.recoveries[0].replayed) == ([], 0)


def test_a_frozen_server_is_left_behind(start_server, scheme):
    servers = [start_server(), start_server()]
    urls = [f"{scheme}://{server.address}" for server in servers]
    with axdsp.connect(urls, timeout=3) as ours, ours.open(LOW_PASS) as session:
        session.process(noise(0))
        frozen = servers[urls.index(session.address)]
        frozen.freeze()
        try:
            reply = session.process(noise(1))
        finally:
            frozen.kill()
    assert (reply.resets, reply.recoveries[0].kind) == ([], "restored")


def test_a_server_that_is_slow_to_greet_is_waited_for(start_server, scheme):
    server = start_server()
    server.freeze()
    threading.Timer(2.5, server.thaw).start()
    with axdsp.connect([f"{scheme}://{server.address}"]) as ours, ours.open(LOW_PASS) as session:
        assert session.process(noise(0)).sequence == 1


def test_the_replay_log_is_bounded_in_bytes(start_server):
    replicas = Replicas(start_server, "tcp")
    failover = axdsp.Failover(replay_bytes=10 * noise(0).data.nbytes)
    with axdsp.connect(replicas.urls, failover=failover) as ours, ours.open(LOW_PASS) as session:
        for i in range(95):
            session.process(noise(i))
        replicas.servers[session.address].kill()
        assert session.process(noise(95)).recoveries[0].replayed <= 10


def test_an_asyncio_session_fails_over(client, start_server, scheme):
    replicas = Replicas(start_server, scheme)
    chunks = [noise(i) for i in range(40)]

    async def main():
        replies = []
        async with axdsp.aio.connect(replicas.urls) as ours, ours.open(PIPELINE) as session:
            async for reply in session.stream(chunks):
                replies.append(reply)
                if reply.sequence == 10:
                    replicas.servers[session.address].kill()
        return replies

    replies = asyncio.run(main())
    assert [recovery.kind for recovery in recoveries(replies)] == ["restored"]
    with client.open(PIPELINE) as session:
        assert [essence(reply) for reply in replies] == [essence(reply) for reply in session.stream(chunks)]


@pytest.mark.parametrize("silently", [False, True])
def test_a_lost_connection_is_resumed_without_failover(client, server, scheme, silently):
    with Relay(server.port) as relay:
        url = f"{scheme}://127.0.0.1:{relay.port}"
        with axdsp.connect(url, timeout=2 if silently else 60) as ours, ours.open(PIPELINE) as session:
            relay.cut_after(1000, "down", silently=silently)
            replies = script(session, range(40))
    assert {recovery.kind for recovery in recoveries(replies)} == {"resumed"}
    assert_unbroken(client, replies, 40)


def test_without_failover_a_lost_session_is_an_error_for_good(start_server, scheme):
    replicas = Replicas(start_server, scheme, count=1)
    (url,) = replicas.urls
    with axdsp.connect(url) as ours, ours.open(LOW_PASS) as session:
        session.process(noise(0))
        replicas.servers[url].kill()
        replicas.restart(url)
        for _ in range(2):
            with refused("NOT_FOUND", "failover"):
                session.process(noise(1))


def test_past_the_deadline_the_chunk_stays_pending(start_server, scheme):
    replicas = Replicas(start_server, scheme, count=1)
    (url,) = replicas.urls
    with axdsp.connect(url, failover=axdsp.Failover(deadline=0.1)) as ours, ours.open(LOW_PASS) as session:
        session.process(noise(0))
        replicas.servers[url].kill()
        with refused("UNAVAILABLE", "0.1 s"):
            session.process(noise(1))
        replicas.restart(url)
        with ours.open(LOW_PASS) as unbroken:
            assert (
                essence(session.receive()) == [essence(r) for r in unbroken.stream(map(noise, range(2)))][1]
            )


@pytest.mark.parametrize("waits_for", ["the window", "a snapshot"])
def test_a_submit_that_fails_while_it_waits_for_room_loses_no_chunk(client, start_server, waits_for):
    replicas = Replicas(start_server, "tcp", count=1)
    (url,) = replicas.urls
    failover = axdsp.Failover(deadline=0, replay_requests=1 if waits_for == "a snapshot" else 100)
    with axdsp.connect(url, failover=failover) as ours, ours.open(LOW_PASS, window=1) as session:
        replies = [session.process(noise(0))]
        replicas.servers[url].kill()
        for i in (1, 2, 3):
            with contextlib.suppress(axdsp.Error):
                session.submit(noise(i))
            assert session.pending == i
        with refused("UNAVAILABLE"):
            session.update("butterworth_filter", cutoff=30)
        replicas.restart(url)
        replies += [session.receive() for _ in range(3)] + [session.process(noise(4))]
    with client.open(LOW_PASS) as session:
        expected = list(session.stream(map(noise, range(4))))
        session.update("butterworth_filter", cutoff=30)
        expected.append(session.process(noise(4)))
    assert list(map(essence, replies)) == list(map(essence, expected))


def test_an_asyncio_stream_that_fails_keeps_the_chunk_that_it_has_taken(client, start_server):
    server = start_server()
    source = map(noise, range(6))

    async def main():
        replies = []
        url = f"tcp://127.0.0.1:{relay.port}"
        async with axdsp.aio.connect(url, failover=axdsp.Failover(deadline=0)) as ours:
            session = await ours.open(LOW_PASS, window=1)
            relay.cut_after(0, "down", then_target=full.port)
            with refused("RESOURCE_EXHAUSTED"):
                async for reply in session.stream(source):
                    replies.append(reply)
            relay.target = server.port
            return replies + [reply async for reply in session.stream(source)]

    full = start_server("--max-sessions", "1")
    with Relay(server.port) as relay, axdsp.connect(full.url) as other, other.open(""):
        replies = asyncio.run(main())
    with client.open(LOW_PASS) as session:
        assert list(map(essence, replies)) == list(map(essence, session.stream(map(noise, range(6)))))


def test_an_open_passes_over_a_full_replica_and_does_not_wait_for_room(start_server):
    first, second = start_server("--max-sessions", "1"), start_server("--max-sessions", "2")
    with axdsp.connect([first.url, second.url], failover=axdsp.Failover(deadline=3600)) as ours:
        sessions = [ours.open("") for _ in range(3)]
        assert [session.address for session in sessions] == [first.url, second.url, second.url]
        with refused("RESOURCE_EXHAUSTED", "max-sessions"):
            ours.open("")


def test_a_replica_whose_lanes_are_taken_is_passed_over(start_server):
    first, free = start_server(), start_server()
    full = start_server("--lane", "tcp://127.0.0.1:0", "--max-lanes", 1, *ADMIN)
    urls = [first.url, full.url, free.url]
    with axdsp.connect(full.url) as other, axdsp.connect(urls) as ours:
        wait_for_metric(full, "axdsp_lanes", 0)  # The greeting's lane is freed after connect returns.
        with other.open(""):
            moved, second = ours.open(""), ours.open("")
            assert (moved.address, second.address) == (first.url, free.url)
            first.kill()
            assert moved.process(noise(0)).recoveries[0].address == free.url


def test_an_expired_session_is_restored_by_a_chunk_or_a_ping(client, start_server):
    server = start_server()
    with client.open(LOW_PASS) as session:
        expected = [essence(reply) for reply in session.stream(map(noise, range(2)))]
    with axdsp.connect([server.url]) as ours:
        sessions = [ours.open(LOW_PASS, idle_timeout=1) for _ in range(2)]
        firsts = [session.process(noise(0)) for session in sessions]
        wait_until(lambda: all(f"session {n} expired" in server.log for n in (1, 2)), "both to expire")
        sessions[0].ping()
        for session, first in zip(sessions, firsts, strict=True):
            replies = [first, session.process(noise(1))]
            assert {recovery.kind for recovery in recoveries(replies)} == {"restored"}
            assert list(map(essence, replies)) == expected


def test_a_session_that_another_client_closed_is_not_brought_back(client, server):
    with Relay(server.port) as relay, axdsp.connect([f"tcp://127.0.0.1:{relay.port}"]) as ours:
        old = ours.open(LOW_PASS)
        client.resume(old.id).close()
        relay.cut_after(0, "up")
        with refused("NOT_FOUND", "closed"):
            old.process(noise(0))


def test_a_replica_that_cannot_restore_is_passed_over(start_server):
    servers = [start_server(), start_server("--max-stages", "1"), start_server()]
    with axdsp.connect([server.url for server in servers]) as ours, ours.open(PIPELINE) as session:
        servers[0].kill()
        assert session.process(noise(0)).recoveries[0].address == servers[2].url


def test_a_replay_that_is_refused_leaves_no_session_behind(start_server):
    first, second = start_server(), start_server("--max-message-bytes", "8192", "--max-sessions", "1")
    failover = axdsp.Failover(deadline=0)
    with axdsp.connect([first.url, second.url], failover=failover) as ours, ours.open("") as session:
        list(session.stream([noise(0), noise(1, rows=1000), noise(2)]))
        first.kill()
        with refused("RESOURCE_EXHAUSTED", "cannot restore"):
            session.process(noise(3))
        assert ours.open("").address == second.url


def test_with_no_replica_that_can_restore_the_caller_gets_an_error(start_server):
    first, second = start_server(), start_server("--max-stages", "1")
    failover = axdsp.Failover(deadline=0.1)
    with axdsp.connect([first.url, second.url], failover=failover) as ours, ours.open(PIPELINE) as session:
        session.process(noise(0))
        first.kill()
        with pytest.raises(axdsp.Error, match="cannot restore"):
            session.process(noise(1))


def test_recovery_does_not_take_back_a_session_that_was_taken_over(client, server):
    with Relay(server.port) as relay, axdsp.connect([f"tcp://127.0.0.1:{relay.port}"]) as ours:
        old = ours.open(LOW_PASS)
        with client.resume(old.id) as new:
            relay.cut_after(0, "up")
            with refused("ABORTED"):
                old.process(noise(0))
            assert new.process(noise(0)).sequence == 1
