"""What is particular to --lane. The suites of ordinary listeners run on lanes too: see conftest.py."""

import ctypes
import os
import resource
import subprocess
import time
from pathlib import Path

import grpc
import pytest

from axdsp.v1 import service_pb2
from support.frames import FrameClient, dial, encode, read_to_end
from support.metrics import ADMIN, metric, wait_for_metric
from support.paths import SERVER
from support.processes import is_asleep, threads
from support.raw import RawClient, header
from support.server import DEADLINE, clean_environment, wait_until
from support.sessions import Session, piece, refused
from support.stubs import channel_to, signal_stub
from support.traffic import assert_echoes

ANY_PORT = "tcp://127.0.0.1:0"
CPUS = sorted(os.sched_getaffinity(0))
CAP_IPC_LOCK, CAP_SYS_NICE, PR_CAPBSET_DROP = 14, 23, 24


def sleeps(tasks):
    """How often these threads have gone to sleep."""
    lines = (line for task in tasks for line in (task / "status").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt"))


def settled_sleeps(tasks):
    """That count, at a moment when all are asleep, and none just waits for a lock that another holds."""

    def count_if_settled():
        count = sleeps(tasks)
        return all(map(is_asleep, tasks)) and count == sleeps(tasks) and count

    return wait_until(count_if_settled, "the threads to sleep")


def test_a_session_moves_between_a_lane_and_an_ordinary_listener(start_server):
    running = start_server("--listen", ANY_PORT, "--lane", ANY_PORT)
    with RawClient(running.urls[0]) as ordinary, RawClient(running.urls[1]) as lane:
        expected = Session.open(ordinary).run(range(6))
        session, outputs = Session.open(lane), []
        for index in range(6):
            session.client = [lane, ordinary][index % 2]
            outputs += session.run([index])
    assert outputs == expected


def test_a_lane_hands_nothing_to_a_worker(start_server):
    running = start_server("--lane", ANY_PORT, "--workers", 2)
    assert len(running.urls) == 1
    wait_until(lambda: len(threads(running.pid, "axdsp-worker")) == 2, "the workers to start")
    workers = threads(running.pid, "axdsp-worker")
    before = settled_sleeps(workers)
    with RawClient(running.url) as client:
        session = Session.open(client)
        session.run(range(20))
        Session.restore(client, session.snapshot()).close()
    assert sleeps(workers) == before


def test_an_idle_lane_stops_spinning_and_sleeps(start_server):
    running = start_server("--lane", ANY_PORT, "--spin", 0.01)
    with RawClient(running.url) as client:
        assert_echoes(client)
        (lane,) = threads(running.pid, "axdsp-lane")
        before = settled_sleeps([lane])
        time.sleep(0.5)
        assert sleeps([lane]) <= before + 2
        assert_echoes(client)


def test_a_connection_too_many_is_told_why(start_server):
    running = start_server(*ADMIN, "--listen", ANY_PORT, "--lane", ANY_PORT, "--max-lanes", 1)
    ordinary, lane = running.urls
    with FrameClient(lane) as kept:
        with FrameClient(lane) as extra:
            refused(extra.call(ping={}), "RESOURCE_EXHAUSTED", "lane_limit", "--max-lanes, 1")
            assert read_to_end(extra.socket) == b""
        with channel_to(lane) as channel, pytest.raises(grpc.RpcError, match="--max-lanes, 1"):
            signal_stub(channel).Ping(service_pb2.PingRequest())
        with RawClient(ordinary) as other:
            assert_echoes(other)
        assert_echoes(kept)
        assert metric(running, "axdsp_lanes") == 1
    wait_for_metric(running, "axdsp_lanes", 0)
    with FrameClient(lane) as later:
        assert_echoes(later)


def test_a_refused_connection_that_asks_nothing_is_closed(start_server):
    running = start_server("--lane", ANY_PORT, "--max-lanes", 1, "--handshake-timeout", 0.5)
    with FrameClient(running.url), dial(running.url) as extra:
        assert read_to_end(extra) == b""


def test_two_lanes_take_turns_at_one_session(start_server):
    running = start_server("--lane", ANY_PORT)
    with FrameClient(running.url) as first, FrameClient(running.url) as second:
        session = Session.open(first)
        body = encode(process={"header": header(session.opened), "chunk": piece(0)})
        for client in (first, second):
            client.socket.sendall(b"".join(client.frame(body, n) for n in range(50)))
        for client in (first, second):
            replies = [client.receive() for _ in range(50)]
            assert [(n, reply.WhichOneof("response")) for n, reply in replies] == [
                (n, "process") for n in range(50)
            ]


def test_lanes_are_spread_over_their_cpus_and_nothing_else_is_pinned(start_server):
    cpus = CPUS[-2:]
    running = start_server("--lane", ANY_PORT, "--lane-cpus", ",".join(map(str, cpus)))
    with FrameClient(running.url), FrameClient(running.url):
        pinned = [os.sched_getaffinity(int(lane.name)) for lane in threads(running.pid, "axdsp-lane")]
    assert sorted(map(sorted, pinned)) == [[cpus[0]], [cpus[-1]]]
    assert os.sched_getaffinity(running.pid) == set(CPUS)


def run(*flags, **options):
    """For a server that refuses to start; one that starts ends at once."""
    command = [SERVER, "--lane", ANY_PORT, "--exit-on-eof", *flags]
    return subprocess.run(
        command,
        input="",
        capture_output=True,
        text=True,
        env=clean_environment(),
        timeout=DEADLINE,
        **options,
    )


def test_only_lanes_get_the_real_time_priority(start_server):
    if run("--realtime", "7").returncode:
        pytest.skip("this system allows no real-time priority")
    running = start_server("--lane", ANY_PORT, "--realtime", 7)
    with FrameClient(running.url) as client:
        assert_echoes(client)
        (lane,) = (int(task.name) for task in threads(running.pid, "axdsp-lane"))
        assert (os.sched_getscheduler(lane), os.sched_getparam(lane).sched_priority) == (os.SCHED_FIFO, 7)
    assert os.sched_getscheduler(running.pid) == os.sched_getscheduler(0)


def test_memory_is_locked(start_server):
    if run("--lock-memory").returncode or b"san_init" in SERVER.read_bytes():
        pytest.skip("this system, or a sanitizer, lets no memory be locked")
    running = start_server("--lane", ANY_PORT, "--lock-memory")
    with FrameClient(running.url) as client:
        assert_echoes(client, 100_000)
    status = dict(line.split(":") for line in Path(f"/proc/{running.pid}/status").read_text().splitlines())
    assert int(status["VmLck"].split()[0]) > 0.9 * int(status["VmRSS"].split()[0])


def give_up_permissions():
    for capability in (CAP_IPC_LOCK, CAP_SYS_NICE):
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0))
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--realtime", "10"], 1, ["CAP_SYS_NICE", "RLIMIT_RTPRIO"]),
        (["--lock-memory"], 1, ["CAP_IPC_LOCK", "RLIMIT_MEMLOCK"]),
        (["--lane-cpus", f"{CPUS[0]},1023"], 1, ["CPU 1023", "cpuset"]),
        (["--realtime", "100"], 2, ["1 to 99"]),
        (["--lane", "tcp://0.0.0.0:0"], 2, ["--insecure"]),
        *((["--lane-cpus", bad], 2, ["2,4-7"]) for bad in ["1,", "3-1", "0-", "one", "1 2", "0-99999"]),
    ],
    ids=str,
)
def test_it_does_not_start_without_what_it_was_told_to_have(flags, status, words):
    result = run(*flags, preexec_fn=give_up_permissions)
    assert (result.returncode, result.stdout) == (status, "")
    assert all(word in result.stderr for word in words), result.stderr
