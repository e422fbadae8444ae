"""Recursive designs against SciPy's: their coefficients, their response, and what they do to a signal."""

import numpy as np
import pytest
import scipy.signal

from support.parity import assert_close, run, stage
from support.streams import signal

RATE = 1000.0
BANDS = [
    ("lowpass", 37.0),
    ("highpass", 310.0),
    ("bandpass", (70.0, 170.0)),
    ("bandpass", (3.0, 420.0)),  # So wide that an odd order has two real poles.
    ("bandstop", (58.0, 62.0)),
    ("bandstop", (20.0, 390.0)),
]


def describe(client, pipeline, rate=RATE):
    (report,) = client.check(pipeline, signal(np.zeros((1, 1)), rate)).stages
    return report


def both_designs(family, order, band, edges, rate=RATE):
    """Our stage, and SciPy's sections."""
    if family == "butter":
        low, high = np.broadcast_to(edges, 2)
        corners = {
            "lowpass": {"cutoff": low},
            "highpass": {"cuton": low},
            "bandpass": {"cuton": low, "cutoff": high},
            "bandstop": {"cuton": high, "cutoff": low},
        }
        sections = scipy.signal.butter(order, edges, band, output="sos", fs=rate)
        return stage("butterworth_filter", order=order, **corners[band]), sections
    decibels = 0.7 if family == "cheby1" else 45
    sections = getattr(scipy.signal, family)(order, decibels, edges, band, output="sos", fs=rate)
    ours = stage(
        "chebyshev_filter", order=order, ripple_tol=decibels, Wn=edges, btype=band, cheby_type=family
    )
    return ours, sections


def from_steady_state(sections, data):
    return scipy.signal.sosfilt(
        sections, data, axis=0, zi=scipy.signal.sosfilt_zi(sections)[..., None] * data[0]
    )[0]


def in_extended_precision(sections, data):
    sections, data = sections.astype(np.longdouble), data.astype(np.longdouble)
    gain_at_zero = np.prod(sections[:, :3].sum(axis=1) / sections[:, 3:].sum(axis=1))
    return (scipy.signal.sosfilt(sections, data - data[0], axis=0) + gain_at_zero * data[0]).astype(float)


@pytest.mark.parametrize(("band", "edges"), BANDS, ids=str)
@pytest.mark.parametrize("family", ["butter", "cheby1", "cheby2"])
def test_every_order_gives_scipys_sections(client, family, band, edges):
    data = np.random.default_rng(0).standard_normal((500, 2)) + 1
    for order in [*range(1, 13), 19]:
        pipeline, sections = both_designs(family, order, band, edges)
        facts = describe(client, pipeline).facts
        assert facts["rate"] == RATE
        np.testing.assert_allclose(np.atleast_2d(facts["sos"]), sections, 1e-10, 1e-12, err_msg=pipeline)
        exact = in_extended_precision(sections, data)
        # A wide band of high order has a great gain between sections, which magnifies SciPy's rounding too.
        scipys_error = np.abs(from_steady_state(sections, data) - exact).max() / exact.std()
        assert_close(run(client, pipeline, [signal(data)]).data, exact, max(1e-9, 10 * scipys_error))


@pytest.mark.parametrize("family", ["butter", "cheby1", "cheby2"])
@pytest.mark.parametrize(
    ("order", "band", "edges"),
    [
        (4, "bandpass", (1, 50)),
        (2, "highpass", 0.1),
        (8, "lowpass", 14990),
        (64, "lowpass", 3000),
        (5, "bandpass", (5000, 10000)),
    ],
)
def test_extreme_designs_have_scipys_response(client, family, order, band, edges):
    pipeline, sections = both_designs(family, order, band, edges, 30000.0)
    frequencies = np.geomspace(0.05, 14999, 300)
    ours = np.atleast_2d(describe(client, pipeline, 30000.0).facts["sos"])
    responses = [scipy.signal.freqz_sos(each, frequencies, fs=30000.0)[1] for each in (ours, sections)]
    # A pole 1e-5 from z = 1 turns the last bit of a coefficient into 1e-6 of the response.
    np.testing.assert_allclose(*responses, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "design"), [("notch", scipy.signal.iirnotch), ("peak", scipy.signal.iirpeak)]
)
def test_resonators(client, kind, design):
    pipeline = stage("comb_filter", fundamental_freq=77, num_harmonics=1, q_factor=9, filter_type=kind)
    np.testing.assert_allclose(
        np.ravel(describe(client, pipeline).facts["sos"]), np.hstack(design(77, 9, RATE)), 1e-13
    )


@pytest.mark.parametrize(
    ("pipeline", "frequency"),
    [
        ("butterworth_filter(order=4, cutoff=50)", 0.01),
        ("butterworth_filter(order=2, cuton=100, cutoff=400)", 250),
        ("filter(coefs={b=[0.1], a=[1, -0.9]})", 0.01),
    ],
)
def test_the_stated_delay_is_the_group_delay_in_the_pass_band(client, pipeline, frequency):
    report = describe(client, pipeline)
    ratio = scipy.signal.sos2tf(np.atleast_2d(report.facts["sos"]))
    (samples,) = scipy.signal.group_delay(ratio, [frequency], fs=RATE)[1]
    assert report.delay == pytest.approx(samples / RATE, 1e-4)


@pytest.mark.parametrize(
    ("settings", "rows"), [({}, 61), ({"settle_cutoff": 1e-4, "max_pad_duration": 0.004}, 120)]
)
def test_zero_phase_states_what_it_holds_back(client, settings, rows):
    report = describe(client, stage("butterworth_zero_phase", order=4, cuton=250, **settings), 30000.0)
    assert (report.facts["held_rows"], report.chunk_sensitive) == (rows, True)
    assert report.delay == pytest.approx(rows / 30000)
