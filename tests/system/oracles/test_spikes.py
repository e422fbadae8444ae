"""detect_peaks and snippets: on planted spikes, and beside SpikeInterface on made-up and real ones."""

import re

import numpy as np
import pytest
import scipy.io.wavfile
from scipy.stats import median_abs_deviation

import axdsp
from support.parity import Run, stage
from support.paths import ROOT
from support.probes import RATE, channel_map, plant_spikes, recording_of
from support.whole import chunks_of, notices_of, row_axis, run_whole


def planted(table, rows=20000, count=60):
    """Noise of 8 microvolts, with spikes at least 5 ms apart."""
    generator = np.random.default_rng(9)
    data = 8 * generator.standard_normal((rows, len(table)))
    times = np.linspace(12, rows - 32, count).astype(int)
    channels = generator.integers(0, len(table), count)
    plant_spikes(data, table, times, channels, size=300)
    return data.astype(np.float32), times, channels


def spikeinterface_peaks(data, table, noise, rate=RATE, **settings):
    from spikeinterface.sortingcomponents.peak_detection import detect_peaks

    peaks = detect_peaks(
        recording_of(data, table, rate),
        "locally_exclusive",
        {"noise_levels": noise, **settings},
        job_kwargs={"progress_bar": False},
    )
    dense = np.zeros_like(data)
    dense[peaks["sample_index"], peaks["channel_index"]] = peaks["amplitude"]
    assert len(peaks) > 10
    return dense


def measured_noise(data):
    return median_abs_deviation(data.astype(float), scale="normal")


@pytest.mark.parametrize("rows", [20000, 9000])
def test_each_planted_spike_gives_one_event(rows):
    """The shorter recording ends before the noise has been measured."""
    table = channel_map(37)
    data, times, channels = planted(table, rows)
    ours = run_whole("detect_peaks(threshold=6)", data, RATE, labels=table, offset=1)
    assert all(chunk.sparse for chunk in ours.chunks)
    np.testing.assert_array_equal(np.nonzero(ours.data), (times, channels))
    np.testing.assert_array_equal(ours.data[times, channels], data[times, channels])
    np.testing.assert_allclose(ours.stamps, 1 + np.arange(rows) / RATE, rtol=0, atol=1e-12)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_the_noise_is_calibration_and_a_flat_channel_is_reported(dtype):
    table = channel_map(8)
    data = planted(table)[0].astype(dtype)
    data[:, 2] = 0
    with axdsp.open("detect_peaks") as session:
        ours = Run([session.process(chunk) for chunk in chunks_of(data, RATE, labels=table)])
        session.finish()
        noise = session.read_state("detect_peaks").blocks["noise"]
    expected = measured_noise(data[:15000])
    np.testing.assert_allclose(np.ravel(noise), np.where(expected > 0, expected, np.inf), rtol=1e-6)
    assert ours.replies[0].uncalibrated and not ours.replies[-1].uncalibrated
    assert "AP2" in notices_of(ours, "flat_channels")[0].message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sign", "threshold", "radius", "milliseconds"),
    [("neg", 5, 50, 1), ("both", 2.5, 70, 0.3), ("pos", 3, 0, 0)],
)
def test_peaks_are_spikeinterfaces(sign, threshold, radius, milliseconds):
    table = channel_map(70)
    data = np.round(planted(table, count=400)[0])  # whole numbers, so that peaks are tied
    noise = np.where(np.arange(70) % 3, 8.0, 10.0)
    settings = {"peak_sign": sign, "detect_threshold": threshold, "radius_um": radius}
    expected = spikeinterface_peaks(data, table, noise, exclude_sweep_ms=milliseconds, **settings)
    pipeline = stage(
        "detect_peaks",
        sign=sign,
        threshold=threshold,
        radius=radius,
        exclude_dur=milliseconds / 1000,
        noise=noise.tolist(),
    )
    for dtype in ("float32", "float64", "int16", "int32"):
        ours = run_whole(pipeline, data.astype(dtype), RATE, labels=table)
        np.testing.assert_array_equal(ours.data, expected)


@pytest.mark.slow
def test_real_spikes_on_a_probe_are_spikeinterfaces(recordings):
    folder = recordings.directory / "spikes_30k_raw"
    table, positions = channel_map(10), np.load(folder / "neuropixel_channels.npy")
    table["x"], table["y"] = positions.T
    raw = np.fromfile(folder / "neuropixel.bin", np.int16).reshape(-1, 10)
    pipeline = """output = input | place_channels(positions=sites) | filtfilt(order=5, cuton=300)
                  peaks = output | detect_peaks(threshold=4)
                  outputs output, peaks"""
    ours = run_whole(pipeline, raw, RATE, arrays={"sites": positions})
    expected = spikeinterface_peaks(ours.data, table, measured_noise(ours.data), detect_threshold=4)
    np.testing.assert_array_equal(Run(ours.replies, "peaks").data, expected)


@pytest.mark.slow
def test_real_sorted_spikes_are_found(recordings):
    folder = recordings.directory / "spikes_20k_wav"
    rate, samples = scipy.io.wavfile.read(folder / "st11_1_2_A8_1.wav")
    sorted_times = np.array((folder / "A8.txt").read_text().splitlines()[3].split(), float) / 1000
    ours = run_whole(
        "filtfilt(cuton=300) | detect_peaks(sign=both, threshold=8, exclude_dur=0.002)",
        samples[:, None],
        rate,
    )
    found = np.nonzero(ours.data)[0] / rate
    near = np.abs(np.subtract.outer(found, 2 + sorted_times)) < 0.0005  # after a lead-in of 2 s
    assert list(near.sum(0)) == [1] * len(sorted_times)
    assert len(found) < 2 * len(sorted_times), "other cells fire too, but less"


@pytest.mark.parametrize("lengths", [30, (701, 1, 2900), 20000])
@pytest.mark.parametrize("radius", [None, 45])
def test_snippets_are_the_waveforms(lengths, radius):
    table = channel_map(12)
    data, times, channels = planted(table)
    pipeline = "peaks = input | detect_peaks(threshold=6); (input, peaks) | " + stage(
        "snippets", radius=radius
    )
    ours = run_whole(pipeline, data, RATE, lengths, labels=table)
    assert sum(notice.values["events"] for notice in notices_of(ours, "events_dropped")) == 2
    times, channels = times[1:-1], channels[1:-1]
    np.testing.assert_allclose(row_axis(ours, "spike"), times / RATE)
    np.testing.assert_array_equal(row_axis(ours, "channel"), channels)
    np.testing.assert_array_equal(row_axis(ours, "label"), table["label"][channels])
    np.testing.assert_array_equal(row_axis(ours, "amplitude"), data[times, channels])
    for snippet, time, channel in zip(ours.data, times, channels, strict=True):
        distances = np.hypot(table["x"] - table["x"][channel], table["y"] - table["y"][channel])
        near = np.argsort(distances, kind="stable")[: (distances <= (radius or 0)).sum()]
        snippet = snippet.reshape(61, -1)
        np.testing.assert_array_equal(snippet[:, : len(near)], data[time - 15 : time + 46, near])
        assert np.isnan(snippet[:, len(near) :]).all()


def test_snippets_refuses_events_on_other_channels():
    pipeline = 'peaks = input | slicer(selection="1:", axis=ch) | detect_peaks; (input, peaks) | snippets'
    with pytest.raises(axdsp.Error, match="on the channels of its first"):
        run_whole(pipeline, np.zeros((5, 3)), RATE, labels=channel_map(3))


def test_the_manuals_page_runs():
    page = (ROOT / "docs" / "neuropixels.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
