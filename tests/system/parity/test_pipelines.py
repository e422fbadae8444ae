"""The files of examples/pipelines, end to end against the reference, on noise and on the recordings."""

from dataclasses import replace

import numpy as np
import pytest
from ezmsg.event.peak import OutputFormat
from ezmsg.sigproc.butterworthfilter import ButterworthFilterTransformer
from ezmsg.sigproc.slicer import SlicerTransformer

from support import pipelines
from support.parity import assert_close, check
from support.pipelines import EXAMPLES
from support.streams import cut, labels, signal

# The reference's composites use a setting that it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:.*axis is deprecated:FutureWarning")


def check_example(client, name, chunks, **options):
    example = EXAMPLES[name]
    return check(
        client, example.text, example.reference(**example.arrays), chunks, arrays=example.arrays, **options
    )


def check_standardised(client, name, chunks):
    """All before the last stage, a scaler, at the usual tolerance; and then the whole."""
    example = EXAMPLES[name]
    check(client, example.text.rpartition("|")[0], example.reference()[:-1], chunks)
    # In its first rows the reference's variance cancels, up to 5e-6 from the long double result. In float32,
    # decibels near 140 are rounded to 1.5e-5, and the scaler divides that by a deviation of about 1.
    return check_example(client, name, chunks, tolerance=1e-4 if chunks[0].data.dtype == "float32" else 1e-5)


def stream_of(recording, rows, stop=None):
    return cut(
        signal(recording.data[:stop], recording.rate, axes={"ch": labels("ch", recording.labels)}), rows
    )


def edited(name, old, new):
    assert old in EXAMPLES[name].text
    return EXAMPLES[name].text.replace(old, new)


def test_every_file_has_its_example():
    assert {path.stem for path in pipelines.DIRECTORY.iterdir()} == set(EXAMPLES)


def test_spike_features(client):
    result = check_example(client, "spike_features", EXAMPLES["spike_features"].noise(0.5), dtype="float32")
    assert result.data.shape == (24, 512)
    assert result.chunks[0].axes["ch"].data[[0, 256]].tolist() == ["c0_tc", "c0_sbp"]
    # The power is so much larger that it would hide a wrong count.
    example = EXAMPLES["spike_features"]
    steps = example.reference(**example.arrays)
    counts = check(
        client,
        f'{example.text} | slicer(selection=":256")',
        [*steps, SlicerTransformer(selection=":256")],
        example.noise(0.2),
        arrays=example.arrays,
        tolerance=0,
        dtype="float32",
    )
    assert counts.data.sum() > 100


def test_spike_counts_of_emg_with_a_causal_filter(client, recordings):
    inverse_rms = 1 / np.diff(recordings.emg.data.astype(float), axis=0).std(axis=0) * 2
    text = edited(
        "spike_features",
        "butterworth_zero_phase(order=4, cuton=250, settle_cutoff=1e-4, max_pad_duration=0.004)",
        "butterworth_filter(order=4, cuton=250)",
    )
    steps = pipelines.spike_counts(
        ButterworthFilterTransformer(order=4, cuton=250, coef_type="sos"), inverse_rms
    )
    arrays = {"reref": np.eye(1), "inverse_rms": inverse_rms}
    result = check(
        client,
        f"{text}\noutputs counts, output",
        steps,
        stream_of(recordings.emg, 1000),
        output="counts",
        arrays=arrays,
        tolerance=0,
        dtype="float32",
    )
    assert result.data.sum() > 50


@pytest.mark.parametrize(
    ("events", "dtype", "floor"), [("sparse", "float64", -307.65), ("dense", "float32", -37.93)]
)
def test_spike_rate(client, events, dtype, floor):
    chunks = EXAMPLES["spike_rate"].noise(0.3)
    for chunk in chunks:
        chunk.data[:, 5] = 0
    text = edited("spike_rate", "threshold=2.5", f"threshold=2.5, output_format={events}")
    result = check(client, text, pipelines.spike_rate(OutputFormat[events.upper()]), chunks, dtype=dtype)
    assert result.data.shape == (6, 128)
    assert result.data[:, 5] == pytest.approx(floor, abs=0.005)


def test_high_gamma(client):
    result = check_example(client, "high_gamma", EXAMPLES["high_gamma"].noise(2), dtype="float64")
    assert {chunk.data.shape for chunk in result.chunks} == {(4, 64)}
    assert result.stamps[:2] == pytest.approx([-0.04, -0.03])


def test_high_gamma_of_ecog(client, recordings):
    arrays = {
        "reref": pipelines.grid_weights(10, 10),
        "inverse_sd": np.full(6, 0.5),
        "negative_z": np.full(6, -9.0),
    }
    chunks = cut(signal(recordings.ecog_lfp.data.T, 1000.0, ("ch", "time")), 400)
    steps = pipelines.high_gamma(**arrays, selection="3:9")
    result = check(
        client, edited("high_gamma", "32:96", "3:9"), steps, chunks, arrays=arrays, dtype="float64"
    )
    assert result.data.shape == (1900, 6)


def test_ecog_band_power(client):
    result = check_standardised(client, "ecog_band_power", EXAMPLES["ecog_band_power"].noise(1))
    assert {chunk.data.shape for chunk in result.chunks} == {(1, 2, 126)}
    assert result.chunks[0].axes["freq"].data.tolist() == [24, 120]
    assert result.stamps[:2] == pytest.approx([0.02, 0.04])


@pytest.mark.parametrize(
    ("name", "shape", "rate"), [("ecog_lfp", (950, 2, 8), 50), ("eeg_biosemi", (51, 2, 70), 51.2)]
)
def test_ecog_band_power_of_recordings(client, recordings, name, shape, rate):
    result = check_standardised(client, "ecog_band_power", stream_of(recordings[name], 400))
    assert result.data.shape == shape
    assert result.chunks[0].axes["time"].gain == pytest.approx(1 / rate)


def test_ecog_wavelets(client):
    result = check_standardised(client, "ecog_wavelets", EXAMPLES["ecog_wavelets"].noise(0.2))
    assert result.data.shape == (126, 20, 100)


def test_eeg_classifier_with_late_stamps_and_flags(client):
    random = np.random.default_rng(0)
    chunks = []
    for chunk in EXAMPLES["eeg_classifier"].noise(6):
        time = replace(chunk.axes["time"], offset=chunk.axes["time"].offset + random.uniform(0, 0.01))
        flags = labels("time", random.random(50) < 0.1)
        chunks.append(replace(chunk, axes={**chunk.axes, "time": time, "interpolated": flags}))
    # The reference does not thin the flags with the samples.
    result = check_example(client, "eeg_classifier", chunks, ignore=["interpolated"])
    for chunk, output in zip(chunks, result.chunks, strict=True):
        assert output.data.shape == (25, 8)
        assert output.axes["interpolated"].data.tolist() == chunk.axes["interpolated"].data[::2].tolist()


def test_eeg_classifier_of_ecg_before_its_first_nan(client, recordings):
    check_example(client, "eeg_classifier", stream_of(recordings.ecg, 50, 3100))


def check_bands(client, chunks, **options):
    steps = [*pipelines.clean_eeg(), *pipelines.eeg_bands()]
    return check(client, EXAMPLES["eeg_bands_ssvep"].text, steps, chunks, output="bands", **options)


def test_eeg_bands(client):
    result = check_bands(client, EXAMPLES["eeg_bands_ssvep"].noise(6))
    assert result.data.shape == (12, 3, 8)
    assert result.chunks[0].axes["freq"].data.tolist() == [10.5, 21.5, 40]
    assert result.stamps[:2] == pytest.approx([-1.504, -1.008])


def test_eeg_bands_of_recordings(client, recordings):
    check_bands(client, stream_of(recordings.ecg, 100, 3100))
    assert check_bands(client, stream_of(recordings.ecog_lfp, 400)).data.shape == (38, 3, 10)


def test_ssvep(client):
    # After a common average, any one channel is a mix of the others. The reference then correlates with its
    # rounding errors as with one more channel, so its exact answer is the one without that channel.
    steps = [*pipelines.clean_eeg(), SlicerTransformer(selection=":7"), *pipelines.ssvep()]
    example = EXAMPLES["eeg_bands_ssvep"]
    result = check(client, example.text, steps, example.noise(6), output="ssvep")
    assert result.data.shape == (12, 3)
    assert result.stamps[0] == pytest.approx(-3.504)
    assert_close(result.data.sum(axis=1), np.ones(12))


def test_emg_envelope(client):
    result = check_example(client, "emg_envelope", EXAMPLES["emg_envelope"].noise(2))
    assert [chunk.data.shape for chunk in result.chunks] == [(1,)] * 50


def test_emg_envelope_of_emg(client, recordings):
    level = check_example(client, "emg_envelope", stream_of(recordings.emg, 1000)).data
    assert level.shape == (6388,)
    assert level.max() == pytest.approx(101.4, abs=0.05)
    assert np.mean(level > 20) == pytest.approx(0.145, abs=0.0005)
