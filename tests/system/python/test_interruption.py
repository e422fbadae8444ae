"""Ctrl-C at every point of a call, and then the death of the server: each request still runs exactly once."""

import contextlib
import dis
import itertools
import logging
import sys
from dataclasses import replace

import numpy as np
import pytest

import axdsp
from support.replicas import Replicas
from support.samples import LOW_PASS, essence, noise

# The third has new labels, so its request binds a layout id that the later ones quote.
CHUNKS = [noise(i, rows=4, labels=("a", "b" if i < 2 else "z")) for i in range(6)]
SPOILED = replace(CHUNKS[2], data=np.full((4, 2), np.nan))

BLOCKING_CALLS = ("poll", "connect", "recv_into", "sendall", "sleep")
FINALIZERS = ("__del__", "<genexpr>", "_remove")  # Python discards what they raise.

pytestmark = pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")


@pytest.fixture(autouse=True)
def unhandled_log(monkeypatch):
    """An interrupt inside one of pytest's log handlers would leave it locked for other tests' threads."""
    log = logging.getLogger("axdsp")
    monkeypatch.setattr(log, "handlers", [logging.NullHandler()])
    monkeypatch.setattr(log, "propagate", False)


def is_interrupted(call, point):
    """Raises KeyboardInterrupt at that one of the points where CPython can: around calls, and in loops."""
    points = itertools.count()

    def strike():
        if next(points) == point:
            raise KeyboardInterrupt

    def at_calls(frame, event, function):
        name = frame.f_code.co_name
        is_point = {
            "call": True,
            "c_return": True,
            "return": name == "__init__",
            "c_call": event == "c_call" and function.__name__ in BLOCKING_CALLS,
        }
        if is_point.get(event) and frame.f_code.co_filename != __file__ and name not in FINALIZERS:
            strike()

    def at_loops(frame, event, _):
        frame.f_trace_opcodes = True
        name = dis.opname[frame.f_code.co_code[frame.f_lasti]]
        if event == "opcode" and "JUMP" in name and "BACKWARD" in name and "NO_INTERRUPT" not in name:
            strike()
        return at_loops

    try:
        sys.settrace(at_loops)
        sys.setprofile(at_calls)
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
        sys.settrace(None)
    return False


class Process:
    """Each story has a call to interrupt, and what the manual says to do afterwards."""

    @staticmethod
    def call(session):
        session.process(CHUNKS[2])

    @staticmethod
    def mend(session):
        if session.pending:
            return [session.receive()]
        return [session.last_reply if session.sequence > 2 else session.process(CHUNKS[2])]


class Refusal:
    @staticmethod
    def call(session):
        with contextlib.suppress(axdsp.Error):
            session.process(SPOILED)

    @staticmethod
    def mend(session):
        if session.pending:
            with pytest.raises(axdsp.Error, match="finite"):
                session.receive()
        assert (session.sequence, session.pending) == (2, 0)
        return [session.process(CHUNKS[2])]


class Update:
    @staticmethod
    def call(session):
        session.update("butterworth_filter", order=2)

    @staticmethod
    def mend(session):
        session.ping()
        reply = session.last_reply if session.sequence > 2 else session.update("butterworth_filter", order=2)
        return [reply, session.process(CHUNKS[2])]


class Submit:
    @staticmethod
    def call(session):
        session.submit(CHUNKS[2])
        session.submit(CHUNKS[3])

    @staticmethod
    def mend(session):
        for chunk in CHUNKS[2 + session.pending : 4]:
            session.submit(chunk)
        return [session.receive(), session.receive()]


class Snapshot:
    @staticmethod
    def call(session):
        session.snapshot()

    @staticmethod
    def mend(session):
        return [session.process(CHUNKS[2])]


def begin(client, window=8):
    session = client.open(LOW_PASS, non_finite="reject", window=window)
    session.process(CHUNKS[0])
    session.snapshot()  # From here on, snapshots travel between requests.
    session.process(CHUNKS[1])
    return session


def rest_of(session, story):
    return [essence(reply) for reply in story.mend(session)]


def ending_of(session):
    return [essence(session.process(chunk)) for chunk in CHUNKS[4:]]


def interrupt_everywhere(client, start_server, story, replay_requests=None, window=8, lost_before=False):
    """Gives each point two sessions: one is mended before the server dies, and one after."""
    with begin(client) as session:
        expected = rest_of(session, story), ending_of(session)
    replicas = Replicas(start_server, "tcp", "--max-sessions", "9999", count=1)
    (url,) = replicas.urls

    def kill():
        replicas.servers[url].kill()
        replicas.restart(url)

    with axdsp.connect(url, failover=axdsp.Failover(replay_requests=replay_requests)) as ours:
        for points in (range(start, start + 50) for start in itertools.count(0, 50)):
            pairs = {point: (begin(ours, window), begin(ours, window)) for point in points}
            if lost_before:
                kill()
            struck = [
                is_interrupted(lambda session=session: story.call(session), point)
                for point, pair in pairs.items()
                for session in pair
            ]
            early = {point: rest_of(pair[0], story) for point, pair in pairs.items()}
            kill()
            for point, (first, second) in pairs.items():
                with first, second:
                    assert (early[point], ending_of(first)) == expected, point
                    assert (rest_of(second, story), ending_of(second)) == expected, point
            if not any(struck[-20:]):
                assert points.start or any(struck[60:]), "the call must have been interrupted at many points"
                return


@pytest.mark.slow
@pytest.mark.parametrize(
    ("story", "conditions"),
    [
        (Process, {"replay_requests": 1}),
        (Process, {"replay_requests": 2}),
        (Process, {"lost_before": True}),
        (Refusal, {"replay_requests": 2}),
        (Update, {"replay_requests": 2}),
        (Submit, {"window": 1}),
        (Snapshot, {}),
    ],
)
def test_every_call_can_be_interrupted_anywhere(client, start_server, story, conditions):
    interrupt_everywhere(client, start_server, story, **conditions)


def test_a_receive_that_is_interrupted_keeps_its_reply(client):
    for point in itertools.count():
        with begin(client) as session:
            session.submit(CHUNKS[2])
            session.submit(CHUNKS[3])
            was_struck = is_interrupted(session.receive, point)
            reply = session.receive() if session.pending == 2 else session.last_reply
            assert [reply.sequence, session.receive().sequence, session.sequence] == [3, 4, 4]
        if not was_struck:
            break
    assert point > 20
