"""Failing each of the server's allocations in turn gives an error, no crash, no leak and unchanged state."""

import itertools
import os

import numpy as np
import pytest

from support.frames import FrameClient
from support.raw import chunk
from support.server import wait_until
from support.sessions import Session, accepted, data_of, every_call, opening, piece, restoring
from support.starving import COUNTDOWN, LIVE, start_starvable
from support.tokens import Bearer, Issuer, new_snapshot_key, write_key_file
from support.traffic import FILTER, noise

PIPELINE = f"{FILTER} | decimate(target_rate=500) | ewma"
OPTIONS = {"reply_layout_ids": True, "non_finite": "NON_FINITE_POLICY_HOLD", "max_streams": 2, "window": 4}


class Starved:
    """A server under failing_malloc.c, and a client that outlives the connections that it drops."""

    def __init__(self, start_server, directory, *flags):
        self.server, self.control = start_starvable(start_server, directory, "--log-level", "warning", *flags)
        self.client = FrameClient(self.server.url)

    def call(self, **request):
        return self.client.call(**request)

    def settle(self):
        """Returns once there is a sound connection on which the server has nothing left to do."""
        try:
            self.call(ping={})
        except (EOFError, ConnectionError):
            self.client.socket.close()
            self.client = FrameClient(self.server.url)
            self.call(ping={})

    def fail_each(self, attempt, is_unchanged=lambda: True):
        """Repeats `attempt` until none of its allocations fails. Returns the response, and how many did."""
        self.settle()
        for number in itertools.count(1):
            self.control[COUNTDOWN] = number
            try:
                response = attempt()
            except (EOFError, ConnectionError):
                response = None
            has_failed, self.control[COUNTDOWN] = self.control[COUNTDOWN] <= 0, 0
            self.settle()
            if response is None:
                # With no memory to read into, the server hangs up, perhaps after a request that has run.
                assert has_failed
                if not is_unchanged():
                    return attempt(), number
            elif response.HasField("error"):
                assert (has_failed, response.error.reason) == (True, "out_of_memory"), response.error
                assert is_unchanged()
            else:
                return response, number - 1


def starve_every_call(client, starved):
    """Returns the outputs, and how many allocations were failed in each kind of request."""
    failures, outputs = {}, []

    def starve(name, attempt, session=None):
        if not starved:
            return attempt()
        before = session and session.snapshot()
        # After a close or a resume whose reply was lost, the snapshot is refused, which counts as a change.
        response, failures[name] = starved.fail_each(
            attempt, lambda: not session or session.ask("snapshot").snapshot.part.data == before
        )
        return response

    request = opening(PIPELINE, **OPTIONS)
    session = Session(client, starve("new", lambda: client.call(open=request)))
    wide = chunk(noise(400, 64), key="second", layout_id=2)
    for name, message in [("first", piece(0, layout_id=1)), ("relabel", piece(1, labels=list("wxyz")))]:
        outputs.append(data_of(starve(name, lambda m=message: session.process(m), session)))
    calls = every_call(session)
    calls["open"]["open_id"] = os.urandom(16)  # so that the resume can be repeated
    for call in ["load_state", "update", "process", "reset"]:
        starve(call, lambda c=call: session.change(c, **calls[c]), session)
    outputs.append(data_of(starve("wide", lambda: session.process(wide), session)))
    for call in ["snapshot", "ping", "check", "list_processors", "get_server_info", "open"]:
        response = starve(call, lambda c=call: session.ask(c, **calls[c]), session)
    session = Session(client, response)
    restore = restoring(session.snapshot()) | {"open_id": os.urandom(16)}
    restored = Session(client, starve("restore", lambda: client.call(open=restore)))
    outputs += restored.run([2])
    starve("close", lambda: session.ask("close"), session)
    restored.close()
    return outputs, failures


def test_every_call(start_server, tmp_path, raw):
    starved = Starved(start_server, tmp_path, "--max-sessions", "2")
    outputs, failures = starve_every_call(starved, starved)
    assert outputs == starve_every_call(raw, None)[0]
    assert all(failures.values()), failures
    assert min(failures[name] for name in ["new", "first", "relabel", "update", "restore"]) > 4, failures

    live = starved.control[LIVE]
    starve_every_call(starved, starved)
    wait_until(lambda: starved.control[LIVE] <= live, "what the failed requests took to be freed")


def test_tokens_and_sealed_snapshots(start_server, tmp_path):
    issuer = Issuer()
    keys = {"--token-key": issuer.public_key, "--snapshot-key": new_snapshot_key()}
    flags = [part for flag, key in keys.items() for part in (flag, write_key_file(tmp_path / flag[2:], key))]
    starved = Starved(start_server, tmp_path, "--max-sessions", "2", *flags)
    subject = "a subject whose name outgrows a parser's first buffer"
    # A new token each time, as the server remembers one that it has verified.
    _, count = starved.fail_each(lambda: Bearer(starved, issuer.token(subject)).call(ping={}))
    assert count > 10

    client = Bearer(starved, issuer.token(subject))
    session = Session.open(client)
    accepted(session.process(chunk(np.ones((1, 2000), np.float32))))
    snapshot = accepted(starved.fail_each(lambda: session.ask("snapshot"))[0]).part.data
    restore = restoring(snapshot) | {"open_id": os.urandom(16)}
    restored = Session(client, starved.fail_each(lambda: client.call(open=restore))[0])
    assert restored.run([0]) == session.run([0])


@pytest.mark.parametrize("text", ["", PIPELINE], ids=["pass-through", "filters"])
def test_a_steady_chunk_allocates_only_its_messages(start_server, tmp_path, text):
    starved = Starved(start_server, tmp_path)
    session = Session.open(starved, text, reply_layout_ids=True)
    session.run(range(20))
    counts = []
    for index in range(20, 60):
        starved.control[COUNTDOWN] = 0
        session.run([index])
        counts.append(-starved.control[COUNTDOWN])
    assert np.median(counts) <= 3, counts
