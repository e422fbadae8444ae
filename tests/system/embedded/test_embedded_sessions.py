"""What is particular to a session in the caller's own process: limits, threads and the caller's modes."""

import asyncio
import ctypes
import itertools
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import axdsp
from support import fixtures, paths

FILTER = "butterworth_filter(order=4, cutoff=50)"


def samples_of(replies):
    return np.concatenate([chunk.data for reply in replies for chunk in reply.outputs["output"]]).tobytes()


def refusal(call, *arguments, **options):
    with pytest.raises(axdsp.Error) as caught:
        call(*arguments, **options)
    return caught.value.reason


def test_a_snapshot_moves_to_a_server_and_back(client, embedded):
    with embedded.open(FILTER) as session:
        expected = samples_of(fixtures.feed(session, range(6)))
    with embedded.open(FILTER) as session:
        replies, snapshot = fixtures.feed(session, range(2)), session.snapshot()
    for place, indices in ((client, range(2, 4)), (embedded, range(4, 6))):
        with place.restore(snapshot) as session:
            replies, snapshot = replies + fixtures.feed(session, indices), session.snapshot()
    assert samples_of(replies) == expected
    assert [reply.sequence for reply in replies] == [1, 2, 3, 4, 5, 6]


def test_a_damaged_snapshot_is_refused_as_by_a_server(client, embedded):
    with embedded.open(FILTER) as session:
        snapshot = session.snapshot()
    for damaged in (b"junk", snapshot[:-1], snapshot[:-9] + b"x" + snapshot[-8:]):
        assert refusal(embedded.restore, damaged) == refusal(client.restore, damaged)


def test_another_client_resumes_a_session(embedded):
    first = axdsp.open(FILTER)
    fixtures.feed(first, [0])
    second = embedded.resume(first.id)
    assert refusal(first.ping) == "stale_epoch"
    first.close()
    name = second.detach()
    del first, second
    with embedded.resume(name) as third:
        assert (fixtures.feed(third, [1])[0].resets, third.sequence) == ([], 2)
    assert refusal(embedded.resume, name) == "session_closed"
    assert refusal(embedded.resume, "other") == "unknown_session"


def test_a_refusal_waits_for_receive_and_takes_later_chunks_along(embedded):
    with embedded.open(FILTER, on_layout_change="reject") as session:
        session.submit(fixtures.chunk_of(0, 0))
        session.submit(axdsp.AxisArray.from_samples(np.ones((2, 5)), 1000))
        session.submit(fixtures.chunk_of(1, 0))
        assert refusal(session.process, fixtures.chunk_of(1, 0)) == "replies_pending"
        assert refusal(session.reset) == "earlier_refusal"
        assert session.receive() is session.last_reply
        with pytest.raises(axdsp.Error) as caught:
            session.receive()
        assert (caught.value.reason, caught.value.discarded, session.sequence) == ("layout_change", 1, 1)
        assert refusal(session.submit, "no chunk") == "bad_chunk"


def test_asyncio_gives_the_same_bits_and_lets_other_tasks_run():
    async def story():
        turns = []
        async with axdsp.aio.open(FILTER) as session:
            asyncio.get_running_loop().call_soon(turns.append, "other")
            replies = [await session.process(fixtures.chunk_of(0, 0))]
            assert turns
            return replies + [
                each async for each in session.stream(fixtures.chunk_of(i, 0) for i in range(1, 20))
            ]

    with axdsp.open(FILTER) as session:
        assert samples_of(asyncio.run(story())) == samples_of(fixtures.feed(session, range(20)))


def test_limits_bind():
    chunk = axdsp.AxisArray.from_samples(np.ones((1 << 15, 8)), 1000)
    assert refusal(axdsp.open, "abs | abs", limits={"max_stages": 1})
    assert refusal(axdsp.open, "abs", limits={"max_stagse": 1}) == "bad_option"
    assert refusal(axdsp.open("abs", limits={"max-session-memory": "1MiB"}).process, chunk) == "memory_limit"
    assert refusal(axdsp.open("abs", limits={"max_message_bytes": 1e6}).process, chunk) == "message_too_large"
    with axdsp.connect("embedded", limits={"max_sessions": 1}) as client:
        assert client.server_info().limits["max-sessions"] == 1
        with client.open("abs") as only:
            assert refusal(client.open, "abs") == "session_limit"
        assert refusal(only.process, chunk) == "closed"
        left_open = client.open("abs")
    assert refusal(left_open.process, chunk) == refusal(client.open, "abs") == "closed"


def test_an_array_that_stands_for_more_than_the_machine_has_is_refused():
    vast = axdsp.AxisArray.from_samples(np.broadcast_to(1.0, (1 << 31, 1 << 16)), 1000)
    assert refusal(axdsp.open("abs").process, vast) == "memory_limit"


def test_other_threads_run_during_a_chunk_and_may_close_its_client():
    """With so long a switch interval, the main thread can run only if the call lets go of the GIL."""
    chunk = axdsp.AxisArray.from_samples(np.ones((4000, 256)), 1000)
    client, replies = axdsp.connect("embedded"), []
    session = client.open("fir_filter(order=2001, cutoff=50)")
    session.process(chunk)

    def work():
        with pytest.raises(axdsp.Error, match="closed"):
            for _ in range(200):
                replies.append(session.process(chunk).outputs["output"][0].data[-1, -1])

    worker, interval = threading.Thread(target=work), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker.start()
        client.close()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert 0 < len(replies) < 200
    assert replies == pytest.approx([1] * len(replies))


def test_closing_the_client_never_cuts_a_stream_short_unseen(embedded):
    stream = embedded.open("abs").stream([axdsp.AxisArray.from_samples(np.ones((2, 2)), 100)] * 5)
    first = next(stream)
    embedded.close()
    assert [reply.sequence for reply in (first, *stream)] == [1, 2, 3, 4, 5]


def test_the_callers_floating_point_mode_neither_changes_nor_matters():
    libm, toward_zero = ctypes.CDLL("libm.so.6"), 0xC00 if os.uname().machine == "x86_64" else 0xC00000
    chunks = [fixtures.chunk_of(index, 0) for index in range(3)]
    expected = samples_of(map(axdsp.open(FILTER).process, chunks))
    assert (np.array([1e-300]) * 1e-15).tobytes() != bytes(8)
    assert libm.fesetround(toward_zero) == 0
    try:
        given, mode = samples_of(map(axdsp.open(FILTER).process, chunks)), libm.fegetround()
    finally:
        libm.fesetround(0)
    assert (given, mode) == (expected, toward_zero)


def test_the_pure_client_says_what_to_install():
    code = "import axdsp\ntry: axdsp.open('abs')\nexcept axdsp.Error as error: print(error)"
    environment = os.environ | {"PYTHONPATH": str(paths.PYTHON_SOURCE)}
    assert "`pip install .`" in subprocess.check_output(
        [sys.executable, "-c", code], env=environment, text=True
    )


GRAPH = """
inputs a, triggers
filtered = a | butterworth_filter(order=4, cutoff=50)
windows = filtered | window(window_dur=0.02, window_shift=0.01) | spectrum
cuts = (filtered, triggers) | sampler(buffer_dur=1, period=[0, 0.01])
outputs filtered, windows, cuts
"""


def requests():
    for index in range(3):
        chunk = fixtures.chunk_of(index, 0)
        chunk.data, chunk.attrs = np.tile(chunk.data, 10)[:, ::-1], {"notes": ["a", {"b": 1.5}]}
        chunk.axes["ch"] = axdsp.CoordinateAxis([f"{index // 2}-{channel}" for channel in range(30)])
        yield axdsp.Trigger(chunk.axes["time"].offset + 0.01, value="cue"), "triggers"
        yield chunk, "a"


def all_samples(reply):
    return [chunk.data.tobytes() for chunks in reply.outputs.values() for chunk in chunks]


def test_a_call_that_lacks_the_engines_memory_changes_nothing():
    with axdsp.open(GRAPH) as session:
        expected = [all_samples(session.process(chunk, input=name)) for chunk, name in requests()]
    steps_done = set()
    for limit in np.geomspace(2e4, 2e6, 300).astype(int).tolist():
        session, done = None, 0
        try:
            session = axdsp.open(GRAPH, limits={"max_session_memory": limit})
            for chunk, name in requests():
                assert all_samples(session.process(chunk, input=name)) == expected[done]
                done += 1
        except axdsp.Error as error:
            assert (error.reason, session.sequence if session else 0) == ("memory_limit", done)
        steps_done.add(done)
    assert {0, 1, len(expected)} <= steps_done


def starve_python():
    """Each of Python's allocations fails in turn, until the call gets through."""
    import _testcapi as testcapi

    failures = 0
    with axdsp.open(GRAPH) as plain, axdsp.open(GRAPH) as starved:
        for index, (chunk, name) in enumerate(requests()):
            # A new layout runs Python code of other packages, not all of which survives this.
            for allocation in itertools.count() if index in (2, 3) else [10**9]:
                testcapi.set_nomemory(allocation, allocation + 1)
                try:
                    reply = starved._core.native.process(chunk, name)
                except (MemoryError, SystemError):
                    reply = None
                finally:
                    testcapi.remove_mem_hooks()
                if reply:
                    break
                failures += 1
            assert all_samples(reply) == all_samples(plain.process(chunk, input=name))
            assert reply.sequence == index + 1
    assert failures > 20


def test_a_call_that_lacks_pythons_memory_changes_nothing():
    """In a process of its own, since the failure hits whichever thread allocates next, even pytest's."""
    pytest.importorskip("_testcapi")
    code = f"import runpy; runpy.run_path({__file__!r})['starve_python']()"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True, timeout=120)
