"""Window, Kaiser, Remez, minimum-phase and wavelet designs, against SciPy and PyWavelets."""

import numpy as np
import pytest
import pywt
import scipy.signal

from support.parity import assert_close, run, stage
from support.streams import signal

RATE = 1000.0
WINDOWS = [
    *("boxcar", "hamming", "hann", "bartlett", "blackman", "triang", "flattop", "parzen", "bohman"),
    *("blackmanharris", "nuttall", "barthann", "cosine", "lanczos", "tukey", 7.5),
    *(("kaiser", 14), ("gaussian", 5), ("tukey", 0.3), ("tukey", 0), ("tukey", 2)),
    *(("general_hamming", 0.6), ("chebwin", 70)),
]
WAVELETS = [
    *("morl", "mexh", "cmor1.5-1.0", "cmor0.7-2.3", "shan1.5-1.0", "fbsp2-1.5-1.0", "fbsp3-0.4-1.1"),
    *("cmor", "shan", "fbsp"),
    *(f"{family}{order}" for family in ("gaus", "cgau") for order in range(1, 9)),
]


def describe(client, processor, **settings):
    (report,) = client.check(stage(processor, **settings), signal(np.zeros((1, 1)), RATE)).stages
    return report


def taps_of(client, processor, **settings):
    return np.ravel(describe(client, processor, **settings).facts["taps"])


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_windows(client, window):
    for count, cutoff, pass_zero in [(33, 200, False), (40, [100, 220], False), (21, [50, 150, 300], True)]:
        ours = taps_of(client, "fir_filter", order=count, cutoff=cutoff, pass_zero=pass_zero, window=window)
        assert_close(
            ours, scipy.signal.firwin(count, cutoff, window=window, pass_zero=pass_zero, fs=RATE), 1e-12
        )


@pytest.mark.parametrize("ripple", [8, 15, 21, 35, 50, 65, 140])
def test_kaiser(client, ripple):
    for width in (3, 25, 110):
        count, beta = scipy.signal.kaiserord(ripple, width / (RATE / 2))
        expected = scipy.signal.firwin(count | 1, 180, window=("kaiser", beta), scale=False, fs=RATE)
        report = describe(client, "kaiser_filter", cutoff=180, ripple=ripple, width=width)
        assert_close(np.ravel(report.facts["taps"]), expected, 1e-12)
        assert report.delay == pytest.approx(len(expected) // 2 / RATE)


@pytest.mark.parametrize("seed", range(40))
def test_remez(client, seed):
    random = np.random.default_rng(seed)
    order = 2 * int(random.integers(15, 150))
    transition = random.uniform(1, 3) * RATE / order / 2
    low, high = random.uniform(70, 150), random.uniform(300, 420)
    passing, below, above = random.uniform(0.3, 3, 3)
    shared = {"order": order, "weight_pass": passing, "weight_stop_lo": below, "weight_stop_hi": above}
    three_bands = [0, low - transition, low, high, high + transition, 500], [0, 1, 0], [below, passing, above]
    corners, (edges, gains, weights) = [
        ({"cutoff": low}, ([0, low, low + transition, 500], [1, 0], [passing, above])),
        ({"cuton": high}, ([0, high - transition, high, 500], [0, 1], [below, passing])),
        ({"cuton": low, "cutoff": high}, three_bands),
        (
            {"cuton": high, "cutoff": low},
            ([0, low, low + transition, high - transition, high, 500], [1, 0, 1], [passing, above, passing]),
        ),
        (None, three_bands),
    ][seed % 5]
    if corners:
        ours = taps_of(client, "parks_mcclellan_fir", transition=transition, **corners, **shared)
    else:
        band = {"f_lo": low - transition, "trans_lo": transition, "f_hi": high, "trans_hi": transition}
        ours = taps_of(client, "fir_hilbert_filter", **band, **shared)
    kind = "bandpass" if corners else "hilbert"
    assert_close(
        ours, scipy.signal.remez(order + 1, edges, gains, weight=weights, type=kind, fs=RATE, maxiter=100)
    )


def test_remez_states_its_ripple(client):
    facts = describe(client, "parks_mcclellan_fir", order=60, cutoff=100, transition=40).facts
    _, stop_band = scipy.signal.freqz(np.ravel(facts["taps"]), worN=np.linspace(140, 500, 4000), fs=RATE)
    # The ripple is measured on the design's grid, which misses the very peaks.
    assert facts["ripple"] == pytest.approx(np.abs(stop_band).max(), 0.03)


def test_remez_converges_where_scipy_stops_short(client):
    edges, frequencies = [0, 378.1, 388.1, 501.2, 511.2, 1000], np.linspace(0, 378.1, 2000)
    pipeline = "parks_mcclellan_fir(order=86, cuton=511.2, cutoff=378.1)"
    ours = np.ravel(client.check(pipeline, signal(np.zeros((1, 1)), 2000.0)).stages[0].facts["taps"])
    theirs = scipy.signal.remez(87, edges, [1, 0, 1], fs=2000)
    frequencies = np.concatenate([frequencies, np.linspace(511.2, 1000, 2000)])
    errors = [
        np.abs(np.abs(scipy.signal.freqz(taps, 1, frequencies, fs=2000)[1]) - 1).max()
        for taps in (ours, theirs)
    ]
    assert errors[0] < 0.2 < errors[1]


@pytest.mark.parametrize("order", [600, 2000])
def test_remez_with_far_more_taps_than_it_needs(client, order):
    report = describe(client, "parks_mcclellan_fir", order=order, cutoff=100, transition=30)
    frequencies, response = scipy.signal.freqz(np.ravel(report.facts["taps"]), worN=4096, fs=RATE)
    outside = (frequencies <= 100) | (frequencies >= 130)
    np.testing.assert_allclose(np.abs(response)[outside], frequencies[outside] <= 100, atol=2e-6)
    assert report.delay == pytest.approx(order / 2 / RATE)


def test_hilbert_turns_a_sine_into_a_cosine_and_the_envelope_is_flat(client):
    settings = {"order": 200, "f_lo": 10, "trans_lo": 20, "f_hi": 300, "trans_hi": 20}
    phase = 2 * np.pi * 80 * np.arange(600)[:, None] / RATE
    shifted = run(client, stage("fir_hilbert_filter", **settings), [signal(3 * np.sin(phase))]).data
    envelope = run(client, stage("fir_hilbert_envelope", **settings), [signal(3 * np.sin(phase))]).data
    np.testing.assert_allclose(shifted[200:], 3 * np.cos(phase[100:-100]), atol=0.01)
    np.testing.assert_allclose(envelope[200:], 3, atol=0.01)


@pytest.mark.parametrize("count", [11, 51, 151])
def test_minimum_phase(client, count):
    kernel = scipy.signal.remez(count, [0, 0.2, 0.2 + 2 / count, 0.5], [1, 0])
    ours = taps_of(client, "filterbank", kernels=[kernel], min_phase="homomorphic")
    assert_close(ours, scipy.signal.minimum_phase(kernel, "homomorphic"))
    ours = taps_of(client, "filterbank", kernels=[kernel], min_phase="hilbert")
    # This method takes the logarithm of a difference that should be zero, and so of rounding errors.
    assert_close(ours, scipy.signal.minimum_phase(kernel, "hilbert"), 1e-2)


@pytest.mark.filterwarnings("ignore:Wavelets .*without parameters")
@pytest.mark.parametrize("wavelet", WAVELETS)
def test_wavelets_are_pywavelets_but_causal(client, wavelet):
    data = np.random.default_rng(0).standard_normal(1200)
    data[-400:] = 0
    scales = [12.3, 4.0, 2.5]
    result = run(client, stage("cwt", scales=scales, wavelet=wavelet), [signal(data[:, None])])
    np.testing.assert_allclose(
        result.chunks[0].axes["freq"].data, RATE * pywt.scale2frequency(wavelet, np.array(scales), 10)
    )
    lengths = describe(client, "cwt", scales=scales, wavelet=wavelet).facts["lengths"]
    for ours, theirs, length in zip(
        result.data[0], pywt.cwt(data, scales, wavelet, precision=10)[0], lengths, strict=True
    ):
        lag = (int(length) - 1) // 2
        assert_close(ours[lag:], theirs[:-lag])
