"""Spectra, band powers and canonical correlation, against the reference."""

from dataclasses import replace

import numpy as np
import pytest
from ezmsg.sigproc.aggregate import AggregationFunction
from ezmsg.sigproc.bandpower import BandPowerTransformer
from ezmsg.sigproc.butterworthfilter import ButterworthFilterSettings
from ezmsg.sigproc.downsample import DownsampleSettings
from ezmsg.sigproc.fbcca import FBCCATransformer, StreamingFBCCATransformer
from ezmsg.sigproc.singlebandpow import RMSBandPowerTransformer, SquareLawBandPowerTransformer
from ezmsg.sigproc.spectrogram import SpectrogramSettings, SpectrogramTransformer
from ezmsg.sigproc.spectrum import SpectralOutput, SpectralTransform, SpectrumTransformer, WindowFunction
from ezmsg.sigproc.window import WindowTransformer

from support.parity import assert_close, check, stage
from support.streams import FORMS, Form, cut, noise, signal

# The reference's composites use a setting that it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:.*axis is deprecated:FutureWarning")

COMPLEX_FORMS = (Form("complex128", ("time", "ch")), Form("complex64", ("ch", "time")))
WINDOWS = {"window_dur": 0.064, "window_shift": 0.016, "zero_pad_until": "none"}
BAND = {"order": 4, "cuton": 70, "cutoff": 170}


def check_spectrum(client, chunks, ignore=(), **settings):
    return check(
        client, stage("spectrum", **settings), SpectrumTransformer(**settings), chunks, ignore=ignore
    )


def check_after_window(client, name, transformer, chunks, windows=WINDOWS, **settings):
    text = f"{stage('window', **windows)} | {stage(name, **settings)}"
    return check(client, text, [WindowTransformer(**windows), transformer(**settings)], chunks)


def butterworth(settings):
    return ButterworthFilterSettings(coef_type="sos", **settings)


@pytest.mark.parametrize("form", [*FORMS, *COMPLEX_FORMS], ids=str)
@pytest.mark.parametrize("transform", [SpectralTransform.REL_DB, SpectralTransform.RAW_COMPLEX])
def test_spectrum_in_every_form(client, form, transform):
    check_spectrum(client, cut(noise(form), 100), axis="time", transform=transform)
    check_after_window(
        client, "spectrum", SpectrumTransformer, cut(noise(form)), axis="time", transform=transform
    )


@pytest.mark.parametrize("form", [FORMS[0], FORMS[1], COMPLEX_FORMS[1]], ids=str)
@pytest.mark.parametrize("transform", SpectralTransform)
@pytest.mark.parametrize("output", SpectralOutput)
def test_spectrum_transforms_and_outputs_at_odd_and_even_lengths(client, form, transform, output):
    check_spectrum(client, cut(noise(form, 95), (30, 30, 35)), transform=transform, output=output)


@pytest.mark.parametrize(
    "settings",
    [
        *({"window": window} for window in WindowFunction),
        *({"norm": norm} for norm in ("forward", "backward", "ortho", None)),
        {"out_axis": None},
        {"out_axis": "f", "output": SpectralOutput.FULL, "do_fftshift": False},
    ],
    ids=str,
)
def test_spectrum_settings(client, settings):
    check_spectrum(client, cut(noise(), 100), **settings)


def test_spectrum_takes_the_last_linear_axis(client):
    check_spectrum(client, cut(noise(Form("float64", ("feat", "time", "ch")), feat=12)))


@pytest.mark.parametrize("seed", range(24))
def test_spectrum_random_combinations(client, seed):
    random = np.random.default_rng(seed)
    length, nfft = random.integers(4, 400, 2).tolist()
    settings = {
        "window": random.choice(list(WindowFunction)),
        "transform": random.choice(list(SpectralTransform)),
        "output": random.choice(list(SpectralOutput)),
        "do_fftshift": bool(seed % 2),
    }
    form = [*FORMS, *COMPLEX_FORMS][seed % 9]
    chunks = cut(noise(form, 2 * length, seed=seed, ch=int(random.integers(1, 40))), length)
    result = check_spectrum(client, chunks, ["freq"], axis="time", nfft=nfft, **settings)
    assert result.chunks[0].axes["freq"].gain == pytest.approx(1000 / nfft)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("channels", [1, 3, 8])
def test_spectrum_equals_numpy_on_long_chunks_of_few_channels(client, dtype, channels):
    transform = np.fft.fft if dtype == "complex64" else np.fft.rfft
    with client.open("spectrum(window=none, transform=raw_complex, norm=backward)") as session:
        for length in (1, 2, 3, 256, 1000, 1024, 2187, 4099, 6250, 30000):
            message = noise(Form(dtype), length, ch=channels)
            (result,) = session.process(message).outputs["output"]
            expected = transform(message.data.astype(np.result_type(dtype, np.float64)), axis=0)
            bins = length // 2 + 1 - (dtype == "complex64" and length % 2 and length > 1)
            assert_close(result.data, expected[:bins])


@pytest.mark.parametrize("name", ["ecog_lfp", "eeg_biosemi", "emg"])
def test_spectrogram_of_recordings(client, recordings, name):
    chunks = cut(signal(recordings[name].data[:4000], recordings[name].rate), 500)
    settings = {"window_dur": 0.5, "window_shift": 0.25}
    # Under the EEG's large level, the reference's weakest bins are 6e-8 dB from the long double result.
    tolerance = 2e-8 if name == "eeg_biosemi" else None
    check(
        client,
        stage("spectrogram", **settings),
        SpectrogramTransformer(**settings),
        chunks,
        tolerance=tolerance,
    )


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize(
    "settings",
    [
        {"window_dur": 0.05, "window_shift": 0.02},
        {
            "window_dur": 0.04,
            "window_anchor": "end",
            "window": WindowFunction.HANNING,
            "transform": SpectralTransform.REL_POWER,
            "output": SpectralOutput.FULL,
        },
    ],
    ids=["shift", "per-chunk"],
)
def test_spectrogram(client, form, settings):
    check(client, stage("spectrogram", **settings), SpectrogramTransformer(**settings), cut(noise(form)))


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_band_power_in_every_form(client, form):
    inner = {"window_dur": 0.1, "window_shift": 0.02}
    reference = BandPowerTransformer(spectrogram_settings=SpectrogramSettings(**inner))
    check(client, stage("band_power", spectrogram_settings=inner), reference, cut(noise(form)))


@pytest.mark.parametrize("aggregation", [each for each in AggregationFunction if each.name != "NONE"])
def test_band_power_aggregations(client, aggregation):
    inner = {"window_dur": 0.1, "window_shift": 0.05, "transform": SpectralTransform.REL_POWER}
    settings = {"bands": [(10, 50), (200, 310)], "aggregation": aggregation}
    reference = BandPowerTransformer(spectrogram_settings=SpectrogramSettings(**inner), **settings)
    check(client, stage("band_power", spectrogram_settings=inner, **settings), reference, cut(noise()))


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("settings", [{}, {"bin_duration": 0.0125, "apply_sqrt": False}], ids=str)
def test_rms_band_power(client, form, settings):
    reference = RMSBandPowerTransformer(bandpass=butterworth(BAND), **settings)
    check(client, stage("rms_band_power", bandpass=BAND, **settings), reference, cut(noise(form)))


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_square_law_band_power(client, form):
    lowpass, downsample = {"order": 2, "cutoff": 20}, {"target_rate": 100}
    reference = SquareLawBandPowerTransformer(
        bandpass=butterworth(BAND), lowpass=butterworth(lowpass), downsample=DownsampleSettings(**downsample)
    )
    text = stage("square_law_band_power", bandpass=BAND, lowpass=lowpass, downsample=downsample)
    check(client, text, reference, cut(noise(form)))


SSVEP = {"time_dim": "time", "ch_dim": "ch", "freqs": [31.0, 47.0, 73.5]}


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_fbcca_in_every_form(client, form):
    bands = "feat" if "feat" in form.dims else None
    check_after_window(
        client, "fbcca", FBCCATransformer, cut(noise(form, 120)), filterbank_dim=bands, **SSVEP
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"harmonics": 1},
        {"harmonics": 2, "softmax_beta": 0},
        {"softmax_beta": 5, "target_freq_dim": "f"},
        {"max_int_time": 0.05},
    ],
    ids=str,
)
@pytest.mark.parametrize("channels", [1, 3, 20])
def test_fbcca_settings(client, settings, channels):
    check_after_window(
        client, "fbcca", FBCCATransformer, cut(noise(rows=120, ch=channels)), **SSVEP, **settings
    )


def test_fbcca_of_whole_trials(client):
    trials = [replace(chunk, stream_dim=None) for chunk in cut(noise(FORMS[3]), (100, 200))]
    check(client, stage("fbcca", **SSVEP), FBCCATransformer(**SSVEP), trials)


def test_streaming_fbcca(client):
    settings = {**SSVEP, "window_dur": 0.2, "window_shift": 0.05, "window_dim": "epoch"}
    check(client, stage("streaming_fbcca", **settings), StreamingFBCCATransformer(**settings), cut(noise()))


def test_streaming_fbcca_finds_a_flicker_through_its_filters(client):
    settings = {
        **SSVEP,
        "freqs": [9.0, 11.0, 13.0],
        "filterbank_dim": "band",
        "subbands": 3,
        "window_dur": 2.0,
    }
    message = noise(rows=1000, rate=250.0, ch=3)
    message.data[:] += np.sin(2 * np.pi * 11 * np.arange(1000) / 250)[:, None]
    # The reference's filterbank loses the chunk dimension and the attrs.
    result = check(
        client,
        stage("streaming_fbcca", **settings),
        StreamingFBCCATransformer(**settings),
        cut(message, 50),
        ignore=["attrs"],
    )
    assert result.data[3:].argmax(axis=1).tolist() == [1] * 5
