"""Sessions among forks, threads, pauses and programs that forget them."""

import asyncio
import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import axdsp
from support import paths
from support.metrics import ADMIN, wait_for_metric
from support.samples import noise, only, refused
from support.server import wait_until

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def level(value):
    return axdsp.AxisArray.from_samples(np.full((2, 3), float(value)), 1000)


def levels(replies):
    return [only(reply).data[0, 0] for reply in replies]


def in_child(work):
    """What the function returns or raises in a forked process."""
    context = multiprocessing.get_context("fork")
    near, far = context.Pipe()

    def run():
        try:
            far.send(work())
        except axdsp.Error as error:
            far.send(error.reason)

    child = context.Process(target=run)
    child.start()
    try:
        assert near.poll(60), "the child hung"
        return near.recv()
    finally:
        child.kill()
        child.join()


def test_a_child_cannot_use_or_end_its_parents_session(url):
    with axdsp.connect(url) as client, client.open("abs") as session:
        assert in_child(lambda: session.submit(level(111))) == "forked"
        assert in_child(lambda: session.update("abs")) == "forked"
        assert in_child(lambda: (session.close(), client.close())) == (None, None)
        assert in_child(lambda: levels([client.open("abs").process(level(-7))])) == [7]
        reply = session.process(level(5))
    assert (levels([reply]), reply.sequence, reply.recoveries) == ([5], 1, ())


def test_a_child_is_refused_even_while_a_thread_of_the_parent_has_the_session(start_server):
    server = start_server()
    with axdsp.connect(server.url) as client, client.open("abs") as session, ThreadPoolExecutor(1) as pool:
        server.freeze()
        running = pool.submit(session.process, level(5))
        wait_until(lambda: session.pending, "the thread to send")
        outcome = in_child(lambda: session.process(level(111)))
        server.thaw()
        assert (outcome, levels([running.result()])) == ("forked", [5])


def test_a_child_can_use_a_private_server_and_does_not_delay_its_end(monkeypatch):
    monkeypatch.setenv("AXDSP_SERVER_PROGRAM", str(paths.SERVER))
    sleeper = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
    with axdsp.connect() as client:
        process = client._core._dialer.private._process
        assert in_child(lambda: levels([client.open("abs").process(level(-7))])) == [7]
        sleeper.start()
    sleeper.kill()
    sleeper.join()
    assert process.returncode == 0, "it must end by itself, and not be killed after a wait"


def test_a_child_does_not_keep_a_killed_parents_private_server_alive(tmp_path_factory):
    directory = tmp_path_factory.mktemp("t")  # With a long TMPDIR, the socket would go to /tmp instead.
    script = "import axdsp, os; c = axdsp.connect(); os.fork() and os.kill(os.getpid(), 9); input()"
    environment = os.environ | {"PYTHONPATH": str(paths.PYTHON_SOURCE), "TMPDIR": str(directory)}
    environment["AXDSP_SERVER_PROGRAM"] = str(paths.SERVER)
    with subprocess.Popen([sys.executable, "-c", script], env=environment, stdin=subprocess.PIPE) as parent:
        assert parent.wait(60) == -signal.SIGKILL
        wait_until(lambda: not any(directory.iterdir()), "the server to end and remove its socket")
        parent.stdin.write(b"\n")


def test_a_new_stream_gives_only_its_own_replies(client):
    with client.open("abs", window=4) as session:
        for _ in session.stream(map(level, range(100))):
            break
        assert levels(session.stream(map(level, range(500, 510)))) == list(range(500, 510))
        assert levels(session.receive() for _ in range(session.pending)) == [1, 2, 3]


def test_a_stream_of_the_same_iterator_goes_on_where_it_was_left(client):
    source = map(level, range(20))
    with client.open("abs") as session:
        first = next(session.stream(source))
        assert levels([first, *session.stream(source)]) == list(range(20))


@pytest.mark.parametrize("way", ["embedded", "server"])
@pytest.mark.parametrize("pause", [None, 0, 0.005])
def test_an_asyncio_stream_that_is_left_loses_no_chunk(server, way, pause):
    class Source:
        def __aiter__(self):
            return self

        async def __anext__(self):
            await asyncio.sleep(pause)
            if chunk := next(chunks, None):
                return chunk
            raise StopAsyncIteration

    async def main():
        source, replies = chunks if pause is None else Source(), []
        async with axdsp.aio.connect(address) as client, client.open("abs", window=3) as session:
            for _ in range(6):
                async with contextlib.aclosing(session.stream(source)) as stream:
                    replies.append(await anext(stream))
                    await asyncio.sleep(0.01)  # The source may give a chunk meanwhile.
            return replies + [reply async for reply in session.stream(source)]

    chunks, address = map(level, range(20)), server.url if way == "server" else way
    assert levels(asyncio.run(main())) == list(range(20))


def test_streams_in_two_threads_keep_their_replies_apart(client):
    wanted = [list(range(300)), list(range(1000, 1300))]
    with client.open("abs") as session, ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda values: levels(session.stream(map(level, values))), wanted)) == wanted


def test_streams_in_two_tasks_keep_their_replies_apart(url):
    async def main():
        async def run(values):
            return levels([reply async for reply in session.stream(map(level, values))])

        async with axdsp.aio.connect(url) as client, client.open("abs") as session:
            return await asyncio.gather(*map(run, wanted))

    wanted = [list(range(50)), list(range(1000, 1050))]
    assert asyncio.run(main()) == wanted


def test_a_refusal_reaches_each_stream_that_lost_chunks_to_it(client):
    with client.open("abs", non_finite="reject", window=4) as session:
        spoiled = session.stream(map(level, [1, 2, np.nan, 4]))
        assert levels([next(spoiled)]) == [1]
        with refused("INVALID_ARGUMENT", "finite"):
            list(session.stream([level(5)]))
        assert levels([next(spoiled)]) == [2]
        with refused("INVALID_ARGUMENT", "finite") as caught:
            next(spoiled)
        assert (caught.value.discarded, session.pending, session.sequence) == (1, 0, 2)


@pytest.mark.parametrize("state", ["waiting for a reply", "looking for a server"])
def test_closing_the_client_wakes_a_thread_in_a_call(start_server, scheme, state):
    server = start_server()
    failover = axdsp.Failover(deadline=1000)
    client = axdsp.connect(f"{scheme}://{server.address}", timeout=1000, failover=failover)
    session = client.open("abs")
    server.freeze() if state == "waiting for a reply" else server.kill()
    with ThreadPoolExecutor(2) as pool:
        running = pool.submit(session.process, level(1))
        wait_until(lambda: session.pending, "the thread to send")
        closing = pool.submit(client.close)
        with refused("FAILED_PRECONDITION", "closed"):
            running.result(60)
        server.kill()
        closing.result()


def test_closing_the_client_wakes_a_task_in_a_call(start_server):
    async def main():
        client = await axdsp.aio.connect(server.url, timeout=1000)
        session = await client.open("abs")
        server.freeze()
        running = asyncio.ensure_future(session.process(level(1)))
        await asyncio.sleep(0.01)
        closing = asyncio.ensure_future(client.close())
        with refused("FAILED_PRECONDITION", "closed"):
            await asyncio.wait_for(running, 60)
        server.thaw()
        await closing

    server = start_server(*ADMIN)
    asyncio.run(main())
    wait_for_metric(server, "axdsp_sessions", 0)


def test_dropped_sessions_are_released_with_a_warning(start_server, scheme):
    server = start_server(*ADMIN)
    with axdsp.connect(f"{scheme}://{server.address}") as client:
        with pytest.warns(ResourceWarning, match="unclosed axdsp session"):
            client.open("abs").process(level(1))
            client.open("abs").submit(level(1))
        wait_for_metric(server, "axdsp_sessions", 0)
        client.resume(client.open("abs").detach()).close()


def test_a_dropped_asyncio_session_is_released(start_server):
    async def main():
        async with axdsp.aio.connect(server.url) as client:
            with pytest.warns(ResourceWarning, match="unclosed axdsp session"):
                await client.open("abs")
            await asyncio.to_thread(wait_for_metric, server, "axdsp_sessions", 0)

    server = start_server(*ADMIN)
    asyncio.run(main())


@pytest.mark.slow
def test_only_a_session_with_its_own_idle_timeout_expires(start_server):
    async def main():
        async with axdsp.aio.connect(server.url) as other, other.open("abs") as awaited:
            with axdsp.connect(server.url) as client, client.open("abs") as held:
                for number in (3, 4):  # Two timeouts pass, while the event loop stands still too.
                    timed = client.open("abs", idle_timeout=3)
                    wait_until(lambda number=number: f"session {number} expired" in server.log, "an expiry")
                    with refused("NOT_FOUND", "expired"):
                        timed.ping()
                return levels([held.process(level(1)), await awaited.process(level(2))])

    server = start_server("--max-idle-timeout", "3")
    assert asyncio.run(main()) == [1, 2]


@pytest.mark.slow
def test_held_sessions_that_fill_every_lane_do_not_expire(start_server):
    any_port = "tcp://127.0.0.1:0"
    limits = "--max-lanes", 2, "--max-idle-timeout", 3
    server = start_server("--listen", any_port, "--lane", any_port, *limits, *ADMIN)
    with axdsp.connect(server.urls[1]) as client, axdsp.connect(server.url) as ordinary:
        wait_for_metric(server, "axdsp_lanes", 0)  # The greeting's lane is freed after connect returns.
        held = [client.open("abs"), client.open("abs")]
        timed = ordinary.open("abs", idle_timeout=3)
        wait_until(lambda: "session 3 expired" in server.log, "an expiry")
        timed.close()
        assert levels(session.process(level(1)) for session in held) == [1, 1]


def test_the_keepers_thread_ends_with_the_last_session(server):
    before = set(threading.enumerate())
    with axdsp.connect(server.url) as client:
        with client.open("abs"):
            (keeper,) = set(threading.enumerate()) - before
        keeper.join(60)
        assert not keeper.is_alive()


def test_a_frozen_replica_is_tried_only_once(start_server, scheme):
    frozen, healthy = start_server(), start_server()
    urls = [f"{scheme}://{server.address}" for server in (frozen, healthy)]
    with axdsp.connect(urls, timeout=3) as client:
        frozen.freeze()
        sessions = [client.open("abs")]
        frozen.thaw()  # If it were tried again, it would now take its turn.
        sessions += [client.open("abs") for _ in range(3)]
        assert [session.address for session in sessions] == [urls[1]] * 4
        healthy.kill()
        assert sessions[0].process(noise(0)).recoveries[0].address == urls[0]
