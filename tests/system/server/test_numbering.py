"""Each request takes effect once: sequence numbers, repeats, open ids, epochs and expiry."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import signal

from support.frames import FrameClient, encode
from support.metrics import ADMIN, metric, wait_for_metric
from support.raw import chunk
from support.sessions import ROWS, Session, accepted, data_of, every_call, opening, piece, refused
from support.traffic import noise


def test_the_unbroken_run_is_scipys(unbroken):
    data = np.concatenate([noise(ROWS, seed=index) for index in range(len(unbroken))]).astype(np.float64)
    sections = signal.butter(4, [20, 200], "bandpass", fs=1000, output="sos")
    given = np.frombuffer(b"".join(unbroken), np.float32).reshape(data.shape)
    # The filter's start has died away by then, however its memory is first filled.
    np.testing.assert_allclose(given[500:], signal.sosfilt(sections, data, axis=0)[500:], atol=1e-5)


def test_a_repeat_gets_the_same_reply_and_is_not_filtered_twice(server, raw, dial, unbroken):
    session = Session.open(raw)
    first = session.process(piece(0))
    assert session.ask("process", 1, chunk=piece(0)) == first
    assert dial(server).call(process={"header": session.header(1, token="new"), "chunk": piece(0)}) == first
    assert session.run([1, 2]) == unbroken[1:3]


@pytest.mark.parametrize("call", ["update", "reset", "load_state"])
def test_other_changes_are_numbered_too(raw, call):
    session = Session.open(raw, window=2)
    session.run([0])
    fields = every_call(session)[call]
    first = session.change(call, **fields)
    assert accepted(first).metadata.sequence == 2
    session.run([1])
    before = session.snapshot()
    assert session.ask(call, 2, **fields) == first
    assert session.snapshot() == before


def test_numbers_out_of_turn_are_refused_and_change_nothing(raw, unbroken):
    session = Session.open(raw, window=2)
    session.run(range(3))
    for sequence, message, code, reason in [
        (5, piece(4), "ABORTED", "sequence_gap"),
        (2**64 - 1, piece(4), "ABORTED", "sequence_gap"),
        (3, piece(3), "ALREADY_EXISTS", "sequence_reused"),
        (3, piece(2, offset=9), "ALREADY_EXISTS", "sequence_reused"),
        (1, piece(0), "OUT_OF_RANGE", "reply_gone"),
    ]:
        error = refused(session.ask("process", sequence, chunk=message), code, reason, str(sequence))
        assert (error.sequence, error.next_sequence) == (sequence, 4)
    refused(session.ask("reset", 3), "ALREADY_EXISTS", "sequence_reused")
    assert data_of(session.ask("process", 2, chunk=piece(1))) == unbroken[1]
    assert session.run([3]) == unbroken[3:4]


def test_acknowledging_frees_replies(raw, unbroken):
    session = Session.open(raw, window=8)
    session.run(range(4))
    assert raw.ok(ping={"header": session.header(acknowledged=2)}).next_sequence == 5
    refused(session.ask("process", 2, chunk=piece(1)), "OUT_OF_RANGE", "reply_gone")
    assert data_of(session.ask("process", 3, chunk=piece(2))) == unbroken[2]
    raw.ok(ping={"header": session.header(acknowledged=2**64 - 1)})
    assert (
        data_of(session.process(piece(4)))
        == data_of(session.ask("process", 5, chunk=piece(4)))
        == unbroken[4]
    )


def test_unnumbered_requests_take_effect_and_use_no_number(raw, unbroken):
    session = Session.open(raw)
    assert [data_of(session.ask("process", chunk=piece(index))) for index in range(2)] == unbroken[:2]
    assert session.run([2]) == unbroken[2:3]


def test_a_refusal_in_a_pipelined_run_stops_all_that_follows(server, raw, unbroken):
    session = Session.open(raw, window=16)
    messages = [piece(index) for index in range(12)]
    messages[7].dense = b"short"
    with FrameClient(server.url) as client:
        requests = [
            encode(process={"header": session.header(n), "chunk": m}) for n, m in enumerate(messages, 1)
        ]
        client.socket.sendall(b"".join(map(client.frame, requests)))
        replies = [client.receive()[1] for _ in requests]
    assert [data_of(reply) for reply in replies[:7]] == unbroken[:7]
    assert [(r.error.sequence, r.error.next_sequence) for r in replies[7:]] == [(n, 8) for n in range(8, 13)]
    assert {reply.error.reason for reply in replies[8:]} == {"sequence_gap"}
    session.next_sequence = 8
    assert session.run([7, 8]) == unbroken[7:9]


def test_order_holds_as_chunks_move_between_io_threads_and_workers(server, raw):
    """Long chunks and new labels go to a worker, and the short ones between them run inline."""
    lengths = [20_000 if index % 23 == 22 else 5 for index in range(200)]
    messages = [chunk(noise(rows, seed=n), key=str(n // 70)) for n, rows in enumerate(lengths)]
    calm, session = Session.open(raw), Session.open(raw, window=200)
    expected = [data_of(calm.process(message)) for message in messages]
    requests = [encode(process={"header": session.header(n), "chunk": m}) for n, m in enumerate(messages, 1)]
    with FrameClient(server.url) as client, ThreadPoolExecutor() as pool:
        pool.submit(client.socket.sendall, b"".join(map(client.frame, requests)))
        assert [data_of(client.receive()[1]) for _ in requests] == expected


def test_a_repeated_open_makes_one_session(start_server, dial):
    server = start_server(*ADMIN)
    request = opening()
    clients = [dial(server) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda client: client.ok(open=request), clients))
    assert all(reply == replies[0] for reply in replies)
    assert metric(server, "axdsp_sessions") == 1
    request.options.window = 3
    refused(clients[0].call(open=request), "ALREADY_EXISTS", "open_id_reused")
    refused(
        clients[0].call(open={"open_id": b"short", "pipeline": {}}), "INVALID_ARGUMENT", "bad_open_id", "16"
    )


def test_opens_without_an_open_id_are_distinct(raw):
    ids = {raw.open().session_id for _ in range(20)}
    assert len(ids) == 20
    assert all(len(bytes.fromhex(each)) == 16 for each in ids)


def test_a_resume_takes_over_and_fences_the_earlier_holder(server, raw, dial, unbroken):
    old = Session.open(raw)
    old.run(range(2))
    calls = every_call(old)
    new = Session(dial(server), old.resume())
    assert (new.opened.session_id, new.opened.epoch, new.next_sequence) == (old.opened.session_id, 2, 3)
    for call in ["process", "update", "reset", "load_state", "read_state", "snapshot", "ping", "close"]:
        refused(old.ask(call, 3, **calls[call]), "ABORTED", "stale_epoch")
    refused(raw.call(ping={"header": old.header(epoch=0, acknowledged=2)}), "ABORTED", "stale_epoch")
    refused(raw.call(ping={"header": old.header(epoch=3)}), "ABORTED", "unknown_epoch")
    assert data_of(new.ask("process", 2, chunk=piece(1))) == unbroken[1]
    assert new.run([2]) == unbroken[2:3]


def test_a_repeated_resume_raises_the_epoch_once_and_cannot_take_the_session_back(raw):
    session, open_id = Session.open(raw), os.urandom(16)
    assert [accepted(session.resume(open_id=open_id)).epoch for _ in range(2)] == [2, 2]
    assert raw.ok(open={"header": session.header(epoch=2), "resume": {}}).epoch == 3
    refused(session.resume(open_id=open_id), "ABORTED", "stale_epoch")
    raw.ok(ping={"header": session.header(epoch=3)})


def test_a_resume_that_states_an_epoch_takes_over_only_from_that(raw):
    old = Session.open(raw)
    new = Session(raw, old.resume())
    refused(old.resume(open_id=os.urandom(16)), "ABORTED", "stale_epoch")
    refused(raw.call(open={"header": old.header(epoch=3), "resume": {}}), "ABORTED", "unknown_epoch")
    accepted(new.ask("ping"))
    assert raw.ok(open={"header": old.header(epoch=0), "resume": {}}).epoch == 3


def test_an_open_that_is_unclear_starts_no_session_and_takes_none_over(raw):
    session = Session.open(raw)
    refused(session.ask("open"), "INVALID_ARGUMENT", "bad_message", "pipeline, resume and restore")
    for kind in [{"resume": {}}, {"restore": {"data": session.snapshot()}}]:
        refused(session.ask("open", options={"window": 4}, **kind), "INVALID_ARGUMENT", "bad_option")
    accepted(session.ask("ping"))


def test_close_is_idempotent_and_final(raw):
    session = Session.open(raw)
    session.close()
    session.close()
    assert refused(session.process(piece(0)), "NOT_FOUND", "session_closed").next_sequence == 0
    refused(session.resume(), "NOT_FOUND", "session_closed")


@pytest.mark.parametrize("session_id", ["", "nonsense", "0" * 32, "é" * 16, "a" * 5000], ids=len)
def test_an_unknown_session(raw, session_id):
    for call in ["reset", "snapshot", "close"]:
        refused(raw.call(**{call: {"header": {"session_id": session_id}}}), "NOT_FOUND", "unknown_session")


def test_an_idle_session_expires_with_its_own_error(start_server, dial):
    server = start_server(*ADMIN, "--max-idle-timeout", "1000", "--max-sessions", "2")
    raw = dial(server)
    lasting, brief = Session.open(raw, idle_timeout=float("inf")), Session.open(raw, idle_timeout=0.05)
    assert (lasting.opened.options.idle_timeout, brief.opened.options.idle_timeout) == (1000, 0.05)
    wait_for_metric(server, "axdsp_sessions", 1)
    for response in [brief.process(piece(0)), brief.ask("ping"), brief.resume()]:
        refused(response, "NOT_FOUND", "session_expired", "0.05 s")
    brief.close()
    accepted(lasting.ask("ping"))


@pytest.mark.slow
def test_pings_renew_a_session(raw):
    pinged, left = Session.open(raw, idle_timeout=5), Session.open(raw, idle_timeout=5)
    # A request of the wrong epoch shows whether a session is there, and does not renew it.
    while raw.call(ping={"header": left.header(epoch=9)}).error.reason == "unknown_epoch":
        accepted(pinged.ask("ping"))
        time.sleep(0.05)
    accepted(pinged.ask("ping"))
