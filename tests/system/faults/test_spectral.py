"""Inputs that give wrong spectra or scores elsewhere, and the right result for each."""

import numpy as np
import pytest

import axdsp
from support.parity import assert_close, run, stage
from support.streams import Form, cut, noise, signal

WINDOW = "window(window_dur=0.1, window_shift=0.1, zero_pad_until=none)"
FBCCA = f"{WINDOW} | fbcca(time_dim=time, ch_dim=ch, freqs=[31, 47], harmonics=2, softmax_beta=0)"


def test_padded_bins_are_labelled_with_their_frequencies(client):
    tone = signal(np.sin(2 * np.pi * 50 * np.arange(500) / 500)[:, None], 500)
    (chunk,) = run(client, "spectrum(nfft=1024)", [tone]).chunks
    assert chunk.data.argmax() == 102
    assert chunk.axes["freq"].offset + 102 * chunk.axes["freq"].gain == pytest.approx(49.805, abs=0.0005)


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_silence_is_minus_infinity(client, dtype):
    assert (run(client, "spectrum", [signal(np.zeros((50, 3), dtype))]).data == -np.inf).all()


@pytest.mark.parametrize("length", [250, 257, 1024])
def test_a_large_level_does_not_swamp_the_weak_bins_of_float32(client, length):
    message = noise(Form("float32"), length, mean=20550, ch=20)
    bins = np.fft.rfft(message.data.astype(float), axis=0, norm="forward")
    text = "spectrum(window=none, transform={})"
    assert_close(run(client, text.format("raw_complex"), [message]).data[0, 1:], bins[1:])
    power = np.abs(bins) ** 2 / (length * 0.001)
    assert_close(run(client, text.format("rel_power"), [message]).data[0, 1:], power[1:])
    assert_close(run(client, text.format("rel_db"), [message]).data[0], 10 * np.log10(power))


def test_decibels_of_float32_hold_where_its_power_would_not(client):
    unit = noise(Form("float32"))
    expected = run(client, "spectrum", [unit]).data
    for scale in (2.0**-80, 2.0**80):
        assert_close(
            run(client, "spectrum", [signal(unit.data * scale)]).data, expected + 20 * np.log10(scale)
        )


@pytest.mark.parametrize("transform", ["rel_db", "rel_power"])
def test_a_nan_spoils_only_its_own_channel_and_window(client, transform):
    message = noise(Form("float32"), ch=3)
    text = f"{WINDOW} | {stage('spectrum', transform=transform)}"
    expected = run(client, text, [message]).data.copy()
    expected[1, :, 2] = message.data[150, 2] = np.nan
    np.testing.assert_array_equal(run(client, text, cut(message)).data, expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("useless", ["flat", "lost", "dependent"])
def test_fbcca_leaves_out_a_channel_that_adds_nothing(client, dtype, useless):
    data = noise(Form(dtype), ch=4).data
    expected = run(client, FBCCA, [signal(data[:, 1:])]).data
    data[:, 0] = {"flat": 3, "lost": np.nan, "dependent": -data[:, 1:].sum(axis=1)}[useless]
    assert_close(run(client, FBCCA, [signal(data)]).data, expected)


def test_fbcca_tells_silence_from_lost_data(client):
    assert not run(client, FBCCA, [signal(np.zeros((100, 2)))]).data.any()
    assert np.isnan(run(client, FBCCA, [signal(np.full((100, 2), np.nan))]).data).all()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("spectrum(axis=ch)", "linear axis"),
        ("spectrum(out_axis=ch)", 'out_axis is "ch"'),
        ("spectrum(nfft=0)", "nfft"),
        ("spectrogram(window_dur=0.002, window=hanning)", "no power"),
        ("band_power(spectrogram_settings={window_duration=1})", "window_duration"),
        ("rms_band_power(bandpass={cuton=600})", "cuton"),
        ("fbcca(time_dim=time, ch_dim=ch, freqs=[10])", "chunk dimension"),
        ("streaming_fbcca(time_dim=time, ch_dim=ch)", "at least one frequency"),
        ("streaming_fbcca(time_dim=time, ch_dim=time, freqs=[10])", "must differ"),
    ],
)
def test_impossible_settings_are_refused(client, text, words):
    with pytest.raises(axdsp.Error, match=words) as refusal:
        run(client, text, [noise()])
    assert refusal.value.code == "INVALID_ARGUMENT"
