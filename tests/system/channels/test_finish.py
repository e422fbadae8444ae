"""The end of a stream: stages give what they hold, and say what they drop."""

import numpy as np
import pytest

import axdsp
from support.channels import HIGH_PASS, chunk, data_of, noise


@pytest.mark.parametrize("is_restored", [False, True])
@pytest.mark.parametrize(
    "stage",
    [
        "butterworth_zero_phase(order=4, cuton=8, cutoff=30)",
        "threshold_crossing(threshold=3, max_peak_dur=0.05, align_on_peak=true)",
    ],
)
def test_rows_that_are_held_back_come_out_with_their_times(client, stage, is_restored):
    data = noise(500, 2)
    data[-7:, 0] = 5
    session = client.open(f"{stage} | scale(scale=2)")
    early = len(data_of(session.process(chunk(data, "AB", start=3000))))
    if is_restored:
        with session:
            session = client.restore(session.snapshot())
    with session:
        (rest,) = session.finish().outputs["output"]
    assert 0 < early < 500 == early + len(rest.data)
    assert rest.axes["time"].offset == pytest.approx(3 + early / 1000)


@pytest.mark.parametrize(
    ("stage", "kind", "values"),
    [
        ("binned_aggregate(bin_duration=0.02)", "bin_dropped", {"time": 0.04, "rows": 7}),
        ("window(window_dur=0.02, window_shift=0.01, zero_pad_until=none)", "rows_dropped", {"rows": 7}),
        ("window(window_dur=0.1, window_shift=0.01, zero_pad_until=none)", "rows_dropped", {"rows": 47}),
        ("(signal, other) | add", "rows_unpaired", {"rows": 47}),
        ("(signal, triggers) | sampler(buffer_dur=1, period=[0, 0.1])", "trigger_rejected", {"time": 0.01}),
    ],
)
def test_what_must_be_dropped_is_reported(client, stage, kind, values):
    with client.open(f"inputs signal, other, triggers; {stage}") as session:
        session.process(chunk(noise(47, 2), "AB"), input="signal")
        session.process(axdsp.Trigger(0.01), input="triggers")
        reply = session.finish()
    assert [(each.kind, each.values) for each in reply.notices] == [(kind, pytest.approx(values))]
    assert reply.outputs == {"output": []}


def test_it_leaves_the_stream_as_after_a_reset(client):
    given = chunk(noise(100, 2), "AB")
    with client.open(HIGH_PASS, gap_tolerance=0.01, on_gap="reject", max_streams=2) as session:
        first = session.process(given)
        session.process(chunk(noise(100, 2), "AB", key="other"))
        assert [(each.reason, each.key) for each in session.finish("").resets] == [("requested", "")]
        np.testing.assert_array_equal(data_of(session.process(given)), data_of(first))
        assert not session.process(chunk(noise(100, 2), "AB", 100, key="other")).resets


@pytest.mark.parametrize("stage", ["filtfilt(order=2, cuton=20)", "phase_shift(shifts=0.25)"])
def test_a_reset_says_that_it_drops_rows_that_were_held_back(client, stage):
    with client.open(stage) as session:
        session.process(chunk(noise(500, 2), "AB"))
        assert [each.kind for each in session.process(chunk(noise(500, 2), "AX", 500)).notices] == [
            "rows_dropped"
        ]
        assert not session.finish().notices
