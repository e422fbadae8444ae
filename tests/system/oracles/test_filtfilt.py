"""filtfilt beside SciPy's sosfiltfilt on the whole recording, and the notices of filters that mislead."""

import numpy as np
import pytest
from scipy.signal import butter, sosfiltfilt

import axdsp
from support.parity import stage
from support.whole import chunks_of, notices_of, rms, run_whole, worst_error


def drifting(rows, rate, channels=3, seed=0):
    """Noise on a random walk, a ramp, mains hum and a level of 10,000."""
    generator, times = np.random.default_rng(seed), np.arange(rows)[:, None] / rate
    walk = generator.standard_normal((rows, channels)).cumsum(0)
    return (
        1e4 + walk + 20 * times + 30 * np.sin(2 * np.pi * 50 * times) + generator.standard_normal(walk.shape)
    )


def scipy_filtfilt(data, rate, order, cuton=None, cutoff=None, **options):
    if cuton and cutoff:
        band = sorted([cuton, cutoff]), "bandpass" if cuton < cutoff else "bandstop"
    else:
        band = cuton or cutoff, "highpass" if cuton else "lowpass"
    return sosfiltfilt(butter(order, *band, fs=rate, output="sos"), data.astype(float), axis=0, **options)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("rate", "seconds", "design"),
    [
        (2048, 40, {"order": 4, "cuton": 1}),
        (256, 400, {"order": 4, "cuton": 0.1}),
        (1000, 120, {"order": 2, "cuton": 0.1, "cutoff": 40}),
        (160, 60, {"order": 4, "cuton": 1, "cutoff": 30}),
        (1000, 20, {"order": 1, "cuton": 2}),
        (1000, 10, {"order": 3, "cuton": 53, "cutoff": 47}),
        (1000, 10, {"order": 7, "cutoff": 20}),
        (1000, 1, {"order": 1, "cutoff": 250}),
        (30000, 1, {"order": 5, "cuton": 300}),
        (1000, 40, {"order": 16, "cuton": 8, "cutoff": 12}),
    ],
    ids=str,
)
def test_it_equals_scipy_to_both_ends(rate, seconds, design, dtype):
    data = drifting(rate * seconds, rate).astype(dtype)
    ours = run_whole(stage("filtfilt", **design), data, rate, offset=7.0)
    assert len(ours.chunks) > 1, "the recording is too short to be filtered in blocks"
    assert ours.data.dtype == dtype
    assert worst_error(ours.data, scipy_filtfilt(data, rate, **design)) < 1e-5
    np.testing.assert_allclose(ours.stamps, 7 + np.arange(len(data)) / rate, rtol=0, atol=1e-9)


@pytest.mark.parametrize("accuracy", [1e-2, 1e-9])
def test_accuracy_bounds_the_error(accuracy):
    data = drifting(20000, 500)
    ours = run_whole(stage("filtfilt", cuton=3, accuracy=accuracy), data, 500).data
    assert worst_error(ours, scipy_filtfilt(data, 500, 4, 3)) < accuracy


@pytest.mark.parametrize("rows", [1, 2, 9, 15, 16, 17, 300])
def test_a_short_recording_is_extended_by_what_it_has(rows):
    data = drifting(rows, 1000)
    expected = scipy_filtfilt(data, 1000, 4, cutoff=30, padlen=min(rows - 1, 15))
    assert worst_error(run_whole("filtfilt(cutoff=30)", data, 1000, 4).data, expected) < 1e-9


def test_any_cut_gives_the_same_bits():
    data = drifting(9000, 1000).astype(np.float32)
    results = [run_whole("filtfilt(cuton=10)", data, 1000, lengths).data for lengths in (9000, 7, (1, 2500))]
    assert results[0].tobytes() == results[1].tobytes() == results[2].tobytes()


def test_the_stated_delay_is_the_longest_wait():
    chunks = list(chunks_of(drifting(1500, 1000), 1000, 1))
    with axdsp.connect("embedded") as client, client.open("filtfilt(cuton=100)") as session:
        given = np.cumsum(
            [sum(len(out.data) for out in session.process(c).outputs["output"]) for c in chunks]
        )
        (checked,) = client.check("filtfilt(cuton=100)", chunks[0]).stages
    assert checked.delay == pytest.approx((np.arange(1, 1501) - given).max() / 1000)


def test_a_hole_spoils_only_itself():
    data = drifting(6000, 1000)
    holed = data.copy()
    holed[3000, 1] = np.nan
    ours, expected = run_whole("filtfilt(cuton=20)", holed, 1000).data, scipy_filtfilt(data, 1000, 4, 20)
    np.testing.assert_array_equal(np.isnan(ours), np.isnan(holed))
    far = np.abs(np.arange(6000) - 3000) > 500
    assert worst_error(ours[far], expected[far]) < 1e-5


def test_a_real_recording_with_a_large_level(recordings):
    eeg = recordings.eeg_biosemi
    ours = run_whole("filtfilt(cuton=1, cutoff=30)", eeg.data, eeg.rate, 100).data
    assert worst_error(ours, scipy_filtfilt(eeg.data, eeg.rate, 4, 1, 30)) < 1e-5


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("filtfilt", "needs cuton"),
        ("filtfilt(cuton=600)", "Nyquist"),
        ("filtfilt(order=1, cuton=1e-5)", "downsample first"),
    ],
)
def test_bad_settings_are_refused(pipeline, message):
    with pytest.raises(axdsp.Error, match=message):
        run_whole(pipeline, np.zeros((10, 2)), 1000)


def test_butterworth_zero_phase_is_far_from_scipy_and_points_to_filtfilt():
    data = drifting(40000, 2048)
    ours = run_whole("butterworth_zero_phase(order=4, cuton=1)", data, 2048, 256)
    expected = scipy_filtfilt(data, 2048, 4, 1)
    assert rms((ours.data[:30000] - expected[:30000])[10000:]) > 0.1 * rms(expected)
    (notice,) = notices_of(ours, "not_filtfilt")
    assert "use filtfilt" in notice.message


@pytest.mark.parametrize(
    ("processor", "cutoff"),
    [
        ("butterworth_filter", "cutoff=30"),
        ("butterworth_zero_phase", "cuton=1"),
        ("chebyshev_filter", "Wn=30"),
        ("fir_filter", "cutoff=30"),
        ("kaiser_filter", "cutoff=30"),
        ("parks_mcclellan_fir", "cutoff=30"),
    ],
)
def test_a_cutoff_that_does_nothing_gets_a_notice(processor, cutoff):
    data = drifting(50, 1000)
    ours = run_whole(f"{processor}({cutoff})", data, 1000, 10)
    np.testing.assert_array_equal(ours.data, data)
    assert len(notices_of(ours, "no_filter")) == 1
    assert not notices_of(run_whole(processor, data, 1000), "no_filter")
