"""Where a stage departs from the reference over a type, a layout or an update, as docs/from-ezmsg.md says."""

import re
from dataclasses import replace

import numpy as np
import pytest
import scipy.signal

import axdsp
from support.parity import assert_close, run, stage
from support.paths import ROOT
from support.streams import Form, cut, labels, noise, signal, with_channel_map
from support.two_inputs import interleave, run_events


def with_axes(message, **axes):
    return replace(message, axes={**message.axes, **axes})


def test_an_undeclared_time_is_not_taken_for_channels(client):
    message = replace(noise(Form("float64", ("ch", "time"))), stream_dim=None)
    (chunk,) = run(client, "common_rereference", [message]).chunks
    assert_close(chunk.data, message.data - message.data.mean(axis=0))


@pytest.mark.parametrize("pipeline", ["binned_aggregate", "binned_event_aggregator", "ewma"])
def test_no_rate_is_made_up(client, pipeline):
    with pytest.raises(axdsp.Error, match="needs a rate"):
        run(client, pipeline, [replace(noise(), axes={})])


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [
        ("diff", [0, 0, -1, 1]),
        ("aggregate(axis=time, operation=trapezoid)", [2]),
        ("quantize(max_val=5)", [51, 51, 0, 51]),
    ],
)
def test_bool_counts_as_0_and_1(client, pipeline, expected):
    message = signal(np.array([[True], [True], [False], [True]]), 1.0)
    assert run(client, pipeline, [message]).data.ravel().tolist() == expected


@pytest.mark.parametrize(
    "pipeline",
    [
        "clip(min=0)",
        "threshold_crossing",
        "adaptive_standard_scaler",
        "common_rereference(mode=median)",
        "aggregate(axis=ch, operation=std)",
        "binned_aggregate(operation=max)",
    ],
)
def test_complex_samples_have_no_order(client, pipeline):
    chunks = [noise(Form("complex64"))]
    with pytest.raises(axdsp.Error, match="complex"):
        run(client, pipeline, chunks)
    assert run(client, f"abs | {pipeline}", chunks).chunks


def test_a_stage_that_passes_data_on_reports_resets(client):
    message = noise()
    assert run(client, "butterworth_filter", [message, replace(message, key="s2")]).reset_points() == [0, 1]


def test_a_setting_that_is_not_live_resets_and_says_so(client):
    first, second = cut(noise(), 150)
    text = "chebyshev_filter(order=2, ripple_tol=20, Wn=50, cheby_type={})"
    with client.open(text.format("cheby1")) as session:
        session.process(first)
        (reset,) = session.update("chebyshev_filter", cheby_type="cheby2").resets
        (after,) = session.process(second).outputs["output"]
    assert reset.reason == "settings"
    np.testing.assert_array_equal(after.data, run(client, text.format("cheby2"), [second]).data)


def test_integers_that_follow_floats_start_a_window_afresh(client):
    text = "window(window_dur=0.004, window_shift=0.004, zero_pad_until=none)"
    chunks = [signal(np.full((6, 1), 0.5)), signal(np.full((4, 1), 7, np.int16), offset=0.006)]
    reply = run(client, text, chunks).replies[1]
    assert [reset.reason for reset in reply.resets] == ["dtype"]
    assert reply.outputs["output"][0].data.ravel().tolist() == [7] * 4


def test_bands_along_time_follow_a_new_length(client):
    chunks = cut(noise(rows=100), [10, 90])
    result = run(client, "ranged_aggregate(axis=time, bands=[[-inf, inf]])", chunks)
    for ours, chunk in zip(result.chunks, chunks, strict=True):
        assert_close(ours.data, chunk.data.mean(axis=0, keepdims=True))


def test_scipys_hilbert_minimum_phase_is_no_steadier_than_our_agreement_with_it(client):
    kernel = scipy.signal.firwin(31, 0.2, window=("kaiser", 2))
    generator = np.random.default_rng(0)
    nudged = [kernel * (1 + 2e-16 * generator.integers(-2, 3, 31)) for _ in range(20)]
    theirs = np.array([scipy.signal.minimum_phase(each, "hilbert") for each in nudged])
    spread = np.ptp(theirs, axis=0).max()
    impulse = signal(np.eye(16, 1))
    ours = run(client, stage("filterbank", kernels=[kernel], min_phase="hilbert"), [impulse]).data.ravel()
    assert 1e-5 < spread < 1e-2
    assert np.abs(ours - theirs).max(axis=1).min() < spread


@pytest.mark.parametrize("dims", [("ch", "time"), ("ch", "time", "feat")], ids=str)
def test_rolling_scaler_works_along_time_wherever_it_is(client, dims):
    first, second = cut(noise(Form("float64", dims), mean=3), 150)
    result = run(client, "rolling_scaler(update_with_signal=true)", [first, second])
    expected = (second.data - first.data.mean(axis=1, keepdims=True)) / first.data.std(axis=1, keepdims=True)
    assert_close(result.chunks[1].data, expected)


def concat(client, a, b):
    (chunk,) = run_events(client, "concat", interleave([a], [b])).chunks
    return chunk


def test_concat_keeps_labels_beside_a_channel_map(client):
    chunk = concat(client, noise(ch=2), with_channel_map(noise(ch=2)))
    assert chunk.axes["ch"].data["label"].tolist() == ["c0_a", "c1_a", "A1_b", "A2_b"]


def test_concat_drops_coordinates_that_cover_one_side(client):
    a = with_axes(noise(ch=2), bank=labels("ch", "AB"))
    assert set(concat(client, a, replace(a, axes={"time": a.axes["time"]})).axes) == {"time"}


def test_concat_keeps_attrs_that_differ_on_a_linear_axis(client):
    a = replace(noise(Form("float64", ("time", "feat")), feat=2), attrs={"device": "A"})
    events = interleave([a], [replace(a, attrs={"device": "B"})])
    (chunk,) = run_events(client, "concat(axis=feat)", events).chunks
    assert chunk.axes["feat"].data["device"].tolist() == ["A", "A", "B", "B"]


def test_the_manual_lists_every_kind_of_notice():
    sources = "".join(
        path.read_text() for folder in ("processors", "server") for path in (ROOT / folder).rglob("*.c")
    )
    given = re.findall(
        r'(?:ax_notify\(\s*stage,|ax_report_notice\([^,]+,|\(ax_notice\)\{(?:\s*\.kind =)?)\s*"(\w+)"',
        sources,
    )
    section = (ROOT / "docs" / "pipelines.md").read_text().partition("## Notices")[2]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE)))
    assert given
    assert set(given) == set(listed)
