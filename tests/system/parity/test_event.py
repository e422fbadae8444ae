"""The event stages, against the reference."""

from dataclasses import replace

import numpy as np
import pytest
import sparse
from ezmsg.event.binned import BinnedEventAggregator
from ezmsg.event.peak import ThresholdCrossingTransformer
from ezmsg.event.rate import EventRateSettings, Rate
from ezmsg.event.refractory import RefractoryTransformer
from ezmsg.sigproc.math.log import LogTransformer

from support.parity import check, dense, run, stage
from support.streams import FORMS, Form, cut, noise, signal

TWO_DIMENSIONS = [form for form in FORMS if len(form.dims) == 2]


def compare(client, chunks, **settings):
    result = check(
        client, stage("threshold_crossing", **settings), ThresholdCrossingTransformer(**settings), chunks
    )
    assert result.data.any()
    return result


def spikes(seed, dtype="float64", rows=1500, channels=6):
    """Crossings of 1 and of -1 that last from one to a few samples."""
    data = np.random.default_rng(seed).standard_normal((rows + 1, channels))
    data = (data[1:] + data[:-1]) * 0.6
    data[-1] = 0
    return signal(data.astype(dtype))


def as_sparse(message):
    return replace(message, data=sparse.COO.from_numpy(message.data))


def events(dtype, rows=300, channels=5):
    data = noise(rows=rows, ch=channels).data
    return signal((np.where(np.abs(data) > 1.2, data * 10, 0)).astype(dtype))


@pytest.mark.parametrize("form", TWO_DIMENSIONS, ids=str)
@pytest.mark.parametrize("threshold", [-1.1, 0, 0.7])
@pytest.mark.parametrize("refrac_dur", [0, 0.002, 0.003, 0.0125])
def test_threshold_crossing(client, form, threshold, refrac_dur):
    level = threshold * (1000 if form.dtype == "int16" else 1)
    compare(client, cut(noise(form)), threshold=level, refrac_dur=refrac_dur, output_format="dense")


@pytest.mark.parametrize("channels", [1, 2, 63, 64, 65, 130, 256])
def test_threshold_crossing_at_any_width(client, channels):
    chunks = cut(noise(Form("float32"), ch=channels), [1, 0, 130, 30])
    compare(client, chunks, threshold=-1.0, refrac_dur=0.004, output_format="dense")


def test_events_are_sparse_by_default(client):
    assert all(chunk.sparse for chunk in compare(client, cut(noise()), threshold=-1.0).chunks)


@pytest.mark.parametrize("form", TWO_DIMENSIONS, ids=str)
def test_auto_scale(client, form):
    compare(client, cut(noise(form, mean=5)), threshold=1.5, auto_scale_tau=0.05, output_format="dense")


PEAK_OPTIONS = [
    {"min_peak_dur": 0.002},
    {"align_on_peak": True},
    {"return_peak_val": True},
    {"align_on_peak": True, "return_peak_val": True, "min_peak_dur": 0.003},
    {"return_peak_val": True, "auto_scale_tau": 0.2},
]


@pytest.mark.parametrize("options", PEAK_OPTIONS, ids=str)
@pytest.mark.parametrize(("threshold", "refrac_dur", "dtype"), [(1, 0, "float64"), (-1, 0.005, "float32")])
def test_peak_options(client, options, threshold, refrac_dur, dtype):
    """The reference's events depend on the cut. Ours are always those that it finds in one chunk."""
    message = spikes(4, dtype)
    settings = {"threshold": threshold, "refrac_dur": refrac_dur, "max_peak_dur": 0.02, **options}
    whole = compare(client, [message], **settings)
    pieces = run(client, stage("threshold_crossing", **settings), cut(message))
    np.testing.assert_array_equal(pieces.data, whole.data)
    np.testing.assert_allclose(pieces.stamps, whole.stamps, atol=1e-12)


def test_rows_are_held_back_as_in_the_reference(client):
    chunks = cut(spikes(1, channels=1), 50)
    result = compare(
        client, chunks, threshold=1, max_peak_dur=0.02, return_peak_val=True, output_format="dense"
    )
    assert {len(chunk.data) for chunk in result.chunks} > {50}


@pytest.mark.parametrize("dur", [0.002, 0.003, 0.0205])
def test_refractory(client, dur):
    chunks = [as_sparse(chunk) for chunk in cut(events("bool"))]
    result = check(client, stage("refractory", dur=dur), RefractoryTransformer(dur=dur), chunks)
    assert all(chunk.sparse for chunk in result.chunks)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_refractory_keeps_values(client, dtype):
    processor = RefractoryTransformer(dur=0.007)

    def reference(message):
        kept = dense(processor(as_sparse(replace(message, data=message.data != 0))).data)
        return replace(message, data=message.data * kept)

    check(client, "refractory(dur=0.007)", reference, cut(events(dtype)), dtype=dtype)


@pytest.mark.parametrize("fractional", [True, False])
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64"])
def test_rate(client, fractional, dtype):
    settings = {"bin_duration": 0.0125, "fractional": fractional}
    chunks = cut(events(dtype))
    check(client, stage("rate", **settings), Rate(EventRateSettings(**settings)), chunks, dtype="float32")
    chunks = [as_sparse(chunk) for chunk in chunks]
    check(client, stage("rate", **settings), Rate(EventRateSettings(**settings)), chunks, dtype="float64")


@pytest.mark.parametrize(
    ("output_format", "dtype", "floor"), [("sparse", "float64", -307.65), ("dense", "float32", -37.93)]
)
def test_log_of_an_empty_bin(client, output_format, dtype, floor):
    settings = {"threshold": 2.5, "output_format": output_format}
    reference = [
        ThresholdCrossingTransformer(**settings),
        Rate(EventRateSettings()),
        LogTransformer(clip_zero=True),
    ]
    pipeline = stage("threshold_crossing", **settings) + " | rate | log(clip_zero=true)"
    assert check(client, pipeline, reference, cut(noise()), dtype=dtype).data.min() == pytest.approx(
        floor, abs=0.01
    )


@pytest.mark.parametrize("flags", range(8))
def test_binned_event_aggregator(client, flags):
    names = ("scale_output", "fractional", "scale_by_value")
    settings = {"bin_duration": 0.0125, **{name: bool(flags >> i & 1) for i, name in enumerate(names)}}
    streams = [cut(noise(form, rows=60)) for form in FORMS[2:5]]
    for chunks in [*streams, cut(events("bool")), [as_sparse(chunk) for chunk in cut(events("float32"))]]:
        pipeline = stage("binned_event_aggregator", **settings)
        check(client, pipeline, BinnedEventAggregator(**settings), chunks, dtype="float64")


@pytest.mark.parametrize("operation", ["greater", "greater_equal", "less", "less_equal"])
@pytest.mark.parametrize("level", [0, 0.1, -0.5, 1e300, [0, 0.1, -0.1, 0.5, 2]], ids=str)
def test_compare_agrees_with_numpy(client, operation, level):
    """Samples in tenths meet the levels exactly, or in float32 miss them by a rounding."""

    def reference(message):
        return replace(message, data=getattr(np, operation)(message.data, np.array(level)))

    for dtype in ("float32", "float64"):
        message = noise(Form(dtype, ("feat", "time", "ch")))
        data = np.round(message.data, 1)
        data[0, :3, 0] = np.nan, np.inf, -np.inf
        check(
            client,
            stage("compare", level=level, operation=operation),
            reference,
            cut(replace(message, data=data)),
        )


def test_onsets_in_the_emg(client, recordings):
    message = signal(recordings.emg.data, recordings.emg.rate)
    settings = {"threshold": 2200, "refrac_dur": 0.05, "output_format": "dense"}
    compare(client, cut(message, 2000), **settings)
