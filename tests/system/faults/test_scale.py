"""Right answers from the running averages and quantisers where the reference gives wrong ones."""

from dataclasses import replace

import numpy as np
import pytest

from support.parity import Run, assert_close, run
from support.streams import Form, cut, noise, signal, take

SCALER = "adaptive_standard_scaler"
every_running_stage = pytest.mark.parametrize("name", ["ewma", "detrend", SCALER])


def scores_by_definition(data, time_constant_in_samples):
    """Two passes over all the samples so far, in extended precision."""
    data = np.asarray(data, np.longdouble) - data[0]
    scores = np.zeros(data.shape)
    for n in range(1, len(data)):
        weights = np.exp(-np.arange(n, -1, -1, dtype=np.longdouble) / time_constant_in_samples)
        mean = np.average(data[: n + 1], 0, weights)
        deviation = np.sqrt(np.average((data[: n + 1] - mean) ** 2, 0, weights))
        np.divide(data[n] - mean, deviation, scores[n], where=deviation > 0, casting="same_kind")
    return scores


@pytest.mark.parametrize("offset", [0, 1e9])
def test_scores_keep_their_digits_on_any_offset(client, offset):
    message = noise(mean=offset)
    result = run(client, f"{SCALER}(time_constant=0.1)", cut(message))
    assert_close(result.data, scores_by_definition(message.data, 100), 1e-12)


@pytest.mark.parametrize("recording", ["emg", "eeg_biosemi"])
def test_scores_of_raw_integer_recordings(client, recordings, recording):
    data = recordings[recording].data[:300, :8]
    assert_close(run(client, SCALER, cut(signal(data))).data, scores_by_definition(data, 1000))


@every_running_stage
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("row", [0, 100])
def test_a_lost_sample_is_nan_and_is_skipped(client, name, bad, row):
    message = noise(ch=37)
    damaged = replace(message, data=message.data.copy())
    damaged.data[row, 2] = bad
    without = replace(message, data=np.delete(message.data, row, 0))
    pipeline = f"{name}(time_constant=0.05)"
    clean, actual, skipped = (
        run(client, pipeline, cut(stream)).data for stream in (message, damaged, without)
    )
    assert np.isnan(actual[row, 2])
    np.testing.assert_array_equal(np.delete(actual[:, 2], row), skipped[:, 2])
    np.testing.assert_array_equal(np.delete(actual, 2, 1), np.delete(clean, 2, 1))


@pytest.mark.parametrize("row", [0, 100])
def test_the_scaler_skips_a_sample_whose_square_overflows(client, row):
    huge, lost = noise(), noise()
    huge.data[row, 2], lost.data[row, 2] = 1e200, np.nan
    np.testing.assert_array_equal(run(client, SCALER, cut(huge)).data, run(client, SCALER, cut(lost)).data)


def test_the_scaler_outlives_the_gaps_in_the_ecg(client, recordings):
    data = recordings.ecg.data
    actual = run(client, SCALER, cut(signal(data, recordings.ecg.rate), 5000)).data
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(data))
    assert (actual == 0).mean() < 0.001


def test_a_sample_too_large_to_square_does_not_end_the_channel(client):
    message = noise(ch=1)
    message.data[10] = 1e200
    assert np.flatnonzero(~np.isfinite(run(client, SCALER, cut(message)).data)).tolist() == [10]


@every_running_stage
def test_frozen_statistics_do_not_adapt_inside_a_chunk(client, name):
    with client.open(name) as session:
        session.process(noise())
        before = session.read_state(name).blocks
        assert not session.update(name, accumulate=False).resets
        held = signal(np.full((100, 5), 3.0), offset=2.8)
        whole = Run([session.process(held)]).data
        np.testing.assert_equal(session.read_state(name).blocks, before)
        session.update(name, accumulate=True)
        next_sample = Run([session.process(take(held, 0, 1))]).data
    np.testing.assert_array_equal(whole, np.repeat(next_sample, 100, 0))


@pytest.mark.parametrize("name", ["detrend", SCALER])
@pytest.mark.parametrize("level", [0, 2055.3])
def test_a_channel_that_goes_flat_settles_at_zero(client, name, level):
    data = np.r_[noise(rows=50, ch=1).data, np.full((20000, 1), level)]
    actual = run(client, f"{name}(time_constant=0.01)", [signal(data)]).data[:, 0]
    assert np.abs(actual[1000:]).max() < 1e-12
    assert not actual[-1000:].any()
    assert not ((actual != 0) & (np.abs(actual) < np.finfo(float).tiny)).any()


def test_a_floor_keeps_a_residue_small(client):
    message = noise()
    message.data[:, 0] *= 1e-11
    plain, floored = (run(client, f"{SCALER}(min_std={floor})", [message]).data for floor in (0, 1e-6))
    np.testing.assert_array_equal(floored[:, 1:], plain[:, 1:])
    np.testing.assert_allclose(floored[:, 0], run(client, "detrend", [message]).data[:, 0] / 1e-6)


def test_a_new_time_constant_keeps_the_mean(client):
    with client.open("ewma(time_constant=0.001)") as session:
        session.process(signal(np.full((100, 1), 7.0)))
        assert not session.update("ewma", time_constant=1000).resets
        assert Run([session.process(signal([[0.0]], offset=0.1))]).data[0, 0] == pytest.approx(7, rel=1e-5)


@pytest.mark.parametrize("bits", [8, 32, 53, 54, 63, 64])
def test_codes_stay_within_their_bits(client, bits):
    message = signal(np.array([[-np.inf], [np.nan], [0.5], [1], [np.inf]]))
    low, lost, half, top, beyond = (
        run(client, f"quantize(max_val=1, bits={bits})", [message]).data[:, 0].tolist()
    )
    assert low == lost == 0
    assert top == beyond < 2**bits
    assert [top, half] == pytest.approx([2**bits - 1, 2 ** (bits - 1)], rel=1e-15)


def test_uniform_baselines_honour_their_rates(client):
    message = signal(np.zeros((1, 50)))
    actual = run(client, "denormalize(low_rate=100, high_rate=110, seed=4)", [message]).data
    np.testing.assert_allclose(actual[0], np.random.default_rng(4).uniform(100, 110, 50), rtol=1e-15)


def test_baselines_follow_ch_wherever_it_is(client):
    message = noise(Form("float64", ("time", "ch", "feat")))
    baselines = np.random.default_rng(0).uniform(2, 40, (5, 1))
    assert_close(
        run(client, "denormalize", [message]).data, np.maximum(baselines * (1 + message.data / 3.29), 0)
    )
