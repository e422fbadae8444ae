"""Chunks of different layouts that meet in one request, very wide inputs, and unusual settings."""

import numpy as np
import pytest
import scipy.signal

import axdsp
from support.channels import chunk, data_of, kinds_of, noise

EPOCHS = "inputs signal, triggers\nepochs = (signal, triggers) | sampler(buffer_dur=2)\n"


def trial(session, second):
    for start, length in [(0.1, 0.5), (0.2, 0.3), (0.3, 0.5)]:
        session.process(axdsp.Trigger(second + start, (0, length)), input="triggers")
    return session.process(chunk(noise(1000, 8, second), start=1000 * second), input="signal")


@pytest.mark.parametrize(
    ("stage", "expected"),
    [("concat(axis=freq)", lambda a: np.concatenate([a, 2 * a])), ("add", lambda a: 3 * a)],
)
def test_chunks_that_come_of_the_same_epoch_are_paired(client, stage, expected):
    text = f"{EPOCHS} a = epochs | spectrum; b = a | scale(scale=2); both = (a, b) | {stage}; outputs a, both"
    with client.open(text) as session:
        for second in range(3):
            outputs = trial(session, second).outputs
            assert [len(each.data) for each in outputs["a"]] == [251, 151, 251]
            for alone, both in zip(outputs["a"], outputs["both"], strict=True):
                np.testing.assert_allclose(both.data, expected(alone.data))


def test_a_rebuild_between_two_inputs_keeps_the_rows_that_wait(client):
    text = f"{EPOCHS} a = epochs | spectrum; b = signal | spectrum; output = (a, b) | concat(axis=freq)"
    with client.open(text) as session:
        for second in range(40):
            assert trial(session, second).outputs["output"][0].data.shape == (251 + 501, 8)


def test_a_filter_takes_complex_taps(client):
    taps, data = np.array([1, 2j, 0.5 - 1j]), noise(50, 2)
    for samples in (data, data + 1j * data[::-1]):
        with client.open("filter(coefs={b=taps, a=[2]})", {"taps": taps}) as session:
            expected = scipy.signal.lfilter(taps, [2], np.vstack([samples[[0, 0]], samples]), axis=0)[2:]
            np.testing.assert_allclose(data_of(session.process(chunk(samples))), expected, atol=1e-12)


def test_resample_goes_on_when_only_its_reference_jumps_far_back(client):
    with client.open("inputs a, b; (a, b) | resample(buffer_duration=1, fill_value=nan)") as session:
        for step in range(12):
            session.process(chunk(noise(100, 1), start=100000 + 100 * step), input="a")
            reply = session.process(chunk(noise(90, 1), start=100 * step + 100000 * (step < 4)), input="b")
    assert kinds_of(reply) == ["rows_before_signal"]
    assert np.isnan(data_of(reply)).sum() == 90


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("highpass", "butterworth_filter"),
        ("CAR", "common_rereference"),
        ("notch", "comb_filter"),
        ("z_score", "adaptive_standard_scaler"),
    ],
)
def test_a_processor_is_suggested_by_its_meaning(client, typed, meant):
    with pytest.raises(axdsp.Error, match=f'did you mean.*"{meant}"'):
        client.open(typed)


WIDE = [f"c{i}" for i in range(10240)]


def test_wide_selections_and_groups_take_no_quadratic_work(start_server):
    table = np.array([(label, i // 2) for i, label in enumerate(WIDE)], [("label", "U6"), ("pair", "i4")])
    data, wanted = noise(2, len(WIDE)), ",".join([*WIDE[::-2], *(f"gone-{i}" for i in range(2000))])
    pairs = data - data.reshape(2, -1, 2).mean(axis=2).repeat(2, axis=1)
    with axdsp.connect(start_server("--max-work", "3e8").url) as client:
        for stage, expected in [
            (axdsp.Stage("slicer", {"selection": wanted}), data[:, 1::2]),
            (axdsp.Stage("common_rereference", {"channel_groups": "pair"}), pairs),
            (axdsp.Stage("affine_transform", {"weights": "car", "channel_groups": "pair"}), pairs),
        ]:
            with client.open([stage]) as session:
                reply = session.process(axdsp.AxisArray.from_samples(data, 1000, labels=table))
            np.testing.assert_allclose(data_of(reply), expected, atol=1e-12)


def test_check_tells_each_stages_memory(client):
    report = client.check("window(window_dur=2, window_shift=1) | abs", chunk(noise(10, 1000)))
    window, rest = (stage.facts["memory"] for stage in report.stages)
    assert 16e6 < window < 20e6
    assert rest < 1e4


def test_an_output_that_no_reply_could_hold_is_refused_at_once(start_server):
    with axdsp.connect(start_server("--max-message-bytes", "1MiB").url) as client:
        with pytest.raises(axdsp.Error, match="--max-message-bytes"):
            client.check("window(window_dur=2, window_shift=1)", chunk(noise(10, 100)))
        client.check("window(window_dur=2, window_shift=1) | aggregate(axis=time)", chunk(noise(10, 100)))
