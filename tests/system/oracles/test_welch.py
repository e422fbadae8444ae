"""welch beside SciPy's."""

import numpy as np
import pytest
import scipy.signal

import axdsp
from support.parity import stage
from support.whole import notices_of, run_whole


def coloured(rows, channels=35):
    """Its density spans many decades, on a large level."""
    return 3000 + np.random.default_rng(1).standard_normal((rows, channels)).cumsum(0)


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
@pytest.mark.parametrize(
    ("length", "overlap", "window"),
    [(500, 0.5, "hann"), (125, 0.5, "hann"), (134, 0.75, "hamming"), (97, 0, "boxcar"), (2, 0.5, "hamming")],
)
def test_the_whole_stream_gives_scipys_density(length, overlap, window, dtype):
    data = coloured(5011).astype(dtype)
    ours = run_whole(
        stage("welch", window_dur=length / 250, overlap=overlap, window=window), data, 250, offset=3
    )
    frequencies, expected = scipy.signal.welch(
        data.astype(float), 250, window, length, int(length * overlap), axis=0
    )
    (chunk,) = ours.replies[-1].outputs["output"]
    assert (chunk.dims, len(ours.chunks)) == (["time", "freq", "ch"], 1)
    assert chunk.axes["time"].offset == pytest.approx(3)
    np.testing.assert_allclose(chunk.axes["freq"].gain * np.arange(len(frequencies)), frequencies)
    np.testing.assert_allclose(chunk.data[0], expected, rtol=1e-8 if dtype == "float64" else 1e-6, atol=1e-18)


def test_each_stretch_is_averaged_alone_and_the_rest_is_reported():
    data = coloured(3100)
    ours = run_whole("welch(window_dur=1, average_dur=2.8)", data, 250, offset=3)
    expected = scipy.signal.welch(data[:2800].reshape(4, 700, -1), 250, nperseg=250, axis=1)[1]
    np.testing.assert_allclose(ours.data, expected, rtol=1e-8)
    np.testing.assert_allclose(ours.stamps, 3 + 2.8 * np.arange(4))
    assert [notice.values["rows"] for notice in notices_of(ours, "rows_dropped")] == [300]


@pytest.mark.parametrize("window_dur", [0.5, 1, 2])
def test_a_sine_has_its_power_at_any_window(window_dur):
    sine = 3 * np.sin(2 * np.pi * 20.3 * np.arange(5000) / 250)[:, None]
    pipeline = (
        f"welch(window_dur={window_dur}) | ranged_aggregate(axis=freq, bands=[[10, 30]], operation=trapezoid)"
    )
    assert run_whole(pipeline, sine, 250).data.item() == pytest.approx(4.5, rel=1e-3)


def test_a_stream_shorter_than_a_window_is_reported():
    ours = run_whole("welch(window_dur=1)", coloured(100), 250)
    assert not ours.chunks
    assert [notice.values["rows"] for notice in notices_of(ours, "rows_dropped")] == [100]


@pytest.mark.parametrize(
    ("settings", "message"), [("window_dur=0.001", "from 2"), ("window_dur=2, average_dur=1", "at least")]
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(axdsp.Error, match=message):
        run_whole(f"welch({settings})", coloured(10), 250)
