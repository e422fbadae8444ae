"""How the LSL bridge finds gaps, smooths stamps and works out units. These need no liblsl."""

import contextlib

import numpy as np
import pytest

import axdsp
from axdsp.lsl.stamps import Timeline
from axdsp.lsl.units import Channel, trace_origins

RATE, PACKET = 1000, 20


def stamped_on_receipt(true_times, seed):
    """Each packet is late by a time of its own, and its rows are dated back from there."""
    delays = np.random.default_rng(seed).uniform(-0.008, 0.008, len(true_times) // PACKET)
    return true_times + np.repeat(delays, PACKET)


def follow(timeline, stamps, seed):
    """Each row's time, when the rows are pulled in random portions."""
    cuts = np.unique(np.random.default_rng(seed).integers(1, len(stamps), len(stamps) // 40))
    return np.concatenate(
        [
            start + np.arange(len(pull[rows])) / RATE
            for pull in np.split(stamps, cuts)
            for rows, start in timeline.runs(pull)
        ]
    )


@pytest.mark.parametrize("tolerance", [None, 0.05])
@pytest.mark.parametrize("drift", [0, 1e-4, -2e-3])
@pytest.mark.parametrize("gap", [1.0, 0.15, -3.0])
def test_stamps_are_smoothed_between_gaps_and_not_across_them(tolerance, drift, gap):
    true_times = 86400 + np.arange(30000) * (1 + drift) / RATE + np.repeat([0, gap], 15000)
    times = follow(Timeline(RATE, tolerance, smooths=True), stamped_on_receipt(true_times, 1), 2)
    errors = np.abs(times - true_times)
    assert errors.max() < 0.009, "never worse than the jitter"
    assert max(errors[3000:15000].max(), errors[18000:].max()) < 0.002
    assert np.flatnonzero(np.abs(np.diff(times)) > 0.05).tolist() == [14999]


def test_small_losses_that_add_up_become_a_gap():
    true_times = np.arange(20000) / RATE
    true_times[10000:] += 0.04 * np.minimum(np.arange(10000) // 100 + 1, 5)
    errors = np.abs(follow(Timeline(RATE, 0.05, smooths=True), true_times, 3) - true_times)
    assert errors[14000:].max() < 0.01


def test_unsmoothed_stamps_are_followed_across_every_jump():
    stamps = np.arange(2000) / RATE + np.repeat(np.cumsum([0, 0.02, 1, -0.5]), 500)
    np.testing.assert_allclose(follow(Timeline(RATE, None, smooths=False), stamps, 4), stamps, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("", "uV"),
        ("common_rereference | butterworth_filter(order=2, cutoff=9) | downsample(factor=2)", "uV"),
        ("pow | binned_aggregate(operation=[mean, nanmax])", "uV^2"),
        ("pow(exponent=2) | ewma | pow(exponent=0.5)", "uV"),
        ("binned_aggregate(operation=argmax)", ""),
        ("scale(scale=1e-6)", ""),
        ("log | adaptive_standard_scaler | ewma", "normalized"),
        ("threshold_crossing | rate", "Hz"),
        ("square = pow; (input, square) | concat(axis=ch)", ""),
        ("smooth = ewma; (input, smooth) | difference | abs", "uV"),
    ],
)
def test_a_unit_is_given_only_where_it_is_certain(text, unit):
    origin = trace_origins(text, ["input"])["output"]
    described = origin.describe(["C3", "new"], {"input": [Channel("C3", "uV", "EEG")]})
    assert described == [Channel("C3", unit, "EEG"), Channel("new", unit, "EEG")]


def test_every_output_of_every_example_has_an_origin(client):
    for text in (example for processor in client.processors() for example in processor.examples):
        with contextlib.suppress(axdsp.Error), client.open(text) as session:  # Some need arrays.
            origins = trace_origins(text, session.inputs)
            assert all(origins[name].inputs for name in session.outputs), text


def test_a_mix_of_unlike_channels_has_no_unit_or_type():
    inputs = {"input": [Channel("C3", "uV", "EEG"), Channel("x", "m/s", "Speed")]}
    described = trace_origins("pow", ["input"])["output"].describe(["x", "mix"], inputs)
    assert described == [Channel("x", "(m/s)^2", "Speed"), Channel("mix")]
