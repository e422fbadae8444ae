"""A bad request gets an error that names its cause, and the session goes on as if it had not been sent."""

import random

import numpy as np
import pytest

from support.frames import encode
from support.raw import chunk
from support.sessions import Session, accepted, data_of, opening, piece, refused


def edited(message, **fields):
    for name, value in fields.items():
        setattr(message, name, value)
    return message


def setting(stage="butterworth_filter", **values):
    settings = [{"name": name, "value": {"number": value}} for name, value in values.items()]
    return {"updates": [{"stage": stage, "settings": settings}]}


BAD_REQUESTS = {
    "wrong shape": ("process", {"chunk": edited(piece(1), dense=bytes(12))}, ["12", "320"]),
    "wrong rows": ("process", {"chunk": edited(piece(1), rows=2**62)}, ["chunk"]),
    "too few labels": ("process", {"chunk": piece(1, labels=["a"])}, ["ch"]),
    "no chunk": ("process", {}, ["chunk"]),
    "unknown input": ("process", {"chunk": piece(1), "input": "inptu"}, ["inptu"]),
    "rate below the cutoff": ("process", {"chunk": piece(1, rate=100)}, ["butterworth_filter", "Nyquist"]),
    "offset of NaN": ("process", {"chunk": piece(1, offset=np.nan)}, ["offset"]),
    "cutoff above Nyquist": ("update", setting(cutoff=600), ["butterworth_filter", "cutoff", "600", "500"]),
    "unknown setting": ("update", setting(cutofff=100), ["cutofff", 'did you mean "cutoff"']),
    "update of no stage": ("update", setting("filter2", cutoff=100), ["filter2"]),
    "reset of no stage": ("reset", {"stage": "nothing"}, ["nothing"]),
    "reset of no stream": ("reset", {"key": "nobody"}, ["nobody"]),
    "state of no stage": ("read_state", {"stage": "nothing"}, ["nothing"]),
    "another's state": (
        "load_state",
        {"stage": "butterworth_filter", "state": {"processor": "ewma"}},
        ["ewma"],
    ),
}


@pytest.mark.parametrize("name", BAD_REQUESTS)
def test_a_bad_request(raw, unbroken, name):
    call, fields, words = BAD_REQUESTS[name]
    session = Session.open(raw)
    session.run([0])
    before = session.snapshot()
    response = session.change(call, **fields)
    assert refused(response, "INVALID_ARGUMENT", response.error.reason, *words).next_sequence == 2
    assert session.snapshot() == before
    assert session.run([1, 2]) == unbroken[1:3]


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        (opening("butterworth_filtre"), ["line 1", 'did you mean "butterworth_filter"']),
        (opening("ewma |\n ewma(time_konstant=1)"), ["line 2", "time_konstant"]),
        (opening(idle_timeout=-1), ["idle_timeout"]),
        (opening(idle_timeout=np.nan), ["idle_timeout"]),
        (opening(gap_tolerance=-1), ["gap_tolerance"]),
        (opening(rate_tolerance=np.nan), ["rate_tolerance"]),
        (opening(non_finite=17), ["non_finite"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_bad_open(raw, request_, words):
    response = raw.call(open=request_)
    refused(response, "INVALID_ARGUMENT", response.error.reason, *words)


def test_a_request_that_names_no_call(raw):
    refused(raw.exchange(b"\xf2\x06\x00"), "INVALID_ARGUMENT", "unknown_call")
    refused(raw.exchange(b"\xff" * 9), "INVALID_ARGUMENT", "bad_message")
    raw.ok(ping={})


def test_mangled_requests_are_answered_and_refused_ones_change_nothing(raw):
    generator = random.Random(3)
    session = Session.open(raw)
    small = chunk(np.ones((2, 2), np.float32), labels=["a", "b"], layout_id=1)
    sound = encode(process={"header": session.header(), "chunk": small})
    before, refusals = session.snapshot(), 0
    for _ in range(300):
        body = bytearray(sound)
        body[generator.randrange(2, len(body))] = generator.randrange(256)
        response, after = raw.exchange(bytes(body)), session.snapshot()
        if response.HasField("error"):
            refusals += 1
            assert after == before, response.error
        before = after
    assert refusals > 100


def test_layout_ids_belong_to_the_session_and_bind_on_commit(raw, unbroken):
    def quoting(index):
        return {"layout_id": 7, "rows": 20, "offset": index * 0.02, "dense": piece(index).dense}

    session = Session.open(raw, reply_layout_ids=True)
    assert session.process(piece(0, rate=100, layout_id=7)).HasField("error")
    refused(session.process(quoting(0)), "FAILED_PRECONDITION", "unknown_layout_id", "7")
    replies = [session.process(piece(0, layout_id=7)), session.process(quoting(1))]
    assert [data_of(reply) for reply in replies] == unbroken[:2]
    first, second = (accepted(reply).outputs[0].chunks[0] for reply in replies)
    assert (first.HasField("layout"), second.HasField("layout")) == (True, False)
    (listed,) = accepted(session.resume()).output_layouts
    assert (listed.name, listed.layout, listed.layout_id) == ("output", first.layout, second.layout_id)

    other = Session.open(raw)
    refused(other.process(quoting(0)), "FAILED_PRECONDITION", "unknown_layout_id")
    refused(
        other.process(piece(0, layout_id=other.opened.max_layout_id + 1)), "INVALID_ARGUMENT", "bad_layout_id"
    )
