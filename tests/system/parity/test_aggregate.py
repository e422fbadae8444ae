"""aggregate, ranged_aggregate and binned_aggregate, against the reference."""

from dataclasses import replace

import numpy as np
import pytest
from ezmsg.sigproc.aggregate import AggregateTransformer, RangedAggregateTransformer
from ezmsg.sigproc.aggregate import AggregationFunction as Operation
from ezmsg.sigproc.binned_aggregate import BinnedAggregateTransformer

from support.parity import check, stage
from support.streams import FORMS, Form, cut, labels, noise, signal

OPERATIONS = [operation for operation in Operation if operation != Operation.NONE]
LOCATING = {Operation.ARGMIN, Operation.ARGMAX}
REFERENCES = {
    "aggregate": AggregateTransformer,
    "ranged_aggregate": RangedAggregateTransformer,
    "binned_aggregate": BinnedAggregateTransformer,
}

every_operation = pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.value)


def compare(client, name, chunks, **settings):
    operation = settings.get("operation")
    locates = LOCATING & set(operation if isinstance(operation, tuple) else [operation])
    dtype = "float64" if locates else None
    return check(client, stage(name, **settings), REFERENCES[name](**settings), chunks, dtype=dtype)


def with_axis(message, dim, values):
    return replace(message, axes={**message.axes, dim: labels(dim, values, unit="mm")})


def with_holes(message):
    """NaN in a tenth of the samples and all through one channel, and a few infinities."""
    draws = np.random.default_rng(5).random(message.data.shape)
    data = np.where(draws < 0.1, np.nan, np.where(draws > 0.998, np.inf, message.data))
    data[..., 1] = np.nan
    return replace(message, data=data.astype(message.data.dtype))


@every_operation
def test_aggregate_each_dimension(client, operation):
    for form in FORMS:
        message = with_axis(noise(form, rows=52), "ch", [0.5, 1, 2.5, 3, 7])
        for axis in form.dims:
            compare(client, "aggregate", cut(message), axis=axis, operation=operation)


@every_operation
@pytest.mark.parametrize("holes", [False, True])
def test_aggregate_long_and_wide(client, operation, holes):
    """Sizes on both sides of each choice of method."""
    for dtype, rows, channels, axis in [
        ("float32", 9, 77, "ch"),
        ("float64", 9, 256, "ch"),
        ("float32", 200, 37, "time"),
        ("float64", 201, 70, "time"),
        ("float32", 2500, 3, "time"),
        ("float64", 2501, 2, "time"),
    ]:
        message = with_axis(noise(Form(dtype), rows, ch=channels), "ch", np.arange(channels) ** 1.5)
        if holes and (operation != Operation.TRAPEZOID or axis == "time"):
            message = with_holes(message)
        compare(client, "aggregate", [message], axis=axis, operation=operation)


@every_operation
def test_aggregate_to_a_single_number(client, operation):
    message = noise(Form("float64", ("time",)), rows=500)
    times = np.cumsum(np.random.default_rng(2).uniform(1, 2, 500))
    for variant in (message, with_axis(message, "time", times)):
        compare(client, "aggregate", cut(variant, [333, 2]), axis="time", operation=operation)


@pytest.mark.parametrize("operation", [Operation.MEDIAN, Operation.ARGMAX, Operation.ARGMIN])
def test_ties(client, operation):
    message = signal(np.random.default_rng(3).integers(-2, 3, (3000, 9)).astype("int16"))
    compare(client, "aggregate", cut(message, [2, 3, 16, 17, 64, 65, 2600]), axis="time", operation=operation)


@every_operation
def test_ranged_aggregate(client, operation):
    bands = [(10, 14), (13, 41), (20, 20), (0, 1000)]
    for form in [form for form in FORMS if "feat" in form.dims]:
        chunks = cut(noise(form, rows=52, feat=70))
        compare(client, "ranged_aggregate", chunks, axis="feat", bands=bands, operation=operation)
    chunks = cut(with_axis(noise(rows=52), "ch", [1, 9, 2, 4, 8]))
    compare(client, "ranged_aggregate", chunks, bands=[(1, 2), (4, 9)], operation=operation)


def test_ranged_aggregate_by_labels(client):
    compare(client, "ranged_aggregate", cut(noise()), bands=[("c0", "c2"), ("c2", "d")])


def test_ranged_aggregate_along_the_chunk_dimension(client):
    bands = [(2.5, 2.5105), (2.5195, 2.5405)]
    compare(client, "ranged_aggregate", cut(noise(), 50), axis="time", bands=bands, operation=Operation.MAX)


def test_ranged_aggregate_without_bands(client):
    check(client, "ranged_aggregate", RangedAggregateTransformer(), cut(noise(Form("int16"))), dtype="int16")


@every_operation
def test_binned_aggregate(client, operation):
    for form in FORMS:
        compare(
            client, "binned_aggregate", cut(noise(form, rows=110)), bin_duration=0.0125, operation=operation
        )
    compare(
        client, "binned_aggregate", cut(with_holes(noise(ch=37))), bin_duration=0.005, operation=operation
    )


@pytest.mark.parametrize("seed", range(16))
def test_binned_aggregate_at_random(client, seed):
    generator = np.random.default_rng(seed)
    rate = generator.uniform(100, 30000)
    picked = generator.choice(len(OPERATIONS), generator.integers(1, 4), replace=False)
    compare(
        client,
        "binned_aggregate",
        cut(noise(FORMS[seed % len(FORMS)], 400, rate, seed=seed), generator.integers(0, 90, 7).tolist()),
        bin_duration=generator.uniform(1, 100) / rate,
        fractional=bool(seed % 2),
        operation=tuple(OPERATIONS[i] for i in picked),
        newaxis="statistic",
        axis="time",
    )


@pytest.mark.parametrize("fractional", [True, False])
def test_bins_shorter_than_a_sample(client, fractional):
    settings = {
        "bin_duration": 0.0004,
        "fractional": fractional,
        "operation": (Operation.SUM, Operation.MEAN),
    }
    result = compare(client, "binned_aggregate", cut(noise(rows=60)), **settings)
    assert "short_bins" in [notice.kind for notice in result.replies[0].notices]


@pytest.mark.parametrize("channels", [1, 7, 64, 100])
@pytest.mark.parametrize("operation", [Operation.SUM, Operation.MEAN, Operation.MAX])
def test_bins_of_events(client, channels, operation):
    flags = np.random.default_rng(channels).random((1500, channels)) < np.linspace(1, 0, channels) ** 8
    settings = {"bin_duration": 0.7, "operation": operation}
    chunks = cut(signal(flags), [3, 900, 30])
    check(
        client,
        stage("binned_aggregate", **settings),
        BinnedAggregateTransformer(**settings),
        chunks,
        dtype="float32",
    )


def test_binned_aggregate_passthrough(client):
    reference = BinnedAggregateTransformer(passthrough=True)
    check(client, "binned_aggregate(passthrough=true)", reference, cut(noise(Form("int16"))), dtype="int16")


@pytest.mark.parametrize("operation", [Operation.SUM, Operation.MEAN, Operation.TRAPEZOID])
def test_complex_samples(client, operation):
    chunks = cut(noise(Form("complex64", ("time", "ch", "feat"))))
    compare(client, "aggregate", chunks, axis="feat", operation=operation)
    compare(client, "ranged_aggregate", chunks, axis="feat", bands=[(10, 12), (12, 14)], operation=operation)
    compare(client, "binned_aggregate", chunks, operation=(operation, Operation.SUM))


@pytest.mark.parametrize("recording", ["ecog_lfp", "eeg_biosemi", "emg", "ecg"])
def test_recordings(client, recordings, recording):
    source = recordings[recording]
    chunks = cut(signal(source.data[:8000], source.rate), 997)
    for operation in (Operation.MEAN, Operation.STD, Operation.NANMEDIAN):
        compare(client, "binned_aggregate", chunks, bin_duration=0.125, operation=operation)
        compare(client, "aggregate", chunks, axis="ch", operation=operation)
