"""Finish, calibration, remaps and updates with a chunk, from stock nng and gRPC clients."""

import numpy as np
import pytest
from scipy import signal

from support.metrics import ADMIN, get, metric
from support.raw import RawClient, chunk
from support.sessions import LABELS, Session, accepted, data_of, piece, refused
from support.stubs import StreamCall, channel_to
from support.traffic import FILTER, noise

PEAKS = "place_channels(positions=[[0, 0], [0, 20], [0, 40], [0, 60]]) | detect_peaks"
SPIKES = chunk(noise(30_000), rate=30_000, labels=LABELS)
FIRST_SPIKES = chunk(noise(30), rate=30_000, labels=LABELS)


@pytest.fixture(params=["nng", "grpc"])
def stock(request, server):
    with RawClient(server.url) as nng, channel_to(server.url) as channel, StreamCall(channel) as call:
        yield nng if request.param == "nng" else call


def test_finish_gives_the_held_rows_once_and_repeats_its_reply(stock):
    data = noise(300).astype(float)
    session = Session.open(stock, "filtfilt(order=2, cutoff=100)", reply_layout_ids=True)
    early = data_of(session.process(chunk(data)))
    finished = session.change("finish")
    output = np.frombuffer(early + data_of(finished)).reshape(-1, 4)
    expected = signal.sosfiltfilt(signal.butter(2, 100, fs=1000, output="sos"), data, axis=0)
    np.testing.assert_allclose(output, expected, atol=1e-5)
    assert data_of(finished) and session.ask("finish", 2) == finished
    assert data_of(session.change("finish")) == b""


def test_calibration_moves_to_another_session_and_outlasts_a_reset(stock):
    trained, fresh = (Session.open(stock, PEAKS) for _ in range(2))
    accepted(trained.process(SPIKES))
    calibration = accepted(trained.ask("read_calibration")).calibration
    accepted(fresh.change("load_calibration", calibration=calibration))
    assert not accepted(fresh.process(FIRST_SPIKES)).metadata.uncalibrated
    for keeps in (True, False):
        accepted(fresh.change("reset", keep_calibration=keeps))
        assert bool(accepted(fresh.process(FIRST_SPIKES)).metadata.uncalibrated) != keeps


def test_an_update_takes_effect_with_its_chunk(stock):
    session = Session.open(stock, "scale(scale=2)")
    session.run(range(3))
    update = {"stage": "scale", "settings": [{"name": "scale", "value": {"number": 3}}]}
    response = session.change("process", chunk=piece(3), updates=[update])
    assert data_of(response) == (3 * noise(20, seed=3)).tobytes()


def test_a_refused_fit_uses_no_number(stock):
    session = Session.open(stock)
    error = session.change("fit").error
    assert (error.next_sequence, "learn" in error.message) == (1, True), error
    refused(session.ask("fit", 2), "ABORTED", "sequence_gap")


def test_remaps_and_missing_calibration_are_counted_and_shown(start_server, dial):
    running = start_server(*ADMIN)
    client = dial(running)
    remapped = Session.open(client, FILTER, on_layout_change="BREAK_POLICY_REMAP")
    remapped.run([0])
    assert accepted(remapped.process(piece(1, labels=LABELS[::-1]))).metadata.remaps
    learning, abandoned = (Session.open(client, PEAKS) for _ in range(2))
    for session in (learning, abandoned):
        accepted(session.process(FIRST_SPIKES))
    assert [metric(running, f"axdsp_{name}") for name in ("remaps_total", "uncalibrated_sessions")] == [1, 2]
    page = get(running, "/")[2]
    assert "1 remapped by label" in page and "<b>uncalibrated</b> in detect_peaks" in page

    accepted(learning.process(chunk(noise(30_000), rate=30_000, offset=0.001, labels=LABELS)))
    abandoned.close()
    assert metric(running, "axdsp_uncalibrated_sessions") == 0
