"""The two-input stages against the reference."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest
from ezmsg.baseproc.util.message import SampleTriggerMessage
from ezmsg.sigproc.align import AlignAlongAxisProcessor, AlignAlongAxisSettings
from ezmsg.sigproc.concat import ConcatProcessor, ConcatSettings
from ezmsg.sigproc.math.add import AddProcessor
from ezmsg.sigproc.math.difference import DifferenceProcessor
from ezmsg.sigproc.merge import MergeProcessor, MergeSettings
from ezmsg.sigproc.resample import ResampleProcessor, ResampleSettings
from ezmsg.sigproc.resampleconcat import ResampleConcatProcessor, ResampleConcatSettings
from ezmsg.sigproc.rollingscaler import RollingScalerProcessor, RollingScalerSettings
from ezmsg.sigproc.sampler import SamplerSettings, SamplerTransformer

from support.parity import Run, assert_close, assert_same_description, check, run, stage, widen
from support.streams import FORMS, Form, cut, labels, noise
from support.two_inputs import interleave, run_events

WITH_CHANNELS = [form for form in FORMS if "ch" in form.dims]


def by_arrival(processor, a, b):
    async def pair_all():
        results = []
        for left, right in zip(a, b, strict=True):
            processor.push_a(widen(left))
            processor.push_b(widen(right))
            results.append(await processor.__acall__())
        return results

    return asyncio.run(pair_all())


def assert_same_chunks(ours, theirs, ignore=()):
    assert theirs
    for actual, expected in zip(ours, theirs, strict=True):
        assert_same_description(actual, expected, ignore)
        assert_close(actual.data, expected.data)


def assert_same_stream(ours, theirs):
    """For stages whose chunks end at other rows than the reference's: the last row may be still to come."""
    theirs = [message for message in theirs if message is not None and message.data.size]
    axis = theirs[0].dims.index("time")
    expected = np.concatenate([message.data for message in theirs], axis)
    count = expected.shape[axis]
    assert count <= len(ours.stamps) <= count + 1
    assert_close(ours.data.take(range(count), axis), expected)
    assert_same_description(
        replace(ours.chunks[0], data=expected), replace(theirs[0], data=expected), ["time"]
    )
    starts = np.cumsum([0] + [message.data.shape[axis] for message in theirs[:-1]])
    times = [getattr(m.axes["time"], "offset", None) or m.axes["time"].data[0] for m in theirs]
    np.testing.assert_allclose(ours.stamps[starts], times, rtol=0, atol=1e-9)


@pytest.mark.parametrize("form", WITH_CHANNELS, ids=str)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"relabel_axis": False, "new_key": "both", "align_axis": "time"},
        {"axis": "side", "label_a": "left", "label_b": "right", "assert_identical_shared_axes": True},
    ],
    ids=str,
)
def test_concat(client, form, settings):
    a, b = cut(noise(form)), cut(noise(form, seed=1, ch=5 if "axis" in settings else 3))
    ours = run_events(client, stage("concat", **settings), interleave(a, b))
    assert_same_chunks(ours.chunks, by_arrival(ConcatProcessor(ConcatSettings(**settings)), a, b))
    assert ours.data.dtype == form.dtype


def channel_map(**columns):
    table = np.rec.fromarrays(
        [np.array(c, "U16" if isinstance(c[0], str) else None) for c in columns.values()]
    )
    table.dtype.names = tuple(columns)
    return replace(labels("ch", []), data=np.asarray(table).view(table.dtype.descr))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (channel_map(label=["p", "q"], x=[1.0, 2.0]), channel_map(label=["r", "s"], bank=["A", "B"])),
        (channel_map(x=[1.0, 2.0]), channel_map(x=[3.0, 4.0])),
        (labels("ch", [10.0, 10.5]), labels("ch", [1, 2])),
    ],
)
def test_concat_joins_maps_and_makes_columns_of_attrs_that_differ(client, left, right):
    def side(axis, **attrs):
        message = noise(ch=2)
        return cut(replace(message, axes={**message.axes, "ch": axis}, attrs={"subject": "S1", **attrs}))

    a, b = side(left, device="A", gain=0.25, ok=True), side(right, device="B", gain=1, serial=7)
    ours = run_events(client, "concat", interleave(a, b))
    assert_same_chunks(ours.chunks, by_arrival(ConcatProcessor(ConcatSettings()), a, b))


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize(("name", "reference"), [("add", AddProcessor), ("difference", DifferenceProcessor)])
@pytest.mark.parametrize("channels", [5, 1])
def test_add_and_difference(client, form, name, reference, channels):
    a, b = cut(noise(form)), cut(noise(form, seed=1, ch=channels))
    assert_same_chunks(run_events(client, name, interleave(a, b)).chunks, by_arrival(reference(), a, b))


def unequal_streams(form):
    """b starts 40 rows later, and is cut differently."""
    return interleave(cut(noise(form)), cut(noise(form, seed=1, ch=3, offset=2.54), (29, 3)))


@pytest.mark.parametrize("form", WITH_CHANNELS, ids=str)
def test_align_along_axis(client, form):
    events = unequal_streams(form)
    ours = run_events(client, "align_along_axis", events, "x, y")
    reference = AlignAlongAxisProcessor(settings=AlignAlongAxisSettings())
    pairs = [(reference if name == "a" else reference.push_b)(chunk) for name, chunk in events]
    for side, name in enumerate("xy"):
        assert_same_chunks(Run(ours.replies, name).chunks, [pair[side] for pair in pairs if pair])


@pytest.mark.parametrize("form", WITH_CHANNELS, ids=str)
def test_merge(client, form):
    events = unequal_streams(form)
    ours = run_events(client, "merge(label_a=_tc, label_b=_sbp)", events)
    reference = MergeProcessor(MergeSettings(label_a="_tc", label_b="_sbp"))
    merged = [(reference if name == "a" else reference.push_b)(chunk) for name, chunk in events]
    assert_same_chunks(ours.chunks, [message for message in merged if message is not None])


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("rate", [441.0, 1713.3])
def test_resample_to_a_rate(client, form, rate):
    chunks = cut(noise(form), 50)
    reference = ResampleProcessor(settings=ResampleSettings(resample_rate=rate))
    ours = run(client, stage("resample", resample_rate=rate), chunks)
    assert_same_stream(ours, [reference.send(widen(chunk)) for chunk in chunks])


def irregular(message, seed):
    axis = message.axes["time"]
    steps = np.arange(len(message.data)) + np.random.default_rng(seed).uniform(-0.3, 0.3, len(message.data))
    return replace(
        message, axes={**message.axes, "time": labels("time", axis.offset + axis.gain * steps, "s")}
    )


@pytest.mark.parametrize("fill_value", ["extrapolate", "last", 7.5])
@pytest.mark.parametrize("jitter", ["", "signal", "reference"])
def test_resample_to_a_reference(client, fill_value, jitter):
    source, clock = noise(), noise(rows=100, rate=317.0, ch=2, offset=2.4951)
    source = irregular(source, 1) if jitter == "signal" else source
    clock = irregular(clock, 2) if jitter == "reference" else clock
    events = interleave(cut(source, 50), cut(clock, 17))
    settings = {"fill_value": fill_value, "output_reference": True}
    ours = run_events(client, stage("resample", **settings), events, "x, y")
    reference, resampled, passed = ResampleProcessor(settings=ResampleSettings(**settings)), [], []
    for name, chunk in events:
        (reference if name == "a" else reference.push_reference)(chunk)
        resampled.append(next(reference))
        passed.append(reference.state.reference_output)
    assert_same_stream(ours, resampled)
    assert_same_stream(Run(ours.replies, "y"), passed)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_resample_concat(client, dtype):
    form = Form(dtype)
    events = interleave(cut(noise(form, rows=100, rate=317.0, ch=2, offset=2.5003), 17), cut(noise(form), 50))
    reference, joined = ResampleConcatProcessor(ResampleConcatSettings()), []
    for name, chunk in events:
        (reference.push_reference if name == "a" else reference.push_signal)(widen(chunk))
        joined.append(next(reference))
    assert_same_stream(run_events(client, "resample_concat", events), joined)


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("estimate_alignment", [True, False])
def test_sampler(client, form, estimate_alignment):
    settings = {
        "buffer_dur": 0.15,
        "period": (-0.01, 0.04),
        "value": "rest",
        "estimate_alignment": estimate_alignment,
    }
    events = [("a", chunk) for chunk in cut(noise(form), 25)]
    events.insert(7, ("b", SampleTriggerMessage(2.6804, (-0.05, 0.0205), 3)))
    events.insert(2, ("b", SampleTriggerMessage(2.56)))
    reference = SamplerTransformer(settings=SamplerSettings(**settings))
    # The reference's epochs are views of a ring that it goes on writing.
    epochs = [replace(epoch, data=epoch.data.copy()) for _, message in events for epoch in reference(message)]
    ours = run_events(client, stage("sampler", **settings), events)
    assert len(epochs) == 2
    assert_same_chunks(ours.chunks, epochs, ["attrs"])
    for actual, expected in zip(ours.chunks, epochs, strict=True):
        trigger = expected.attrs["trigger"]
        fields = {
            "timestamp": pytest.approx(trigger.timestamp),
            "period": list(trigger.period),
            "value": trigger.value,
        }
        assert actual.attrs == {**expected.attrs, "trigger": fields}


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"k_samples": 3, "clip": 1.5},
        {"k_samples": None, "min_samples": 40, "clip": None},
        {"window_size": 0.008, "min_seconds": 0.004},
        {"k_samples": 50, "min_samples": 30, "artifact_z_thresh": 2.5},
    ],
    ids=str,
)
def test_rolling_scaler_on_its_signal(client, dtype, settings):
    settings = {**settings, "update_with_signal": True}
    reference = RollingScalerProcessor(settings=RollingScalerSettings(**settings))
    check(client, stage("rolling_scaler", **settings), reference, cut(noise(Form(dtype), rows=2000, mean=3)))


def test_rolling_scaler_on_its_second_input(client):
    events = interleave(cut(noise(), 30), cut(noise(seed=1, mean=2), 20))
    reference = RollingScalerProcessor(settings=RollingScalerSettings(k_samples=4))
    scaled = [(reference if name == "a" else reference.partial_fit)(chunk) for name, chunk in events]
    ours = run_events(client, "rolling_scaler(k_samples=4)", events)
    assert_same_chunks(ours.chunks, [message for message in scaled if message is not None])
